"""Annotated entities to spans of tokens."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from crfc._arrays import Array, Flags, Ids, Offsets
from crfc.corpus.corpus import Corpus, given_labels, inputs_of
from crfc.corpus.entities import place_of
from crfc.errors import DataError
from crfc.features.tokens import Tokenised
from crfc.spans import Entity, Spans


def has_entities(corpus: Corpus) -> bool:
    """Whether the labels are lists of entities, and not one label per token."""
    labels, inputs = given_labels(corpus), inputs_of(corpus)
    if not isinstance(labels, list):
        return False
    for row in labels:
        for item in row if isinstance(row, list | tuple) else ():
            is_tuple = isinstance(item, list | tuple) and len(item) > 0
            return isinstance(item, Mapping) or (is_tuple and isinstance(item[0], Integral))
    is_empty = all(isinstance(row, list | tuple) for row in labels)
    return is_empty and isinstance(inputs, list) and any(map(len, inputs))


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
        labels = corpus.labels or []
        if len(labels) != len(corpus):
            raise DataError(
                f"there are {len(corpus)} sequences but {len(labels)} lists of entities"
            )
        found = sorted(
            {
                (number, *checked(entity, sequence, corpus, number))
                for number, (sequence, row) in enumerate(zip(corpus.sequences, labels, strict=True))
                for entity in (row if isinstance(row, list | tuple) else [row])
            }
        )
        sequences, starts, ends, names = zip(*found, strict=True) if found else ((),) * 4
        type_names = tuple(sorted(set(names)))
        numbers = {name: number for number, name in enumerate(type_names)}
        types = np.array([numbers[name] for name in names], np.int32)
        places = (np.array(column, np.int64) for column in (sequences, starts, ends))
        return cls(corpus, *places, types, type_names)  # type: ignore[call-arg, arg-type]

    def token_spans(
        self, offsets: Offsets, tokenised: Tokenised | None, bad_spans: str
    ) -> tuple[Spans, int]:
        """The spans, and how many entities did not line up with the tokens."""
        first = offsets[self.sequences]
        if tokenised is None or tokenised.places is None:
            return Spans(first + self.starts, first + self.ends, self.types), 0
        # Put the texts on one axis, so that one search serves them all.
        size = max(map(len, self.corpus.sequences)) + 1
        shifts = (np.arange(len(offsets) - 1) * size).repeat(np.diff(offsets))
        token_starts = np.append(tokenised.starts + shifts, np.iinfo(np.int64).max)
        token_ends = np.append(tokenised.ends + shifts, -1)
        left, right = self.starts + self.sequences * size, self.ends + self.sequences * size
        starts = np.searchsorted(token_ends[:-1], left, "right")
        ends = np.searchsorted(token_starts, right)
        is_bad = (starts >= ends) | (token_starts[starts] < left) | (token_ends[ends - 1] > right)
        if is_bad.any() and bad_spans == "error":
            k = int(is_bad.argmax())
            text = self.corpus.sequences[self.sequences[k]][self.starts[k] : self.ends[k]]
            raise DataError(
                f"{place_of(self.corpus, self.sequences[k])}: the entity {text!r} at "
                f"{self.starts[k]}-{self.ends[k]} starts or ends inside a word, or has none "
                f"({np.count_nonzero(is_bad):,} such in all); use --bad-spans snap or skip, or "
                "--tokeniser characters"
            )
        kept = starts < ends if bad_spans == "snap" else ~is_bad
        return Spans(starts[kept], ends[kept], self.types[kept]), int(np.count_nonzero(is_bad))


def checked(entity: Any, sequence: Any, corpus: Corpus, number: int) -> tuple[int, int, str]:
    try:
        if isinstance(entity, Mapping):
            entity = Entity(entity["start"], entity["end"], entity["label"], entity.get("text", ""))
        start, end, label, quoted, _ = Entity(*entity)
        fits = isinstance(label, str) and label and 0 <= start < end <= len(sequence)
        if fits and (not quoted or not isinstance(sequence, str) or sequence[start:end] == quoted):
            return start.__index__(), end.__index__(), label
    except (TypeError, KeyError, AttributeError):
        pass
    raise DataError(
        f"{place_of(corpus, number)}: an entity is (start, end, label), lies within its sequence "
        f"and covers any text that it quotes, but here is {entity!r:.80}"
    )


def outermost(spans: Spans) -> Flags:
    """Which spans one layer holds: from the left, the longest that overlaps none before it."""
    kept, end = np.zeros(len(spans.starts), bool), 0
    order: Array = np.lexsort((spans.types, -spans.ends, spans.starts))
    for k, start, stop in zip(
        *(a.tolist() for a in (order, spans.starts[order], spans.ends[order])), strict=True
    ):
        if start >= end:
            kept[k], end = True, stop
    return kept
