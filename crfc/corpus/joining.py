"""Several corpora as one."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from _crfc.text.cells import Cells
from crfc.corpus.corpus import (
    Corpus,
    Labels,
    given_documents,
    given_ids,
    given_labels,
    inputs_of,
    predictions_of,
    replaced,
)
from crfc.corpus.entities import entities_of, has_entities
from crfc.corpus.labels import LabelColumns, SpanLabels
from crfc.corpus.places import Places
from crfc.errors import DataError

type Sequences = list[Any] | Cells


def joined(corpora: Iterable[Corpus], one_file: bool = False) -> Corpus:
    """All of them in turn. Tokens are copied as they come, so that few are held twice.

    The blocks of `one_file` continue each other's documents.
    """
    rest = iter(corpora)
    if len(firsts := list(islice(rest, 2))) < 2:
        return firsts[0] if firsts else Corpus([])
    sequences: Sequences = []
    parts: list[Corpus] = []  # each with the range of its sequences in their place
    count = 0
    written = next((Cells(p.written.columns) for p in firsts if p.written is not None), None)
    for part in chain(iter(firsts), rest):
        firsts = []
        if len(part):
            sequences = extended(sequences, part, parts[0].source if parts else "")
            if written is not None and part.written and part.written.columns == written.columns:
                written.extend(part.written)
        parts.append(replaced(part, sequences=range(count, count := count + len(part))))
        parts[-1].written = None
    full = [part for part in parts if len(part)] or parts[:1]
    sources = list(dict.fromkeys(part.source for part in parts))
    has_places = len(sources) > 1 or any(part.places for part in full)
    has_ids = any(given_ids(part) is not None for part in full)
    if len({given_labels(part) is None for part in full}) > 1:
        raise mismatch(full, lambda part: "no labels" if given_labels(part) is None else "labels")
    result = Corpus(
        sequences,
        joined_labels(full, sequences),
        ", ".join(sources) if len(sources) < 4 else f"{sources[0]} and {len(sources) - 1} more",
        full[0].label_fields,
        Places.joined(map(places_of, full)) if has_places else None,
        ids=chain.from_iterable(part.ids for part in full) if has_ids else None,
        fields={
            name: [value for part in full for value in part.fields.get(name) or [None] * len(part)]
            for name in dict.fromkeys(name for part in full for name in part.fields)
        },
        predicted=joined_labels(
            [predictions_of(part) or replaced(part, labels=None) for part in full], sequences
        ),
        documents=dict(documents_of(parts, one_file)),
        column_names=full[0].column_names,
        written=written if written and written.sequences == count else None,
    )
    result.notes = [note for part in parts for note in part.notes]
    return result


def extended(sequences: Sequences, part: Corpus, source: str) -> Sequences:
    """The sequences so far, which came from `source`, and then those of the part."""
    more = inputs_of(part)
    if isinstance(more, Cells) and not (isinstance(sequences, list) and sequences):
        if not isinstance(sequences, Cells):
            sequences = Cells(more.columns)
        if more.columns == sequences.columns or not more.tokens:
            sequences.extend(more)
            return sequences
    kinds = described(sequences), described(more)
    if kinds[0] != kinds[1] and all(kinds):
        raise DataError(
            f"{source} has {kinds[0]} but {part.source} has {kinds[1]}, so they cannot be joined; "
            "use crfc convert to give them one form"
        )
    sequences = Corpus(sequences).sequences if isinstance(sequences, Cells) else sequences
    sequences += Corpus(more).sequences
    return sequences


def described(sequences: Sequences) -> str:
    """Empty if there is nothing to tell by."""
    if isinstance(sequences, Cells):
        return f"rows of {sequences.columns} columns" if sequences.columns > 1 else "tokens"
    first = next((each for each in sequences if isinstance(each, str | list) and each), None)
    if first is None or isinstance(first, str):
        return "raw text" if first else ""
    if isinstance(first[0], str | tuple):
        width = 1 if isinstance(first[0], str) else len(first[0])
        return f"rows of {width} columns" if width > 1 else "tokens"
    return "features" if hasattr(first[0], "keys") else ""


def joined_labels(parts: list[Corpus], sequences: Sequences) -> Labels | None:
    """Tags become entities beside parts that have entities. A part with no labels gives Nones."""
    given: list[Any] = [given_labels(part) for part in parts]
    kinds = {type(labels) for labels in given}
    if kinds == {type(None)}:
        return None
    if kinds == {SpanLabels}:
        return SpanLabels.joined(given)
    if kinds == {LabelColumns}:
        if len({len(labels.columns) for labels in given}) > 1:
            counts = {id(part): len(each.columns) for part, each in zip(parts, given, strict=True)}
            raise mismatch(parts, lambda part: f"{counts[id(part)]} label columns")
        return LabelColumns.joined(given)
    whole = [replaced(part, sequences=within(sequences, inputs_of(part))) for part in parts]
    rows = [part.labels for part in whole]
    if any(map(has_entities, whole)):
        rows = list(map(entities_of, whole))
        if any(row is None and part.labels for row, part in zip(rows, whole, strict=True)):
            raise mismatch(whole, lambda part: "entities" if has_entities(part) else "plain tags")
    return [
        each for row, part in zip(rows, whole, strict=True) for each in row or [None] * len(part)
    ]


def within(sequences: Sequences, chosen: Any) -> Sequences:
    if isinstance(sequences, Cells):
        return sequences.select(np.arange(chosen.start, chosen.stop), np.arange(sequences.columns))
    return sequences[chosen.start : chosen.stop]


def mismatch(parts: list[Corpus], what: Callable[[Corpus], str]) -> DataError:
    other = next(part for part in parts if what(part) != what(parts[0]))
    return DataError(
        f"{parts[0].source} has {what(parts[0])} but {other.source} has {what(other)}, so they "
        "cannot be joined"
    )


def places_of(corpus: Corpus) -> Places:
    if corpus.places:
        return Places.of(corpus.places)
    return Places.numbered(corpus.source, "sequence", range(1, len(corpus) + 1))


def documents_of(parts: list[Corpus], one_file: bool) -> Iterator[tuple[int, Any]]:
    first = 0
    for part in parts if any(map(given_documents, parts)) else ():
        given = given_documents(part)
        starts = given if one_file else part.document_offsets[:-1].tolist()
        yield from ((first + start, given.get(start)) for start in starts)
        first += len(part)
