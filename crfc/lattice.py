"""Exact inference on your own score arrays, with the kernels that the tagger uses."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _crfc import InputError
from _crfc.decoding import Batch, Decoder
from crfc._arrays import Array, Doubles, Flags, Floats, Ids, offsets_of
from crfc.errors import DataError, located
from crfc.inference import ranked_paths
from crfc.model import MAX_LABELS

__all__ = ["Lattice"]

MAX_SCORE = 1e30


class Lattice:
    """The distribution P(y) proportional to the exponential of

        start[y[0]] + sum of scores[t, y[t]] + sum of transitions[y[t-1], y[t]] + end[y[-1]]

    `scores` has shape (T, L), or (B, T, L) for a batch whose sequences have the given `lengths`.
    `transitions` has shape (L, L), or a matrix for each step: (T - 1, L, L) or (B, T - 1, L, L).
    A score of -inf forbids a label or a transition. Arithmetic is in float32, with sums over
    tokens in float64. Results for a batch gain a leading axis, and are padded like `scores`.
    """

    def __init__(
        self,
        scores: ArrayLike,
        transitions: ArrayLike,
        *,
        start: ArrayLike | None = None,
        end: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
    ) -> None:
        given = numbers("scores", scores)
        if given.ndim not in (2, 3) or not 1 <= given.shape[-1] <= MAX_LABELS:
            raise DataError(
                f"scores must have shape (T, L) or (B, T, L) with 1 to {MAX_LABELS} labels, "
                f"not {given.shape}"
            )
        self._batched = given.ndim == 3
        *leading, steps, labels = given.shape
        self._shape = (*(leading or [1]), steps, labels)
        self._present = token_mask(lengths, *self._shape[:2])
        self._offsets = offsets_of(self._present.sum(axis=1))
        self._scores = finite("scores", self._pack(given))

        matrix, square = numbers("transitions", transitions), (labels, labels)
        self._edges = None
        if matrix.shape == (*leading, max(steps - 1, 0), *square):
            edges = np.zeros((*self._shape, labels), np.float32)
            edges[:, 1:] = matrix
            self._edges, matrix = finite("transitions", self._pack(edges, square)), np.zeros(square)
        zeros = np.zeros(labels, np.float32)
        self._decoder = Decoder(
            shaped("transitions", matrix, square),
            zeros if start is None else shaped("start", start, (labels,)),
            zeros if end is None else shaped("end", end, (labels,)),
            zeros,
        )
        self._batch = self._part(0, self._shape[0])

    def log_z(self) -> Any:
        """The logarithm of the normaliser: a float, or one per sequence."""
        return self._unbatch(self._inferred[0].copy())

    def marginals(self) -> Floats:
        """P(y[t] = j), shaped like `scores`. It is also the gradient of log Z in `scores`."""
        marginals: Floats = self._unbatch(self._unpack(self._inferred[1], 0))
        return marginals

    def transition_marginals(self) -> Floats:
        """The gradient of each sequence's log Z in `transitions`.

        With one matrix that is the expected number of each transition; with a matrix for each
        step, the probability of each transition at that step.
        """
        *results, pairs = self._call(self._decoder.marginals, self._batch, True)
        self._inferred = tuple(results)
        counts: Floats = self._unbatch(
            pairs if self._edges is None else self._unpack(pairs, 0)[:, 1:]
        )
        return counts

    def viterbi(self) -> Ids:
        """The best labels, padded with -1. Ties go to the lowest label."""
        paths = np.frombuffer(self._call(self._decoder.viterbi, self._batch), np.int32)
        best: Ids = self._unbatch(self._unpack(paths, -1))
        return best

    def score(self, path: ArrayLike) -> Any:
        """The unnormalised log probability of a path, or of one path per sequence."""
        given, expected = np.asarray(path), self._shape[not self._batched : 2]
        if given.shape != expected or (given.size and given.dtype.kind not in "iu"):
            raise DataError(
                f"path must be integers of shape {expected}, not {given.dtype} {given.shape}"
            )
        packed = self._pack(given, ())
        if packed.size and not 0 <= packed.min() <= packed.max() < self._shape[2]:
            raise DataError(f"path must have labels from 0 to {self._shape[2] - 1}")
        return self._unbatch(self._decoder.path_scores(self._batch, packed.astype(np.int32)))

    def log_probability(self, path: ArrayLike) -> Any:
        return np.minimum(self.score(path) - self.log_z(), 0)

    def nbest(self, n: int) -> list[Any]:
        """Up to n (path, log probability) pairs, best first; for a batch, a list of such lists."""
        ranked = [
            [
                (path, min(score - log_z, 0))
                for path, score in ranked_paths(self._decoder, self._part(*pair), n)
            ]
            for pair, log_z in zip(
                pairwise(range(len(self._offsets))), self._inferred[0], strict=True
            )
        ]
        return ranked if self._batched else ranked[0]

    @cached_property
    def _inferred(self) -> tuple[Doubles, Floats]:
        log_z, marginals, _ = self._call(self._decoder.marginals, self._batch)
        return log_z, marginals

    def _part(self, first: int, last: int) -> Batch:
        offsets = self._offsets[first : last + 1]
        batch, tokens = Batch(offsets - offsets[0]), slice(offsets[0], offsets[-1])
        edges = None if self._edges is None else self._edges[tokens].ravel()
        batch.add_scores(self._shape[2], self._scores[tokens].ravel(), edges)
        return batch

    def _call(self, method: Any, *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except InputError as error:
            raise located(error, 0 if self._batched else None) from None

    def _pack(self, padded: Array, item: tuple[int, ...] | None = None) -> Array:
        """A copy of the rows of the tokens that exist."""
        item = self._shape[2:] if item is None else item
        return padded.reshape(self._present.size, *item).compress(self._present.ravel(), axis=0)

    def _unpack(self, packed: Array, padding: int) -> Array:
        padded = np.full((*self._present.shape, *packed.shape[1:]), padding, packed.dtype)
        padded[self._present] = packed
        return padded

    def _unbatch(self, result: Array) -> Any:
        return result if self._batched else result[0]


def token_mask(lengths: ArrayLike | None, sequences: int, steps: int) -> Flags:
    given = np.full(sequences, steps) if lengths is None else np.atleast_1d(lengths)
    if given.shape != (sequences,) or not np.isin(given, np.arange(steps + 1)).all():
        raise DataError(f"lengths must be {sequences} whole numbers from 0 to {steps}")
    return np.arange(steps) < given[:, None]


def numbers(name: str, values: ArrayLike) -> Array:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"{name} is not an array: {error}") from None
    if array.dtype.kind not in "fiub":
        raise DataError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def finite(name: str, values: Array) -> Floats:
    """As float32. Anything below -MAX_SCORE, such as a type's lowest value, is -inf."""
    if not values.max(initial=0) <= np.float64(MAX_SCORE):
        raise DataError(f"{name} has NaN, +inf or a value above {MAX_SCORE:g}")
    if values.min(initial=0) < np.float64(-MAX_SCORE):
        values = np.where(values < np.float64(-MAX_SCORE), -np.inf, values)
    return np.ascontiguousarray(values, np.float32)


def shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = numbers(name, values)
    if array.shape != shape:
        raise DataError(f"{name} must have shape {shape} to match scores, not {array.shape}")
    return finite(name, array)
