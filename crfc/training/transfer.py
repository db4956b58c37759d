"""Training from an earlier model, whose labels and attributes may be fewer.

At the old optimum w0, the gradient of the old data's loss cancels that of the penalty. So a
penalty on w - w0 stands in for the old data. An *update* therefore learns a difference from zero,
on top of the old model's scores, and adds it to the old weights.

That gets the old loss's slope right, but not its curvature, which is large for frequent
attributes: a few sentences would drag their weights about. The tokens that the old model labels
rightly are a sample of the old data. So each old weight's L2 penalty grows in proportion to its
attribute's mean square on those. New labels, new attributes and those only at errors stay free.

If the old data are given again, that would count them twice, and each further round would weaken
the penalty more. *Retraining* therefore has the usual objective, and only starts from w0.
"""

from dataclasses import replace

import numpy as np
lazy from scipy.sparse import csr_array

from _crfc.scores.weights import SLACK, add_rows
from _crfc.table import Table
from crfc._arrays import Array, Flags, Floats, Ids, Offsets
from crfc.errors import Error
from crfc.features.extraction import NamedAttributes
from crfc.model.adjusting import UNLEARNT
from crfc.model.attributes import KnownAttributes
from crfc.model.model import Model
from crfc.model.weights import Layout, Moves, Rows
from crfc.training.data.dataset import Dataset
from crfc.training.objective.objective import Objective
from crfc.training.objective.parameters import Parameters
from crfc.training.objective.penalty import Penalty
from crfc.training.trainers.lbfgs import relative_gap

# Chosen on NER and chunking, with presets, templates and dicts. A few sentences tend to share one
# topic and its quirks, so fewer tokens meet more stiffness: twice as much at FEW_TOKENS.
STIFFNESS, FEW_TOKENS = 300, 3000
# Of the attributes that other data would miss: the fewest that can show anything, and the share
# that may be missing because some old sequences were edited or dropped.
LEAST_EVIDENCE, MISSING_SHARE = 10, 0.05
MANY_ATTRIBUTES = 100  # of a template, which other text would not all have
NEAR_OPTIMUM = 0.05  # of the objective


def attribute_evidence(data: Dataset, init: Model) -> tuple[int, float]:
    """How many of the model's attributes these data miss, and how many other data would miss.

    A model stores nothing about its data but the attributes. Many of those are usually rare, so
    other data miss a good share of them, even if they come from the same source.
    """
    table = init.state.table
    usable = (data.weights > 0).repeat(data.lengths)
    offsets, ids, _ = data.state.attributes.arrays()
    rows = old_rows(init.state, data.state)[ids[usable.repeat(np.diff(offsets))]]
    counts = np.bincount(rows + 1, minlength=table.size + 1)[1:]
    counts = counts[init.layers[0].state.nonzero_counts() > 0]
    # A resample of the tokens misses an attribute with the probability (1 - its share) ^ tokens.
    tokens, met = int(usable.sum()), counts[counts > 0]
    expected = float(((1 - np.minimum(met / tokens, 1)) ** tokens).sum())
    if data.pipeline.needed and len(met) == len(counts) >= MANY_ATTRIBUTES:
        expected = max(expected, LEAST_EVIDENCE)  # text that repeats itself has no rare ones
    is_crowded = table.size > table.buckets / 2 > 0  # a few sequences fill such a table
    return len(counts) - len(met), 0 if is_crowded else float(expected)


