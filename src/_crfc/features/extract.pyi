from _crfc.features.attributes import Attributes
from _crfc.table import Table, Vocabulary
from _crfc.text.cells import Cells

class Extractor:
    columns: int
    def __init__(
        self,
        templates: list[tuple[list[bytes], list[tuple[int, int]]]],
        first: int,
        markers: dict[int, list[bytes]] | None = None,
    ) -> None: ...
    def look_up(self, cells: Cells, table: Table) -> Attributes: ...
    def collect(self, cells: Cells, vocabulary: Vocabulary) -> Attributes: ...
