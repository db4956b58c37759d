"""The rows of a CSV file or a sheet as records: where the header is, and what it names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from crfc.corpus.diagnostics import Diagnostics
from crfc.formats.annotations.evidence import IDS, TEXTS, TOKENS
from crfc.formats.annotations.records import has_header
from crfc.formats.annotations.span_items import LABELS
from crfc.formats.annotations.values import Malformed, named
from crfc.formats.options import ReadOptions
from crfc.formats.rows import Rows

MOST_TITLE_ROWS = 20
SAMPLED_ROWS = 200


def known_names(row: Sequence[Any], options: ReadOptions) -> int:
    """How many cells name a column that crfc looks for. 0 unless one of them names the input."""
    cells = [cell.strip() for cell in row if isinstance(cell, str) and len(cell) < 100]
    wanted = {*(options.column or ()), options.id_column, str(options.label_column)}.intersection(
        cells
    )
    if not (wanted - {"auto"} or named(cells, f"{TEXTS} {TOKENS}")):
        return 0
    return len({*wanted, *named(cells, f"{TEXTS} {TOKENS} {IDS} {LABELS} entities spans tags")})


def filled(row: Sequence[Any]) -> int:
    return sum(not isinstance(cell, str) or bool(cell.strip()) for cell in row)


def named_header(rows: Sequence[Sequence[Any]], options: ReadOptions) -> int | None:
    """The index of the first row that names the input, if those above it are no fuller."""
    fullest = 0
    for index, row in enumerate(rows[: MOST_TITLE_ROWS + 1]):
        known, size = known_names(row, options), filled(row)
        if known and (size > fullest or known > 1 or size == 1 == max(map(filled, rows))):
            is_title = size == 1 and any(known_names(r, options) > 1 for r in rows[index:][:5])
            if not is_title:
                return index
        fullest = max(fullest, size)
    return None


def find_header(rows: Sequence[Sequence[Any]], options: ReadOptions) -> tuple[int, bool]:
    """The index of the table's first row, below any title, and whether that is a header."""
    first = next((index for index, row in enumerate(rows) if filled(row)), len(rows))
    index = named_header(rows, options)
    if index is not None and (index > first or known_names(rows[index], options) > 1):
        return index, True
    ((modal, _),) = Counter(filter(None, map(filled, rows))).most_common(1) or [(0, 0)]
    below = next((k for k, row in enumerate(rows) if filled(row) >= min(modal, 2)), first)
    if first < below <= MOST_TITLE_ROWS and has_header(rows[below:]):
        return below, True
    return first, has_header(rows[first:])


def column_names(header: Sequence[Any]) -> list[str]:
    """A column with no name has its number from 0, and a repeated name gains a suffix."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header):
        name = stem = str(cell).strip() or str(number)
        count = 0
        while name in names:
            name = f"{stem}.{(count := count + 1)}"
        names[name] = None
    return list(names)


def as_records(
    blocks: Iterable[Rows], options: ReadOptions, diagnostics: Diagnostics, may_stall: bool = False
) -> Iterator[Rows]:
    """From blocks whose values are lists of cells."""
    rest, first = iter(blocks), None
    for rows in rest:
        if first is not None:
            rows = rows._replace(
                numbers=first.numbers + rows.numbers, values=first.values + rows.values
            )
        first = rows
        if len(first.values) > (1 if may_stall else MOST_TITLE_ROWS):
            break
    if first is None:
        return
    sample = [row if isinstance(row, list) else [] for row in first.values[:SAMPLED_ROWS]]
    start, is_header = find_header(sample, options)
    for fault in first.values[:start]:
        if isinstance(fault, Exception):
            yield first.part(slice(0, 0))._replace(
                numbers=[first.numbers[first.values.index(fault)]], values=[fault]
            )
    diagnostics.tallies["title rows left out"] += sum(bool(filled(r)) for r in sample[:start])
    header = sample[start] if is_header else []
    width = max(map(used_width, sample[start:]), default=0)
    width = max(used_width(header), min(len(header), width)) if is_header else width
    names = column_names(header[:width] if is_header else [""] * width)
    for rows in chain([first.part(slice(start + is_header, None))], rest):
        values = [
            dict(zip(names, row, strict=True))
            if type(row) is list and len(row) == width
            else fitted(row, names)
            for row in rows.values
        ]
        yield rows._replace(values=values)


def used_width(row: Sequence[Any]) -> int:
    return next((len(row) - k for k, cell in enumerate(reversed(row)) if filled([cell])), 0)


def fitted(row: list[Any] | Exception, names: list[str]) -> dict[str, Any] | Exception:
    """Empty cells at the end of a row may be missing, or be too many."""
    if isinstance(row, Exception):
        return row
    if (width := used_width(row)) > len(names):
        return Malformed(
            f"the row has {width} cells, but the table has {len(names)} columns; put quotes "
            "around a cell that holds the separator, or name every column"
        )
    return dict(zip(names, chain(row, [""] * len(names)), strict=False))
