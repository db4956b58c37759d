"""How much of some input a model has never seen."""

from collections.abc import Iterable

import numpy as np

from crfc.batch.streams import in_parts
from crfc.corpus.corpus import Corpus, Tokens
from crfc.features.columns import ColumnFeatures
from crfc.inference.encoding import Encoded
from crfc.inference.engine import Inference


def count_unknown(inference: Inference, encoded: Encoded) -> tuple[int, int]:
    """How many of the tokens' attributes the model lacks, and how many there are in all."""
    model, features, batch = inference.model, inference.model.features, encoded.batch
    if isinstance(features, ColumnFeatures):  # each template gives each token one attribute
        if model.dictionary:  # whose matches are not among them
            batch = features.look_up(encoded.inputs, model.state.table, model.edge.table)
        total = batch.tokens * len(features.template.state)
        return total - (len(batch.state.arrays()[1]) if batch.state else 0), total
    state, _ = features.collect(encoded.inputs)
    _, ids, _ = state.attributes.arrays()
    return int(np.count_nonzero((model.state.table.find(state.keys) < 0)[ids])), len(ids)


def unknown_rate(inference: Inference, sequences: Iterable[Tokens] | Corpus) -> float:
    def count(part: list[Tokens]) -> list[tuple[int, int]]:
        return [count_unknown(inference, inference.encode(part))]

    unknown = total = 0
    for lacking, found in in_parts(count, sequences, 1):
        unknown, total = unknown + lacking, total + found
    return unknown / max(total, 1)
