"""From users' sequences to what a decoder takes."""

from typing import NamedTuple

import numpy as np

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.scores.decoding import Batch
from _crfc.text.cells import Cells, pack_rows
from crfc._arrays import Floats, Ids, Offsets, ranges
from crfc.corpus.tokens import Tokenised
from crfc.errors import located
from crfc.features.pipeline import Sequences as Sequences
from crfc.features.pipeline import TokenBatch
from crfc.inference.chain import Chain
from crfc.model.model import Model
from crfc.spans import Spans


class Encoded(NamedTuple):
    batch: Batch
    tokens: TokenBatch
    mask: tuple[Floats, Ids] | None  # for forced entities: rows of 0 and -inf, and each token's
    forced: Buffer | None  # those entities, for nested layers or a second pass

    @property
    def inputs(self) -> Sequences:
        return self.tokens.inputs

    @property
    def tokenised(self) -> Tokenised | None:
        return self.tokens.tokenised


class Encoder:
    """Forced entities are numbered by `type_names`, and pinned in the first layer."""

    def __init__(self, model: Model, type_names: tuple[str, ...], first_layer: Chain) -> None:
        self.model, self.type_names, self._first_layer = model, type_names, first_layer
        self.joiner = "" if model.tokeniser == "characters" else " "
        self.needed, self.takes_text = model.pipeline.needed, model.pipeline.takes_text
        self.reads_documents = model.pipeline.reads_documents
        self._tokens_of = model.pipeline.tokens_of
        self._transform = model.pipeline.transformer(model.state.table, model.edge.table)

    def encode(
        self, sequences: Sequences, first: int | None = None, documents: Offsets | None = None
    ) -> Encoded:
        """Find the attributes. With `first`, messages number the sequences from it.

        `documents` has the first sequence of each, and the end. By default each is one alone.
        """
        mask = forced = None
        try:
            tokens = self._tokens_of(sequences, documents)
            batch = self._transform(tokens)
        except InputError as error:
            raise located(error, first, self.model.features.expectation) from None
        if forcing := self.model.forcing:
            spans = forcing.spans(self.type_names, tokens, self.joiner)
            batch = uncut_within(spans, batch) if batch.gaps is not None else batch
            if self.model.is_nested or self.model.rescores:
                forced = spans.records()
            if len(spans.starts) and not self.model.is_nested:
                mask = scores, rows = self._first_layer.constraint_mask(spans, batch)
                batch.add_scores(scores.shape[1], scores.ravel(), None, rows)
        return tuple.__new__(Encoded, (batch, tokens, mask, forced))  # saves a frame

    def tokens(self, encoded: Encoded) -> Cells | None:
        """In the first column. Tokens that are features or vectors have no text."""
        if not (self.model.tokeniser and self.model.features.columns):
            return None
        if type(inputs := encoded.inputs) is Cells:
            return inputs
        return pack_rows([getattr(each, "tokens", each) for each in inputs], 1, False)


def uncut_within(spans: Spans, batch: Batch) -> Batch:
    """A forced entity may hold a line break, since its pattern asks for one."""
    chains, gaps = np.frombuffer(batch.chains, np.int64), np.frombuffer(batch.gaps or b"", bool)
    held = ranges(spans.starts, spans.ends - spans.starts)
    kept = np.flatnonzero(~np.isin(chains, np.setdiff1d(held, spans.starts)))
    gaps = (gaps & ~np.isin(chains[:-1], held))[kept[:-1]]
    return Batch(batch.offsets, batch.state, batch.edge, Buffer.of(chains[kept]), Buffer.of(gaps))
