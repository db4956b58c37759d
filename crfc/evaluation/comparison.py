"""Gold labels or entities, and predicted labels, as two sets of spans with the same types."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from crfc._arrays import Offsets
from crfc.corpus.entities import spans_of
from crfc.corpus.labels import Labelling
from crfc.corpus.token_spans import Annotations
from crfc.corpus.tokens import Tokenised
from crfc.errors import DataError
from crfc.evaluation.span_alignment import LocatedSpans
from crfc.inference.engine import Inference
from crfc.schemes import Tagset
from crfc.spans import Spans, outermost, renumbering


class Comparison(NamedTuple):
    gold: LocatedSpans
    predicted: Spans  # in tokens
    type_names: Sequence[str]
    accuracies: list[float]  # of tokens: overall, then in each of several label columns
    marks_entities: bool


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
    wanted_found = located(wanted_spans, offsets, tokenised)
    return Comparison(wanted_found, got_spans, names, accuracy, marks_entities)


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
    found = LocatedSpans(gold.sequences, gold.starts, gold.ends, gold.types)
    return Comparison(found, spans, names, [accuracy], True)


def outer_accuracy(wanted: Spans, got: Spans, offsets: Offsets) -> float:
    """That of BIO labels for the outermost entities."""
    types = max(spans.types.max(initial=0) for spans in (wanted, got)) + 1
    bio = (2 * np.arange(types)[:, None] + [0, 0, 1, 1, 0]).astype(np.int32)
    first, second = (
        spans.take(outermost(spans)).paint(offsets, bio, -1) for spans in (wanted, got)
    )
    return float((first == second).sum() / max(len(first), 1))


def located(spans: Spans, offsets: Offsets, tokenised: Tokenised | None) -> LocatedSpans:
    """In the user's offsets: code points of raw text, or else tokens."""
    sequences = np.searchsorted(offsets, spans.starts, "right") - 1
    if tokenised:
        starts, ends = tokenised.starts[spans.starts], tokenised.ends[spans.ends - 1]
    else:
        starts, ends = spans.starts - offsets[sequences], spans.ends - offsets[sequences]
    return LocatedSpans(sequences, starts, ends, spans.types)
