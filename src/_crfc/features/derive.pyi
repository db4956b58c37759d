from _crfc.features.functions import Function
from _crfc.features.regex import Regex
from _crfc.table import Table
from _crfc.text.cells import Cells

class Deriver:
    def __init__(
        self, sources: list[tuple[int, int, list[tuple[Function, int | Table | Regex | None]]]]
    ) -> None: ...
    def derive(self, cells: Cells) -> Cells: ...
