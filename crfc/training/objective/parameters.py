"""Which weights a training set gives rise to."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from _crfc.features.attributes import Attributes, take
from _crfc.training import indexing
from crfc._arrays import Array, Floats, Ids, Offsets
from crfc.features.extraction import NamedAttributes
from crfc.model.weights import Layout
from crfc.schemes import Constraints
from crfc.training.data.dataset import Dataset
from crfc.training.objective.scales import feature_scales
from crfc.training.objective.schedule import Batches
from crfc.training.settings import Settings

# The limits of pairs="auto".
FREQUENT = 3  # occurrences
SHORT_ROW, MANY_LABELS = 8, 128  # labels
FEW_WEIGHTS, MOST_WHOLE_WEIGHTS = 1_000_000, 10_000_000

# What a pass spends, in units of adding one listed weight to a score. These affect only the speed.
LISTED_ROW_COST = 4  # each time that it fires
WHOLE_ROW_COST = 1 / 8  # each time, per weight
STORAGE_COST = 2  # once, per weight


@dataclass(frozen=True)
class Parameters:
    """The state weights or the edge weights.

    Attributes that always occur together have equal weights at the optimum, so m of them share
    one row that holds their sum W. That is exact: their penalty is l1 |W| + (l2 / m) W^2 / 2.
    Frequent rows come first, where they stay in cache together.
    """

    collected: NamedAttributes
    row_of: Ids  # for each attribute; -1 if it has no weights
    representative_row: Ids  # the same, but -1 for all except one attribute of each row
    copies: Floats  # m, for each row
    occurrences: Floats  # of each row
    sum_of_squares: Floats  # the sum of each row's squared feature values over the training set
    lists: Attributes  # the rows that fire on each token
    layout: Layout
    scales: Floats | None  # for each row; None if all features are of ordinary size
    mask: Floats | None = None  # over the whole rows: 0 where a weight must stay at zero

    @classmethod
    def select(
        cls,
        collected: NamedAttributes,
        tokens: Offsets,
        width: int,
        min_count: int,
        ordinary: float,
        repeats: float = 1,
    ) -> Self:
        """Keep what occurs `min_count` times on `tokens`, each of which stands for `repeats`."""
        size = len(collected.keys)
        groups, counts, sum_of_squares = indexing.survey(collected.attributes, tokens, size)
        kept = np.flatnonzero(np.rint(counts * repeats) >= min_count)
        # 16-bit keys get a radix sort. Ties stay in order of appearance, and so of batches.
        kept = kept[np.argsort(~np.minimum(counts[kept], 65535).astype(np.uint16), kind="stable")]
        row_of_group = np.full(len(counts) + 1, -1, np.int32)  # the last is for group -1
        row_of_group[kept] = np.arange(len(kept))
        row_of = row_of_group[groups]
        members = np.flatnonzero(row_of >= 0)
        representative = np.empty(len(kept), np.int64)
        representative[row_of[members]] = members
        representative_row = np.full(size, -1, np.int32)
        representative_row[representative] = np.arange(len(kept))
        lists, squares = (
            take(collected.attributes, tokens, representative_row),
            sum_of_squares[kept],
        )
        return cls(
            collected,
            row_of,
            representative_row,
            np.bincount(row_of[members], minlength=len(kept)).astype(np.float32),
            counts[kept].astype(np.float32),
            (squares * repeats).astype(np.float32),
            lists,
            Layout.whole(len(kept), width),
            feature_scales(lists, counts[kept], squares, ordinary),
        )

    def on(self, tokens: Offsets) -> Self:
        """With the lists of these of its tokens."""
        same = np.arange(self.layout.rows, dtype=np.int32)
        return replace(self, lists=take(self.lists, tokens, same))

    def seen_only(
        self, tokens: Offsets, columns: Array, weights: Floats, least: float, whole: int = 0
    ) -> Self:
        """Keep only the weights for which a row fires on a token that has that gold column.

        Its sizes there, times the tokens' `weights`, must add up to `least`. So, as in CRFsuite,
        a feature whose value is zero counts as seen unless there is such a limit. The first `whole`
        rows keep all their weights.
        """
        width = self.layout.width
        new_ids = self.representative_row - np.int32(whole)
        pairs, totals = indexing.sum_pairs(
            self.collected.attributes, tokens, new_ids, columns, weights, width
        )
        rows, seen = np.divmod(np.sort(pairs[totals >= least]), width)
        offsets = np.searchsorted(rows, np.arange(self.layout.rows - whole + 1))
        return replace(self, layout=Layout(width, whole, offsets, seen.astype(np.uint32)))

    def with_whole_rows(self) -> Self:
        """Make the most frequent rows whole again, and so quicker, behind a mask."""
        layout, width = self.layout, self.layout.width
        firings = np.bincount(self.lists.arrays()[1], minlength=layout.rows)
        saved = firings * (layout.row_sizes() + LISTED_ROW_COST - WHOLE_ROW_COST * width)
        dense = int(np.append(0, np.cumsum(saved - STORAGE_COST * width)).argmax())
        rows, columns, _ = layout.cells(np.arange(dense))
        mask = np.zeros(dense * width, np.float32)
        mask[rows * width + columns] = 1
        rest = layout.offsets[dense:] - len(columns), layout.columns[len(columns) :]
        return replace(self, layout=Layout(width, dense, *rest), mask=mask)

    @property
    def count(self) -> int:
        """The number of weights that the model defines, before merging."""
        sizes = self.layout.row_sizes()
        if self.mask is not None:
            sizes[: self.layout.dense] = self.mask.reshape(-1, self.layout.width).sum(axis=1)
        return int((sizes * self.copies.astype(np.int64)).sum())


def whole_rows(state: Parameters, data: Dataset) -> int:
    """How many of the most frequent rows get a weight for every label, with pairs="auto".

    A rare attribute has little to say about the labels that it was never seen with. Partial labels
    hide which those are, and a short row is smaller whole than listed.
    """
    rows, width = state.layout.rows, state.layout.width
    if rows * width <= data.layer_data.spec.all_pairs_limit:
        return rows
    least = 0 if data.gold.choices or width <= SHORT_ROW else FREQUENT * data.repeats
    frequent = np.count_nonzero(state.occurrences >= least)
    most = rows if width <= SHORT_ROW else MOST_WHOLE_WEIGHTS // width
    return min(max(int(frequent), FEW_WEIGHTS // width), most, rows)


def select_parameters(
    data: Dataset,
    settings: Settings,
    batches: Batches,
    tokens: Offsets,
    constraints: Constraints | None,
) -> tuple[Parameters, Parameters, str]:
    """The state and edge parameters for these tokens, and which pairs they cover."""
    labels, constant = len(data.gold.names), data.features.constant_edges
    limits = data.min_count, settings.traits.ordinary_size
    state = Parameters.select(data.state, tokens, labels, *limits)
    if constant:  # their residuals are summed over each chunk, so a chunk stands in for a token
        chunks = np.zeros(batches.batches[-1], np.int64)
        repeats = (len(tokens) - (len(batches.offsets) - 1)) / len(chunks)
        edge = Parameters.select(data.edge, chunks, labels**2, *limits, repeats)
    else:
        edge = Parameters.select(data.edge, tokens, labels**2, *limits)
    pairs, least = data.pairs, settings.min_total
    transitions, whole = settings.transitions or pairs, 0
    if least:
        pairs = transitions = "seen"
    if pairs == "auto" and (whole := whole_rows(state, data)) == state.layout.rows:
        pairs = "all"
    if transitions == "auto" and labels <= MANY_LABELS and edge.count <= MOST_WHOLE_WEIGHTS:
        transitions = "all"
    if pairs == transitions == "all":
        return state, edge, pairs

    gold = data.gold.ids[tokens].astype(np.int64)
    weights, known = data.weights.repeat(data.lengths)[tokens], gold >= 0
    if pairs != "all":
        state = state.seen_only(tokens[known], gold[known], weights[known], least, whole)
    if pairs == "seen" and settings.traits.takes_masks:
        state = state.with_whole_rows()
    if transitions != "all":
        known &= np.roll(known, 1)
        known[batches.offsets[:-1]] = False
        columns, weights = (np.roll(gold, 1) * labels + gold)[known], weights[known]
        places = tokens[known]
        if transitions == "auto" and constraints and constant:
            columns = np.union1d(columns, within_entities(constraints))
            places, weights = columns, np.ones(len(columns), np.float32)
        edge = edge.seen_only(places * (not constant), columns, weights, least)
    return state, edge, pairs


def within_entities(constraints: Constraints) -> Offsets:
    """The allowed pairs of labels, other than a label that can end before one that can start."""
    return np.flatnonzero(constraints.transitions & ~np.outer(constraints.end, constraints.start))
