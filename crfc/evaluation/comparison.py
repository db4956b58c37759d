"""Gold labels or entities, and predicted ones, as two sets of spans with the same types."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from crfc._arrays import Flags, Offsets
from crfc.corpus.corpus import Corpus, has_texts, labellings_of
from crfc.corpus.entities import has_entities
from crfc.corpus.labels import Labelling
from crfc.corpus.stray_labels import check_same_spelling
from crfc.corpus.tagsets import scheme_like
from crfc.corpus.token_spans import Annotations
from crfc.corpus.trimming import trimmed_edges
from crfc.errors import DataError
from crfc.evaluation.predictions import Predictions, located
from crfc.evaluation.span_alignment import LocatedSpans
from crfc.schemes import Tagset
from crfc.spans import Spans, outermost, renumbering


class Comparison(NamedTuple):
    gold: LocatedSpans
    predicted: LocatedSpans
    type_names: Sequence[str]
    tokens: int
    right: list[int]  # tokens: overall, then in each of several label columns
    marks_entities: bool

    @classmethod
    def joined(cls, parts: Sequence[Comparison], firsts: Sequence[int]) -> Self:
        """Of consecutive blocks, each with the number of its first sequence."""
        names = sorted({name for part in parts for name in part.type_names})
        gold, predicted = (
            LocatedSpans.joined(sides, firsts)
            for sides in (
                [part.gold.renamed(part.type_names, names) for part in parts],
                [part.predicted.renamed(part.type_names, names) for part in parts],
            )
        )
        right = np.sum([part.right for part in parts], axis=0).tolist()
        tokens = sum(part.tokens for part in parts)
        return cls(gold, predicted, names, tokens, right, parts[0].marks_entities)


def compare(
    gold: Corpus, got: Predictions, layers: slice = slice(None), first: int = 0
) -> Comparison:
    """`layers` picks among the predicted tags and the label columns alike."""
    if has_entities(gold):
        return compare_entities(gold, Annotations.of(gold), got)
    columns = labellings_of(gold)
    check_lengths(columns[0], got.offsets, first)
    if got.tags:
        return compare_tags(columns[layers], got._replace(tags=got.tags[layers]))
    spans, names = entities_in(columns)
    annotations = Annotations(gold, *located(spans, got.offsets, None)[:4], names)
    return compare_entities(gold, annotations, got)


def check_lengths(gold: Labelling, offsets: Offsets, first: int) -> None:
    if len(offsets) != len(gold.offsets):
        gold.check_lengths(offsets)
    tokens, labels = np.diff(offsets), np.diff(gold.offsets)
    for s in np.flatnonzero(tokens != labels)[:1]:
        raise DataError(f"sequence {first + s} has {tokens[s]} tokens but {labels[s]} labels")


def entities_in(columns: Sequence[Labelling]) -> tuple[Spans, tuple[str, ...]]:
    """Those of all the columns that mark any, and their types."""
    return Spans.united(
        (tagset.spans(column.ids, column.offsets), tagset.type_names)
        for column in columns
        if (tagset := settled_tagset(column))
    )


def tokens_in(columns: Sequence[Labelling]) -> tuple[Spans, tuple[str, ...]]:
    """A span for each label of each token."""
    starts = np.arange(len(columns[0].ids))
    return Spans.united((Spans(starts, starts + 1, each.ids), each.names) for each in columns)


def compare_tags(columns: Sequence[Labelling], got: Predictions) -> Comparison:
    """A token is right if it is so in every layer that has a column. Nested layers have none."""
    offsets, gold, predicted = got.offsets, list(columns), list(got.tags)
    shared = min(len(gold), len(predicted))
    for k in range(shared):
        gold[k], predicted[k] = read_alike(gold[k], predicted[k])
    marks_entities = any(map(settled_tagset, gold[:shared]))
    (wanted, wanted_names), (found, found_names) = (
        entities_in(side) if marks_entities else tokens_in(side[:shared])
        for side in (gold, predicted)
    )
    names = sorted({*wanted_names, *found_names})
    wanted = wanted._replace(types=renumbering(wanted_names, names)[wanted.types])
    found = found._replace(types=renumbering(found_names, names)[found.types])
    if got.is_nested or gold[0].plain_scheme != predicted[0].plain_scheme:
        right = [outer_right(wanted, found, offsets)]
    else:
        rights = [same_labels(*pair) for pair in zip(gold, predicted, strict=False)]
        right = [int(each.sum()) for each in (np.all(rights, axis=0), *rights * (shared > 1))]
    in_text = located(found, offsets, got.tokenised)
    if marks_entities and got.entities is not None:
        every = sorted({*names, *got.type_names})
        known = got.entities.renamed(got.type_names, every)
        in_text = in_text._replace(
            probabilities=known.probabilities_of(in_text.renamed(names, every))
        )
    gold_spans = located(wanted, offsets, got.tokenised)
    return Comparison(gold_spans, in_text, names, int(offsets[-1]), right, marks_entities)


def read_alike(gold: Labelling, predicted: Labelling) -> tuple[Labelling, Labelling]:
    """Both with their plain scheme settled. Where it is the same, with the same names too."""
    gold = gold._replace(plain_scheme=scheme_like(gold, settled_tagset(predicted)))
    predicted = predicted._replace(plain_scheme=scheme_like(predicted, settled_tagset(gold)))
    tagsets = settled_tagset(gold), settled_tagset(predicted)
    wanted, found = ({*tagset.type_names} if tagset else set() for tagset in tagsets)
    check_same_spelling(wanted, found)
    if gold.names and set(gold.names).isdisjoint(predicted.names) and wanted.isdisjoint(found):
        raise DataError(
            f"it has labels such as {gold.names[0]!r}, and the model {min(predicted.names)!r}, "
            "with none in common; is the label in another column (--label-column)?"
        )
    if gold.plain_scheme != predicted.plain_scheme:
        return gold, predicted
    return gold.including(predicted.names), predicted.including(gold.names)


def settled_tagset(labels: Labelling) -> Tagset | None:
    """Only the tagset that is settled already. A model's answers are no evidence for one."""
    return Tagset.parse(labels.names, labels.plain_scheme)


