"""Blocks of a corpus, reshaped for a writer: tags to entities, and tokens to texts.

Some of that depends on all the data, such as whether every token is a character. The blocks
then wait in a temporary file, so that memory stays flat.
"""

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple

import numpy as np

from _crfc import InputError
from _crfc.entities.records import join_tokens
from _crfc.text.cells import Cells
from crfc._arrays import offsets_of
from crfc.corpus.corpus import (
    Corpus,
    given_documents,
    given_labels,
    has_texts,
    inputs_of,
    labellings_of,
    predictions_of,
    replaced,
    typed_inputs,
)
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.entities import has_entities, tags_as_spans
from crfc.corpus.inputs import RawTexts, TokenCells
from crfc.corpus.joining import joined
from crfc.corpus.labels import LabelColumns, Labelling, SpanLabels
from crfc.corpus.tagsets import tagset_of, with_plain_scheme
from crfc.corpus.token_spans import span_labels_of
from crfc.corpus.tokens import tokenise
from crfc.errors import DataError, Error, located
from crfc.formats.blocks import lengths_of, part_bounds
from crfc.formats.sources import BLOCK_SIZE
lazy from crfc.formats.annotations.own_form import with_document_field
lazy from crfc.formats.annotations.records import records_of
lazy from crfc.formats.frames import plain

SPOOLED_IN_MEMORY = 1 << 23  # bytes


def spooled[Item](items: Iterable[Item]) -> Iterator[Item]:
    """The same items, of which the first comes only after the last has been made."""
    with SpooledTemporaryFile(SPOOLED_IN_MEMORY) as file:
        count = 0
        for count, item in enumerate(items, 1):  # noqa: B007
            pickle.dump(item, file, pickle.HIGHEST_PROTOCOL)
        file.seek(0)
        for _ in range(count):
            yield pickle.load(file)


def packed(corpus: Corpus) -> Corpus:
    """Raw texts or Cells, with packed labels, whatever lists a user has made or changed."""
    try:
        inputs = typed_inputs(corpus)
    except InputError as error:
        raise located(error) from None
    if not isinstance(inputs, RawTexts | TokenCells):
        raise DataError(f"{corpus.source} holds features or vectors, and so no text to write")
    members: dict[str, Any] = {"sequences": inputs.cells} if isinstance(inputs, TokenCells) else {}
    if isinstance(given_labels(corpus), list):
        members["labels"] = packed_labels(corpus)
    if isinstance(tags := members.get("labels"), LabelColumns):
        if isinstance(inputs, RawTexts):  # with a tag for each character
            members["sequences"] = tokenise(inputs.texts, "characters").cells
        tags.columns[0].check_lengths(np.frombuffer(members["sequences"].offsets, np.int64))
    return with_gaps_as_field(replaced(corpus, **members))


def with_gaps_as_field(corpus: Corpus) -> Corpus:
    """Predictions that only some of the sequences have are written as they stand."""
    predictions = predictions_of(corpus)
    rows = None if predictions is None else given_labels(predictions)
    if isinstance(rows, list) and any(row is None for row in rows):
        corpus = replaced(corpus, predicted=None)
        corpus.fields = corpus.fields | {"predicted": list(map(plain, rows))}
    return corpus


def packed_labels(corpus: Corpus) -> LabelColumns | SpanLabels:
    if has_entities(corpus) or not any(corpus.labels or ()):
        return span_labels_of(corpus)
    columns = labellings_of(corpus)
    if any(column.choices for column in columns):
        raise DataError("a file cannot hold None or a set as a label; write ? or A|B for them")
    return LabelColumns(columns)


def with_document_ids(corpora: Iterable[Corpus]) -> Iterator[Corpus]:
    """Give each marked document an id, which a block that continues the document has too."""
    count, source, last = 0, "", None
    for corpus in corpora:
        documents: dict[int, Any] = {} if last is None or corpus.source != source else {0: last}
        marked, is_open = given_documents(corpus), bool(documents)
        # After another file's documents, a sequence that stands alone needs a mark of its own.
        lone = range(min(marked, default=len(corpus))) if count and not is_open else ()
        for start in (*lone, *sorted(marked)):
            count += 1
            documents[start] = count if marked.get(start) is None else marked[start]
        source, last = corpus.source, documents[max(documents)] if marked or is_open else None
        yield replaced(corpus, documents=documents)


def in_blocks(corpora: Iterable[Corpus]) -> Iterator[Corpus]:
    """Packed blocks of a handy size, none empty. Those of several files must be of one kind."""
    example = None
    for corpus in map(packed, filter(len, with_document_ids(corpora))):
        if example is None or corpus.source != example.source:
            joined([example or corpus[:1], example := corpus[:1]])
        if len(bounds := list(part_bounds(lengths_of(corpus), 2 * BLOCK_SIZE))) == 1:
            yield corpus
        else:
            yield from (corpus[start:stop] for start, stop in bounds)


