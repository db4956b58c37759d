"""From users' sequences to their attributes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.features import terms
from _crfc.scores.decoding import Batch
from _crfc.text.cells import Cells, pack_rows
from crfc._arrays import Floats
from crfc.corpus.tokens import Tokenised, tokenise
from crfc.errors import located
from crfc.features.columns import ColumnFeatures
from crfc.inference.chain import Chain
from crfc.model.model import Model

Sequences = Sequence[Any] | Cells


class Encoded(NamedTuple):
    batch: Batch
    inputs: Sequences
    tokenised: Tokenised | None  # if the sequences were raw text
    scores: Floats | None  # -inf where forced entities rule a label out
    forced: Buffer | None  # those entities instead, if the layers are nested


class Encoder:
    """Forced entities are numbered by `type_names`, and pinned in the first layer."""

    def __init__(self, model: Model, type_names: tuple[str, ...], first_layer: Chain) -> None:
        self.model, self.type_names, self._first_layer = model, type_names, first_layer
        self.joiner = "" if model.tokeniser == "characters" else " "
        features, dictionary = model.features, model.dictionary
        # The strings in a token's row, if tokens are rows.
        self.needed = features.needed if isinstance(features, ColumnFeatures) else 0
        self.takes_text = bool(model.tokeniser) and self.needed == 1
        if dictionary:
            new_ids = model.state.table.find(dictionary.vocabulary().keys)
            self._marker = terms.Marker(dictionary.classes, new_ids)

    def encode(self, sequences: Sequences, first: int | None = None) -> Encoded:
        """Find the attributes. With `first`, messages number the sequences from it."""
        model, inputs, tokenised, scores, forced = self.model, sequences, None, None, None
        try:
            if self.needed and type(inputs) is not Cells:
                if self.takes_text and inputs and isinstance(inputs[0], str):
                    tokenised = tokenise(inputs, model.tokeniser or "")
                inputs = tokenised.cells if tokenised else pack_rows(inputs, self.needed, False)
            batch = model.features.look_up(inputs, model.state.table, model.edge.table)
        except InputError as error:
            raise located(error, first, model.features.expectation) from None
        if model.dictionary and type(inputs) is Cells and batch.state:
            state = self._marker.mark(batch.state, model.dictionary.find(inputs))
            batch = Batch(batch.offsets, state, batch.edge)
        if model.forcing and type(inputs) is Cells:
            texts = tokenised and (list(sequences), tokenised)  # type: ignore[arg-type]
            spans = model.forcing.spans(self.type_names, inputs, texts, self.joiner)
            if model.is_nested:
                forced = spans.records()
            elif len(spans.starts):
                scores = self._first_layer.pins(spans, batch)
                batch.add_scores(scores.shape[1], scores.ravel())
        return tuple.__new__(Encoded, (batch, inputs, tokenised, scores, forced))  # saves a frame

    def tokens(self, encoded: Encoded) -> Cells | None:
        """In the first column. Tokens that are features or vectors have no text."""
        if not (self.model.tokeniser and self.model.features.columns):
            return None
        if type(inputs := encoded.inputs) is Cells:
            return inputs
        return pack_rows([getattr(each, "tokens", each) for each in inputs], 1, False)
