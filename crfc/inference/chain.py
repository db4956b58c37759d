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
from crfc._arrays import Floats, Ids
from crfc.errors import Error, located
from crfc.model.layer import Layer
from crfc.schemes import OUTSIDE, Tagset
from crfc.spans import Spans, renumbering

MAX_NBEST_TOKENS = 100_000_000


class Chain:
    """`spellings` has the user's label for each number, and `outer` its place in `labels`.

    `labels` and `type_names` are those of the whole model.
    """

    def __init__(
        self,
        layer: Layer,
        tagset: Tagset | None,
        labels: Sequence[str],
        type_names: Sequence[str],
    ) -> None:
        self.decoder, self.spellings, self.tagset = layer.decoder(), layer.spellings, tagset
        self.decoder.reword = partial(located, first=None)
        self.outer = renumbering(layer.spellings, labels)
        self.threshold = layer.threshold
        if tagset:
            numbers = np.arange(len(layer.labels))
            types = np.append(renumbering(tagset.type_names, type_names), np.int32(-1))
            self._continues = tagset.continues(numbers[:, None], numbers)
            self._span_decoder = SpanDecoder(self.decoder, types[tagset.types], self._continues)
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

    def candidates(self, batch: Batch, beside: Buffer | None = None) -> Buffer:
        """The spans to choose from, which may overlap. `beside` limits them to its sequences."""
        return self._span_decoder.candidates(batch, self.threshold, beside)

    def infer(self, batch: Batch) -> tuple[float, Floats]:
        """log Z and the marginals of a single sequence."""
        log_z, marginals, _ = self.decoder.marginals(batch)
        return log_z.item(), marginals

    def summed(self, marginals: Floats, labels: int) -> Floats:
        """With a column for each of the user's labels."""
        order = np.argsort(self.outer, kind="stable")
        firsts = np.flatnonzero(np.diff(self.outer[order], prepend=-1))
        summed = np.zeros((len(marginals), labels), np.float32)
        summed[:, self.outer[order[firsts]]] = np.add.reduceat(marginals[:, order], firsts, axis=1)
        return summed

    def paint(self, spans: Buffer, batch: Batch) -> Buffer:
        return paint(spans, batch.offsets, self._span_labels, self._outside)

    def pins(self, spans: Spans, batch: Batch) -> Floats:
        """Scores that leave only the labellings in which these are entities."""
        offsets = np.frombuffer(batch.offsets, np.int64)
        labels = spans.paint(offsets, self._span_labels, -1)
        is_ruled_out = np.zeros((batch.tokens, len(self.spellings)), bool)
        starts, ends = (edge[~np.isin(edge, offsets)] for edge in (spans.starts, spans.ends))
        is_ruled_out[starts - 1] |= self._continues.T[labels[starts]]
        is_ruled_out[ends] |= self._continues[labels[ends - 1]]
        is_ruled_out[labels >= 0] = labels[labels >= 0, None] != np.arange(len(self.spellings))
        return np.where(is_ruled_out, np.float32(-np.inf), np.float32(0))


def ranked_paths(decoder: Decoder, batch: Batch, sequence: int, n: int) -> tuple[Ids, list[float]]:
    """The n best paths of one sequence, a row each, and their scores."""
    limit = MAX_NBEST_TOKENS // max(batch.length(sequence), 100)
    if not isinstance(n, Integral) or not 1 <= n <= limit:
        raise Error(f"n must be a whole number from 1 to {limit:,} for this sequence, not {n!r}")
    return best_paths(decoder, batch, sequence, n)
