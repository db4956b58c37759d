"""Runs a model on sequences, in label numbers. `Tagger` puts users' terms around this."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.entities.objects import name_paths, name_spans
from crfc._arrays import Ids, Offsets
from crfc.errors import DataError, Error, located
from crfc.inference.chain import Chain
from crfc.inference.encoding import Encoded, Encoder, Sequences
from crfc.inference.stack import Stack, stack_of
from crfc.model.model import Model
from crfc.spans import Entity

# What a position may be: a label, any of several, or anything.
Choice = str | Iterable[str] | None
Allowed = Sequence[Choice] | Mapping[int, Choice]


class Inference(Encoder):
    """Decodes what it has encoded. `labels` and `type_names` are the user's, of all layers."""

    def __init__(self, model: Model) -> None:
        first = model.layers[0]
        spelt = {label for layer in model.layers for label in layer.spellings}
        is_plain = first.spellings == first.labels and len(spelt) == len(first.labels)
        self.labels = first.labels if is_plain else tuple(sorted(spelt))
        self._numbers = {label: number for number, label in enumerate(self.labels)}
        type_names = tuple(
            sorted({*each.tagset.type_names for each in model.layers if each.tagset})
        )
        self.layers = [Chain(layer, self.labels, type_names) for layer in model.layers]
        super().__init__(model, type_names, self.layers[0])
        self._look_up = model.pipeline.shortcut(model.state.table, model.edge.table)
        self.stack = stack_of(model, self.layers, type_names)
        self._is_one_chain = type(self.stack) is Stack and not (model.forcing or model.stacking)

    def layer(self, number: int) -> Chain:
        """Checks the user's choice."""
        try:
            if number >= 0:
                return self.layers[number]
        except IndexError, TypeError:
            pass
        raise Error(f"layer must be from 0 to {len(self.layers) - 1} here, not {number!r}")

    def at(self, encoded: Encoded, layer: int) -> Encoded:
        """What a layer sees, once the earlier ones have decided."""
        if self.layer(layer) is self.layers[0]:
            return encoded
        batch = self.stack.batch(encoded, self.stack.paths(encoded, layer))
        return encoded._replace(batch=batch, mask=None)

    def path(self, encoded: Encoded, layer: int = 0) -> Buffer:
        """Each token's label, as an int32 that numbers the layer's spellings."""
        return self.stack.paths(encoded, layer + 1)[-1]

    def tag(
        self, layer: int, sequences: Sequence[Any], documents: Offsets | None = None
    ) -> list[list[str]]:
        is_plain = self._is_one_chain and layer == 0 and documents is None
        if is_plain and sequences and type(sequences[0]) is list:
            # `encode` and `path` would do no more, in a fifth more of a short sequence's time.
            chain, model = self.layers[0], self.model
            try:
                batch = self._look_up(sequences)
            except InputError as error:
                raise located(error, None, model.features.expectation) from None
            path = chain.path(batch) if chain.threshold else chain.decoder.viterbi(batch)
            return name_paths(path, batch, chain.spellings)
        spellings, encoded = self.layer(layer).spellings, self.encode(sequences, None, documents)
        return name_paths(self.path(encoded, layer), encoded.batch, spellings)

    def paths(self, encoded: Encoded) -> list[Buffer]:
        return self.stack.paths(encoded, len(self.layers))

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
        return self.stack.spans(encoded)

    def entities(
        self, sequences: Sequences, documents: Offsets | None = None
    ) -> list[list[Entity]]:
        encoded = self.encode(sequences, None, documents)
        batch, tokenised, spans = encoded.batch, encoded.tokens.tokenised, self.spans(encoded)
        texts = sequences if tokenised else self.tokens(encoded)
        places, joiner = tokenised and tokenised.places, self.joiner.encode()
        return name_spans(spans, batch, self.type_names, texts, places, joiner, Entity)

    def count_unknown(self, encoded: Encoded) -> tuple[int, int]:
        """How many of the tokens' attributes the model lacks, and how many there are in all."""
        model = self.model
        return model.pipeline.count_unknown(encoded.tokens, model.state.table, model.edge.table)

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
        scores = mask.take(outer, axis=1) + (
            0 if encoded.mask is None else encoded.mask[0][encoded.mask[1]]
        )
        encoded.batch.add_scores(len(outer), scores.ravel())
