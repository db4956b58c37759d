"""Runs a model on sequences, in label numbers. `Tagger` puts users' terms around this."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from _crfc import InputError, terms
from _crfc.buffer import Buffer
from _crfc.decoding import Batch, Decoder
from _crfc.entities import SpanDecoder, name_spans, paint
from _crfc.nbest import best_paths
from _crfc.text import Cells
from crfc._arrays import Floats, Ids
from crfc.errors import DataError, Error, located
from crfc.features.columns import ColumnFeatures
from crfc.features.tokens import Tokenised, tokenise
from crfc.features.vectors import WithVectors
from crfc.model import Model
from crfc.spans import OUTSIDE, Entity, Spans, Tagset

MAX_NBEST_TOKENS = 100_000_000

# What a position may be: a label, any of several, or anything.
Choice = str | Iterable[str] | None
Allowed = Sequence[Choice] | Mapping[int, Choice]
Sequences = Sequence[Any] | Cells


class Encoded(NamedTuple):
    batch: Batch
    tokenised: Tokenised | None  # if the sequences were raw text
    scores: Floats | None  # -inf where forced entities rule a label out


class Inference:
    """Label numbers here are the layer's own; `spellings` gives the user's label for each."""

    def __init__(self, model: Model) -> None:
        (layer,) = model.layers
        self.model, self.decoder, self.spellings = model, layer.decoder(), layer.spellings
        self.labels = (
            layer.labels if layer.spellings == layer.labels else tuple(sorted(set(layer.spellings)))
        )
        self._numbers = {label: number for number, label in enumerate(self.labels)}
        self.outer = np.array([self._numbers[label] for label in layer.spellings], np.int32)
        self.joiner = "" if model.tokeniser == "characters" else " "

        self.tagset = tagset = Tagset.parse(layer.labels)
        self.threshold = layer.threshold
        if tagset:
            numbers = np.arange(len(layer.labels))
            self._continues = tagset.continues(numbers[:, None], numbers)
            self._span_decoder = SpanDecoder(self.decoder, tagset.types, self._continues)
            self._span_labels = tagset.span_labels(layer.scheme or "BIO")
            self._outside = int(np.argmax(tagset.roles == OUTSIDE))

        features, dictionary = model.features, model.dictionary
        self._columns = features if isinstance(features, ColumnFeatures) else None
        self.takes_text = bool(model.tokeniser and self._columns and self._columns.needed == 1)
        if dictionary:
            new_ids = model.state.table.find(dictionary.vocabulary().keys)
            self._marker = terms.Marker(dictionary.classes, new_ids)

    def encode(self, sequences: Sequences, first: int | None = 0) -> Encoded:
        """Find the attributes. Messages number the sequences from `first`, unless it is None."""
        model, inputs, tokenised, scores = self.model, sequences, None, None
        try:
            if (
                self.takes_text
                and not isinstance(inputs, Cells)
                and inputs
                and isinstance(inputs[0], str)
            ):
                tokenised = tokenise(inputs, model.tokeniser or "")
                inputs = tokenised.cells
            elif self._columns:
                inputs = self._columns.pack(inputs)
            batch = model.features.look_up(inputs, model.state.table, model.edge.table)
        except InputError as error:
            raise located(error, first, model.features.expectation) from None
        if model.dictionary and isinstance(inputs, Cells) and batch.state:
            batch = Batch(
                batch.offsets,
                self._marker.mark(batch.state, model.dictionary.find(inputs)),
                batch.edge,
            )
        if model.forcing and self.tagset and isinstance(inputs, Cells):
            texts = tokenised and (list(sequences), tokenised)  # type: ignore[arg-type]
            spans = model.forcing.spans(self.tagset.type_names, inputs, texts, self.joiner)
            if len(spans.starts):
                scores = self._pins(spans, batch)
                batch.add_scores(len(self.spellings), scores.ravel())
        return tuple.__new__(Encoded, (batch, tokenised, scores))

    def path(self, batch: Batch) -> Buffer:
        """Each token's label, as int32."""
        if self.threshold:
            return paint(self.spans(batch), batch, self._span_labels, self._outside)
        try:
            return self.decoder.viterbi(batch)
        except InputError as error:
            raise located(error, None) from None

    def spans(self, batch: Batch) -> Buffer:
        """The entities of that path, as records of entities.SPAN."""
        if not self.tagset:
            raise Error(
                f"this model finds no entities: its labels, such as {self.labels[0]!r}, are not "
                "like B-X and I-X; use tag"
            )
        try:
            return self._span_decoder.decode(batch, self.threshold)
        except InputError as error:
            raise located(error, None) from None

    def entities(self, sequences: Sequences, first: int | None = 0) -> list[list[Entity]]:
        batch, tokenised, _ = self.encode(sequences, first)
        spans = self.spans(batch)
        texts: Sequence[Any] | None = None
        if isinstance(sequences, Cells):
            texts = [sequences.rows(s) for s in range(sequences.sequences)]
        elif tokenised:
            texts = sequences
        elif self.model.tokeniser:
            texts = [
                list(each.tokens if isinstance(each, WithVectors) else each) for each in sequences
            ]
        assert self.tagset
        return name_spans(
            spans,
            batch,
            self.tagset.type_names,
            texts,
            tokenised and tokenised.places,
            self.joiner,
            Entity,
        )

    def number(self, label: object) -> int:
        """The index of one of the user's labels in `labels`."""
        if not isinstance(label, str) or label not in self._numbers:
            raise DataError(f"the model has no label {label!r}")
        return self._numbers[label]

    def restrict(self, encoded: Encoded, allowed: Allowed) -> None:
        """Rule out the other labels at each position of a single sequence."""
        length = encoded.batch.tokens
        if not isinstance(allowed, Mapping):
            if isinstance(allowed, str) or len(allowed) != length:
                raise DataError(f"allowed needs one item for each of the {length} tokens")
            allowed = dict(enumerate(allowed))
        mask = np.zeros((length, len(self.labels)), np.float32)
        for position, choice in allowed.items():
            if not isinstance(position, Integral) or position not in range(-length, length):
                raise DataError(f"allowed names position {position!r} of {length} tokens")
            if choice is not None:
                many = isinstance(choice, Iterable) and not isinstance(choice, str)
                mask[position] = -np.inf
                mask[position, [self.number(label) for label in (choice if many else [choice])]] = 0
        scores = mask.take(self.outer, axis=1) + (0 if encoded.scores is None else encoded.scores)
        encoded.batch.add_scores(len(self.spellings), scores.ravel())

    def _pins(self, spans: Spans, batch: Batch) -> Floats:
        """Scores that leave only the labellings in which these are entities."""
        offsets = np.frombuffer(batch.offsets, np.int64)
        labels = spans.paint(offsets, self._span_labels, -1)
        is_ruled_out = np.zeros((batch.tokens, len(self.spellings)), bool)
        starts, ends = (edge[~np.isin(edge, offsets)] for edge in (spans.starts, spans.ends))
        is_ruled_out[starts - 1] |= self._continues.T[labels[starts]]
        is_ruled_out[ends] |= self._continues[labels[ends - 1]]
        is_ruled_out[labels >= 0] = labels[labels >= 0, None] != np.arange(len(self.spellings))
        return np.where(is_ruled_out, np.float32(-np.inf), np.float32(0))


def ranked_paths(decoder: Decoder, batch: Batch, n: int) -> list[tuple[Ids, float]]:
    """The n best (path, score) pairs of a batch of one sequence."""
    limit = MAX_NBEST_TOKENS // max(batch.tokens, 100)
    if not isinstance(n, Integral) or not 1 <= n <= limit:
        raise Error(f"n must be a whole number from 1 to {limit:,} for this sequence, not {n!r}")
    return best_paths(decoder, batch, n)
