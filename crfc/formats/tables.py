"""What the readers of column files and CoNLL-U share."""

from collections.abc import Callable

import numpy as np

from _crfc.text.cells import Cells
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.places import Places
lazy from crfc.formats.salvage import salvage

type Parsed = tuple[Cells, list[tuple[int, str]]]  # the rows, and where documents start


def parsed(
    text: str, line: int, source: str, parse: Callable[[str, int], Parsed], diagnostics: Diagnostics
) -> tuple[Cells, list[tuple[int, str]], Places | None]:
    """When every fault is to be listed, this also finds where each sequence begins."""
    if not diagnostics.keep_going:
        return *parse(text, line), None
    text, lines = salvage(text, line, source, parse, diagnostics)
    cells, starts = parse(text, line)
    is_whole = len(lines) == cells.sequences  # a CoNLL-U sentence can be all comments
    return cells, starts, Places.numbered(source, "line", lines) if is_whole else None


def without_column(cells: Cells, column: int | list[int]) -> Cells:
    return cells.select(np.arange(cells.sequences), np.delete(np.arange(cells.columns), column))
