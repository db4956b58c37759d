"""Cuts a training set into batches and tasks, in a way that no thread count affects."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from _crfc.features.attributes import Attributes
from _crfc.training.objective import TASK, Job, reordered
from _crfc.training.updates import Index
from crfc._arrays import Array, Floats, Ids, Offsets, distinct, offsets_of, ranges
from crfc._parallel import Threads
from crfc.corpus.splits import shuffled

# Dual ascent wants many batches, and threads want large ones. Small data gets fewer.
BATCHES = 64
MAX_BATCH_TOKENS = 4096
TASK_TOKENS = 80
# An update task's work, counted in residual rows read. Rewriting a row of weights costs more.
TASK_WORK = 8000
ENTRY_WORK = 12
SORTED_AT_ONCE = 1 << 15  # ids, or one batch's if that has more


def cuts(offsets: Array, size: float, required: Array | None = None) -> Offsets:
    """Indices into `offsets`, its ends included, that cut it into parts of about `size`."""
    marks = np.searchsorted(offsets, np.arange(0, offsets[-1], max(size, 1)).astype(np.int64))
    return distinct(
        np.concatenate([marks, [0, len(offsets) - 1] if required is None else required])
    )


def windows_of(offsets: Offsets, size: int) -> Offsets:
    """Offsets that cut each sequence every `size` tokens. Empty sequences are left out."""
    counts = -(-np.diff(offsets) // size)
    starts = offsets[:-1].repeat(counts) + size * ranges(0 * counts, counts)
    return np.append(starts, offsets[-1])


def apart(ids: Ids) -> Ids:
    """Its own inverse. In the order of these keys, neighbouring rows are some turns apart.

    The last vector of an unpadded row reaches into the next, and processors stall if they
    load that while the store is under way.
    """
    return ids ^ (ids & 7) << 3


@dataclass(frozen=True)
class Batches:
    """Sequences make up chunks, which share their edge residuals, and chunks make up batches."""

    offsets: Offsets  # the tokens of each sequence
    chunks: Offsets  # the sequences of each chunk
    batches: Offsets  # the chunks of each batch

    @classmethod
    def cut(cls, lengths: Array, labels: int, batch_tokens: float | None = None) -> Self:
        offsets = offsets_of(lengths)
        tokens = int(offsets[-1])
        usual = min(max(tokens / BATCHES, 2 * tokens**0.5), MAX_BATCH_TOKENS)
        batches = cuts(offsets, batch_tokens or max(usual, labels))
        # Dual ascent is exact when each sequence is a chunk, but a chunk stores L x L numbers.
        chunks = cuts(offsets, max(labels / 3, 4), batches)
        return cls(offsets, chunks, np.searchsorted(chunks, batches))

    def __len__(self) -> int:
        return len(self.batches) - 1

    @property
    def token_starts(self) -> Offsets:
        return self.offsets[self.chunks[self.batches]]


class Transposed(NamedTuple):
    """Batch by batch, each attribute that occurs and the rows on which it does."""

    attributes: Ids
    offsets: Offsets
    rows: Ids
    values: Floats | None
    starts: Offsets  # the rows of each batch
    batches: Offsets  # the entries of each batch

    @classmethod
    def of(cls, lists: Attributes, starts: Offsets, threads: Threads) -> Self:
        offsets, ids, values = lists.arrays()
        rows = np.empty_like(ids)
        sorted_values = None if values is None else np.empty_like(values)
        places = offsets[starts]

        def sort_batches(bounds: tuple[int, int]) -> tuple[Ids, Offsets]:
            own = starts[bounds[0] : bounds[1] + 1]
            span = slice(offsets[own[0]], offsets[own[-1]])
            numbers = np.arange(own[0], own[-1]) - own[:-1].repeat(np.diff(own))
            local = numbers.astype(np.int32).repeat(np.diff(offsets[own[0] : own[-1] + 1]))
            # (attribute, place) pairs are sorted as little-endian 64-bit numbers.
            pairs = np.empty((len(local), 2), np.int32)
            pairs[:, 0] = local if values is None else np.arange(len(local))
            pairs[:, 1] = apart(ids[span])
            keys, edges = pairs.view(np.int64).ravel(), offsets[own] - span.start
            for first, last in pairwise(edges.tolist()):
                keys[first:last].sort()
            if values is None or sorted_values is None:
                rows[span] = pairs[:, 0]
            else:
                rows[span], sorted_values[span] = local[pairs[:, 0]], values[span][pairs[:, 0]]
            is_head = np.empty(len(local) + 1, bool)
            np.not_equal(pairs[1:, 1], pairs[:-1, 1], out=is_head[1:-1])
            is_head[edges] = True
            heads = np.flatnonzero(is_head[:-1])
            return apart(pairs[heads, 1]), heads + span.start

        groups = pairwise(cuts(places, SORTED_AT_ONCE).tolist())
        attributes, heads = zip(*threads.map(sort_batches, groups), strict=True)
        entry_offsets = np.concatenate([*heads, [len(ids)]])
        batches = np.searchsorted(entry_offsets, places)
        return cls(np.concatenate(attributes), entry_offsets, rows, sorted_values, starts, batches)

    def as_index(self, width: int, pad: bool) -> Index:
        return Index(self.attributes, self.offsets, self.rows, self.values, self.starts, width, pad)

    def occurrences(self, attributes: int) -> Floats:
        return np.bincount(self.attributes, np.diff(self.offsets), attributes).astype(np.float32)

    def parts(self, width: int) -> Offsets:
        """The entries at which to cut the updates into tasks."""
        work = self.offsets + ENTRY_WORK * np.arange(len(self.offsets))
        return cuts(work, TASK_WORK / max(width / 32, 1), self.batches)


class Schedule:
    """The tasks of every batch, ready to be run in any order of batches."""

    def __init__(
        self,
        batches: Batches,
        state: Transposed,
        edge: Transposed,
        widths: tuple[int, int],
        measuring: bool,
    ) -> None:
        tokens = batches.offsets[batches.chunks]
        parts = cuts(tokens, TASK_TOKENS, batches.batches)
        phases = [tasks_of(Job.RESIDUALS, parts[:-1], parts[1:], batches.batches)]
        for job in [Job.MEASURE] * measuring + [Job.UPDATE]:
            for is_edge, side, width in ((True, edge, widths[1]), (False, state, widths[0])):
                parts = side.parts(width)
                phases.append(tasks_of(job, parts[:-1], parts[1:], side.batches))
                phases[-1]["is_edge"] = is_edge
        tasks = np.concatenate(phases)
        order = np.argsort(tasks["batch"], kind="stable")
        tasks = tasks[order]
        self._tasks: Array = tasks
        _, sizes = np.unique(tasks["batch"] * len(Job) + tasks["job"], return_counts=True)
        tasks["phase_size"] = sizes.repeat(sizes)
        self._starts = np.searchsorted(tasks["batch"], np.arange(len(batches) + 1))

    def tasks(self, seed: int, epoch: int | None) -> Array:
        """With the batches in an order of their own for each epoch."""
        if epoch is None:
            return self._tasks
        order = shuffled(len(self._starts) - 1, seed, epoch)
        return reordered(self._tasks, self._starts, order, epoch * len(order))

    def residual_tasks(self) -> Array:
        """For the loss alone."""
        tasks: Array = self._tasks[self._tasks["job"] == Job.RESIDUALS]
        return tasks


def tasks_of(job: Job, first: Array, last: Array, batch_starts: Offsets) -> Array:
    tasks = np.zeros(len(first), TASK)
    tasks["job"], tasks["first"], tasks["last"] = job, first, last
    tasks["batch"] = tasks["step"] = batch_starts.searchsorted(first, "right") - 1
    return tasks
