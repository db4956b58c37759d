"""An error in its sentence: gold entities are bars above the text, and predictions bars below.

Bars stack, so they can show what nested tags cannot: crossing spans, and two types on one span.
"""

import unicodedata
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crfc.evaluation.mistakes import KINDS, Kind, Pair, Wrong
from crfc.evaluation.report.markup import escape, type_name
from crfc.evaluation.span_alignment import Alignment, Side

CONTEXT_WORDS, CONTEXT_CHARACTERS = 6, 32  # on each side; a wide character counts as two
LONGEST_PIECE = 90  # characters between two entity edges
MOST_NEIGHBOURS = 40
MOST_ERRORS = 100  # of each kind


class ErrorSample:
    """Errors of each kind as HTML, spread evenly through data that may come in blocks.

    Every n-th error is kept, and n doubles whenever too many would be.
    """

    def __init__(self) -> None:
        self._kept: dict[Kind, list[str]] = {kind: [] for kind in KINDS}
        self._counts, self._steps = dict.fromkeys(KINDS, 0), dict.fromkeys(KINDS, 1)
        self._sequences = 0

    def add(self, alignment: Alignment, pairs: list[Pair], with_neighbours: bool) -> None:
        for kind, kept in self._kept.items():
            new, before = [pair for pair in pairs if pair.kind == kind], self._counts[kind]
            self._counts[kind] += len(new)
            while self._counts[kind] > 2 * MOST_ERRORS * self._steps[kind]:
                self._steps[kind] *= 2
                del kept[1::2]
            step = self._steps[kind]
            for pair in new[-before % step :: step]:
                kept.append(excerpt(alignment, pair, with_neighbours, self._sequences))
        self._sequences += len(alignment.texts)

    def excerpts(self, kind: Kind) -> list[str]:
        kept = self._kept[kind]
        shown = min(len(kept), MOST_ERRORS)
        return [kept[k * len(kept) // shown] for k in range(shown)]


class Bar(NamedTuple):
    start: int
    end: int
    caption: str
    is_focus: bool


def excerpt(alignment: Alignment, pair: Pair, with_neighbours: bool, first: int) -> str:
    """The sequences of the alignment are numbered from `first`."""
    _, number, *entities = pair.describe(alignment)
    sequence = alignment.texts[number]
    gap = "" if isinstance(sequence, str) else alignment.texts.joiner
    start = min(entity.start for entity in entities if entity)
    end = max(entity.end for entity in entities if entity)
    is_wide = "W" in map(
        unicodedata.east_asian_width, alignment.texts.text(number, start, end)[:20]
    )
    context = CONTEXT_WORDS if gap else CONTEXT_CHARACTERS // (1 + is_wide)
    window = range(max(start - context, 0), min(end + context, len(sequence)))

    def bars_of(side: Side, focus: Wrong | None) -> list[Bar]:
        chosen = neighbours(side, number, window, start, end) if with_neighbours else []
        if focus and focus.number not in chosen:
            chosen.append(focus.number)
        return [bar(alignment, side, k, focus is not None and k == focus.number) for k in chosen]

    gold, predicted = (
        bars_of(alignment.gold, pair.gold),
        bars_of(alignment.predicted, pair.predicted),
    )
    inside = {edge for each in gold + predicted for edge in each[:2] if edge in window}
    edges = sorted({window.start, window.stop, *inside})
    pieces = [shorten(alignment.texts.text(number, *piece)) for piece in pairwise(edges)]
    pad = "\N{THIN SPACE}" * bool(gap)
    cells = [
        f"<td{' class=focus' * (start <= edge < end)}>{pad}{escape(piece)}{pad}</td>"
        for edge, piece in zip(edges, pieces, strict=False)
    ]
    before, after = "…" * (edges[0] > 0), "…" * (edges[-1] < len(sequence))
    rows = [
        *(bar_row(row, edges, "gold") for row in reversed(stack(gold))),
        f'<tr class="words"><td>{before}</td>{"".join(cells)}<td>{after}</td></tr>',
        *(bar_row(row, edges, "predicted") for row in stack(predicted)),
    ]
    return (
        f'<div class="error"><small>{first + number}</small><div class="scroll">'
        f'<table dir="{direction("".join(pieces))}">{"".join(rows)}</table></div></div>'
    )


def neighbours(side: Side, sequence: int, window: range, start: int, end: int) -> list[int]:
    """The entities that reach into the window, the nearest to the error first."""
    sequences, starts, ends, *_ = side.found
    near = np.flatnonzero(sequences == sequence)
    near = near[(starts[near] < window.stop) & (ends[near] > window.start)]
    distances = np.maximum(starts[near] - end, start - ends[near])
    return list(near[np.argsort(distances, kind="stable")[:MOST_NEIGHBOURS]].tolist())


def bar(alignment: Alignment, side: Side, index: int, is_focus: bool) -> Bar:
    entity = alignment.entity(side, index)
    caption = type_name(entity.label) if entity.label else "&nbsp;"
    if is_focus and side is alignment.predicted and side.found.probabilities is not None:
        caption += f" {entity.probability:.2f}"
    return Bar(entity.start, entity.end, caption, is_focus)


def stack(bars: list[Bar]) -> list[list[Bar]]:
    """Rows from the text outwards. A bar lies beyond every shorter one that it overlaps."""
    rows: list[list[Bar]] = []
    for new in sorted(bars, key=lambda each: (each.end - each.start, each)):
        blocked = (
            level
            for level, row in enumerate(rows)
            if any(old.start < new.end and new.start < old.end for old in row)
        )
        level = max(blocked, default=-1) + 1
        if level == len(rows):
            rows.append([])
        rows[level].append(new)
    return rows


def bar_row(bars: list[Bar], edges: list[int], side: str) -> str:
    cells, column = ["<td></td>"], 0  # under the leading ellipsis
    for start, end, caption, is_focus in sorted(bars):
        first, stop = edges.index(max(start, edges[0])), edges.index(min(end, edges[-1]))
        caption = "… " * (start < edges[0]) + caption + " …" * (end > edges[-1])
        cells += ["<td></td>"] * (first - column)
        classes = f"bar {side}{' focus' * is_focus}"
        cells.append(f'<td class="{classes}" colspan="{stop - first}">{caption}</td>')
        column = stop
    return f"<tr>{''.join(cells)}</tr>"


def shorten(text: str) -> str:
    keep = LONGEST_PIECE // 2
    return text if len(text) <= LONGEST_PIECE else f"{text[:keep]} … {text[-keep:]}"


def direction(text: str) -> str:
    """That of the first letter. dir="auto" would find a type name before the text."""
    strong = (kind for kind in map(unicodedata.bidirectional, text) if kind in ("L", "R", "AL"))
    return "ltr" if next(strong, "L") == "L" else "rtl"
