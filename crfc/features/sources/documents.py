"""Document context: how a word is used elsewhere in its document, and what it abbreviates."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from _crfc.features import terms
from _crfc.features.attributes import Attributes, join
from _crfc.features.mentions import Documents, may_have_sentences, parts_with
from _crfc.table import Table, Vocabulary
from crfc._arrays import Ids, ranges
from crfc.features.columns import ColumnFeatures
from crfc.features.dictionary import NORMALISER
from crfc.features.extraction import NamedAttributes
from crfc.features.gold import Gold, SourceInput
from crfc.features.sources.base import AttributeSource, Fitted, Transformer
from crfc.features.sources.terms import MATCH_PREFIX, vocabulary_of
from crfc.features.spec import ModelSpec
from crfc.features.stored import Stored, StoredArrays, are_strings, require

# A common word is more than this share of the tokens, and seldom in an entity. It gets no context.
COMMON_SHARE, COMMON_COUNT, SELDOM = 1 / 2000, 10, 0.1
LEAST_REPEATED = 0.05  # of the tokens have another mention, in data that have documents


@dataclass(frozen=True)
class DocumentContext(AttributeSource):
    kind, crfpp_obstacle, reads_documents = "documents", "it has document context", True

    common: Table
    list_names: tuple[str, ...]  # of the dictionaries, in which a long form may be a term

    @classmethod
    def fit(
        cls, state: NamedAttributes, gold: Gold, spec: ModelSpec, old: Self | None
    ) -> Fitted[Self] | None:
        if not (old or spec.documents):
            return None
        assert state.names
        listed = state.names.take(np.flatnonzero(state.names.start_with(MATCH_PREFIX)))
        names = tuple(dict.fromkeys(name[len(MATCH_PREFIX) :].rsplit(":", 2)[0] for name in listed))
        source, vocabulary = cls(old.common if old else common_words(gold), names), Vocabulary()
        added, repeated = documents_of(gold.tokens).context(
            parts_with(names),
            source.common,
            vocabulary,
            state.attributes,
            source._lists(Table.of(state.keys)),
        )
        if not old and repeated < LEAST_REPEATED * gold.cells.tokens:
            return None
        extended, new_ids = state.including(NamedAttributes.of(added, vocabulary))
        attributes = join(state.attributes, added, new_ids)
        return Fitted(source, extended._replace(attributes=attributes), [])

    def transformer(self, known: Table) -> Transformer:
        parts, lists = parts_with(self.list_names), self._lists(known)

        def transform(tokens: SourceInput, attributes: Attributes) -> Attributes:
            if not may_have_sentences(tokens.seen, tokens.documents):
                return attributes
            added, _ = documents_of(tokens).context(parts, self.common, known, attributes, lists)
            return join(attributes, added)

        return transform

    def _lists(self, known: Table) -> Ids:
        """For each attribute, the list of the terms whose ends it marks, or -1."""
        ids = known.find(vocabulary_of(self.list_names).keys).reshape(-1, len(terms.SUFFIXES))
        ends = ids[:, [suffix.startswith(("end", "single")) for suffix in terms.SUFFIXES]]
        lists = np.full(known.size + 1, -1, np.int32)  # the last takes the unknown ones
        lists[ends] = np.arange(len(ends))[:, None]
        return lists

    def store(self) -> Stored:
        return Stored({"lists": self.list_names}, {"": self.common})

    @classmethod
    def load(cls, header: dict[str, Any], arrays: StoredArrays, features: ColumnFeatures) -> Self:
        names = tuple(header["lists"])
        require(are_strings(names) and len({*names}) == len(names), "its lists have bad names")
        return cls(arrays.table(""), names)


def documents_of(tokens: SourceInput) -> Documents:
    return Documents(tokens.seen, NORMALISER.derive(tokens.seen), tokens.documents)


def common_words(gold: Gold) -> Table:
    places = np.arange(gold.cells.tokens)
    keys, _, _ = terms.span_keys(NORMALISER.derive(gold.seen), places, places + 1, 0)
    words, ids, counts = np.unique(keys, return_inverse=True, return_counts=True)
    starts, ends, _ = gold.entities
    in_entities = np.bincount(ids[ranges(starts, ends - starts)], minlength=len(words))
    is_frequent = counts > max(COMMON_SHARE * len(keys), COMMON_COUNT)
    return Table.of(words[is_frequent & (in_entities < SELDOM * counts)])
