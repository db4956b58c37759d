"""The second pass: new probabilities for the first pass's candidates, each seen as a whole."""

from collections.abc import Iterable, Sequence

import numpy as np

from _crfc.buffer import Buffer
from _crfc.entities import span_features
from _crfc.entities.spans import SPAN
from _crfc.features.attributes import Attributes
from _crfc.scores.logistic import scores
from _crfc.table import Table, Vocabulary
from crfc._arrays import Array, Floats
from crfc.features.gold import SourceInput
from crfc.features.sources.documents import documents_of
from crfc.inference.encoding import Encoded


class SpanFeatures:
    def __init__(self, type_names: Sequence[str], known: Table | Vocabulary) -> None:
        self._parts, self._known = span_features.parts_with(type_names), known

    def __call__(self, encoded: Encoded, candidates: Buffer) -> Attributes:
        batch, (cells, seen, starts) = encoded.batch, encoded.tokens.for_sources()
        if encoded.forced is not None:  # which may have joined chains
            seen = seen.recut(np.frombuffer(batch.chains, np.int64))
        documents = documents_of(SourceInput(cells, seen, starts))
        return span_features.describe(documents, candidates, self._parts, self._known)


def sigmoid(log_odds: Array | np.floating) -> Floats:
    probabilities: Floats = (1 + np.tanh(log_odds / 2)) / 2
    return probabilities


def distinct(lists: Iterable[Buffer]) -> Buffer:
    """Records of SPAN as one list in order, with the highest probability of each."""
    spans = np.concatenate([np.frombuffer(each, SPAN) for each in lists])
    spans = spans[np.lexsort((-spans["probability"], spans["type"], -spans["end"], spans["start"]))]
    places = spans[["start", "end", "type"]]
    return Buffer.of(np.delete(spans, np.flatnonzero(places[1:] == places[:-1]) + 1).view(np.uint8))


def rescored(candidates: Buffer, features: Attributes, weights: Floats, threshold: float) -> Buffer:
    """The candidates whose new probability is above the threshold."""
    spans = np.frombuffer(candidates, SPAN).copy()
    spans["probability"] = sigmoid(scores(features, weights))
    return Buffer.of(spans[spans["probability"] > threshold].view(np.uint8))
