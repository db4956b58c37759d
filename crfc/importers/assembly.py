"""Puts a model together from what another tool's file holds."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from _crfc.hashing import key_of
from crfc._arrays import Floats
from crfc.corpus.text import utf8
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import Features
from crfc.features.pipeline import FeaturePipeline
from crfc.features.template import Template
from crfc.features.tokeniser import Tokeniser
from crfc.importers.tokens import known_tokens, tokeniser_for
from crfc.model.attributes import NO_ATTRIBUTES, KnownAttributes
from crfc.model.layer import Layer
from crfc.model.model import Model
from crfc.model.weights import Layout, Rows
from crfc.schemes import OUTSIDE, Tagset
from crfc.storage.checks import check_weights


class WeightedAttributes(NamedTuple):
    known: KnownAttributes
    rows: Rows


def assemble(
    features: Features,
    labels: tuple[str, ...],
    state: WeightedAttributes,
    edge: WeightedAttributes | None = None,
    transitions: Floats | None = None,
) -> Model:
    """A model without constraints, as the other tools have none."""
    count, tokeniser = len(labels), None
    if isinstance(features, ColumnFeatures):
        name = tokeniser_for(known_tokens(features.template, state.known))
        tagset = Tagset.parse(labels)
        is_segmenter = name == "characters" and tagset and OUTSIDE not in tagset.roles
        breaks = "space" if is_segmenter else "line"  # no column file has either inside a token
        tokeniser = Tokeniser(name, breaks if features.needed == 1 else None)
        if edge and features.constant_edges:
            transitions, edge = constant_transitions(features.template, edge), None
    if transitions is None:
        transitions = np.zeros(count * count, np.float32)
    check_weights(transitions.ravel(), "a transition")
    edge = edge or WeightedAttributes(NO_ATTRIBUTES, Rows.zeros(Layout.whole(0, count * count)))
    matrix, bias = transitions.reshape(count, count), np.zeros(count, np.float32)
    layer = Layer(labels, labels, None, 0.0, matrix, bias, state.rows, edge.rows)
    return Model(FeaturePipeline(features, tokeniser), state.known, edge.known, (layer,))


def constant_transitions(template: Template, edge: WeightedAttributes) -> Floats:
    """The sum of the matrices of lines without macros."""
    (known, rows), copies = edge, Counter(pattern.literals[0] for pattern in template.edge)
    ids = known.table.find(np.array([key_of(utf8(name)) for name in copies], np.uint64))
    index, columns, places = rows.layout.cells(ids[ids >= 0])
    weights = rows.weights[places] * np.array([*copies.values()])[ids >= 0][index]
    return np.bincount(columns, weights, rows.layout.width).astype(np.float32)
