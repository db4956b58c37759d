from enum import IntEnum

class Function(IntEnum):
    LOWER = 0
    NORM = 1
    DIGITS = 2
    NOSPACE = 3
    ASCII_LOWER = 4
    SHAPE = 5
    PREFIX = 6
    SUFFIX = 7
    CLASS = 8
    IN = 9
    TEST = 10
    MATCH = 11
    FIRST = 12
    LAST = 13
    AFTERPUNCT = 14
    AT = 15

WAPITI_MARKERS: list[str]
