"""Annotated entities to spans of tokens."""

from collections.abc import Mapping
from itertools import chain
from operator import getitem, itemgetter, le
from typing import Any, NamedTuple, Self

import numpy as np

from crfc._arrays import Flags, Ids, Offsets
from crfc.corpus.corpus import Corpus, given_labels, has_texts, sequence_at
from crfc.corpus.entities import place_of
from crfc.corpus.labels import SpanLabels, text_of
from crfc.corpus.tokens import Tokenised
from crfc.corpus.trimming import trimmed
from crfc.errors import DataError
from crfc.spans import Entity, Spans


class Annotations(NamedTuple):
    """A corpus's distinct entities, in the user's offsets, in order."""

    corpus: Corpus
    sequences: Offsets
    starts: Offsets
    ends: Offsets
    types: Ids
    type_names: tuple[str, ...]

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        spans = span_labels_of(corpus)
        table = np.stack([spans.owners, spans.starts, spans.ends, spans.types])
        table = table[:, np.lexsort(table[::-1])]
        table = table[:, np.diff(table, prepend=-1).any(axis=0)]
        return cls(corpus, table[0], table[1], table[2], table[3].astype(np.int32), spans.names)

    def entity(self, k: int) -> Entity:
        start, end = int(self.starts[k]), int(self.ends[k])
        text = text_of(sequence_at(self.corpus, self.sequences[k]), start, end)
        return Entity(start, end, self.type_names[self.types[k]], text)

    def place(self, k: int) -> str:
        return place_of(self.corpus, self.sequences[k])

    def snapped(self, offsets: Offsets, tokenised: Tokenised | None) -> tuple[Spans, Flags]:
        """The tokens that each entity touches, which may be none, and whether it fits them."""
        first = offsets[self.sequences]
        if tokenised is None or tokenised.places is None:
            return Spans(first + self.starts, first + self.ends, self.types), first >= 0
        # Put the texts on one axis, so that one search serves them all.
        size = max(map(len, self.corpus.sequences)) + 1
        shifts = (np.arange(len(offsets) - 1) * size).repeat(np.diff(offsets))
        token_starts = np.append(tokenised.starts + shifts, np.iinfo(np.int64).max)
        token_ends = np.append(tokenised.ends + shifts, -1)
        left, right = self.starts + self.sequences * size, self.ends + self.sequences * size
        starts = np.searchsorted(token_ends[:-1], left, "right")
        ends = np.searchsorted(token_starts, right)
        fits = (starts < ends) & (token_starts[starts] >= left) & (token_ends[ends - 1] <= right)
        return Spans(starts, ends, self.types), fits

    def token_spans(
        self, offsets: Offsets, tokenised: Tokenised | None, bad_spans: str
    ) -> tuple[Spans, int]:
        """The distinct spans, and how many entities did not line up with the tokens."""
        spans, fits = self.snapped(offsets, tokenised)
        misaligned = int(np.count_nonzero(~fits))
        if bad_spans == "error" and not may_widen(misaligned, len(fits)):
            start, end, _, text, _ = self.entity(k := int(fits.argmin()))
            raise DataError(
                f"{self.place(k)}: the entity {text!r} at {start}-{end} starts or ends inside a "
                f"word, or has none ({misaligned:,} such in all); use --bad-spans snap or skip, or "
                "--tokeniser characters"
            )
        spans = spans.take(fits if bad_spans == "skip" else spans.starts < spans.ends)
        return spans.take(spans.distinct()), misaligned


def may_widen(misaligned: int, total: int) -> bool:
    """Whether so few spans cut a word that they are meant, as "Ca" in "Ca2+" is.

    More than one in a hundred suggests that the offsets, or the tokeniser, are wrong.
    """
    return 100 * misaligned <= total


def span_labels_of(corpus: Corpus) -> SpanLabels:
    """The labels of a corpus that `has_entities`. Those in a user's lists are checked."""
    if isinstance(labels := given_labels(corpus), SpanLabels):
        return labels
    labels = corpus.labels or []
    if len(labels) != len(corpus):
        raise DataError(f"there are {len(corpus)} sequences but {len(labels)} lists of entities")
    rows = [row if isinstance(row, list | tuple) else [row] for row in labels]
    owners = [each for each, row in zip(corpus.sequences, rows, strict=True) for _ in row]
    if not are_sound(list(chain.from_iterable(rows)), owners):
        rows = [
            [checked(entity, sequence, corpus, number) for entity in row]
            for number, (sequence, row) in enumerate(zip(corpus.sequences, rows, strict=True))
        ]
    spans = SpanLabels.of_lists(rows)
    return trimmed(spans, corpus.sequences) if has_texts(corpus) else spans


def are_sound(entities: list[Any], sequences: list[Any]) -> bool:
    """Whether all are as the readers make them, found without Python code for each."""
    if set(map(type, entities)) != {Entity}:
        return False
    starts, ends, labels, texts = (list(map(itemgetter(k), entities)) for k in range(4))
    return (
        set(map(type, starts + ends)) == {int}
        and set(map(type, labels)) == set(map(type, sequences)) == {str}
        and min(starts) >= 0
        and all(labels + texts)
        and all(map(le, ends, map(len, sequences), strict=True))
        and list(map(getitem, sequences, map(slice, starts, ends, strict=True), strict=True))
        == texts
        and all(map(le, starts, ends, strict=True))
    )


def checked(entity: Any, sequence: Any, corpus: Corpus, number: int) -> Entity:
    try:
        if isinstance(entity, Mapping):
            entity = Entity(entity["start"], entity["end"], entity["label"], entity.get("text", ""))
        start, end, label, quoted, probability = Entity(*entity)
        fits = isinstance(label, str) and label and 0 <= start < end <= len(sequence)
        if fits and (not quoted or not isinstance(sequence, str) or sequence[start:end] == quoted):
            return Entity(start.__index__(), end.__index__(), label, quoted, float(probability))
    except TypeError, ValueError, KeyError, AttributeError:
        pass
    raise DataError(
        f"{place_of(corpus, number)}: an entity is (start, end, label), lies within its sequence "
        f"and covers any text that it quotes, but here is {entity!r:.80}"
    )
