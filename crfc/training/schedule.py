"""Cuts a training set into batches and tasks, in a way that no thread count affects."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from _crfc.attributes import Attributes
from _crfc.objective import TASK, Index, Job
from crfc._arrays import Array, Floats, Ids, Offsets, offsets_of
from crfc._parallel import Threads

# The warm start wants many batches, and threads want large ones.
BATCHES = 64
MAX_BATCH_TOKENS = 4096
CHUNK_TOKENS = 96
# An update task's work, counted in residual rows read. Rewriting a row of weights costs more.
TASK_WORK = 8000
ENTRY_WORK = 12


def shuffled(count: int, seed: int) -> Offsets:
    """A permutation that depends on nothing else, not even on NumPy's version."""
    keys = np.arange(count, dtype=np.uint64) + np.uint64((seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
    for _ in range(2):
        keys = (keys ^ keys >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return np.argsort(keys)


def cuts(offsets: Array, size: float) -> Offsets:
    """Indices into `offsets`, its ends included, that cut it into parts of about `size`."""
    parts = (offsets[:-1] - offsets[0]) // size
    return np.append(np.flatnonzero(np.diff(parts, prepend=-1)), len(offsets) - 1)


@dataclass(frozen=True)
class Batches:
    """Sequences make up chunks, each one task, and chunks make up batches."""

    offsets: Offsets  # the tokens of each sequence
    chunks: Offsets  # the sequences of each chunk
    batches: Offsets  # the chunks of each batch

    @classmethod
    def cut(cls, lengths: Array, labels: int, batch_tokens: int | None = None) -> Self:
        offsets = offsets_of(lengths)
        size = batch_tokens or min(offsets[-1] / BATCHES, MAX_BATCH_TOKENS)
        batches = cuts(offsets, max(size, labels))
        # Each chunk has L x L residuals of its own, so it should have at least L tokens.
        chunks = np.union1d(batches, cuts(offsets, max(CHUNK_TOKENS, labels)))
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

        def sort_batch(bounds: tuple[int, int]) -> tuple[Ids, Offsets]:
            first, last = bounds
            span = slice(offsets[first], offsets[last])
            local = np.arange(last - first, dtype=np.int32).repeat(np.diff(offsets[first : last + 1]))
            # One sort of (attribute, place) pairs, viewed as little-endian 64-bit numbers.
            pairs = np.empty((len(local), 2), np.int32)
            pairs[:, 0], pairs[:, 1] = local if values is None else np.arange(len(local)), ids[span]
            pairs.view(np.int64).sort(axis=0)
            if values is None or sorted_values is None:
                rows[span] = pairs[:, 0]
            else:
                rows[span], sorted_values[span] = local[pairs[:, 0]], values[span][pairs[:, 0]]
            is_head = np.ones(len(local), bool)
            np.not_equal(pairs[1:, 1], pairs[:-1, 1], out=is_head[1:])
            heads = np.flatnonzero(is_head)
            return pairs[heads, 1], heads + span.start

        attributes, heads = zip(*threads.map(sort_batch, pairwise(starts.tolist())), strict=True)
        batches = offsets_of(np.array([len(part) for part in heads]))
        entry_offsets = np.concatenate([*heads, [len(ids)]])
        return cls(np.concatenate(attributes), entry_offsets, rows, sorted_values, starts, batches)

    def index(self, width: int, pad: bool, squared: bool = False) -> Index:
        values = np.square(self.values) if squared and self.values is not None else self.values
        return Index(self.attributes, self.offsets, self.rows, values, self.starts, width, pad)

    def parts(self, batch: int, width: int) -> Offsets:
        """The entries at which to cut a batch's update into tasks."""
        first, last = self.batches[batch : batch + 2]
        work = self.offsets[first : last + 1] + ENTRY_WORK * np.arange(last - first + 1)
        parts: Offsets = first + cuts(work, TASK_WORK / max(width / 32, 1))
        return parts


class Schedule:
    """The tasks of every batch, ready to be run in any order of batches."""

    def __init__(self, batches: Batches, state: Transposed, edge: Transposed, labels: int) -> None:
        chunk_tokens = np.diff(batches.offsets[batches.chunks])
        self._tasks = []
        for batch, (first, last) in enumerate(pairwise(batches.batches)):
            # Longest first, so that no thread starts a long one when the others are finishing.
            chunks = first + np.argsort(-chunk_tokens[first:last], kind="stable")
            edges, states = edge.parts(batch, labels * labels), state.parts(batch, labels)
            sizes = [len(chunks), len(edges) - 1, len(states) - 1]
            tasks = np.zeros(sum(sizes), TASK)
            tasks["job"] = np.repeat([Job.RESIDUALS, Job.UPDATE_EDGE, Job.UPDATE_STATE], sizes)
            tasks["first"] = np.concatenate([batches.chunks[chunks], edges[:-1], states[:-1]])
            tasks["last"] = np.concatenate([batches.chunks[chunks + 1], edges[1:], states[1:]])
            tasks["batch"] = batch
            tasks["chunk"][: len(chunks)] = chunks
            tasks["after"][len(chunks) :] = len(chunks)
            self._tasks.append(tasks.view(np.int64))

    def tasks(self, order: Array) -> Array:
        chosen = [self._tasks[batch] for batch in order]
        tasks = np.concatenate(chosen).view(TASK)
        sizes = np.array([len(part) // len(TASK) for part in chosen])
        tasks["after"] += np.repeat(offsets_of(sizes)[:-1], sizes)
        return tasks
