"""A file's labels as entities, whether it gave spans or a tag per token."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral

import numpy as np

from crfc.corpus.corpus import Corpus, given_labels, inputs_of, labellings_of
from crfc.corpus.diagnostics import shown
from crfc.corpus.labels import Labelling, SpanLabels
from crfc.corpus.labels import text_of as text_of
from crfc.corpus.tagsets import tagset_of
from crfc.spans import WORD, Entity, Spans

TokenRows = list[tuple[str, ...]]


def described(entity: Entity) -> str:
    return f"the span {entity.start}-{entity.end} {shown(entity.label)} ({shown(entity.text)})"


def has_entities(corpus: Corpus) -> bool:
    """Whether the labels are lists of entities, and not one label per token."""
    labels, inputs = given_labels(corpus), inputs_of(corpus)
    if not isinstance(labels, list):
        return isinstance(labels, SpanLabels)
    for row in labels:
        for item in row if isinstance(row, list | tuple) else ():
            is_tuple = isinstance(item, list | tuple) and len(item) > 0
            return isinstance(item, Mapping) or (is_tuple and isinstance(item[0], Integral))
    is_empty = all(isinstance(row, list | tuple) for row in labels)
    return is_empty and isinstance(inputs, list) and any(map(len, inputs))


def entities_of(corpus: Corpus) -> list[list[Entity]] | None:
    """None if the labels mark no entities, as with parts of speech."""
    if given_labels(corpus) is None or not len(corpus) or has_entities(corpus):
        return corpus.labels
    spans = tags_as_spans(labellings_of(corpus))
    return None if spans is None else spans.lists(inputs_of(corpus))


def tags_as_spans(columns: Sequence[Labelling]) -> SpanLabels | None:
    """None if the labels mark no entities."""
    if not any(map(tagset_of, columns)) and any(set(labels.names) - {"O"} for labels in columns):
        return None
    (spans, type_names), offsets = spans_of(columns, True), columns[0].offsets
    starts, ends, types = spans.take(np.lexsort((-spans.ends, spans.starts)))
    bounds = np.searchsorted(starts, offsets)
    first = offsets[:-1].repeat(np.diff(bounds))
    names = tuple(name or WORD for name in type_names)  # bare B, M, E and S mark words
    names, types, *_ = Labelling(names, types, bounds).including(())
    return SpanLabels(names, types, starts - first, ends - first, bounds)


def spans_of(columns: Iterable[Labelling], as_entities: bool) -> tuple[Spans, tuple[str, ...]]:
    """The entities of all columns that mark any, and their types; or else each token's labels."""
    parts = []
    for labels in columns:
        names, ids, offsets, *_ = labels
        if not as_entities:
            parts.append((Spans(np.arange(len(ids)), np.arange(len(ids)) + 1, ids), names))
        elif tagset := tagset_of(labels):
            parts.append((tagset.spans(ids, offsets), tagset.type_names))
    return Spans.united(parts)


def place_of(corpus: Corpus, index: int) -> str:
    return corpus.places[index] if corpus.places else f"{corpus.source}, sequence {index + 1}"
