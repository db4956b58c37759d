"""The frequent n-grams of plain text, and their neighbours, in bounded memory.

The text is read twice. The first pass finds the frequent n-grams. The second keeps a sample of
their occurrences, in which the most frequent are thinned until the sample fits.
"""

import os
import stat
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from _crfc.table import Table
from _crfc.text.cells import Cells
from crfc._arrays import Array, Doubles, Ids, Offsets
from crfc.corpus.text import Path, name_of, read_leniently
from crfc.errors import DataError
from crfc.representations.lexicon import FIRST_COLUMN, Spellings, keys_at, ngrams_at, starts_of

type Report = Callable[[str], object]

BLOCK = 1 << 21  # characters
MOST_COUNTERS = 1 << 22  # for each length
MOST_SPELLINGS = 200_000  # for each length
MOST_SAMPLES = 6_000_000  # for each length
ENOUGH_SAMPLES = 5000  # of one spelling
PLACES = (-2, -1, 1, 2)  # of the neighbours, counted from an n-gram's ends
EDGE, RARE = -1, -2  # in place of a neighbour: the end of a line, and a token that is no spelling


@dataclass(frozen=True)
class PlainText:
    paths: Sequence[Path]
    tokens_of: Callable[[list[str]], Cells]  # from lines to tokens as a template would see them
    report: Report

    def __post_init__(self) -> None:
        for path in self.paths:
            if path == "-" or not stat.S_ISREG(os.stat(path).st_mode):
                raise DataError(
                    f"{name_of(path)} is not a file; unlabelled text is read twice, so it cannot "
                    "be a pipe, and each file of a folder must be named"
                )

    def blocks(self, stage: str) -> Iterator[Cells]:
        done = 0
        for path in self.paths:
            for text in blocks_of(path):
                yield self.tokens_of(text.split("\n"))
                done += len(text)
                self.report(f"{stage}, {done / 1e6:,.0f}M characters")


def blocks_of(path: Path) -> Iterator[str]:
    """Whole lines. A line that is longer than a block is cut, at a space if it has one."""
    pending, line = "", 1
    for piece in read_leniently(path, "utf-8"):
        if (at := piece.find("\0")) >= 0:
            place = f"{name_of(path)}, line {line + piece.count('\n', 0, at)}"
            raise DataError(
                f"{place}: this is not UTF-8; save unlabelled text as plain UTF-8, and name a "
                "gzipped file .gz"
            )
        pending, line = pending + piece, line + piece.count("\n")
        while len(pending) >= BLOCK:
            cut = pending.rfind("\n", 0, BLOCK) + 1 or pending.rfind(" ", 0, BLOCK) + 1 or BLOCK
            yield pending[:cut]
            pending = pending[cut:]
    yield pending


class Counter:
    """Counts of keys, by Misra and Gries: exact until there are too many keys, then too low."""

    def __init__(self) -> None:
        self.keys, self.counts = np.zeros(0, np.uint64), np.zeros(0, np.int64)
        self.error = 0  # the most by which a count is too low

    def add(self, keys: Array) -> None:
        keys, counts = np.unique(keys, return_counts=True)
        places = np.searchsorted(self.keys, keys)
        is_new = np.append(self.keys, np.uint64(2**63))[places] != keys
        self.counts[places[~is_new]] += counts[~is_new]
        self.keys = np.insert(self.keys, places[is_new], keys[is_new])
        self.counts = np.insert(self.counts, places[is_new], counts[is_new])
        if len(self.keys) > MOST_COUNTERS:
            excess = int(np.partition(self.counts, -MOST_COUNTERS - 1)[-MOST_COUNTERS - 1])
            self.counts, self.error = self.counts - excess, self.error + excess
            self.keys, self.counts = self.keys[self.counts > 0], self.counts[self.counts > 0]

    def frequent(self, least: int) -> tuple[Array, Offsets]:
        """The keys that surely occur so often, the most frequent first, and their upper bounds."""
        kept = np.flatnonzero(self.counts >= least)
        kept = kept[np.argsort(-self.counts[kept], kind="stable")[:MOST_SPELLINGS]]
        return self.keys[kept], self.counts[kept] + self.error


class Occurrences(NamedTuple):
    """A sample of those of the frequent n-grams of one length."""

    spellings: Spellings
    counts: Offsets  # of each spelling in the whole text
    sampled: Ids  # the spelling of each occurrence
    neighbours: Ids  # a row for each of PLACES: spellings of one token, EDGE or RARE


class Sampler:
    def __init__(self, length: int, keys: Array, counts: Offsets) -> None:
        self.length, self.table, self.counts = length, Table.of(keys), counts
        self.chances = np.append(sampling_chances(counts), 0)  # the last is for no spelling
        self.generator = np.random.default_rng(length)
        self.spelt, self.places = Cells(1), np.full(len(keys), -1)
        self.samples = [np.zeros((1 + len(PLACES), 0), np.int32)]

    def find(self, cells: Cells) -> tuple[Offsets, Ids]:
        starts = starts_of(cells, self.length)
        return starts, self.table.find(keys_at(cells, starts, self.length))

    def add(self, cells: Cells, starts: Offsets, ids: Ids, tokens: Ids) -> None:
        """`starts` and `ids` are from `find`, and `tokens` are the ids of single tokens."""
        unmet = np.flatnonzero(np.append(self.places < 0, False)[ids])
        new, firsts = np.unique(ids[unmet], return_index=True)
        self.places[new] = self.spelt.sequences + np.arange(len(new))
        self.spelt.extend(ngrams_at(cells, starts[unmet[firsts]], self.length))

        is_sampled = self.generator.random(len(ids)) < self.chances[ids]
        starts, offsets = starts[is_sampled], np.frombuffer(cells.offsets, np.int64)
        reach = max(PLACES)
        padded = np.insert(np.where(tokens < 0, RARE, tokens), offsets.repeat(reach), EDGE)
        starts += reach * np.searchsorted(offsets, starts, "right")
        around = [padded[starts + place + (place > 0) * (self.length - 1)] for place in PLACES]
        self.samples.append(np.stack([ids[is_sampled], *around]))

    def result(self) -> Occurrences:
        if (self.places < 0).any():
            raise DataError("the unlabelled text changed while it was being read")
        spellings = Spellings.of(self.spelt.select(self.places, FIRST_COLUMN), self.length)
        samples, self.samples = np.concatenate(self.samples, axis=1), []
        return Occurrences(spellings, self.counts, samples[0], samples[1:])


def sampling_chances(counts: Offsets) -> Doubles:
    """So that no spelling has more samples than a limit at which all of them fit."""
    limit = float(ENOUGH_SAMPLES)
    while np.minimum(counts, limit).sum() > MOST_SAMPLES:
        limit *= 0.9
    return np.minimum(limit / counts, 1)


def sample_occurrences(text: PlainText, longest: int, least: int) -> Iterator[Occurrences]:
    """For each length from 1, of the n-grams that are spelt alike at least `least` times."""
    counters = {length: Counter() for length in range(1, longest + 1)}
    for cells in text.blocks("counting unlabelled text"):
        for length, counter in counters.items():
            counter.add(keys_at(cells, starts_of(cells, length), length))
    samplers = [Sampler(n, *counters.pop(n).frequent(least)) for n in range(1, longest + 1)]
    for cells in text.blocks("sampling unlabelled text"):
        found = [sampler.find(cells) for sampler in samplers]
        for sampler, (starts, ids) in zip(samplers, found, strict=True):
            sampler.add(cells, starts, ids, found[0][1])
    return map(Sampler.result, samplers)
