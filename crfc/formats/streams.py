"""Text that arrives in pieces, regrouped as whole rows: lines, or sequences of lines."""

import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice

LINE_END = re.compile(r"\n")
GAP = re.compile(r"\n[ \t]*\n")
OVERLONG = "\0\n"  # stands for a row that was too long to keep, and is known by its identity
FIELD = re.compile(r"[^ \t\n]+")
ROW = re.compile(r"^(?![ \t]*-DOCSTART-\s)[^\S\n]*\S.*", re.MULTILINE)
ROWS_THEN_GAP = re.compile(r"\S[ \t]*\n.*\S[ \t]*\n\s*\n\s*\S")

SAMPLE_SIZE, SAMPLE_ROWS = 1 << 16, 1000  # by which a format is known
PART_SIZE = 1 << 14  # tokens or characters: enough to hide a call, few enough to stay in cache
ROW_SIZE = 8  # what a row costs even when empty, in the same unit


def whole_rows(
    pieces: Iterable[str], end: re.Pattern[str], longest: int = sys.maxsize
) -> Iterator[tuple[int, str]]:
    """Regroup text as whole lines, cut only after LINE_END or GAP, each with its first line.

    A row of more than `longest` characters is not kept: OVERLONG comes in its place, at once.
    """
    pending: list[str] = []
    line, size, before = 1, 0, ""  # `before` is the line end that an empty line would complete
    for piece in filter(None, pieces):
        text = before + piece
        first = end.search(text)
        head = first.end() - len(before) if first else len(piece)
        last = first and up_to_last(end).match(text, first.start())
        cut, kept = last.end() - len(before) if last else 0, 0
        if size <= longest < size + head:
            yield line, OVERLONG
        if size + head > longest:
            line += sum(each.count("\n") for each in (*pending, piece[:head]))
            pending, kept = [], head
        if cut and (rows := "".join([*pending, piece[kept:cut]])):
            yield line, rows
            line, pending = line + rows.count("\n"), []
        size = len(piece) - cut if cut else size + len(piece)
        pending.append(piece[max(cut, kept) :])
        before = "\n" if end is GAP and text.rstrip(" \t").endswith("\n") else ""
    if rows := "".join(pending):
        yield line, rows if rows.endswith("\n") else rows + "\n"


def up_to_last(end: re.Pattern[str]) -> re.Pattern[str]:
    return re.compile(f".*{end.pattern}", re.DOTALL)


def halves_of(line: int, text: str, end: re.Pattern[str]) -> list[tuple[int, str]]:
    """Cut what `whole_rows` gave near its middle. A single row has no halves."""
    middle = len(text) // 2
    after = end.search(text, middle, len(text) - 1)
    if not (match := after or up_to_last(end).match(text, 0, len(text) - 1)):
        return []
    cut = match.end()
    return [(line, text[:cut]), (line + text.count("\n", 0, cut), text[cut:])]


def in_small_pieces(pieces: Iterable[str]) -> Iterator[str]:
    """Each character may be a token, so a piece is more than a model should get at once."""
    return (each[n : n + PART_SIZE] for each in pieces for n in range(0, len(each), PART_SIZE))


def sample_lines(text: str) -> list[str]:
    """The first whole lines that are not blank."""
    lines = text[:SAMPLE_SIZE].split("\n")
    if len(text) >= SAMPLE_SIZE and len(lines) > 1:
        lines.pop()  # probably cut short
    return list(islice(filter(str.strip, lines), SAMPLE_ROWS))


def sample_rows(text: str) -> list[list[str]]:
    return [row for row in map(FIELD.findall, sample_lines(text)) if row[0] != "-DOCSTART-"]


def has_sequences_of_rows(text: str) -> bool:
    return bool(ROWS_THEN_GAP.search(text, 0, SAMPLE_SIZE))
