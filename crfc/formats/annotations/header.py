"""Whether the first row of a table names its columns."""

import re
from collections.abc import Sequence
from statistics import median
from typing import Any

from crfc.formats.annotations.evidence import IDS, TEXTS, TOKENS, mostly
from crfc.formats.annotations.layout import LABEL_WORDS
from crfc.formats.annotations.span_items import LABELS
from crfc.formats.annotations.values import (
    TAG,
    are_entity_tags,
    as_string,
    is_encoded,
    is_integer,
    mentions,
    named,
    split_tags,
)

NAMES = f"{TEXTS} {TOKENS} {IDS} {LABELS} {LABEL_WORDS} spans"
SENTENCE_LIKE = re.compile(r".{40}|(?:\S+\s+){5}|.*[，。！？]|.*\s.*[.!?]$", re.DOTALL)


def has_header(rows: Sequence[Sequence[Any]]) -> bool:
    if not rows:
        return False
    first = [as_string(cell).strip() for cell in rows[0]]
    numbers = list(map(str, range(len(first))))
    if len(first) > 1 and first in (numbers, ["", *numbers[:-1]]):
        return True  # pandas numbers the columns that have no names
    columns = [[as_string(row[n]) for row in rows[1:] if n < len(row)] for n in range(len(first))]
    short = [cell for cell in first if len(cell.split()) <= 2]
    known = {*named(first, NAMES), *(cell for cell in short if mentions(cell, NAMES))}
    if len(known) < 2 and any(map(is_like_its_column, first, columns, strict=True)):
        return False
    if known:
        return True
    if any(map(SENTENCE_LIKE.match, first)):
        return False
    return any(map(stands_out, first, columns, strict=True))


def is_like_its_column(cell: str, column: list[str]) -> bool:
    """Whether it is a list, a number above numbers, or tags above tags."""
    if is_integer(cell):
        return mostly(column, is_integer)
    tags = split_tags(cell)
    are_tags = bool(tags) and all(map(TAG.fullmatch, tags))
    return is_encoded(cell) or (are_tags and are_entity_tags(split_tags(" ".join(column or tags))))


def stands_out(cell: str, column: list[str]) -> bool:
    """As a name does above numbers, lists, tags or far longer texts."""
    if not (cell and column):
        return False
    if mostly(column, lambda each: is_integer(each) or is_encoded(each)):
        return True
    if are_entity_tags(column):
        return cell not in column
    return 2 * len(cell) < median(map(len, column))
