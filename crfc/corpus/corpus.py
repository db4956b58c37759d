"""Labelled sequences."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, overload

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Array
from crfc.corpus.labels import Labelling, is_list, unzipped, zipped
from crfc.errors import DataError

# A sequence: a list of strings, of rows of strings, or of feature dicts or lists; or vectors.
Tokens = Any


class LabelColumns(NamedTuple):
    """As a reader packed them."""

    columns: tuple[Labelling, ...]


class Corpus:
    """Sequences with their labels, if any. `crfc.read` returns one.

    A sequence's labels are one string per token, or a list of entities. With several label
    columns, each token has a tuple of strings.
    A slice is a Corpus; an index, or iteration, gives (sequence, labels).
    """

    def __init__(
        self,
        sequences: Iterable[Tokens] | Cells,
        labels: Iterable[Sequence[Any]] | Labelling | LabelColumns | None = None,
        source: str = "the data",
        label_fields: str | None = None,
        places: Sequence[str] | None = None,
    ) -> None:
        # What a reader packed stays packed until the user asks for lists. From then on the
        # lists are the data, so that changes to them count.
        self._sequences = sequences if isinstance(sequences, Cells) else listed(sequences)
        labels = LabelColumns((labels,)) if isinstance(labels, Labelling) else labels
        self._labels = labels if isinstance(labels, LabelColumns | None) else listed(labels)
        self.source = source
        self.label_fields = label_fields  # CoNLL-U fields, or columns other than just the last
        self.places = places  # where each sequence came from, such as "notes.jsonl, line 7"
        self.notes: list[str] = []  # what the reader merged, skipped or moved, with counts

    @property
    def sequences(self) -> list[Any]:
        """From a file: each sequence as a list of rows, which are tuples of strings."""
        if isinstance(cells := self._sequences, Cells):
            self._sequences = cells = [cells.rows(s) for s in range(cells.sequences)]
        return cells

    @property
    def labels(self) -> list[Any] | None:
        """Each sequence's list of labels, or None."""
        if isinstance(self._labels, LabelColumns):
            first, *others = self._labels.columns
            self._labels = zipped(self._labels.columns) if others else first.lists()
        return self._labels

    def __len__(self) -> int:
        sequences = self._sequences
        return sequences.sequences if isinstance(sequences, Cells) else len(sequences)

    @overload
    def __getitem__(self, index: slice) -> Corpus: ...
    @overload
    def __getitem__(self, index: int) -> tuple[Any, Any]: ...
    def __getitem__(self, index: int | slice) -> Corpus | tuple[Any, Any]:
        if isinstance(index, slice):
            return take(self, np.arange(*index.indices(len(self))))
        return self.sequences[index], None if self.labels is None else self.labels[index]

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.sequences, self.labels, self.source, self.label_fields, self.places)

    def __repr__(self) -> str:
        return f"<crfc.Corpus of {len(self):,} sequences from {self.source}>"


def listed(sequences: Iterable[Any]) -> list[Any]:
    if not is_list(sequences) or isinstance(sequences, dict):
        raise DataError(f"expected a list of sequences, found {type(sequences).__name__}")
    return list(sequences)


def inputs_of(corpus: Corpus) -> list[Any] | Cells:
    """The sequences, in whichever form is at hand."""
    return corpus._sequences


def given_labels(corpus: Corpus) -> list[Any] | LabelColumns | None:
    return corpus._labels


def labellings_of(corpus: Corpus) -> tuple[Labelling, ...]:
    """One for each label column."""
    labels = corpus._labels
    if labels is None:
        raise DataError(f"{corpus.source} has no labels")
    if isinstance(labels, LabelColumns):
        return labels.columns
    return tuple(map(Labelling.of_lists, unzipped(labels)))


def take(corpus: Corpus, indices: Array) -> Corpus:
    """The sequences at these indices, which must be in range."""
    sequences, labels = corpus._sequences, corpus._labels
    if isinstance(sequences, Cells):
        sequences = sequences.select(indices, np.arange(sequences.columns))
    else:
        sequences = [sequences[index] for index in indices]
    if labels is not None:
        labels = (
            LabelColumns(tuple(column.take(indices) for column in labels.columns))
            if isinstance(labels, LabelColumns)
            else [labels[index] for index in indices]
        )
    places = corpus.places and [corpus.places[index] for index in indices]
    return Corpus(sequences, labels, corpus.source, corpus.label_fields, places)