class Transfer:
    """Carries one layer of an earlier model into an objective, and into the model made of it."""

    def __init__(self, init: Model, objective: Objective, is_update: bool | None) -> None:
        """Unless an earlier layer has settled `is_update`, the data show it."""
        self.temperature = init.layers[0].temperature
        init = replace(init, layers=(init.layers[0].at_temperature(1),))
        self.init, self.objective = init, objective
        (self.old,), data = init.layers, objective.data
        if init.state.table.buckets != data.state.buckets:
            buckets = init.state.table.buckets or "none"
            raise Error(f"buckets cannot differ from the initial model's ({buckets})")
        self.state_moves, self.edge_moves = Moves.between(self.old.labels, data.gold.names)
        self.state_rows = old_rows(init.state, data.state)
        self.edge_rows = old_rows(init.edge, data.edge)
        self.has_edges = not data.features.constant_edges
        self.transitions = np.zeros((objective.labels,) * 2, np.float32)
        self.transitions.ravel()[self.edge_moves.columns] = self.old.transitions.ravel()
        is_shared = (self.state_rows >= 0).any() or (self.edge_rows >= 0).any()
        has_transitions = len(objective.constant_rows()) and self.transitions.any()
        if not (
            is_shared or has_transitions or data.features.describe() == init.features.describe()
        ):
            raise Error("init cannot apply: the initial model shares no attribute with these data")
        self.bias, is_unlearnt = self._bias()
        objective.bias[is_unlearnt] = UNLEARNT
        self.is_update = not self._has_old_data() if is_update is None else is_update
        if self.is_update:
            self._add_old_scores()
            self._stiffen()

    def _has_old_data(self) -> bool:
        """In doubt the answer is no, which loses nothing that the model knew."""
        objective, data = self.objective, self.objective.data
        missing, expected = attribute_evidence(data, self.init)
        if missing > MISSING_SHARE * expected:
            return False
        if expected >= LEAST_EVIDENCE:
            return True
        # Without rare attributes, the sign is that the old weights are near the optimum already.
        if not objective.settings.traits.probabilistic:
            return False
        penalty = Penalty(objective, data.l1, data.l2)
        near = max(NEAR_OPTIMUM, 2 * (data.layer_data.spec.tolerance or 0))  # a preset stops short
        return relative_gap(objective, penalty, self._old_weights()) < near

    def _add_old_scores(self) -> None:
        objective, old, data = self.objective, self.old, self.objective.data
        tokens, edge_scores = objective.token_order(), None
        width = objective.labels * (1 + self.has_edges * objective.labels)
        objective.require_room(objective.vectors, len(tokens) * width + objective.size)
        if self.has_edges:
            edge_scores = scores(
                data.edge, tokens, old.edge.take(self.edge_rows, 0, self.edge_moves)
            )
        rows = old.state.take(self.state_rows, 0, self.state_moves)
        objective.add_scores(scores(data.state, tokens, rows), edge_scores, self.transitions)

    def _stiffen(self) -> None:
        objective, stiffness = self.objective, self.objective.zeros()
        is_right = objective.is_right_at_zero()
        strength = (
            STIFFNESS * (1 + FEW_TOKENS / objective.tokens) / (objective.unit * objective.tokens)
        )
        old_ones = zip(
            (self.state_rows, self.edge_rows), (self.state_moves, self.edge_moves), strict=True
        )
        for block, (rows, moves) in zip(objective.blocks, old_ones, strict=True):
            parameters, layout = block.parameters, block.parameters.layout
            if block.is_state or self.has_edges:
                offsets, ids, values = parameters.lists.arrays()
                squares = is_right.repeat(np.diff(offsets)) * (1.0 if values is None else values**2)
                is_old = np.isin(np.arange(layout.rows), parameters.row_of[rows >= 0])
                totals = np.bincount(ids, squares, layout.rows) * is_old
            else:
                totals = np.full(layout.rows, is_right.sum())
            per_row = (strength * totals / parameters.copies).astype(np.float32)
            is_old_column = np.isin(np.arange(layout.width), moves.columns)
            whole, listed = Rows(layout, stiffness[block.span]).split()
            np.outer(per_row[: layout.dense], is_old_column, out=whole)
            listed[:] = per_row[layout.dense :].repeat(np.diff(layout.offsets))
            listed *= is_old_column[layout.columns]
        objective.stiffen(stiffness)

    def start(self) -> Floats:
        """The first weights."""
        return self.objective.zeros() if self.is_update else self._old_weights()

    def _old_weights(self) -> Floats:
        objective, old, weights = self.objective, self.old, self.objective.zeros()
        state, edge = (block.parameters for block in objective.blocks)
        copy_rows(old.state, self.state_rows, self.state_moves, state, weights)
        edge_weights = weights[objective.edge.span]
        if self.has_edges:
            copy_rows(old.edge, self.edge_rows, self.edge_moves, edge, edge_weights)
        elif len(fired := objective.constant_rows()):
            _, columns, places = edge.layout.cells(np.unique(fired))
            edge_weights[places] = self.transitions.ravel()[columns] / len(fired)
        return objective.masked(weights)

    def completed(self, model: Model) -> Model:
        """The trained model with the old weights that it does not replace, and the adjustments."""
        (layer,), init, old = model.layers, self.init, self.old
        kept = self._kept(old.state, self.state_rows)
        known, rows = added(model.state, layer.state, init.state, old.state, kept, self.state_moves)
        model, layer = replace(model, state=known), replace(layer, state=rows)
        if self.has_edges:
            kept = self._kept(old.edge, self.edge_rows)
            known, rows = added(model.edge, layer.edge, init.edge, old.edge, kept, self.edge_moves)
            model, layer = replace(model, edge=known), replace(layer, edge=rows)
        if self.is_update:
            layer = replace(layer, transitions=layer.transitions + self.transitions)
        layer = replace(layer, bias=self.bias)
        return replace(model, layers=(layer,), forcing=init.forcing)

    def _kept(self, old: Rows, met: Ids) -> Offsets:
        """The old rows to add: all in an update, and else those that the data never show."""
        is_kept = old.nonzero_counts() > 0
        is_kept[met[met >= 0]] &= self.is_update
        return np.flatnonzero(is_kept)

    def _bias(self) -> tuple[Floats, Flags]:
        """The new model's bias, and the labels that still exist only to be forced.

        Training ignores the user's bias, so the weights neither undo it nor absorb it. A new label
        gets the bias of those that are spelt like it.
        """
        old, data = self.old, self.objective.data
        names, ids, spellings = data.gold.names, data.gold.ids, data.layer_data.targets.spellings
        has_weights = np.abs(old.transitions).max(axis=0) > 1e-6
        only_forced = (old.bias < UNLEARNT / 2) & ~has_weights
        given = old.bias - np.float32(UNLEARNT) * only_forced
        by_spelling = dict(zip(old.spellings, given.tolist(), strict=True))
        bias = np.array([by_spelling.get(spellings.get(n, n), 0) for n in names], np.float32)
        is_unlearnt = np.isin(np.arange(len(names)), self.state_moves.columns[only_forced])
        is_unlearnt[ids[ids >= 0]] = False
        for choice in filter(None, data.gold.choices):
            is_unlearnt &= ~np.isin(names, list(choice))
        bias[is_unlearnt] += UNLEARNT
        return bias, is_unlearnt


