"""Which weights a training set gives rise to, and how they become a model's rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from _crfc import indexing
from _crfc.attributes import Attributes
from _crfc.table import Table
from crfc._arrays import Floats, Ids, Offsets, offsets_of
from crfc.features.extraction import Collected
from crfc.model import KnownAttributes, Layout, Names, Rows


@dataclass(frozen=True)
class Parameters:
    """The state weights or the edge weights.

    Attributes that always occur together have equal weights at the optimum, so m of them share
    one row that holds their sum W. That is exact: their penalty is l1 |W| + (l2 / m) W^2 / 2.
    Frequent rows come first, where they stay in cache together.
    """

    collected: Collected
    row_of: Ids  # for each attribute of the vocabulary; -1 if it has no weights
    copies: Floats  # m, for each row
    energy: Floats  # the sum of each row's squared feature values over the training set
    lists: Attributes  # the rows that fire on each token
    layout: Layout

    @classmethod
    def select(
        cls, collected: Collected, tokens: Offsets, width: int, min_count: int, repeats: float = 1
    ) -> Self:
        """Keep what occurs `min_count` times on `tokens`, each of which stands for `repeats`."""
        size = collected.vocabulary.size
        groups, counts, energy = indexing.survey(collected.attributes, tokens, size)
        kept = np.flatnonzero(np.rint(counts * repeats) >= min_count)
        # 16-bit keys get a radix sort. Ties stay in order of appearance, and so of batches.
        kept = kept[np.argsort(~np.minimum(counts[kept], 65535).astype(np.uint16), kind="stable")]
        row_of_group = np.full(len(counts) + 1, -1, np.int32)  # the last is for group -1
        row_of_group[kept] = np.arange(len(kept))
        row_of = row_of_group[groups]
        members = np.flatnonzero(row_of >= 0)
        spokesman = np.empty(len(kept), np.int64)  # any one attribute of each row
        spokesman[row_of[members]] = members
        new_ids = np.full(size, -1, np.int32)
        new_ids[spokesman] = np.arange(len(kept))
        return cls(
            collected,
            row_of,
            np.bincount(row_of[members], minlength=len(kept)).astype(np.float32),
            (energy[kept] * repeats).astype(np.float32),
            indexing.take(collected.attributes, tokens, new_ids),
            Layout.whole(len(kept), width),
        )

    @property
    def count(self) -> int:
        """The number of weights that the model defines, before merging."""
        return int((self.layout.row_sizes() * self.copies.astype(np.int64)).sum())

    def export(self, weights: Floats) -> tuple[KnownAttributes, Rows]:
        """Give each attribute its share of its row, and leave out the zeros."""
        layout, width = self.layout, self.layout.width
        nonzero = count_nonzero(weights, layout)
        # A listed weight takes twice the room, and several times as long to add.
        is_whole = nonzero * 4 > width
        attributes = np.flatnonzero(self.row_of >= 0)
        attributes = attributes[nonzero[self.row_of[attributes]] > 0]
        rows = self.row_of[attributes]
        order = np.argsort((~is_whole[rows] * layout.rows + rows) * len(self.row_of) + attributes)
        attributes, rows = attributes[order], rows[order]
        dense = np.count_nonzero(is_whole[rows])

        _, columns, places = layout.cells(rows[dense:])
        listed = weights[places] != 0
        offsets = offsets_of(nonzero[rows[dense:]])
        result = Rows.zeros(Layout(width, int(dense), offsets, columns[listed].astype(np.uint32)))
        whole = result.weights[: dense * width].reshape(dense, width)
        Rows(layout, weights).to_dense(rows[:dense], whole)
        whole /= self.copies[rows[:dense], None]
        result.weights[dense * width : result.layout.size] = weights[places[listed]] / np.repeat(
            self.copies[rows[dense:]], np.diff(offsets)
        )

        keys, bounds, text = self.collected.vocabulary.arrays()
        names = Names(*indexing.take_strings(bounds, text, attributes))
        return KnownAttributes(Table.of(keys[attributes]), names), result


def count_nonzero(weights: Floats, layout: Layout) -> Offsets:
    nonzero = weights[: layout.size] != 0
    split = layout.dense * layout.width
    whole = np.einsum("ij->i", nonzero[:split].reshape(-1, layout.width), dtype=np.int32)
    return np.concatenate([whole, np.diff(offsets_of(nonzero[split:])[layout.offsets])])
