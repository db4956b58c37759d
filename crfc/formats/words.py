"""What the formats with a sequence on each line share."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from crfc._arrays import offsets_of
from crfc.corpus.corpus import Corpus
from crfc.corpus.labels import Labelling, SpanLabels
from crfc.corpus.places import Places
from crfc.spans import WORD

type Words = dict[int, list[str]]  # of each line that has any, by its number


def places_of(words: Words, source: str) -> Places:
    return Places.numbered(source, "line", list(words))


def as_text(words: Words, source: str, tags: Labelling | None = None, outside: str = "") -> Corpus:
    """Raw text without the spaces, in which each word is an entity unless its tag is `outside`."""
    rows: Sequence[list[str]] = list(words.values())
    edges = offsets_of(np.fromiter(map(len, chain.from_iterable(rows)), np.int64))
    offsets = offsets_of(np.fromiter(map(len, rows), np.int64))
    first = edges[offsets[:-1]].repeat(np.diff(offsets))
    tags = tags or Labelling((WORD,), np.zeros(len(first), np.int32), offsets)
    is_entity = np.array([name != outside for name in tags.names], bool)[tags.ids]
    names, types, *_ = tags._replace(ids=tags.ids[is_entity]).including((), without=[outside])
    starts, ends = ((edge - first)[is_entity] for edge in (edges[:-1], edges[1:]))
    spans = SpanLabels(names, types, starts, ends, offsets_of(is_entity)[offsets])
    return Corpus(map("".join, rows), spans, source, places=places_of(words, source))