def old_rows(known: KnownAttributes, collected: NamedAttributes) -> Ids:
    """The row of each collected attribute among the known ones, or -1."""
    # A table without buckets, since collected keys are bucket numbers already.
    return Table(known.table.data, known.table.size).find(collected.keys)


def copy_rows(old: Rows, rows: Ids, moves: Moves, new: Parameters, out: Floats) -> None:
    """Give each new row the sum of its attributes' old rows."""
    shared = np.flatnonzero((rows >= 0) & (new.row_of >= 0))
    source, target = old.layout.view(old.weights), new.layout.view(out)
    add_rows(source, rows[shared], moves.columns, target, new.row_of[shared])


def as_matrix(sparse: Rows) -> csr_array:
    layout = sparse.layout
    arrays = sparse.weights[: layout.size], layout.columns, layout.offsets
    return csr_array(arrays, (layout.rows, layout.width))


def scores(collected: NamedAttributes, tokens: Offsets, rows: Rows) -> Floats:
    """For each of these tokens, the sum of its attributes' sparse rows times their values."""
    offsets, ids, values = collected.attributes.arrays()
    arrays = np.ones(len(ids), np.float32) if values is None else values, ids, offsets
    features = csr_array(arrays, (len(offsets) - 1, len(collected.keys)))
    result: Floats = (features[tokens] @ as_matrix(rows)).toarray()
    return result.ravel()


def added(
    known: KnownAttributes,
    rows: Rows,
    old_known: KnownAttributes,
    old: Rows,
    kept: Array,
    moves: Moves,
) -> tuple[KnownAttributes, Rows]:
    """The sum of `rows` and the `kept` old rows. What is dense in either is dense in the sum."""
    if not len(kept):
        return known, rows
    ours = Table(known.table.data, known.table.size).find(old_known.table.keys()[kept])
    only_ours = np.setdiff1d(np.arange(known.table.size), ours)
    ours, theirs = np.append(ours, only_ours), np.append(kept, np.full(len(only_ours), -1))
    is_dense = (ours >= 0) & (ours < rows.layout.dense) | (theirs >= 0) & (
        theirs < old.layout.dense
    )
    order = np.argsort(~is_dense, kind="stable")
    ours, theirs = ours[order], theirs[order]
    total = as_matrix(rows.take(ours, 0)) + as_matrix(old.take(theirs, 0, moves))
    layout = Layout(moves.width, 0, total.indptr.astype(np.int64), total.indices.astype(np.uint32))
    result = Rows(layout, np.append(total.data, np.zeros(SLACK, np.float32)))
    chosen = np.where(theirs < 0, ours, theirs + known.table.size)
    return (
        KnownAttributes.among([known, old_known], chosen),
        result.take(np.arange(len(order)), int(is_dense.sum())),
    )
