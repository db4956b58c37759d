"""The weights of the second pass."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crfc._arrays import Floats
from crfc.model.attributes import KnownAttributes

LEAST_PROBABILITY = 0.05  # of a candidate, in the first pass
ENTRY_BYTES = 13  # a key, a weight and a name's length, in a packed file
LEAST_KEPT = 20


@dataclass(frozen=True)
class Rescorer:
    """A logistic regression that says whether a candidate span is an entity."""

    known: KnownAttributes
    weights: Floats  # one for each attribute

    def strongest(self, room: float) -> Self:
        """With the largest weights that fit in about so many bytes, and always a few."""
        names, size = self.known.names, len(self.weights)
        order = np.argsort(-np.abs(self.weights), kind="stable")
        costs = ENTRY_BYTES + (np.diff(names.bounds)[order] if names else np.zeros(size))
        kept = np.sort(order[: max(int(np.searchsorted(costs.cumsum(), room)), LEAST_KEPT)])
        return type(self)(KnownAttributes.among([self.known], kept), self.weights[kept])
