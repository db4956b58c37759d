"""Runs a model on sequences, in label numbers. `Tagger` puts users' terms around this."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.entities.objects import name_paths, name_spans
from _crfc.features import terms
from _crfc.scores.decoding import Batch
from _crfc.text.cells import Cells
from crfc._arrays import Floats, Ids
from crfc.corpus.tokens import Tokenised, tokenise
from crfc.errors import DataError, Error, located
from crfc.features.columns import ColumnFeatures
from crfc.features.vectors import WithVectors
from crfc.inference.chain import Chain
from crfc.inference.stack import Stack
from crfc.model.model import Model
from crfc.schemes import Tagset
from crfc.spans import Entity

# What a position may be: a label, any of several, or anything.
Choice = str | Iterable[str] | None
Allowed = Sequence[Choice] | Mapping[int, Choice]
Sequences = Sequence[Any] | Cells


class Encoded(NamedTuple):
    batch: Batch
    tokenised: Tokenised | None  # if the sequences were raw text
    scores: Floats | None  # -inf where forced entities rule a label out
    inputs: Sequences
    forced: Buffer | None  # those entities instead, if the layers are nested


class Inference:
    """`labels` and `type_names` are the user's, of all layers."""

    def __init__(self, model: Model) -> None:
        # Once it has freed a block of this size, glibc keeps the memory of one part for the next.
        np.empty(4_000_000, np.uint8)
        self.model, first = model, model.layers[0]
        spelt = {label for layer in model.layers for label in layer.spellings}
        is_plain = first.spellings == first.labels and len(spelt) == len(first.labels)
        self.labels = first.labels if is_plain else tuple(sorted(spelt))
        self._numbers = {label: number for number, label in enumerate(self.labels)}
        tagsets = [Tagset.parse(layer.labels) for layer in model.layers]
        self.type_names = tuple(sorted({n for each in tagsets if each for n in each.type_names}))
        self.layers = [
            Chain(layer, tagset, self.labels, self.type_names)
            for layer, tagset in zip(model.layers, tagsets, strict=True)
        ]
        self._stack = model.stacking and Stack(model, model.stacking, self.layers, self.type_names)
        self.joiner = "" if model.tokeniser == "characters" else " "

        features, dictionary = model.features, model.dictionary
        self._columns = features if isinstance(features, ColumnFeatures) else None
        self.needed = self._columns.needed if self._columns else 0  # strings in a token's row
        self.takes_text = bool(model.tokeniser) and self.needed == 1
        self._only_looks_up = not (dictionary or model.forcing or model.stacking)
        if dictionary:
            new_ids = model.state.table.find(dictionary.vocabulary().keys)
            self._marker = terms.Marker(dictionary.classes, new_ids)

    def encode(self, sequences: Sequences, first: int | None = 0) -> Encoded:
        """Find the attributes. Messages number the sequences from `first`, unless it is None."""
        model, inputs, tokenised, scores, forced = self.model, sequences, None, None, None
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
        if model.forcing and isinstance(inputs, Cells):
            texts = tokenised and (list(sequences), tokenised)  # type: ignore[arg-type]
            spans = model.forcing.spans(self.type_names, inputs, texts, self.joiner)
            if model.stacking and model.stacking.is_nested:
                forced = spans.records()
            elif len(spans.starts):
                scores = self.layers[0].pins(spans, batch)
                batch.add_scores(scores.shape[1], scores.ravel())
        return tuple.__new__(Encoded, (batch, tokenised, scores, inputs, forced))

    def layer(self, number: int) -> Chain:
        """Checks the user's choice."""
        if not (hasattr(number, "__index__") and 0 <= number < len(self.layers)):
            raise Error(f"layer must be from 0 to {len(self.layers) - 1} here, not {number!r}")
        return self.layers[number]

    def at(self, encoded: Encoded, layer: int) -> Encoded:
        """What a layer sees, once the earlier ones have decided."""
        if self.layer(layer) is self.layers[0]:
            return encoded
        assert self._stack
        earlier = self._stack.paths(encoded.batch, encoded.inputs, encoded.forced, layer)
        batch = self._stack.batch(encoded.batch, encoded.inputs, earlier)
        return encoded._replace(batch=batch, scores=None)

    def path(self, encoded: Encoded, layer: int = 0) -> Buffer:
        """Each token's label, as an int32 that numbers the layer's spellings."""
        if self._stack:
            return self._stack.paths(encoded.batch, encoded.inputs, encoded.forced, layer + 1)[-1]
        return self.layers[layer].path(encoded.batch)

    def tag(self, layer: int, sequences: Sequence[Any], first: int | None) -> list[list[str]]:
        chain, model = self.layer(layer), self.model
        if self._only_looks_up and sequences and not isinstance(sequences[0], str):
            # `encode` would do no more, and its tests take a fifth of a short sequence's time.
            try:
                batch = model.features.look_up(sequences, model.state.table, model.edge.table)
            except InputError as error:
                raise located(error, first, model.features.expectation) from None
            return name_paths(chain.path(batch), batch, chain.spellings)
        encoded = self.encode(sequences, first)
        return name_paths(self.path(encoded, layer), encoded.batch, chain.spellings)

    def paths(self, encoded: Encoded) -> list[Buffer]:
        if self._stack:
            return self._stack.paths(
                encoded.batch, encoded.inputs, encoded.forced, len(self.layers)
            )
        return [self.path(encoded)]

    def columns(self, encoded: Encoded) -> tuple[list[str], Ids]:
        """Labels, and for each layer a row that numbers them."""
        rows = np.array([np.frombuffer(path, np.int32) for path in self.paths(encoded)])
        labels: list[str] = []
        for row, layer in zip(rows, self.layers, strict=True):
            row += len(labels)
            labels += layer.spellings
        return labels, rows

    def spans(self, encoded: Encoded) -> Buffer:
        """The entities of all those paths, as records of SPAN."""
        if not self.type_names:
            raise Error(
                f"this model finds no entities: its labels, such as {self.labels[0]!r}, are not "
                "like B-X and I-X; use tag"
            )
        if self._stack:
            return self._stack.spans(encoded.batch, encoded.inputs, encoded.forced)
        return self.layers[0].spans(encoded.batch)

    def entities(self, sequences: Sequences, first: int | None = 0) -> list[list[Entity]]:
        batch, tokenised, *_ = encoded = self.encode(sequences, first)
        spans = self.spans(encoded)
        texts: Sequence[Any] | None = None
        if isinstance(sequences, Cells):
            texts = [sequences.rows(s) for s in range(sequences.sequences)]
        elif tokenised:
            texts = sequences
        elif self.model.tokeniser:
            texts = [
                list(each.tokens if isinstance(each, WithVectors) else each) for each in sequences
            ]
        places = tokenised and tokenised.places
        return name_spans(spans, batch, self.type_names, texts, places, self.joiner, Entity)

    def number(self, label: object) -> int:
        """The index of one of the user's labels in `labels`."""
        if not isinstance(label, str) or label not in self._numbers:
            raise DataError(f"the model has no label {label!r}")
        return self._numbers[label]

    def restrict(self, encoded: Encoded, allowed: Allowed, layer: int = 0) -> None:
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
        outer = self.layers[layer].outer
        scores = mask.take(outer, axis=1) + (0 if encoded.scores is None else encoded.scores)
        encoded.batch.add_scores(len(outer), scores.ravel())
