"""Trained weights to a model."""

from dataclasses import replace

import numpy as np

from _crfc.table import Table
from crfc._arrays import Floats
from crfc.model.attributes import NO_ATTRIBUTES, KnownAttributes
from crfc.model.layer import Layer
from crfc.model.model import Model
from crfc.model.weights import LISTED_COST, Layout, Rows
from crfc.training.objective.objective import Objective
from crfc.training.objective.parameters import Parameters

ALWAYS_WHOLE = 4  # weights take no more room than a listed row of one, and are quicker to add


def export(objective: Objective, weights: Floats) -> Model:
    data = objective.data
    state_attributes, state = unmerged(objective.state.parameters, weights[objective.state.span])
    for shared in data.shared_weights:
        state_attributes, state = shared.folded(state_attributes, state)
    if data.features.constant_edges:
        edge_attributes, edge = NO_ATTRIBUTES, Rows.zeros(Layout.whole(0, objective.labels**2))
    else:
        edge_attributes, edge = unmerged(objective.edge.parameters, weights[objective.edge.span])
    bias = np.zeros(objective.labels, np.float32)
    labels, layer_data = data.gold.names, data.layer_data
    spellings = tuple(layer_data.targets.spellings.get(label, label) for label in labels)
    layer = Layer(
        labels,
        spellings,
        layer_data.targets.scheme,
        0.0,
        objective.transitions(weights),
        bias,
        state,
        edge,
    )
    if layer.decodes_spans:
        layer = replace(layer, threshold=float(layer_data.threshold))
    return Model(
        data.pipeline,
        state_attributes,
        edge_attributes,
        (layer,),
        data.label_fields,
        layer_data.spec.name,
    )


def unmerged(parameters: Parameters, weights: Floats) -> tuple[KnownAttributes, Rows]:
    """A row for each attribute, without zeros, and whole only where that pays."""
    layout, row_of, collected = parameters.layout, parameters.row_of, parameters.collected
    nonzero = Rows(layout, weights).nonzero_counts()
    is_listed = (nonzero * LISTED_COST <= layout.width) & (layout.width > ALWAYS_WHOLE)
    # The most frequent rows are whole anyway, in as much room as all listed weights would take.
    room = 2 * (nonzero * parameters.copies)[is_listed].sum(dtype=float) / layout.width
    is_listed &= np.cumsum(is_listed * (nonzero > 0) * parameters.copies, dtype=float) > room
    attributes = np.flatnonzero(row_of >= 0)
    attributes = attributes[nonzero[row_of[attributes]] > 0]
    rows = row_of[attributes]
    attributes = np.sort((is_listed[rows] * layout.rows + rows) << 31 | attributes) & 2**31 - 1
    rows = row_of[attributes]
    dense = int(np.count_nonzero(~is_listed[rows]))

    result, copies = Rows(layout, weights).take(rows, dense), parameters.copies[rows]
    whole, listed = result.split()
    whole /= copies[:dense, None]
    listed /= copies[dense:].repeat(np.diff(result.layout.offsets))
    table = Table.of(collected.keys[attributes], collected.buckets)
    return KnownAttributes(table, collected.names_of(attributes)), result
