"""Cuts long training sequences at punctuation."""

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Offsets, distinct
from crfc.spans import Spans
from crfc.training.data.tokens import splits_entity

STOPS, PAUSES = "。！？.!?\n", "；，、;,:："
LONGEST = 1000  # tokens; training is slow on longer sequences, as it learns only between them


def piece_offsets(cells: Cells, entities: Spans, size: int, beyond: int) -> Offsets:
    """Offsets that cut sequences of over `beyond` tokens into pieces of about `size`.

    A cut follows a stop or failing that a pause, and never falls inside an entity. A stretch
    without punctuation stays whole, unless it is longer than LONGEST.
    """
    offsets = np.frombuffer(cells.offsets, np.int64)
    if np.diff(offsets).max(initial=0) <= beyond:
        return offsets
    tokens, ids = cells.distinct(0)
    is_free = ~splits_entity(entities, len(ids))[1:]
    stops, pauses = (
        np.flatnonzero(np.array([token in set(marks) for token in tokens])[ids] & is_free) + 1
        for marks in (STOPS, STOPS + PAUSES)
    )
    free, longest = np.append(np.flatnonzero(is_free) + 1, len(ids)), max(size, LONGEST)
    cuts = []
    for number in np.flatnonzero(np.diff(offsets) > beyond):
        at, end = offsets[number : number + 2].tolist()
        while end - at > size:
            cut = min(next_cut(stops, pauses, at, size), end)
            at = cut if cut - at <= longest else int(free[np.searchsorted(free, at + size)])
            cuts.append(min(at, end))
    return distinct(np.append(offsets, np.array(cuts, np.int64)))


def next_cut(stops: Offsets, pauses: Offsets, start: int, size: int) -> int:
    """The last stop within reach, else the last pause, else the first one beyond."""
    for marks in (stops, pauses):
        k = np.searchsorted(marks, start + size, "right")
        if k and marks[k - 1] > start + size // 4:
            return int(marks[k - 1])
    return int(pauses[k]) if k < len(pauses) else np.iinfo(np.int64).max
