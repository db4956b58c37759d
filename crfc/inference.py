"""Runs a model on sequences, in label numbers. `Tagger` puts users' terms around this."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import numpy as np

from _crfc import InputError
from _crfc.decoding import Batch, Decoder
from _crfc.nbest import best_paths
from crfc._arrays import Floats, Ids, Offsets
from crfc.errors import DataError, Error, located
from crfc.features.extraction import Inputs
from crfc.model import Model

MAX_NBEST_TOKENS = 100_000_000

# What a position may be: a label, any of several, or anything.
Choice = str | Iterable[str] | None
Allowed = Sequence[Choice] | Mapping[int, Choice]


class Inference:
    def __init__(self, model: Model) -> None:
        (layer,) = model.layers
        self.model, self.labels, self.decoder = model, layer.labels, layer.decoder()
        self._numbers = {label: number for number, label in enumerate(layer.labels)}
        self._look_up = model.features.look_up
        self._state, self._edge = model.state.table, model.edge.table

    def encode(self, inputs: Inputs, first: int | None = 0) -> Batch:
        """Find the attributes. Messages number the sequences from `first`, unless it is None."""
        try:
            return self._look_up(inputs, self._state, self._edge)
        except InputError as error:
            raise located(error, first, self.model.features.expectation) from None

    def paths(self, inputs: Inputs, first: int | None = 0) -> tuple[Ids, Offsets]:
        """The best label of every token, and the sequences' offsets."""
        batch = self.encode(inputs, first)
        paths = self.decoder.viterbi(batch)
        return np.frombuffer(paths, np.int32), np.frombuffer(batch.offsets, np.int64)

    def number(self, label: str) -> int:
        if not isinstance(label, str) or label not in self._numbers:
            raise DataError(f"the model has no label {label!r}")
        return self._numbers[label]

    def mask(self, allowed: Allowed, length: int) -> Floats:
        """Scores of 0 for the allowed labels of each position, and -inf for the others."""
        if not isinstance(allowed, Mapping):
            if isinstance(allowed, str) or len(allowed) != length:
                raise DataError(f"allowed needs one item for each of the {length} tokens")
            allowed = dict(enumerate(allowed))
        mask = np.zeros((length, len(self.labels)), np.float32)
        for position, choice in allowed.items():
            if position not in range(-length, length):
                raise DataError(f"allowed names position {position!r} of {length} tokens")
            if choice is not None:
                many = isinstance(choice, Iterable) and not isinstance(choice, str)
                mask[position] = -np.inf
                mask[position, [self.number(label) for label in (choice if many else [choice])]] = 0  # type: ignore[list-item]
        return mask


def ranked_paths(decoder: Decoder, batch: Batch, n: int) -> list[tuple[Ids, float]]:
    """The n best (path, score) pairs of a batch of one sequence."""
    limit = MAX_NBEST_TOKENS // max(batch.tokens, 100)
    if not isinstance(n, Integral) or not 1 <= n <= limit:
        raise Error(f"n must be a whole number from 1 to {limit:,} for this sequence, not {n!r}")
    return best_paths(decoder, batch, n)
