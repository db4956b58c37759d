from enum import IntEnum

from _crfc.regex import Regex
from _crfc.table import Table
from _crfc.text import Cells

class Function(IntEnum):
    LOWER = 0
    NORM = 1
    DIGITS = 2
    NOSPACE = 3
    SHAPE = 4
    PREFIX = 5
    SUFFIX = 6
    CLASS = 7
    IN = 8
    TEST = 9
    MATCH = 10
    FIRST = 11
    LAST = 12
    AFTERPUNCT = 13

class Deriver:
    def __init__(
        self, sources: list[tuple[int, list[tuple[Function, int | Table | Regex | None]]]]
    ) -> None: ...
    def derive(self, cells: Cells) -> Cells: ...
