"""Dealing groups of sequences, such as documents, into parts and folds."""

import heapq
import math
from collections.abc import Sequence
from numbers import Real

import numpy as np
lazy from scipy.sparse import coo_array
lazy from scipy.sparse.csgraph import connected_components

from crfc._arrays import Offsets
from crfc._options import checked
from crfc.errors import Error
lazy from _crfc.training.indexing import scrambled


def shuffled(count: int, seed: int, epoch: int = -1) -> Offsets:
    """A permutation that depends on nothing else, not even on NumPy's version."""
    start = (seed * 0x9E3779B97F4A7C15 + (epoch + 2) * 0xBF58476D1CE4E5B9) % 2**64
    return scrambled(start, count).argsort()


def groups_of(documents: Offsets, values: Sequence[object]) -> Offsets:
    """A group for each sequence: documents that share a value are one. None is no value.

    Values are compared as text, since one file may hold the patient 7 where another holds "7".
    """
    numbers: dict[str, int] = {}
    known = np.array([value is not None and value == value != "" for value in values], bool)
    keys = [
        numbers.setdefault(str(values[k]), len(numbers)) for k in np.flatnonzero(known).tolist()
    ]
    count = int(documents.max(initial=-1)) + 1
    ends = documents[known], np.array(keys, np.int64) + count
    graph = coo_array((np.ones(len(keys), bool), ends), (count + len(numbers),) * 2)
    groups: Offsets = connected_components(graph, directed=False)[1][documents].astype(np.int64)
    return groups


def fold_numbers(groups: Offsets, count: int, seed: int, what: str) -> Offsets:
    """Each sequence's fold, for folds of about equal size."""
    count, sizes = int(checked("folds", count, (int, 2, math.inf))), np.bincount(groups)
    if len(sizes) == len(groups) >= count:
        return shuffled(len(groups), seed) % count
    check_enough(len(sizes), count, "folds", what)
    return dealt(sizes, [1.0] * count, seed)[groups]


def part_numbers(groups: Offsets, shares: Sequence[float], seed: int, what: str) -> Offsets:
    """Each sequence's part, for parts with about these shares of the sequences."""
    are_numbers = all(isinstance(share, Real) and 0 < share < math.inf for share in shares)
    if len(shares) < 2 or not are_numbers or sum(shares) < 0.98:
        raise Error(
            "a split needs two or more shares above 0 that cover all the data, such as 0.8, 0.1, "
            f"0.1 or 80, 10, 10, not {', '.join(map(repr, shares)) or 'none'}"
        )
    sizes = np.bincount(groups)
    check_enough(len(sizes), len(shares), "parts", what)
    return dealt(sizes, shares, seed)[groups]


def check_enough(groups: int, needed: int, parts: str, what: str) -> None:
    if groups < needed:
        raise Error(f"{needed:,} {parts} need as many {what}, but there are only {groups:,}")


def dealt(sizes: Offsets, shares: Sequence[float], seed: int) -> Offsets:
    """Each group's part. In random order, each goes to the part that has the most room left.

    Groups that would fill much of a part go first, so that the small ones can even things out.
    """
    quotas = np.array(shares) * sizes.sum() / sum(shares)
    order = shuffled(len(sizes), seed)
    order = order[np.argsort(~(2 * sizes[order] > quotas.min()), kind="stable")]
    heap = sorted((-quota, part) for part, quota in enumerate(quotas.tolist()))
    parts, empty = np.empty(len(sizes), np.int64), set(range(len(shares)))
    for done, (group, size) in enumerate(zip(order.tolist(), sizes[order].tolist(), strict=True)):
        while len(sizes) - done == len(empty) and heap[0][1] not in empty:
            heapq.heappop(heap)  # the last groups go to the parts that have none
        minus_room, part = heap[0]
        heapq.heapreplace(heap, (minus_room + size, part))
        empty.discard(part)
        parts[group] = part
    return parts
