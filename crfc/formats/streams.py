"""Text that arrives in pieces, regrouped as whole rows: lines, or sequences of lines."""

import re
import sys
from collections.abc import Iterable, Iterator

LINE_END = re.compile(r"\n")
GAP = re.compile(r"\n[ \t]*\n")
OVERLONG = "\0\n"  # stands for a row that was too long to keep, and is known by its identity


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
