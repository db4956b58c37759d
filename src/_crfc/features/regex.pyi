from collections.abc import Sequence
from enum import IntEnum

class Category(IntEnum):
    IS_UPPER = 1
    IS_LOWER = 2
    IS_CASELESS_LETTER = 4
    IS_DECIMAL = 8
    IS_OTHER_NUMBER = 16
    IS_UNDERSCORE = 32
    IS_OTHER_PUNCTUATION = 64
    IS_SPACE = 128
    IS_OTHER = 256

class Operation(IntEnum):
    CONSUME = 0
    SPLIT = 1
    MATCH = 2
    NEXT_IN_SET = 3
    PREVIOUS_IN_SET = 4
    AT_START = 5
    AT_END = 6
    AT_END_OF_LAST_LINE = 7

class Regex:
    def __init__(
        self,
        states: Sequence[tuple[Operation, int, int, int]],
        entry: int,
        sets: Sequence[tuple[Sequence[int], int, bool]],
        suffix_length: int,
        is_bytewise: bool,
    ) -> None: ...
