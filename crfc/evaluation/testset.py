"""Tagging labelled data, a block at a time, in order to score the result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from operator import itemgetter
from typing import Any

import numpy as np

from crfc.corpus.corpus import Corpus, given_documents, inputs_of, labellings_of, replaced, take
from crfc.corpus.documents import context_offsets, whole_contexts
from crfc.corpus.entities import has_entities
from crfc.corpus.sequence_texts import SequenceTexts, offsets_in
from crfc.errors import DataError
from crfc.evaluation.comparison import Comparison, compare
from crfc.evaluation.predictions import predict
from crfc.evaluation.scores import Evaluation, add_errors, summary_of
from crfc.evaluation.scoring import document_openings, scorable, score
from crfc.evaluation.summary import Summary
from crfc.evaluation.training_texts import TrainingTexts
from crfc.inference.engine import Inference
from crfc.inference.readings import as_model_reads
from crfc.model.model import Model
lazy from crfc.evaluation.report.excerpts import ErrorSample

BLOCK_TOKENS = 1 << 16  # whose attributes are held at once


class TestSet:
    """Fully labelled data to score models on. Messages number its sequences from `first`."""

    def __init__(self, corpus: Corpus, first: int = 0) -> None:
        self.corpus, self._first = scorable(corpus), first
        self._columns = 0 if has_entities(self.corpus) else len(labellings_of(self.corpus))

    def evaluate(self, model: Model, train: Corpus | None = None) -> Evaluation:
        inference = Inference(model)
        known = None if train is None else TrainingTexts.of([train], bool(inference.type_names))
        return self.evaluation(inference, known)

    def evaluation(self, inference: Inference, known: TrainingTexts | None) -> Evaluation:
        compared = self._compare(inference, slice(None), with_probabilities=True)
        texts = SequenceTexts(inputs_of(self.corpus), inference.joiner)
        familiar = known and known.familiarity(compared, texts)
        openings = document_openings(self.corpus)
        return Evaluation.of(compared, texts, openings, familiar, inference.model.history)

    def score(self, predicted: list[Sequence[Any]], train: Corpus | None = None) -> Evaluation:
        """Score the labels or entities that something else chose for each sequence."""
        side = replaced(self.corpus, labels=predicted)
        side.source, side.places = "the predictions", None
        return score(self.corpus, side, train)

    def f1(self, model: Model, layers: slice = slice(None)) -> float:
        """`layers` picks among the model's layers and the label columns alike."""
        compared = self._compare(Inference(model), layers, with_probabilities=False)
        return Evaluation.of(compared, SequenceTexts([])).f1

    def f1_so_far(self, model: Model) -> float:
        """While the last layer is trained. With label columns, it answers only for its own."""
        newest = len(model.layers) - 1
        has_column = self._columns > max(newest, 1)
        return self.f1(model, slice(newest, newest + 1) if has_column else slice(None))

    def _compare(self, inference: Inference, layers: slice, with_probabilities: bool) -> Comparison:
        with_tags, parts, firsts = bool(self._columns), [], []
        try:
            for start, block in blocks_of(as_model_reads(inference, self.corpus)):
                first = self._first + start
                got = predict(
                    inference, block, first, with_tags, with_probabilities or not with_tags
                )
                parts.append(compare(block, got, layers, first))
                firsts.append(start)
        except DataError as error:
            raise DataError(f"{self.corpus.source}: {error}") from None
        return Comparison.joined(parts, firsts)


def blocks_of(corpus: Corpus) -> Iterator[tuple[int, Corpus]]:
    """Runs of whole documents, each with the number of its first sequence."""
    firsts = context_offsets(corpus)[:-1]
    windows = offsets_in(inputs_of(corpus))[firsts] // BLOCK_TOKENS
    cuts = firsts[np.flatnonzero(np.diff(windows)) + 1]
    for start, end in pairwise([0, *cuts.tolist(), len(corpus)]):
        yield start, take(corpus, np.arange(start, end)) if len(cuts) else corpus


def summarise(
    model: Model,
    blocks: Iterable[Corpus],
    train: Iterable[Corpus] | None,
    sample: ErrorSample | None,
) -> Summary:
    """The figures for a file of any size. Of each block only its counts are kept."""
    inference, parts, sources, first = Inference(model), [], [], 0
    known = None if train is None else TrainingTexts.of(train, bool(inference.type_names))
    source, openings = "", [np.zeros(0, np.int64)]
    for block in whole_contexts(blocks) if inference.reads_documents else blocks:
        source = block.source
        openings.append(first + np.fromiter(given_documents(block), np.int64))
        if len(block):
            evaluation = TestSet(block, first).evaluation(inference, known)
            parts.append(summary_of(evaluation))
            sources.append(source)
            if sample is not None:
                add_errors(sample, evaluation)
        first += len(block)
    if not parts:
        raise DataError(f"{source} has no labelled tokens to score")
    # In a file that marks documents, one may run on from one block into the next.
    opens, start = np.isin(np.arange(first), np.concatenate(openings)), 0
    for _, file in groupby(zip(sources, parts, strict=True), itemgetter(0)):
        end = start + sum(len(part.by_sequence) for _, part in file)
        opens[start : start + 1 if opens[start:end].any() else end] = True
        start = end
    return replace(Summary.joined(parts), opens_document=opens)
