"""Exact inference on your own score arrays, with the kernels that the tagger uses."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from _crfc import InputError
from _crfc.entities.objects import name_paths, name_spans
from _crfc.entities.probabilities import SpanDecoder
from _crfc.scores.decoding import Batch, Decoder
from _crfc.training import padded
from crfc._arrays import Array, Doubles, Floats, Ids
from crfc.errors import DataError, located
from crfc.inference.chain import ranked_paths
from crfc.lattice.arguments import entity_tagset, finite, floats, numbers, shaped, token_mask
from crfc.model.layer import MAX_LABELS
from crfc.spans import Entity

__all__ = ["Gradient", "Lattice"]


class Gradient(NamedTuple):
    """A log probability, and its gradient in each of the lattice's arrays."""

    log_probability: Any
    scores: Floats
    transitions: Floats
    start: Floats
    end: Floats


class Lattice:
    """The distribution P(y) proportional to the exponential of

        start[y[0]] + sum of scores[t, y[t]] + sum of transitions[y[t-1], y[t]] + end[y[-1]]

    `scores` has shape (T, L), or (B, T, L) for a batch whose sequences have the given `lengths`.
    In place of those, `mask` marks the tokens that exist, and the chain steps over the others.
    `transitions` has shape (L, L), or a matrix for the step into each token but the first:
    (T - 1, L, L) or (B, T - 1, L, L). A score of -inf forbids a label or a transition.

    Arithmetic is in float32, with sums over tokens in float64. Results for a batch gain a leading
    axis, and arrays are padded like `scores`.
    """

    def __init__(
        self,
        scores: ArrayLike,
        transitions: ArrayLike,
        *,
        start: ArrayLike | None = None,
        end: ArrayLike | None = None,
        lengths: ArrayLike | None = None,
        mask: ArrayLike | None = None,
    ) -> None:
        given = floats("scores", scores)
        if given.ndim not in (2, 3) or not 1 <= given.shape[-1] <= MAX_LABELS:
            raise DataError(
                f"scores must have shape (T, L) or (B, T, L) with 1 to {MAX_LABELS} labels, "
                f"not {given.shape}"
            )
        self._batched = given.ndim == 3
        *leading, steps, labels = given.shape
        self._shape = (*(leading or [1]), steps, labels)
        self._present = token_mask(lengths, mask, given.shape[:-1]).reshape(self._shape[:2])
        self._offsets = padded.token_offsets(self._present)
        packed = self._pack("scores", given.reshape(self._shape))

        matrix, square = floats("transitions", transitions), (labels, labels)
        self._edges = None
        if matrix.shape == (*leading, max(steps - 1, 0), *square):
            edges = np.zeros((*self._shape[:2], labels * labels), np.float32)
            edges.reshape(*self._shape, labels)[:, 1:] = matrix
            self._edges, matrix = self._pack("transitions", edges), np.zeros(square, np.float32)
        zeros = np.zeros(labels, np.float32)
        self._decoder = Decoder(
            shaped("transitions", matrix, square),
            zeros if start is None else shaped("start", start, (labels,)),
            zeros if end is None else shaped("end", end, (labels,)),
            zeros,
        )
        self._batch = Batch(self._offsets)
        self._batch.add_scores(
            labels, packed.ravel(), None if self._edges is None else self._edges.ravel()
        )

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
        counts: Floats = self._unbatch(self._like_transitions(pairs))
        return counts

    def viterbi(self) -> Ids:
        """The best labels, padded with -1. Ties go to the lowest label."""
        paths = np.frombuffer(self._call(self._decoder.viterbi, self._batch), np.int32)
        best: Ids = self._unbatch(self._unpack(paths, -1))
        return best

    def decode(self, labels: Sequence[Any] | None = None) -> list[Any]:
        """The best labels as a list without padding: their numbers, or else items of `labels`."""
        names = self._names(range(self._shape[2]) if labels is None else labels)
        paths = self._call(self._decoder.viterbi, self._batch)
        best: list[Any] = self._unbatch(name_paths(paths, self._batch, names))
        return best

    def score(self, path: ArrayLike) -> Any:
        """The unnormalised log probability of a path, or of one path per sequence."""
        return self._unbatch(self._decoder.path_scores(self._batch, self._gold(path)))

    def log_probability(self, path: ArrayLike) -> Any:
        return np.minimum(self.score(path) - self.log_z(), 0)

    def gradient(self, path: ArrayLike, *, summed: bool = False) -> Gradient:
        """The log probability of a path with its gradients, one set per sequence, in one pass.

        For a partly known path, give booleans shaped like `scores` that mark the possible labels:
        the probability is then that of all the paths that fit. Where no path is left to take an
        expectation over, the gradients are NaN.

        `summed` adds up a batch's gradients in the arrays that its sequences share.
        """
        given = numbers("path", path)
        is_partial = given.dtype == bool and given.shape == self._shape[not self._batched :]
        gold, allowed = self._partial(given) if is_partial else (self._gold(given), None)
        log_p, scores, pairs, start, end = padded.gradients(
            self._decoder, self._batch, self._present, gold, allowed, summed
        )
        parts: list[Array] = [log_p, scores, self._like_transitions(pairs), start, end]
        own = (2 if self._edges is None else 3) if summed else 5  # parts that go by sequence
        if not np.isfinite(log_p).all():
            failed = ~np.isfinite(log_p) if is_partial else np.isnan(log_p)
            for k in range(1, 5):
                parts[k][failed if k < own else failed.any()] = np.nan
        own *= self._batched
        return Gradient(*parts[:own], *(part[0] for part in parts[own:]))

    def nbest(self, n: int) -> list[Any]:
        """Up to n (path, log probability) pairs, best first; for a batch, a list of such lists."""
        ranked = [
            [
                (path, min(score - log_z, 0))
                for path, score in zip(*ranked_paths(self._decoder, self._batch, s, n), strict=True)
            ]
            for s, log_z in enumerate(self._inferred[0])
        ]
        return ranked if self._batched else ranked[0]

    def entities(self, labels: Sequence[str], threshold: float = 0) -> list[Any]:
        """The best path's entities with their exact probabilities, given labels such as B-X.

        With a threshold: those that do not overlap and have the largest sum of probability minus
        threshold. Offsets count the tokens that exist.
        """
        if not 0 <= threshold < 1:
            raise DataError(f"threshold must be at least 0 and below 1, not {threshold!r}")
        tagset, every = entity_tagset(self._names(labels)), np.arange(self._shape[2])
        decoder = SpanDecoder(self._decoder, tagset.types, tagset.continues(every[:, None], every))
        spans = self._call(decoder.decode, self._batch, threshold)
        named = name_spans(spans, self._batch, tagset.type_names, None, None, b"", Entity)
        return named if self._batched else named[0]

    @cached_property
    def _inferred(self) -> tuple[Doubles, Floats]:
        log_z, marginals, _ = self._call(self._decoder.marginals, self._batch)
        return log_z, marginals

    def _call(self, method: Any, *arguments: Any) -> Any:
        try:
            return method(*arguments)
        except InputError as error:
            raise located(error, 0 if self._batched else None) from None

    def _partial(self, path: Array) -> tuple[Ids, Floats]:
        possible = path.reshape(self._shape)[self._present]
        if not (is_open := possible.any(axis=1)).all():
            sequence, token = np.argwhere(self._present)[is_open.argmin()]
            error = InputError("no label is marked as possible", sequence, token)
            raise located(error, 0 if self._batched else None)
        gold = -1 - np.arange(len(possible), dtype=np.int32)
        return gold, np.where(possible, np.float32(0), np.float32(-np.inf))

    def _gold(self, path: ArrayLike) -> Ids:
        given, expected = numbers("path", path), self._shape[not self._batched : 2]
        if given.shape != expected or (given.size and given.dtype.kind not in "iu"):
            raise DataError(
                f"path must be integers of shape {expected}, not {given.dtype} {given.shape}"
            )
        wide = given.astype(np.int64, copy=False).reshape(self._shape[:2])
        tokens, labels = self._batch.tokens, self._shape[2]
        gold: Ids = self._call(padded.pack_path, wide, self._present, tokens, labels)
        return gold

    def _names(self, labels: Sequence[Any]) -> tuple[Any, ...]:
        if len(labels) != self._shape[2]:
            raise DataError(f"labels must name all {self._shape[2]} columns, not {len(labels)}")
        return tuple(labels)

    def _pack(self, name: str, rows: Floats) -> Floats:
        """A copy of the rows of the tokens that exist."""
        if rows.strides[2] != rows.itemsize:
            rows = rows.copy()
        packed = padded.pack(rows, self._present, self._offsets[-1])
        return finite(name, packed).reshape(-1, rows.shape[2])

    def _unpack(self, packed: Array, padding: int) -> Array:
        result = np.full((*self._present.shape, *packed.shape[1:]), padding, packed.dtype)
        result[self._present] = packed
        return result

    def _like_transitions(self, pairs: Floats) -> Floats:
        if self._edges is None:
            return pairs
        return self._unpack(pairs[: len(self._edges)], 0)[:, 1:]  # no tokens count as no edges

    def _unbatch(self, result: Any) -> Any:
        return result if self._batched else result[0]
