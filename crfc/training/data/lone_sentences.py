"""Teaches a model with document context to do as well on a sentence that comes alone."""

from dataclasses import replace

import numpy as np

from _crfc.features.attributes import Attributes, take
from _crfc.features.mentions import PREFIX
from crfc._arrays import Flags, offsets_of
from crfc.features.extraction import NamedAttributes
from crfc.training.data.dataset import Dataset


def with_lone_copies(data: Dataset) -> Dataset:
    """Each sequence twice, at half its weight: with its document's context, and without.

    Hiding the context from a share of the sequences would be quicker, but cost lone sentences up to
    a point of F1.
    """
    gold, layer_data = data.gold, data.layer_data
    assert data.state.names
    is_context = data.state.names.start_with(PREFIX)
    offsets = offsets_of(np.tile(data.lengths, 2))
    targets = replace(
        layer_data.targets, gold=gold._replace(ids=np.tile(gold.ids, 2), offsets=offsets)
    )

    def doubled(part: NamedAttributes, is_dropped: Flags) -> NamedAttributes:
        ids = np.where(is_dropped, -1, np.arange(len(part.keys))).astype(np.int32)
        copy = take(part.attributes, np.arange(len(gold.ids)), ids)
        return part._replace(attributes=concatenated(part.attributes, copy))

    edge = data.edge
    return replace(
        data,
        layer_data=replace(layer_data, targets=targets),
        state=doubled(data.state, is_context),
        edge=edge
        if data.features.constant_edges
        else doubled(edge, np.zeros(len(edge.keys), bool)),
        weights=np.tile(data.weights / 2, 2),
        repeats=2,
        min_count=2 * data.min_count - 1,
    )


def concatenated(first: Attributes, second: Attributes) -> Attributes:
    (offsets, ids, values), (more_offsets, more_ids, more_values) = first.arrays(), second.arrays()
    if values is not None:
        more_values = np.ones(len(more_ids), np.float32) if more_values is None else more_values
        values = np.append(values, more_values)
    offsets = np.append(offsets, more_offsets[1:] + offsets[-1])
    return Attributes.of(offsets[:1], offsets, np.append(ids, more_ids), values)