def same_labels(gold: Labelling, predicted: Labelling) -> Flags:
    """For each token. B_X and B-X are one label."""
    codes = np.arange(len(gold.names))
    if tagset := settled_tagset(gold):
        codes = np.where(tagset.types < 0, -1 - codes, tagset.types * 5 + tagset.roles)
    numbers = {name: number for number, name in enumerate(gold.names)}
    theirs = np.array([codes[numbers[x]] if x in numbers else np.inf for x in predicted.names])
    result: Flags = codes[gold.ids] == theirs[predicted.ids]
    return result


def compare_entities(corpus: Corpus, gold: Annotations, got: Predictions) -> Comparison:
    if got.entities is None:
        spans, own_names = entities_in(got.tags)
        found = located(spans, got.offsets, got.tokenised)
    else:
        found, own_names = got.entities, got.type_names
    if own_names == ("",) and len(gold.type_names) == 1:  # bare B and I can mean any one type
        own_names = gold.type_names
    check_same_spelling({*gold.type_names}, {*own_names})
    names = sorted({*gold.type_names, *own_names})
    sides = [
        LocatedSpans(*gold[1:5]).renamed(gold.type_names, names),
        found.renamed(own_names, names),
    ]
    if has_texts(corpus):
        sides = [without_edge_spaces(side, corpus.sequences) for side in sides]
    wanted, predicted = (
        Annotations(corpus, *side[:4], ()).token_spans(got.offsets, got.tokenised, "snap")[0]
        for side in sides
    )
    right = outer_right(wanted, predicted, got.offsets)
    return Comparison(sides[0], sides[1], names, int(got.offsets[-1]), [right], True)


def without_edge_spaces(spans: LocatedSpans, texts: Sequence[str]) -> LocatedSpans:
    starts, ends = trimmed_edges(spans.sequences, spans.starts, spans.ends, texts)
    if np.array_equal(starts, spans.starts) and np.array_equal(ends, spans.ends):
        return spans
    spans = spans._replace(starts=starts, ends=ends)
    return spans.take(np.unique(spans[:4], axis=1, return_index=True)[1])


def outer_right(wanted: Spans, got: Spans, offsets: Offsets) -> int:
    """How many tokens have the same BIO label for the outermost entities."""
    types = max(spans.types.max(initial=0) for spans in (wanted, got)) + 1
    bio = (2 * np.arange(types)[:, None] + [0, 0, 1, 1, 0]).astype(np.int32)
    first, second = (
        spans.take(outermost(spans)).paint(offsets, bio, -1) for spans in (wanted, got)
    )
    return int((first == second).sum())
