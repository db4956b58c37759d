"""Entity-level precision, recall and F1, as conlleval counts them, and token accuracy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from crfc._arrays import Ids
from crfc.corpus.corpus import Corpus, inputs_of, labelling_of
from crfc.corpus.labels import Labelling
from crfc.errors import DataError
from crfc.inference import Inference
from crfc.model import Model
from crfc.spans import Spans, Tagset


@dataclass(frozen=True)
class Score:
    """Counts of entities. One is correct if its start, its end and its type all are."""

    correct: int
    predicted: int
    gold: int

    @property
    def precision(self) -> float:
        return self.correct / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        return self.correct / max(self.gold, 1)

    @property
    def f1(self) -> float:
        return 2 * self.correct / max(self.predicted + self.gold, 1)

    def to_dict(self) -> dict[str, Any]:
        names = ("precision", "recall", "f1", "correct", "predicted", "gold")
        return {name: getattr(self, name) for name in names}


@dataclass(frozen=True, repr=False)
class Evaluation(Score):
    """Micro-averaged scores, as fractions. `str()` gives a table.

    If the labels do not mark entities, each token counts as one, so F1 equals accuracy.
    """

    accuracy: float
    tokens: int
    has_entities: bool
    per_type: dict[str, Score]

    def to_dict(self) -> dict[str, Any]:
        per_type = {name: score.to_dict() for name, score in self.per_type.items()}
        totals = {"accuracy": self.accuracy, **super().to_dict(), "tokens": self.tokens}
        return {**totals, "per_type": per_type}

    def __repr__(self) -> str:
        names = ("accuracy", "precision", "recall", "f1")
        return f"Evaluation({', '.join(f'{name}={getattr(self, name):.4f}' for name in names)})"

    def __str__(self) -> str:
        # Names go last, where their width on screen cannot upset the columns.
        rows = (
            [*self.per_type.items(), ("(all)", self)]
            if "" not in self.per_type
            else [("(all)", self)]
        )
        lines = [
            f"{100 * score.precision:9.2f}{100 * score.recall:8.2f}{100 * score.f1:8.2f}"
            f"{score.gold:9}{score.predicted:11}  {name}"
            for name, score in rows
        ]
        heading = f"precision  recall      F1     gold  predicted  {'type' if self.has_entities else 'label'}"
        summary = f"accuracy {100 * self.accuracy:.2f}% of {self.tokens:,} tokens"
        return "\n".join([heading, *lines, "", summary])


class TestSet:
    """Fully labelled data to score models on."""

    def __init__(self, corpus: Corpus) -> None:
        self._source, self._inputs, self._gold = (
            corpus.source,
            inputs_of(corpus),
            labelling_of(corpus),
        )
        if not self._gold.names:
            raise DataError(f"{corpus.source} has no labelled tokens to score")
        if self._gold.choices:
            raise DataError(f"{corpus.source} is partly labelled, and scoring needs every label")

    def evaluate(self, model: Model) -> Evaluation:
        inference, gold = Inference(model), self._gold
        try:
            batch = inference.encode(self._inputs).batch
            predicted, offsets = (
                inference.outer[np.frombuffer(inference.path(batch), np.int32)],
                np.frombuffer(batch.offsets, np.int64),
            )
            gold.check_lengths(offsets)
        except DataError as error:
            raise DataError(f"{self._source}, beside its labels: {error}") from None
        if set(gold.names).isdisjoint(inference.labels):
            raise DataError(
                f"{self._source} has none of the model's labels: it has {gold.names[0]!r} and the "
                f"model {inference.labels[0]!r}; is the label in another column (--label-column)?"
            )
        return compare(gold, inference.labels, predicted)

    def f1(self, model: Model) -> float:
        return self.evaluate(model).f1


def compare(gold: Labelling, predicted_names: tuple[str, ...], predicted: Ids) -> Evaluation:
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
    _, i, j = np.intersect1d(wanted_spans.starts, got_spans.starts, True, True)
    same = (wanted_spans.ends[i] == got_spans.ends[j]) & (
        wanted_spans.types[i] == got_spans.types[j]
    )
    counts = np.array(
        [
            np.bincount(found, minlength=len(types))
            for found in (got_spans.types[j[same]], got_spans.types, wanted_spans.types)
        ]
    )
    per_type = {
        name: Score(*row) for name, row in zip(types, counts.T.tolist(), strict=True) if any(row)
    }
    correct, found, expected = counts.sum(axis=1).tolist()
    accuracy = float(np.mean(wanted == got))
    return Evaluation(correct, found, expected, accuracy, len(wanted), bool(tagset), per_type)
