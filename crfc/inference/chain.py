"""Decodes one layer of a model, in the layer's own label numbers."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral

import numpy as np

from _crfc.buffer import Buffer
from _crfc.entities.probabilities import SpanDecoder
from _crfc.entities.spans import paint, select
from _crfc.scores.decoding import Batch, Decoder
from _crfc.scores.nbest import best_paths
from crfc._arrays import Floats, Ids, ranges
from crfc.errors import Error, located
from crfc.model.layer import Layer
from crfc.schemes import OUTSIDE
from crfc.spans import Spans, renumbering

MAX_NBEST_TOKENS = 100_000_000


class Chain:
    """`spellings` has the user's label for each number, and `outer` its place in `labels`.

    `labels` and `type_names` are those of the whole model.
    """

    def __init__(
        self,
        layer: Layer,
        labels: Sequence[str],
        type_names: Sequence[str],
    ) -> None:
        self.decoder, self.spellings = layer.decoder(), layer.spellings
        self.tagset = tagset = layer.tagset
        self.decoder.reword = partial(located, first=None)
        self.outer = renumbering(layer.spellings, labels)
        self.threshold = layer.threshold
        if tagset:
            numbers = np.arange(len(layer.labels))
            types = np.append(renumbering(tagset.type_names, type_names), np.int32(-1))
            self.continues = tagset.continues(numbers[:, None], numbers)
            self._span_decoder = SpanDecoder(self.decoder, types[tagset.types], self.continues)
            self._span_labels = np.zeros((len(type_names), 5), np.int32)
            self._span_labels[types[:-1]] = tagset.span_labels(layer.scheme or "BIO")
            self._outside = int(np.argmax(tagset.roles == OUTSIDE))

    def path(self, batch: Batch) -> Buffer:
        """Each token's label, as int32."""
        if self.threshold:
            return self.paint(self.spans(batch), batch)
        return self.decoder.viterbi(batch)

    def spans(self, batch: Batch) -> Buffer:
        """The entities of that path, as records of SPAN."""
        return select(self.candidates(batch), self.threshold)

    def candidates(
        self, batch: Batch, beside: Buffer | None = None, threshold: float | None = None
    ) -> Buffer:
        """The spans to choose from, which may overlap. `beside` limits them to its sequences."""
        return self._span_decoder.candidates(batch, threshold or self.threshold, beside)

    def infer(self, batch: Batch) -> tuple[float, Floats]:
        """log Z and the marginals of a single sequence."""
        log_z, marginals, _ = self.decoder.marginals(batch)
        return log_z.item() if len(log_z) == 1 else float(log_z.sum()), marginals

    def summed(self, marginals: Floats, labels: int) -> Floats:
        """With a column for each of the user's labels."""
        order = np.argsort(self.outer, kind="stable")
        firsts = np.flatnonzero(np.diff(self.outer[order], prepend=-1))
        summed = np.zeros((len(marginals), labels), np.float32)
        summed[:, self.outer[order[firsts]]] = np.add.reduceat(marginals[:, order], firsts, axis=1)
        return summed

    def paint(self, spans: Buffer, batch: Batch) -> Buffer:
        return paint(spans, batch.offsets, self._span_labels, self._outside)

    def constraint_mask(self, spans: Spans, batch: Batch) -> tuple[Floats, Ids]:
        """Rows of scores, and each token's row, that leave only labellings with these entities."""
        chains, count = np.frombuffer(batch.chains, np.int64), len(self.spellings)
        labels = spans.paint(chains, self._span_labels, -1)
        starts, ends = (edge[~np.isin(edge, chains)] for edge in (spans.starts, spans.ends))
        # A token's case is its own label, or else the labels that it must not join on either side.
        cases = np.full((3, batch.tokens), -1, np.int64)
        cases[1, starts - 1], cases[2, ends] = labels[starts], labels[ends - 1]
        cases[0], cases[1:, labels >= 0] = labels, -1
        shape = (count + 1,) * 3
        found, rows = np.unique(np.ravel_multi_index(tuple(cases + 1), shape), return_inverse=True)
        own, following, preceding = (each[:, None] - 1 for each in np.unravel_index(found, shape))
        label = np.arange(count)
        is_ruled_out = (own >= 0) & (label != own)
        is_ruled_out |= (following >= 0) & self.continues[label, following]
        is_ruled_out |= (preceding >= 0) & self.continues[preceding, label]
        return np.where(is_ruled_out, np.float32(-np.inf), np.float32(0)), rows.astype(np.int32)


def ranked_paths(decoder: Decoder, batch: Batch, chain: int, n: int) -> tuple[Ids, list[float]]:
    """The n best paths of one chain, a row each, and their scores."""
    check_count(n, batch.length(chain))
    return best_paths(decoder, batch, chain, n)


def ranked_labellings(decoder: Decoder, batch: Batch, n: int) -> tuple[Ids, list[float]]:
    """The same for a batch of one sequence, whose chains are independent."""
    check_count(n, batch.tokens)
    if batch.chain_count == 1:
        return best_paths(decoder, batch, 0, n)
    totals, steps = np.zeros(1), []
    for chain in range(batch.chain_count):
        paths, scores = best_paths(decoder, batch, chain, n)
        # Ranks i and j together come after (i + 1)(j + 1) - 1 other pairs.
        counts = np.minimum(n // np.arange(1, len(totals) + 1), len(scores))
        earlier, own = np.arange(len(totals)).repeat(counts), ranges(0 * counts, counts)
        sums = totals[earlier] + np.take(scores, own)
        best = np.argsort(-sums, kind="stable")[:n]
        totals = sums[best]
        chosen = np.take(own, best)
        steps.append((earlier[best], paths[chosen]))
    ranks, pieces = np.arange(len(totals)), []
    for earlier, paths in reversed(steps):
        pieces.append(paths[ranks])
        ranks = earlier[ranks]
    return np.hstack(pieces[::-1]), totals.tolist()


def check_count(n: int, tokens: int) -> None:
    limit = MAX_NBEST_TOKENS // max(tokens, 100)
    if not isinstance(n, Integral) or not 1 <= n <= limit:
        raise Error(f"n must be a whole number from 1 to {limit:,} for this sequence, not {n!r}")
