"""From a user's sequences to their attributes, in the same steps for training and for tagging.

raw text -> tokeniser -> chains -> column sources -> template -> attribute sources
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import Placeholder, cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.scores.decoding import Batch
from _crfc.table import Table
from _crfc.text.cells import Cells, pack_rows
from crfc._arrays import Offsets
from crfc.corpus.tokens import Tokenised
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import Features, NamedAttributes
from crfc.features.gold import Gold, SourceInput
from crfc.features.sources import ATTRIBUTE_SOURCES, COLUMN_SOURCES
from crfc.features.sources.base import AttributeSource, ColumnSource, FeatureSource
from crfc.features.spec import ModelSpec
from crfc.features.tokeniser import Tokeniser

type Sequences = Sequence[Any] | Cells


class TokenBatch(NamedTuple):
    """Rows of strings are Cells by now. Features and vectors stay as they were given."""

    inputs: Sequences
    seen: Sequences  # by the template: chain by chain, after the column sources
    tokenised: Tokenised | None = None  # if the sequences were raw text
    cuts: tuple[Buffer, Buffer] | None = None  # the `chains` and `gaps` of a Batch
    documents: Offsets | None = None  # the first sequence of each, and the end; None: each alone

    def for_sources(self) -> SourceInput:
        inputs, seen, _, cuts, documents = self
        assert isinstance(inputs, Cells) and isinstance(seen, Cells)
        starts = inputs.offsets
        if documents is not None:
            starts = Buffer.of(np.frombuffer(starts, np.int64)[documents])
        return tuple.__new__(SourceInput, (by_chain(inputs, cuts), seen, starts))


@dataclass(frozen=True)
class FeaturePipeline:
    features: Features
    tokeniser: Tokeniser | None = None  # that gives tokens like the model's; None for features
    column_sources: tuple[ColumnSource, ...] = ()
    attribute_sources: tuple[AttributeSource, ...] = ()

    @property
    def sources(self) -> tuple[FeatureSource, ...]:
        return *self.column_sources, *self.attribute_sources

    def source[Source: FeatureSource](self, kind: type[Source]) -> Source | None:
        return next((each for each in self.sources if isinstance(each, kind)), None)

    def with_source(self, new: AttributeSource) -> Self:
        """In place of the one of its kind."""
        sources = (new if old.kind == new.kind else old for old in self.attribute_sources)
        return replace(self, attribute_sources=tuple(sources))

    @cached_property
    def needed(self) -> int:
        """The strings that a token's row must have, or 0 if tokens are not rows."""
        needed = self.features.needed if isinstance(self.features, ColumnFeatures) else 0
        for source in reversed(self.column_sources):
            needed = source.needs(needed)
        return needed

    @cached_property
    def takes_text(self) -> bool:
        return self.tokeniser is not None and self.needed == 1

    @property
    def reads_documents(self) -> bool:
        return any(source.reads_documents for source in self.sources)

    @property
    def anchor(self) -> int:
        """How many first characters of a term are stored apart: no more than the template sees."""
        if not (self.tokeniser and self.tokeniser.name == "characters"):
            return 3
        patterns = self.features.template.state if isinstance(self.features, ColumnFeatures) else []
        return 1 + any(len({macro.row for macro in each.macros}) > 1 for each in patterns)

    def fit_columns(self, cells: Cells, spec: ModelSpec, old: FeaturePipeline) -> Self:
        """`old` is the pipeline of the model that training starts from, or one without sources."""
        if not (isinstance(features := self.features, ColumnFeatures) and self.needed):
            return self
        sources = (kind.fit(cells, features, spec, old.source(kind)) for kind in COLUMN_SOURCES)
        return replace(self, column_sources=tuple(filter(None, sources)))

    def fit_attributes(
        self, state: NamedAttributes, gold: Gold, spec: ModelSpec, old: FeaturePipeline
    ) -> tuple[Self, NamedAttributes, list[str]]:
        """Also returns the training set's attributes, with the sources' added, and notes."""
        sources, notes = [], []
        for kind in ATTRIBUTE_SOURCES:
            if fitted := kind.fit(state, gold, spec, old.source(kind)):
                source, state, more = fitted
                sources.append(source)
                notes += more
        return replace(self, attribute_sources=tuple(sources)), state, notes

    def transform_columns(self, cells: Cells) -> Cells:
        for source in self.column_sources:
            cells = source.transform(cells)
        return cells

    def tokens_of(self, sequences: Sequences, documents: Offsets | None = None) -> TokenBatch:
        """Raises InputError for a sequence that does not fit."""
        tokeniser, tokenised, cuts = self.tokeniser, None, None
        if not self.needed:
            return TokenBatch(sequences, sequences)
        is_text = type(sequences) is not Cells and sequences and isinstance(sequences[0], str)
        if is_text and tokeniser and self.takes_text:
            tokenised = tokeniser.split(sequences)  # type: ignore[arg-type]
            cells, cuts = tokenised.cells, tokeniser.chains(tokenised)
        else:
            cells = self._packed(sequences)
            if tokeniser and tokeniser.refuses_phrases:
                tokeniser.check_tokens(cells)
        seen = self.transform_columns(by_chain(cells, cuts))
        return tuple.__new__(TokenBatch, (cells, seen, tokenised, cuts, documents))  # saves a frame

    def _packed(self, sequences: Sequences) -> Cells:
        """With the columns that may be left out too, if the rows have them."""
        if isinstance(self.features, ColumnFeatures) and self.features.needed > self.needed:
            with suppress(InputError):
                return pack_rows(sequences, self.features.needed, False)
        return pack_rows(sequences, self.needed, False)

    def transformer(self, state: Table, edge: Table) -> Callable[[TokenBatch], Batch]:
        """A function that finds the attributes that are in a model's tables."""
        look_up = self.features.look_up
        adders = [source.transformer(state) for source in self.attribute_sources]

        def transform(tokens: TokenBatch) -> Batch:
            batch = look_up(tokens.seen, state, edge)
            if not (adders or tokens.cuts):
                return batch
            assert isinstance(tokens.inputs, Cells) and batch.state
            given, attributes = tokens.for_sources(), batch.state
            for add in adders:
                attributes = add(given, attributes)
            return Batch(tokens.inputs.offsets, attributes, batch.edge, *tokens.cuts or ())

        return transform

    def shortcut(self, state: Table, edge: Table) -> Callable[[Sequences], Batch]:
        """`tokens_of` and `transformer` in one, for lists of tokens, without any idle step."""
        if self.sources:
            return self._shortcut_with_sources(state, edge)
        if not (self.tokeniser and self.tokeniser.refuses_phrases):
            return partial(self.features.look_up, Placeholder, state, edge)  # type: ignore[arg-type]
        check, look_up = self.tokeniser.check_tokens, self.features.look_up
        return lambda sequences: look_up(check(pack_rows(sequences, 1, False)), state, edge)

    def _shortcut_with_sources(self, state: Table, edge: Table) -> Callable[[Sequences], Batch]:
        look_up, pack, tokeniser = self.features.look_up, self._packed, self.tokeniser
        steps = [tokeniser.check_tokens] if tokeniser and tokeniser.refuses_phrases else []
        steps += [source.transform for source in self.column_sources]
        adders = [source.transformer(state) for source in self.attribute_sources]
        if not (isinstance(self.features, ColumnFeatures) and self.features.needed > self.needed):
            pack = partial(pack_rows, Placeholder, self.needed, False)  # type: ignore[arg-type]

        def transform(sequences: Sequences) -> Batch:
            cells = seen = pack(sequences)
            for step in steps:
                seen = step(seen)
            batch = look_up(seen, state, edge)
            if not adders:
                return batch
            assert batch.state
            given = tuple.__new__(SourceInput, (cells, seen, cells.offsets))  # saves a frame
            attributes = batch.state
            for add in adders:
                attributes = add(given, attributes)
            return Batch(cells.offsets, attributes, batch.edge)

        return transform

    def count_unknown(self, tokens: TokenBatch, state: Table, edge: Table) -> tuple[int, int]:
        """How many of the template's or the user's attributes a model lacks, out of how many."""
        if isinstance(features := self.features, ColumnFeatures):
            batch = features.look_up(tokens.seen, state, edge)
            total = batch.tokens * len(features.template.state)  # each line gives each token one
            return total - (len(batch.state.arrays()[1]) if batch.state else 0), total
        found, _ = features.collect(tokens.seen)
        _, ids, _ = found.attributes.arrays()
        return int(np.count_nonzero((state.find(found.keys) < 0)[ids])), len(ids)


def by_chain(cells: Cells, cuts: tuple[Buffer, Buffer] | None) -> Cells:
    return cells.recut(np.frombuffer(cuts[0], np.int64)) if cuts else cells
