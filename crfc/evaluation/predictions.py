"""What a model, or anything else, says about some sequences."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from _crfc.entities.spans import SPAN
from _crfc.text.cells import Cells
from crfc._arrays import Offsets
from crfc.corpus.corpus import Corpus, inputs_of, labellings_of
from crfc.corpus.documents import context_offsets
from crfc.corpus.entities import has_entities
from crfc.corpus.labels import Labelling
from crfc.corpus.sequence_texts import offsets_in
from crfc.corpus.token_spans import Annotations
from crfc.corpus.tokens import Tokenised
from crfc.errors import DataError
from crfc.evaluation.span_alignment import LocatedSpans
from crfc.inference.engine import Inference
from crfc.model.layer import MAX_LABELS, Layer
from crfc.schemes import Tagset
from crfc.spans import Spans


class Predictions(NamedTuple):
    """Labels for each token, entities, or both."""

    offsets: Offsets  # of the sequences, in tokens
    tags: tuple[Labelling, ...] = ()  # one for each layer or label column
    entities: LocatedSpans | None = None
    type_names: tuple[str, ...] = ()  # of the entities
    tokenised: Tokenised | None = None  # if a model cut raw text into the tokens
    is_nested: bool = False  # the layers share out one set of entities

    @classmethod
    def of_corpus(cls, corpus: Corpus) -> Self:
        """Its labels. Each code point of a raw text counts as a token."""
        if not has_entities(corpus):
            tags = labellings_of(corpus)
            if any(column.choices for column in tags):
                raise DataError("to score predictions, they need one label for each token")
            return cls(tags[0].offsets, tags)
        _, sequences, starts, ends, types, names = Annotations.of(corpus)
        entities = LocatedSpans(sequences, starts, ends, types)
        return cls(offsets_in(inputs_of(corpus)), (), entities, names)


def predict(
    inference: Inference, corpus: Corpus, first: int, with_tags: bool, with_entities: bool
) -> Predictions:
    """Run the model. Messages number the sequences from `first`."""
    model, inputs = inference.model, inputs_of(corpus)
    encoded = inference.encode(inputs, first, context_offsets(corpus))
    if isinstance(inputs, Cells):
        check_cells(inference, inputs, len(labellings_of(corpus)) if with_tags else 0)
    offsets, tokenised = np.frombuffer(encoded.batch.offsets, np.int64), encoded.tokenised
    tags, entities = tuple[Labelling, ...](), None
    if with_tags:
        paths = (np.frombuffer(path, np.int32) for path in inference.paths(encoded))
        tags = tuple(
            Labelling(layer.spellings, path, offsets, plain_scheme=plain_scheme_of(layer))
            for layer, path in zip(model.layers, paths, strict=True)
        )
    if with_entities and inference.type_names:
        found = np.frombuffer(inference.spans(encoded), SPAN)
        spans = Spans(found["start"], found["end"], found["type"])
        entities = located(spans, offsets, tokenised)._replace(probabilities=found["probability"])
    elif not with_tags:
        label = inference.labels[0]
        raise DataError(f"it has entities, but the model has labels such as {label!r}")
    return Predictions(offsets, tags, entities, inference.type_names, tokenised, model.is_nested)


def plain_scheme_of(layer: Layer) -> str | None:
    """That of the labels in which the layer answers."""
    tagset = Tagset.parse(layer.labels, layer.scheme)
    spelt = tagset and tagset.spelt_as(layer.spellings)
    return spelt.plain_scheme if spelt else None


def check_cells(inference: Inference, cells: Cells, label_columns: int) -> None:
    """Refuse cells that the model cannot read, and gold labels that it would pass over."""
    model = inference.model
    model.check_feature_names(x for c in range(cells.columns) for x in cells.distinct(c)[0])
    if label_columns and 0 < (width := model.features.columns) < cells.columns:
        found: Sequence[str] = cells.distinct(width)[0][:MAX_LABELS]
        if Tagset.parse(found) and len({*found} & {*inference.labels}) > len(found) / 2:
            every = range(width, cells.columns + label_columns)
            raise DataError(
                f"column {width} has labels too; to score all, pass --label-column "
                f"{','.join(map(str, every))}, or else remove the column"
            )


def located(spans: Spans, offsets: Offsets, tokenised: Tokenised | None) -> LocatedSpans:
    """In the user's offsets: code points of raw text, or else tokens."""
    sequences = np.searchsorted(offsets, spans.starts, "right") - 1
    if tokenised:
        starts, ends = tokenised.starts[spans.starts], tokenised.ends[spans.ends - 1]
    else:
        starts, ends = spans.starts - offsets[sequences], spans.ends - offsets[sequences]
    return LocatedSpans(sequences, starts, ends, spans.types)
