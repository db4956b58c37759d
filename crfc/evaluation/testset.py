"""Tagging labelled data in order to score the result."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Offsets
from crfc.corpus.corpus import Corpus, inputs_of, labellings_of
from crfc.corpus.entities import has_entities, spans_of
from crfc.corpus.labels import Labelling
from crfc.corpus.token_spans import Annotations
from crfc.corpus.tokens import Tokenised
from crfc.errors import DataError
from crfc.evaluation.scores import Evaluation, Found
from crfc.inference.engine import Inference
from crfc.model.layer import MAX_LABELS
from crfc.model.model import Model
from crfc.schemes import Tagset
from crfc.spans import Spans, outermost, renumbering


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

    def evaluate(
        self, model: Model, train: Corpus | None = None, layers: slice = slice(None)
    ) -> Evaluation:
        """`layers` picks among the model's layers and the label columns alike."""
        inference = Inference(model)
        try:
            batch, tokenised, *_ = encoded = inference.encode(self._inputs)
            offsets = np.frombuffer(batch.offsets, np.int64)
            got = [
                Labelling(layer.spellings, np.frombuffer(path, np.int32), offsets)
                for layer, path in zip(model.layers, inference.paths(encoded), strict=True)
            ]
            self._check_unread(model, inference.labels)
            if self._entities:
                compared = compare_entities(self._entities, inference, got, tokenised)
            else:
                is_nested = bool(model.stacking and model.stacking.is_nested)
                compared = compare_labels(self._columns[layers], got[layers], is_nested, tokenised)
        except DataError as error:
            raise DataError(f"{self._corpus.source}: {error}") from None
        known = None if train is None else partial(entity_texts, train, inference.joiner)
        return self._result(compared, batch.tokens, inference.joiner, known, model.history)

    def score(self, predicted: list[Sequence[str]]) -> Evaluation:
        """Score labels that something else chose."""
        got = Labelling.of_lists(predicted)
        if self._entities or got.choices:
            raise DataError("to score predictions, they and the data need one label per token")
        got.check_lengths(self._columns[0].offsets)
        return self._result(compare_labels(self._columns, [got], False, None), len(got.ids), " ")

    def f1(self, model: Model) -> float:
        return self.evaluate(model).f1

    def f1_so_far(self, model: Model) -> float:
        """While the last layer is trained. With label columns, it answers only for its own."""
        newest = len(model.layers) - 1
        has_column = len(self._columns) > max(newest, 1)
        return (
            self.evaluate(model, None, slice(newest, newest + 1)).f1
            if has_column
            else self.f1(model)
        )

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
        compared: "Comparison",
        tokens: int,
        joiner: str,
        known: Callable[[], set[str]] | None = None,
        history: Sequence[tuple[float, float | None]] = (),
    ) -> Evaluation:
        wanted, got, type_names, (accuracy, *by_column), marks_entities = compared
        return Evaluation.of(
            wanted,
            got,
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


# Gold and predicted entities, their types, token accuracy (overall, then in each of several
# label columns), and whether labels mark entities.
Comparison = tuple[Found, Found, Sequence[str], list[float], bool]


def compare_labels(
    gold: Sequence[Labelling],
    got: Sequence[Labelling],
    is_nested: bool,
    tokenised: Tokenised | None,
) -> Comparison:
    """A token is right if it is so in every layer that has a column. Nested layers have none."""
    offsets, sides = got[0].offsets, (list(gold), list(got))
    gold[0].check_lengths(offsets)
    rights = []
    for k, (wanted, found) in enumerate(zip(gold, got, strict=False)):
        if set(wanted.names).isdisjoint(found.names):
            raise DataError(
                f"it has labels such as {wanted.names[0]!r}, and the model {min(found.names)!r}, "
                "with none in common; is the label in another column (--label-column)?"
            )
        sides[0][k] = wanted = wanted.including(found.names)
        sides[1][k] = found = found.including(wanted.names)
        alike = wanted.ids == found.ids
        if tagset := Tagset.parse(wanted.names):  # B_X and B-X are one label
            codes = np.where(tagset.types < 0, -1, tagset.types * 5 + tagset.roles)
            alike |= (codes[wanted.ids] == codes[found.ids]) & (codes[found.ids] >= 0)
        rights.append(alike)
    marks_entities = any(Tagset.parse(labels.names) for labels in sides[0][: len(rights)])
    (wanted_spans, wanted_names), (got_spans, got_names) = (
        spans_of(side if marks_entities else side[: len(rights)], marks_entities) for side in sides
    )
    names = sorted({*wanted_names, *got_names})
    wanted_spans, got_spans = (
        spans._replace(types=renumbering(own, names)[spans.types])
        for spans, own in ((wanted_spans, wanted_names), (got_spans, got_names))
    )
    shares = [np.all(rights, axis=0), *rights * (len(rights) > 1)]
    accuracy = [float(right.mean()) for right in shares]
    accuracy = [outer_accuracy(wanted_spans, got_spans, offsets)] if is_nested else accuracy
    both = (located(spans, offsets, tokenised) for spans in (wanted_spans, got_spans))
    return next(both), next(both), names, accuracy, marks_entities


def compare_entities(
    gold: Annotations, inference: Inference, got: list[Labelling], tokenised: Tokenised | None
) -> Comparison:
    if not inference.type_names:
        raise DataError(
            f"it has entities, but the model has labels such as {inference.labels[0]!r}"
        )
    offsets = got[0].offsets
    spans, own_names = Spans.united(
        (chain.tagset.spans(labels.ids, offsets), chain.tagset.type_names)
        for chain, labels in zip(inference.layers, got, strict=True)
        if chain.tagset
    )
    if own_names == ("",) and len(gold.type_names) == 1:  # bare B and I can mean any one type
        own_names = gold.type_names
    names = sorted({*gold.type_names, *own_names})
    gold = gold._replace(types=renumbering(gold.type_names, names)[gold.types])
    spans = spans._replace(types=renumbering(own_names, names)[spans.types])
    accuracy = outer_accuracy(gold.token_spans(offsets, tokenised, "snap")[0], spans, offsets)
    found = Found(gold.sequences, gold.starts, gold.ends, gold.types, None)
    return found, located(spans, offsets, tokenised), names, [accuracy], True


def outer_accuracy(wanted: Spans, got: Spans, offsets: Offsets) -> float:
    """That of BIO labels for the outermost entities."""
    types = max(spans.types.max(initial=0) for spans in (wanted, got)) + 1
    bio = (2 * np.arange(types)[:, None] + [0, 0, 1, 1, 0]).astype(np.int32)
    first, second = (
        spans.take(outermost(spans)).paint(offsets, bio, -1) for spans in (wanted, got)
    )
    return float((first == second).sum() / max(len(first), 1))


def located(spans: Spans, offsets: Offsets, tokenised: Tokenised | None) -> Found:
    """In the user's offsets: code points of raw text, or else tokens."""
    sequences = np.searchsorted(offsets, spans.starts, "right") - 1
    if tokenised:
        return Found(
            sequences,
            tokenised.starts[spans.starts],
            tokenised.ends[spans.ends - 1],
            spans.types,
            None,
        )
    first = offsets[sequences]
    return Found(sequences, spans.starts - first, spans.ends - first, spans.types, None)


def texts_of(corpus: Corpus) -> list[str | list[str]]:
    """Each sequence as raw text or as token strings. A token with no text of its own is a dot."""
    return [
        sequence
        if isinstance(sequence, str)
        else [
            token
            if isinstance(token, str)
            else token[0]
            if isinstance(token, tuple | list) and token
            else "·"
            for token in getattr(sequence, "tokens", sequence)
        ]
        for sequence in corpus.sequences
    ]


def entity_texts(corpus: Corpus, joiner: str) -> set[str]:
    if has_entities(corpus):
        found: Annotations | Found = Annotations.of(corpus)
    else:
        columns = labellings_of(corpus)
        marks_entities = any(Tagset.parse(labels.names) for labels in columns)
        found = located(spans_of(columns, marks_entities)[0], columns[0].offsets, None)
    texts = texts_of(corpus)
    slices = (
        texts[s][a:b] for s, a, b in zip(found.sequences, found.starts, found.ends, strict=True)
    )
    return {piece if isinstance(piece, str) else joiner.join(piece) for piece in slices}
