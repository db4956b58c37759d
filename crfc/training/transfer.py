"""Training from an earlier model, whose labels and attributes may be fewer."""

from dataclasses import replace

import numpy as np

from _crfc.scores.weights import add_rows
from _crfc.table import Table
from crfc._arrays import Array, Floats, Offsets
from crfc.errors import Error
from crfc.model.attributes import KnownAttributes
from crfc.model.model import Model
from crfc.model.rows import Moves, Rows
from crfc.training.objective.objective import Objective
from crfc.training.objective.parameters import Parameters


def initial_weights(objective: Objective, init: Model) -> Floats:
    """The weights that `init` has for the problem's attributes, and zeros for the others."""
    (layer,), data = init.layers, objective.data
    if init.state.table.buckets != data.state.buckets:
        raise Error(
            f"buckets cannot differ from the initial model's ({init.state.table.buckets or 'none'})"
        )
    weights = objective.zeros()
    (state_columns, _), (edge_columns, _) = Moves.between(layer.labels, data.gold.names)
    copy_rows(init.state, layer.state, state_columns, objective.state.parameters, weights)
    edge, edge_weights = objective.edge.parameters, weights[objective.edge.span]
    if not data.features.constant_edges:
        copy_rows(init.edge, layer.edge, edge_columns, edge, edge_weights)
    elif len(fired := objective.constant_rows()):
        matrix = np.zeros(edge.layout.width, np.float32)
        matrix[edge_columns] = layer.transitions.ravel() / len(fired)
        _, columns, places = edge.layout.cells(np.unique(fired))
        edge_weights[places] = matrix[columns]
    if data.features.describe() != init.features.describe() and not weights.any():
        raise Error("init cannot apply: the initial model shares no attribute with these data")
    return objective.masked(weights)


def copy_rows(
    known: KnownAttributes, old: Rows, columns: Offsets, new: Parameters, out: Floats
) -> None:
    """Give each new row the sum of its attributes' old rows."""
    # A table without buckets, since collected keys are bucket numbers already.
    old_rows = Table(known.table.data, known.table.size).find(new.collected.keys)
    shared = np.flatnonzero((old_rows >= 0) & (new.row_of >= 0))
    add_rows(
        old.layout.view(old.weights),
        old_rows[shared],
        columns,
        new.layout.view(out),
        new.row_of[shared],
    )


def with_unmet_attributes(model: Model, objective: Objective, init: Model) -> Model:
    """Keep the initial model's weights for the attributes that the new data never show."""
    (layer,), (old,), data = model.layers, init.layers, objective.data
    state_moves, edge_moves = Moves.between(old.labels, layer.labels)
    known, rows = extended(
        model.state, layer.state, init.state, old.state, state_moves, data.state.keys
    )
    model, layer = replace(model, state=known), replace(layer, state=rows)
    if not data.features.constant_edges:
        known, rows = extended(
            model.edge, layer.edge, init.edge, old.edge, edge_moves, data.edge.keys
        )
        model, layer = replace(model, edge=known), replace(layer, edge=rows)
    return replace(model, layers=(layer,))


def extended(
    known: KnownAttributes,
    rows: Rows,
    old_known: KnownAttributes,
    old: Rows,
    moves: Moves,
    met_keys: Array,
) -> tuple[KnownAttributes, Rows]:
    unmet = np.flatnonzero(Table.of(met_keys).find(old_known.table.keys()) < 0)
    if not len(unmet):
        return known, rows
    added = old.take(unmet, int(np.searchsorted(unmet, old.layout.dense)), moves)
    our_whole, our_listed = np.split(np.arange(known.table.size), [rows.layout.dense])
    old_whole, old_listed = np.split(unmet + known.table.size, [added.layout.dense])
    order = np.concatenate([our_whole, old_whole, our_listed, old_listed])
    return KnownAttributes.among([known, old_known], order), rows.joined(added)
