"""What is known about the n-grams of one length."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from _crfc.features.terms import span_keys
from _crfc.table import Table
from _crfc.text.cells import Cells
from crfc._arrays import Array, Floats, Ids, Offsets, offsets_of, ranges
from crfc.errors import DataError
from crfc.features.dictionary import NORMALISER

FIRST_COLUMN = np.zeros(1, np.int64)
# Shares of the labelled tokens that have a letter. Another language can cover the larger one, with
# its loan words and abbreviations, but then few of its own commonest items occur in the data.
LEAST_COVERAGE, SURE_COVERAGE = 0.1, 0.3
COMMON_ITEMS, LEAST_COMMON_SHARE = 1000, 0.2


@dataclass(frozen=True)
class Spellings:
    """N-grams as they are written. Those that differ only in case or width spell one *item*."""

    cells: Cells  # a sequence for each spelling, the most frequent first
    length: int  # in tokens
    items: Ids  # of each spelling, numbered in order of appearance
    table: Table  # of the items' normalised text

    @classmethod
    def of(cls, cells: Cells, length: int) -> Spellings:
        keys = keys_at(NORMALISER.derive(cells), np.arange(cells.sequences) * length, length)
        table = Table.of(keys[first_of_each(keys)])
        return cls(cells, length, table.find(keys), table)

    def cases(self) -> Array:
        """For each single token: the case of its usual spelling, and whether it has a lower one.

        A word that is never written in lower case is probably a name.
        """
        cases = np.array([0 if s.islower() else 2 - s.istitle() for s in self.cells.strings()])
        has_lower = np.bincount(self.items, cases == 0) > 0
        result: Array = 2 * cases[first_of_each(self.items)] + has_lower
        return result

    def find(self, normalised: Cells) -> tuple[Offsets, Ids]:
        """The first token of each occurrence of an item, and the item."""
        starts = starts_of(normalised, self.length)
        items = self.table.find(keys_at(normalised, starts, self.length))
        return starts[items >= 0], items[items >= 0]


@dataclass(frozen=True)
class Lexicon:
    spellings: Spellings
    vectors: Floats  # `unit_rows`, one for each item
    bins: dict[str, Array] = field(default_factory=dict)  # by statistic, a small integer for each


def starts_of(cells: Cells, length: int) -> Offsets:
    """The tokens at which an n-gram of this length fits in its sequence."""
    offsets = np.frombuffer(cells.offsets, np.int64)
    return ranges(offsets[:-1], np.maximum(np.diff(offsets) - length + 1, 0))


def keys_at(cells: Cells, starts: Offsets, length: int) -> Array:
    return span_keys(cells, starts, starts + length, 0)[0]


def ngrams_at(cells: Cells, starts: Offsets, length: int) -> Cells:
    """A sequence for each."""
    lengths = np.full(len(starts), length)
    tokens = cells.recut(np.arange(cells.tokens + 1)).select(ranges(starts, lengths), FIRST_COLUMN)
    return tokens.recut(offsets_of(lengths))


def first_of_each(values: Array) -> Offsets:
    """Where each distinct value first appears, in order."""
    return np.sort(np.unique(values, return_index=True)[1])


def coverage(spellings: Iterable[Spellings], labelled: Cells) -> float:
    """The share of the labelled tokens that lie in an item. Any texts share digits and commas."""
    tokens, ids = labelled.distinct(0)
    is_counted = np.array([any(map(str.isalpha, token)) for token in tokens], bool)[ids]
    is_counted |= not is_counted.any()
    is_covered = np.zeros(len(ids), bool)
    for each in spellings:
        is_covered[each.find(labelled)[0][:, None] + np.arange(each.length)] = True
    return float(np.sum(is_covered & is_counted) / max(is_counted.sum(), 1))


def check_coverage(
    spellings: Sequence[Spellings], labelled: Cells, source: str, advice: str
) -> None:
    share = coverage(spellings, labelled)
    common = [min(each.table.size, COMMON_ITEMS) for each in spellings]
    met = [np.unique(each.find(labelled)[1]) < COMMON_ITEMS for each in spellings]
    is_alike = sum(map(np.count_nonzero, met)) > LEAST_COMMON_SHARE * sum(common)
    if share < (LEAST_COVERAGE if is_alike else SURE_COVERAGE):
        raise DataError(
            f"{source} shares almost no tokens with the labelled data ({share:.1%} of them); "
            + advice
        )
