"""The trained model, as users call it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count, islice
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from _crfc import InputError
from _crfc.decoding import Batch, name_paths
from crfc._arrays import Floats
from crfc._parallel import Threads
from crfc.corpus.corpus import Corpus, Tokens
from crfc.errors import DataError, ModelError, located
from crfc.inference import Allowed, Inference, ranked_paths
from crfc.model import MAX_WEIGHT, Model
from crfc.storage import format
from crfc.storage.atomic import replacing

if TYPE_CHECKING:
    from crfc.training.progress import Training

SEQUENCES_AT_ONCE = 256  # enough to hide the cost of a call, few enough to stay in cache


class Tagger:
    """Labels sequences. Get one from `crfc.train` or `Tagger.load`.

    It is immutable, so threads may share it, and it pickles as the bytes of its model.

    A sequence is a list of tokens of the kind that the model was trained on: strings, rows of
    strings, or feature dicts or lists. `allowed` restricts its labels: give one item per token,
    or a dict by position, where an item is a label, a collection of labels, or None for any.
    """

    __slots__ = ("_inference", "_training")

    def __init__(self, model: Model, training: "Training | None" = None) -> None:
        if not isinstance(model, Model):
            raise TypeError("use crfc.Tagger.load(path) or crfc.train(data) to make a Tagger")
        self._inference = Inference(model)
        self._training = training

    @classmethod
    def load(cls, source: format.Source, *, mmap: bool = False) -> Self:
        """Open a model from a path or from bytes.

        With `mmap`, processes share one copy of the file, which must not be rewritten in place
        while in use. `save` never does that.
        """
        return cls(format.load(source, mmap))

    def save(self, path: str | os.PathLike[str], *, names: bool = True) -> None:
        """Write the model atomically. `names=False` leaves out the attributes' names."""
        model = self._inference.model
        with replacing(path) as file:
            file.writelines(format.serialise(model if names else model.without_names()))

    def to_bytes(self, *, names: bool = True) -> bytes:
        """What `save` would write."""
        model = self._inference.model
        return b"".join(format.serialise(model if names else model.without_names()))

    @property
    def labels(self) -> list[str]:
        return list(self._inference.labels)

    @property
    def training(self) -> "Training | None":
        """The record of the run that made this tagger; None if it was loaded."""
        return self._training

    def tag(self, sequence: Tokens, *, allowed: Allowed | None = None) -> list[str]:
        """The most probable labelling."""
        inference, batch = self._inference, self._encode(sequence, allowed)
        try:
            return name_paths(inference.decoder.viterbi(batch), batch, inference.labels)[0]
        except InputError as error:
            raise located(error, None) from None

    def tag_batch(
        self, sequences: Iterable[Tokens] | Corpus, threads: int | None = 1
    ) -> list[list[str]]:
        """`tag` for many sequences. `threads=None` uses every core."""
        return [labels for part in self._tag_parts(sequences, threads) for labels in part]

    def marginals(self, sequence: Tokens, *, allowed: Allowed | None = None) -> Floats:
        """P(label) at each token: shape (tokens, labels), with columns in `labels` order."""
        return self._infer(self._encode(sequence, allowed))[1]

    def probability(
        self, sequence: Tokens, labels: Sequence[str], *, allowed: Allowed | None = None
    ) -> float:
        """The probability of exactly this labelling."""
        batch = self._encode(sequence, allowed)
        path = np.array([self._inference.number(label) for label in labels], np.int32)
        if len(path) != batch.tokens:
            raise DataError(f"there are {batch.tokens} tokens but {len(path)} labels")
        score = self._inference.decoder.path_scores(batch, path)[0]
        return min(float(np.exp(score - self._infer(batch)[0])), 1.0)

    def nbest(
        self, sequence: Tokens, n: int, *, allowed: Allowed | None = None
    ) -> list[tuple[list[str], float]]:
        """The n most probable labellings, best first, with their probabilities."""
        batch = self._encode(sequence, allowed)
        log_z, _ = self._infer(batch)
        names = np.array(self._inference.labels, object)
        return [
            (names[path].tolist(), min(float(np.exp(score - log_z)), 1.0))
            for path, score in ranked_paths(self._inference.decoder, batch, n)
        ]

    def with_bias(self, bias: Mapping[str, float]) -> Self:
        """A tagger that adds these amounts to the labels' scores at every token.

        A negative bias for "O" trades precision for recall. The weights are shared, not copied.
        """
        model = self._inference.model
        scores = np.zeros(len(self.labels), np.float32)
        for label, amount in bias.items():
            if not isinstance(amount, Real) or not abs(amount) <= MAX_WEIGHT / 2:
                raise DataError(f"the bias of {label!r} must be a finite number, not {amount!r}")
            scores[self._inference.number(label)] = amount
        return type(self)(replace(model, layers=(replace(model.layers[0], bias=scores),)))

    def weights(self, attribute: str) -> dict[Any, float]:
        """The non-zero weights of an attribute such as "U02:the", by label.

        For a `B` attribute the keys are (previous label, label), and "B" itself gives the plain
        transition matrix.
        """
        return self._inference.model.weights_of(attribute)

    def attributes(self) -> list[str]:
        """The names of the attributes that have weights, roughly by frequency in training."""
        model = self._inference.model
        if any(known.names is None and known.table.size for known in (model.state, model.edge)):
            raise ModelError("this model was saved without the names of its attributes")
        return [name for known in (model.state, model.edge) for name in known.names or ()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).load, (self.to_bytes(),)

    def __repr__(self) -> str:
        model = self._inference.model
        attributes = model.state.table.size + model.edge.table.size
        return f"<crfc.Tagger with {len(self.labels):,} labels and {attributes:,} attributes>"

    def _encode(self, sequence: Tokens, allowed: Allowed | None) -> Batch:
        inference = self._inference
        batch = inference.encode((sequence,), None)
        if allowed is not None:
            batch.add_scores(len(inference.labels), inference.mask(allowed, batch.tokens).ravel())
        return batch

    def _infer(self, batch: Batch) -> tuple[float, Floats]:
        try:
            log_z, marginals, _ = self._inference.decoder.marginals(batch)
        except InputError as error:
            raise located(error, None) from None
        return log_z[0], marginals

    def _tag_parts(
        self, sequences: Iterable[Tokens] | Corpus, threads: int | None
    ) -> Iterator[list[list[str]]]:
        inference = self._inference

        def tag_part(numbered: tuple[int, list[Tokens]]) -> list[list[str]]:
            batch = inference.encode(numbered[1], numbered[0])
            return name_paths(inference.decoder.viterbi(batch), batch, inference.labels)

        remaining = iter(sequences.sequences if isinstance(sequences, Corpus) else sequences)
        parts = iter(lambda: list(islice(remaining, SEQUENCES_AT_ONCE)), [])
        with Threads(threads) as pool:
            yield from pool.map(tag_part, zip(count(0, SEQUENCES_AT_ONCE), parts))


def model_of(tagger: Tagger) -> Model:
    if not isinstance(tagger, Tagger):
        raise TypeError(f"expected a crfc.Tagger, found {type(tagger).__name__}")
    return tagger._inference.model
