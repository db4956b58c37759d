"""Tagging labelled data in order to score the result."""

from collections.abc import Callable

import numpy as np

from crfc._arrays import Ids, Offsets
from crfc.corpus.corpus import Corpus, inputs_of, labelling_of
from crfc.corpus.labels import Labelling
from crfc.errors import DataError
from crfc.evaluation.scores import Evaluation, Found
from crfc.inference import Inference
from crfc.model import Model
from crfc.spans import Spans, Tagset


class TestSet:
    """Fully labelled data to score models on."""

    def __init__(self, corpus: Corpus) -> None:
        self._source, self._inputs, self._gold = (
            corpus.source,
            inputs_of(corpus),
            labelling_of(corpus),
        )
        self._corpus = corpus
        if not self._gold.names:
            raise DataError(f"{corpus.source} has no labelled tokens to score")
        if self._gold.choices:
            raise DataError(f"{corpus.source} is partly labelled, and scoring needs every label")

    def evaluate(self, model: Model) -> Evaluation:
        inference, gold = Inference(model), self._gold
        try:
            predicted, offsets = inference.paths(self._inputs)
            gold.check_lengths(offsets)
        except DataError as error:
            raise DataError(f"{self._source}, beside its labels: {error}") from None
        if set(gold.names).isdisjoint(inference.labels):
            raise DataError(
                f"{self._source} has none of the model's labels: it has {gold.names[0]!r} and the "
                f"model {inference.labels[0]!r}; is the label in another column (--label-column)?"
            )
        return compare(gold, inference.labels, predicted, self._words)

    def f1(self, model: Model) -> float:
        return self.evaluate(model).f1

    def _words(self) -> list[str | list[str]]:
        return [
            [str(token[0] if isinstance(token, list | tuple) and token else token) for token in row]
            for row in self._corpus.sequences
        ]


def compare(
    gold: Labelling,
    predicted_names: tuple[str, ...],
    predicted: Ids,
    words: Callable[[], list[str | list[str]]],
) -> Evaluation:
    names = sorted({*gold.names, *predicted_names})
    numbers = {name: number for number, name in enumerate(names)}
    wanted = np.array([numbers[name] for name in gold.names], np.int32)[gold.ids]
    got = np.array([numbers[name] for name in predicted_names], np.int32)[predicted]

    if tagset := Tagset.parse(names):
        types = tagset.type_names
        wanted_spans, got_spans = (
            tagset.spans(wanted, gold.offsets),
            tagset.spans(got, gold.offsets),
        )
    else:
        types, tokens = tuple(names), np.arange(len(wanted))
        wanted_spans, got_spans = Spans(tokens, tokens + 1, wanted), Spans(tokens, tokens + 1, got)
    return Evaluation.of(
        by_sequence(wanted_spans, gold.offsets),
        by_sequence(got_spans, gold.offsets),
        types,
        accuracy=float(np.mean(wanted == got)),
        tokens=len(wanted),
        has_entities=bool(tagset),
        sequences=words,
        joiner=" ",
    )


def by_sequence(spans: Spans, offsets: Offsets) -> Found:
    sequences = np.searchsorted(offsets, spans.starts, "right") - 1
    first = offsets[sequences]
    return Found(sequences, spans.starts - first, spans.ends - first, spans.types, None)