class Survey(NamedTuple):
    """The blocks, and what they have in common."""

    corpora: Iterator[Corpus]
    are_characters: bool = False  # whether they hold tokens, each of one code point
    marks_entities: tuple[bool, ...] = ()  # for each column of tags

    def as_spans(self, corpus: Corpus) -> Corpus:
        """Tags that mark entities become those entities."""
        if not any(self.marks_entities) or has_entities(corpus):
            return corpus
        if not all(self.marks_entities):
            raise Error(
                f"not every label column of {corpus.source} marks entities; name one, or use "
                "--to columns without --scheme"
            )
        return replaced(corpus, labels=tags_as_spans(labellings_of(corpus)))


def surveyed(corpora: Iterable[Corpus]) -> Survey:
    """Each block's tags get the names and the scheme of the whole, and so are read alike."""
    rest = iter(corpora)
    if (first := next(rest, None)) is None:
        return Survey(rest)
    if has_texts(first):
        return Survey(chain([first], rest))
    wholes: dict[int, Labelling] = {}  # with no tokens
    are_characters = True

    def seen(corpus: Corpus) -> Corpus:
        nonlocal are_characters
        are_characters = are_characters and set(map(len, cells_of(corpus).distinct(0)[0])) <= {1}
        for k, column in enumerate(tags_of(corpus)):
            empty = column._replace(ids=column.ids[:0], offsets=column.offsets[:1])
            empty = empty._replace(plain_scheme=with_plain_scheme(column).plain_scheme)
            wholes[k] = Labelling.joined([wholes.get(k, empty), empty])
        return corpus

    def renamed(corpus: Corpus) -> Corpus:
        columns = tuple(
            column.including(wholes[k].names)._replace(plain_scheme=wholes[k].plain_scheme)
            for k, column in enumerate(tags_of(corpus))
        )
        return replaced(corpus, labels=LabelColumns(columns)) if columns else corpus

    held = map(renamed, spooled(map(seen, chain([first], rest))))
    first = next(held)
    marks = tuple(whole.names == ("O",) or bool(tagset_of(whole)) for whole in wholes.values())
    return Survey(chain([first], held), are_characters, marks)


def tags_of(corpus: Corpus) -> tuple[Labelling, ...]:
    labels = given_labels(corpus)
    return labels.columns if isinstance(labels, LabelColumns) else ()


def cells_of(corpus: Corpus) -> Cells:
    cells = inputs_of(corpus)
    assert isinstance(cells, Cells)
    return cells


def as_records(corpora: Iterable[Corpus]) -> Iterator[list[dict[str, Any]]]:
    """In crfc's own form: entities in place of tags, and a text in place of lone characters."""
    survey = surveyed(corpora)
    for corpus in with_document_field(map(survey.as_spans, survey.corpora)):
        is_plain = predictions_of(corpus) is None and not given_documents(corpus)
        is_text = survey.are_characters and is_plain and cells_of(corpus).columns == 1
        if is_text and has_entities(corpus):
            corpus = as_text(corpus, "")
        yield list(records_of(corpus))


def as_texts(
    corpora: Iterable[Corpus], diagnostics: Diagnostics, word_label: str | None = None
) -> Iterator[Corpus]:
    """Raw texts with entities. Where tags mark none, each token is one, under its tag or this."""
    survey = surveyed(corpora)
    for corpus in map(survey.as_spans, survey.corpora):
        if has_texts(corpus):
            if given_labels(corpus) is None:
                raise DataError(f"{corpus.source} has no labels; use --to jsonl or --to columns")
            yield corpus
            continue
        cells = cells_of(corpus)
        diagnostics.tallies["extra columns left out"] = cells.columns - 1
        if not has_entities(corpus):
            diagnostics.tallies["tags left out"] += cells.tokens * bool(word_label)
            corpus = replaced(corpus, labels=token_entities(corpus, word_label))
        yield as_text(corpus, "" if survey.are_characters else " ")


def token_entities(corpus: Corpus, label: str | None) -> SpanLabels:
    if not (columns := tags_of(corpus)):
        return SpanLabels.of_lists([[]] * len(corpus))
    names, ids, offsets, *_ = columns[0]
    starts = np.arange(len(ids)) - offsets[:-1].repeat(np.diff(offsets))
    names, ids = ((label,), 0 * ids) if label else (names, ids)
    return SpanLabels(names, ids, starts, starts + 1, offsets)


def as_text(corpus: Corpus, space: str) -> Corpus:
    """Join the tokens, and move their entities to code points."""
    cells, spans = cells_of(corpus), span_labels_of(corpus)
    offsets = np.frombuffer(cells.offsets, np.int64)
    tokens, ids = cells.distinct(0)
    edges = offsets_of(np.fromiter(map(len, tokens), np.int64)[ids] + len(space))
    first = offsets[spans.owners]
    moved = spans._replace(
        starts=edges[first + spans.starts] - edges[first],
        ends=edges[first + spans.ends] - edges[first] - len(space),
    )
    texts = join_tokens(cells, offsets[:-1], offsets[1:], space.encode()).strings()
    return replaced(corpus, sequences=texts, labels=moved, predicted=None)
