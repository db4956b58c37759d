"""A corpus as records of crfc's own form."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from crfc.corpus.corpus import (
    Corpus,
    as_lists,
    given_documents,
    given_ids,
    given_labels,
    has_texts,
    inputs_of,
    predictions_of,
    replaced,
    sequence_at,
    take,
)
from crfc.corpus.entities import has_entities
from crfc.corpus.labels import unzipped
from crfc.corpus.token_spans import span_labels_of
from crfc.formats.annotations.token_columns import is_column_name
from crfc.formats.annotations.values import Record

PREDICTED = "predicted"
SPAN_KEYS = ("start", "end", "label", "text", "probability")
BLOCK = 2000  # sequences that are unpacked at once

type Columns = dict[str, Sequence[Any]]


def records_of(corpus: Corpus) -> Iterator[Record]:
    """The id, the text or tokens, the entities or tags, the other fields and the predictions."""
    for first in range(0, len(corpus), BLOCK):
        indices = np.arange(first, min(first + BLOCK, len(corpus)))
        columns = columns_of(take(corpus, indices) if len(corpus) > BLOCK else corpus)
        yield from (
            dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
        )


def with_document_field(corpora: Iterable[Corpus]) -> Iterator[Corpus]:
    """The blocks, with a "document" field from where they first mark a document.

    Its value is the document's id, or else its number.
    """
    count, current, source = 0, None, ""
    for corpus in corpora:
        starts = given_documents(corpus)
        current, source = current if corpus.source == source else None, corpus.source
        if (starts or count) and not has_texts(corpus):
            values = []
            for index in range(len(corpus) + 1):  # a block may end with the mark of the next
                if index in starts:
                    count += 1
                    current = count if starts[index] is None else starts[index]
                values.append(current)
            corpus = replaced(corpus)
            corpus.fields = {"document": values[:-1]} | corpus.fields
        yield corpus


def columns_of(corpus: Corpus) -> Columns:
    columns: Columns = {} if (ids := given_ids(corpus)) is None else {"id": ids}
    columns |= input_columns(corpus) | label_columns(corpus)
    predictions = predictions_of(corpus)
    for name, values in corpus.fields.items():
        while name in columns:
            name = f"original_{name}"
        columns[name] = values
    if predictions is not None and PREDICTED not in columns:
        columns[PREDICTED] = predicted_column(predictions)
    return columns


def input_columns(corpus: Corpus) -> Columns:
    sequences = [sequence_at(corpus, index) for index in range(len(corpus))]
    if has_texts(corpus):
        return {"text": sequences}
    tables = [
        [rows] if rows and isinstance(rows[0], str) else [*zip(*rows, strict=True)]
        for rows in sequences
    ]
    width = getattr(inputs_of(corpus), "columns", None) or max(1, *map(len, tables))
    digits = len(str(width - 1))  # the reader orders columns by name
    names = ["tokens", *(f"column{n:0{digits}}" for n in range(1, width))]
    # Only names that will be read back as columns, and in this order, may stand.
    own = list(corpus.column_names)
    if len(own) == width - 1 and own == sorted(own) and all(map(is_column_name, own)):
        names[1:] = own
    return {name: [list(t[n]) if t else [] for t in tables] for n, name in enumerate(names)}


def label_columns(corpus: Corpus) -> Columns:
    if (labels := given_labels(corpus)) is None:
        return {}
    if has_entities(corpus):
        return {"entities": span_objects(corpus, SPAN_KEYS[:4])}
    layers = unzipped(as_lists(labels, inputs_of(corpus)))
    return {f"tags{n + 1 if n else ''}": layer for n, layer in enumerate(layers)}


def predicted_column(predictions: Corpus) -> Sequence[Any]:
    if not has_entities(predictions):
        return predictions.labels or []
    is_bare = span_labels_of(predictions).probabilities is None
    return span_objects(predictions, SPAN_KEYS[:3] if is_bare else SPAN_KEYS)


def span_objects(corpus: Corpus, keys: Sequence[str]) -> list[list[Record]]:
    rows = span_labels_of(corpus).lists(inputs_of(corpus))
    return [[dict(zip(keys, entity, strict=False)) for entity in row] for row in rows]
