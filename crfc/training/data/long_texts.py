"""Cuts long training texts at punctuation."""

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Offsets, distinct
from crfc.spans import Spans
from crfc.training.data.tokens import splits_entity

STOPS, PAUSES = "。！？.!?\n", "；，、;,:："


def piece_offsets(cells: Cells, entities: Spans, size: int) -> Offsets:
    """Offsets of pieces of about `size` tokens, cut after a stop or failing that a pause.

    No cut falls inside an entity, and a stretch without punctuation stays whole.
    """
    offsets = np.frombuffer(cells.offsets, np.int64)
    if np.diff(offsets).max(initial=0) <= size:
        return offsets
    tokens, ids = cells.distinct(0)
    is_free = ~splits_entity(entities, len(ids))[1:]
    stops, pauses = (
        np.flatnonzero(np.array([token in set(marks) for token in tokens])[ids] & is_free) + 1
        for marks in (STOPS, STOPS + PAUSES)
    )
    cuts = []
    for number in np.flatnonzero(np.diff(offsets) > size):
        at, end = offsets[number : number + 2].tolist()
        while end - at > size and (at := next_cut(stops, pauses, at, size)) < end:
            cuts.append(at)
    return distinct(np.append(offsets, np.array(cuts, np.int64)))


def next_cut(stops: Offsets, pauses: Offsets, start: int, size: int) -> int:
    """The last stop within reach, else the last pause, else the first one beyond."""
    for marks in (stops, pauses):
        k = np.searchsorted(marks, start + size, "right")
        if k and marks[k - 1] > start + size // 4:
            return int(marks[k - 1])
    return int(pauses[k]) if k < len(pauses) else np.iinfo(np.int64).max
