"""Scoring predictions that are data already, with no model."""

from collections import Counter

import numpy as np

from crfc._arrays import Flags
from crfc.corpus.corpus import (
    Corpus,
    given_documents,
    given_ids,
    has_texts,
    inputs_of,
    labellings_of,
    replaced,
    take,
)
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.entities import has_entities, place_of
from crfc.corpus.labels import LabelColumns
from crfc.corpus.sequence_texts import SequenceTexts, offsets_in
from crfc.corpus.stray_labels import LabelCheck, token_places
from crfc.corpus.tagsets import scheme_like, tagset_of, with_plain_scheme
from crfc.corpus.token_spans import span_labels_of
from crfc.errors import DataError
from crfc.evaluation.comparison import compare
from crfc.evaluation.predictions import Predictions
from crfc.evaluation.scores import Evaluation
from crfc.evaluation.training_texts import TrainingTexts


def score(gold: Corpus, predicted: Corpus, train: Corpus | None = None) -> Evaluation:
    """Score the labels of `predicted`. Either side may have tags or entities.

    Sequences are paired by id where both sides have ids, and otherwise by position.
    """
    gold = scorable(gold)
    if inputs_of(predicted) is not inputs_of(gold):
        predicted = paired(gold, predicted)
    got = Predictions.of_corpus(predicted)
    if got.tags:
        got.tags[0].check_lengths(offsets_in(inputs_of(gold)))
        if has_entities(gold) or any(map(tagset_of, labellings_of(gold))):
            got = got._replace(tags=tuple(map(with_plain_scheme, got.tags)))
        check_strays(gold, predicted, got)
    compared, texts = compare(gold, got), SequenceTexts(inputs_of(gold))
    known = None if train is None else TrainingTexts.of([train], compared.marks_entities)
    familiar = known and known.familiarity(compared, texts)
    return Evaluation.of(compared, texts, document_openings(gold), familiar)


def scorable(corpus: Corpus) -> Corpus:
    """With its labels checked and packed."""
    if has_entities(corpus):
        return replaced(corpus, labels=span_labels_of(corpus))
    columns = labellings_of(corpus)
    if not all(gold.names for gold in columns):
        raise DataError(f"{corpus.source} has no labelled tokens to score")
    if any(gold.choices for gold in columns):
        raise DataError(
            f"{corpus.source} is partly labelled, and scoring needs every label; use a fully "
            "labelled dev or test set"
        )
    if len(columns[0].offsets) != len(corpus) + 1:
        columns[0].check_lengths(offsets_in(inputs_of(corpus)))
    return replaced(corpus, labels=LabelColumns(tuple(map(with_plain_scheme, columns))))


def document_openings(corpus: Corpus) -> Flags:
    """Whether each sequence is the first of a document."""
    opens = np.full(len(corpus) + 1, not given_documents(corpus))
    opens[list(given_documents(corpus))] = True
    return opens[:-1]


def check_strays(gold: Corpus, predicted: Corpus, got: Predictions) -> None:
    """Sides that are spelt alike are judged together, so that each is evidence for the other."""
    check = LabelCheck()
    columns = () if has_entities(gold) else labellings_of(gold)
    for number, column in enumerate(columns):
        check.add(column, token_places(gold), number)
    for number, column in enumerate(got.tags):
        wanted = columns[number] if number < len(columns) else None
        is_alike = wanted and scheme_like(column, tagset_of(wanted)) == wanted.plain_scheme
        check.add(column, token_places(predicted), number if is_alike else -1 - number)
    check.report(Diagnostics())


def paired(gold: Corpus, predicted: Corpus) -> Corpus:
    """The predictions in the order of the gold sequences, which they must repeat."""
    wanted, found = (list(map(str, given_ids(side) or ())) for side in (gold, predicted))
    if wanted and found and wanted != found:
        numbers = {id: number for number, id in enumerate(keyed(found))}
        order = [numbers.pop(id, -1) for id in keyed(wanted)]
        if -1 in order or numbers:
            is_missing = -1 in order
            side, other = (gold, predicted) if is_missing else (predicted, gold)
            index = order.index(-1) if is_missing else min(numbers.values())
            raise DataError(
                f"{place_of(side, index)}: the id {shown(side.ids[index])} is not in {other.source}"
            )
        predicted = take(predicted, np.array(order))
    if len(gold) != len(predicted):
        raise DataError(
            f"{gold.source} has {len(gold):,} sequences, and {predicted.source} {len(predicted):,}"
        )
    if has_texts(gold) != has_texts(predicted):
        raise DataError(f"only one of {gold.source} and {predicted.source} is raw text")
    inputs = inputs_of(gold), inputs_of(predicted)
    differs = np.not_equal(*(SequenceTexts(side).hashes() for side in inputs))
    differs |= np.not_equal(*(np.diff(offsets_in(side)) for side in inputs))
    for index in np.flatnonzero(differs)[:1].tolist():
        raise DataError(
            f"{place_of(predicted, index)}: the text is not that of {place_of(gold, index)}"
        )
    return predicted


def keyed(ids: list[str]) -> list[tuple[str, int]]:
    """Sequences that share an id are paired in their order."""
    counts: Counter[str] = Counter()
    keys = []
    for id in ids:
        keys.append((id, counts[id]))
        counts[id] += 1
    return keys
