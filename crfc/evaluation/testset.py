"""Tagging labelled data in order to score the result."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from _crfc.entities.spans import SPAN
from _crfc.text.cells import Cells
from crfc._arrays import Floats
from crfc.corpus.corpus import Corpus, inputs_of, labellings_of
from crfc.corpus.entities import has_entities, spans_of
from crfc.corpus.labels import Labelling
from crfc.corpus.token_spans import Annotations
from crfc.errors import DataError
from crfc.evaluation.comparison import Comparison, compare_entities, compare_labels, located
from crfc.evaluation.scores import Evaluation
from crfc.evaluation.span_alignment import LocatedSpans
from crfc.inference.encoding import Encoded
from crfc.inference.engine import Inference
from crfc.model.layer import MAX_LABELS
from crfc.model.model import Model
from crfc.schemes import Tagset
from crfc.spans import Spans


class TestSet:
    """Fully labelled data to score models on."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus, self._inputs = corpus, inputs_of(corpus)
        self._entities = Annotations.of(corpus) if has_entities(corpus) else None
        self._columns = () if self._entities else labellings_of(corpus)
        if not all(gold.names for gold in self._columns):
            raise DataError(f"{corpus.source} has no labelled tokens to score")
        if any(gold.choices for gold in self._columns):
            raise DataError(
                f"{corpus.source} is partly labelled, and scoring needs every label; use a fully "
                "labelled dev or test set"
            )

    def evaluate(self, model: Model, train: Corpus | None = None) -> Evaluation:
        inference = Inference(model)
        encoded, compared = self._compare(inference, slice(None))
        predicted = in_users_offsets(compared.predicted, encoded)
        if compared.marks_entities and inference.type_names:
            probabilities = probabilities_of(compared, inference, encoded)
            predicted = predicted._replace(probabilities=probabilities)
        known = None if train is None else partial(entity_texts, train, inference.joiner)
        tokens = encoded.batch.tokens
        return self._result(compared, predicted, tokens, inference.joiner, known, model.history)

    def score(self, predicted: list[Sequence[str]]) -> Evaluation:
        """Score labels that something else chose."""
        got = Labelling.of_lists(predicted)
        if self._entities or got.choices:
            raise DataError("to score predictions, they and the data need one label per token")
        got.check_lengths(self._columns[0].offsets)
        compared = compare_labels(self._columns, [got], False, None)
        found = located(compared.predicted, got.offsets, None)
        return self._result(compared, found, len(got.ids), " ")

    def f1(self, model: Model, layers: slice = slice(None)) -> float:
        """`layers` picks among the model's layers and the label columns alike."""
        encoded, compared = self._compare(Inference(model), layers)
        return self._result(compared, in_users_offsets(compared.predicted, encoded), 0, "").f1

    def f1_so_far(self, model: Model) -> float:
        """While the last layer is trained. With label columns, it answers only for its own."""
        newest = len(model.layers) - 1
        has_column = len(self._columns) > max(newest, 1)
        return self.f1(model, slice(newest, newest + 1) if has_column else slice(None))

    def _compare(self, inference: Inference, layers: slice) -> tuple[Encoded, Comparison]:
        model = inference.model
        try:
            encoded = inference.encode(self._inputs, 0)
            offsets, tokenised = np.frombuffer(encoded.batch.offsets, np.int64), encoded.tokenised
            got = [
                Labelling(layer.spellings, np.frombuffer(path, np.int32), offsets)
                for layer, path in zip(model.layers, inference.paths(encoded), strict=True)
            ]
            self._check_unread(model, inference.labels)
            if self._entities:
                return encoded, compare_entities(self._entities, inference, got, tokenised)
            is_nested = model.is_nested
            return encoded, compare_labels(self._columns[layers], got[layers], is_nested, tokenised)
        except DataError as error:
            raise DataError(f"{self._corpus.source}: {error}") from None

    def _check_unread(self, model: Model, labels: Sequence[str]) -> None:
        """Refuse cells that the model cannot read, and gold labels that it would pass over."""
        cells, width = self._inputs, model.features.columns
        if isinstance(cells, Cells):
            model.check_feature_names(x for c in range(cells.columns) for x in cells.distinct(c)[0])
        if self._columns and isinstance(cells, Cells) and width and cells.columns > width:
            found = set(cells.distinct(width)[0])
            if Tagset.parse([*found][:MAX_LABELS]) and len(found & {*labels}) > len(found) / 2:
                every = range(width, cells.columns + len(self._columns))
                raise DataError(
                    f"column {width} has labels too; to score all, pass --label-column "
                    f"{','.join(map(str, every))}, or else remove the column"
                )

    def _result(
        self,
        compared: Comparison,
        predicted: LocatedSpans,
        tokens: int,
        joiner: str,
        known: Callable[[], set[str]] | None = None,
        history: Sequence[tuple[float, float | None]] = (),
    ) -> Evaluation:
        wanted, _, type_names, (accuracy, *by_column), marks_entities = compared
        return Evaluation.of(
            wanted,
            predicted,
            type_names,
            accuracy=accuracy,
            by_column=by_column,
            tokens=tokens,
            has_entities=marks_entities,
            sequences=partial(texts_of, self._corpus),
            joiner=joiner,
            known=known,
            history=history,
        )


def in_users_offsets(spans: Spans, encoded: Encoded) -> LocatedSpans:
    return located(spans, np.frombuffer(encoded.batch.offsets, np.int64), encoded.tokenised)


def probabilities_of(compared: Comparison, inference: Inference, encoded: Encoded) -> Floats:
    """Of the predicted entities. Those of a model without types have taken the gold one."""
    records = np.frombuffer(inference.spans(encoded), SPAN).tolist()
    known = {(start, end, inference.type_names[k]): p for start, end, k, p in records}
    spans = zip(*(column.tolist() for column in compared.predicted), strict=True)
    names = compared.type_names if any(inference.type_names) else [""] * len(compared.type_names)
    return np.array([known.get((start, end, names[k]), 0) for start, end, k in spans], np.float32)


def texts_of(corpus: Corpus) -> list[str | list[str]]:
    """Each sequence as raw text or as token strings."""
    return [
        each if isinstance(each, str) else list(map(token_text, getattr(each, "tokens", each)))
        for each in corpus.sequences
    ]


def token_text(token: object) -> str:
    """A dot if it has none."""
    first = token[0] if isinstance(token, tuple | list) and token else token
    return first if isinstance(first, str) else "·"


def entity_texts(corpus: Corpus, joiner: str) -> set[str]:
    if has_entities(corpus):
        found: Annotations | LocatedSpans = Annotations.of(corpus)
    else:
        columns = labellings_of(corpus)
        marks_entities = any(Tagset.parse(labels.names) for labels in columns)
        found = located(spans_of(columns, marks_entities)[0], columns[0].offsets, None)
    texts = texts_of(corpus)
    slices = (
        texts[s][a:b] for s, a, b in zip(found.sequences, found.starts, found.ends, strict=True)
    )
    return {piece if isinstance(piece, str) else joiner.join(piece) for piece in slices}
