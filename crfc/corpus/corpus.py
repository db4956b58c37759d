"""Labelled sequences."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self, overload

import numpy as np

from _crfc import InputError
from _crfc.text import Cells, pack_rows
from crfc._arrays import Ids, Offsets
from crfc.errors import DataError, located

# A sequence of tokens: strings, rows of strings, or feature dicts or lists.
Tokens = Sequence[Any]


class Labelling(NamedTuple):
    """Token k has the label names[ids[k]]. The names are sorted."""

    names: tuple[str, ...]
    ids: Ids
    offsets: Offsets

    @classmethod
    def of_column(cls, cells: Cells, column: int) -> Self:
        found, ids = cells.distinct(column)
        order = sorted(range(len(found)), key=found.__getitem__)
        ranks = np.argsort(order).astype(np.int32)
        return cls(tuple(found[k] for k in order), ranks[ids], offsets_in(cells))

    @classmethod
    def of_lists(cls, labels: Iterable[Sequence[str]]) -> Self:
        try:
            return cls.of_column(pack_rows(labels, 1, True), 0)
        except InputError as error:
            raise located(error, advice="labels are one string per token") from None

    def lists(self) -> list[list[str]]:
        flat = np.array(self.names, object)[self.ids].tolist()
        return [flat[start:end] for start, end in pairwise(self.offsets.tolist())]

    def check_lengths(self, offsets: Offsets) -> None:
        """Require a label for every token of the sequences with these offsets."""
        if len(offsets) != len(self.offsets):
            raise DataError(
                f"there are {len(offsets) - 1} sequences but {len(self.offsets) - 1} lists of labels"
            )
        tokens, labels = np.diff(offsets), np.diff(self.offsets)
        for s in np.flatnonzero(tokens != labels)[:1]:
            raise DataError(f"sequence {s} has {tokens[s]} tokens but {labels[s]} labels")


def offsets_in(cells: Cells) -> Offsets:
    return np.frombuffer(cells.offsets, np.int64)


class Corpus:
    """Sequences, with one label per token or with none. `crfc.read` returns one.

    A slice is a Corpus; an index, or iteration, gives (sequence, labels).
    """

    def __init__(
        self,
        sequences: Iterable[Tokens] | Cells,
        labels: Iterable[Sequence[str]] | Labelling | None = None,
        source: str = "the data",
    ) -> None:
        # What a reader packed stays packed until the user asks for lists. From then on the
        # lists are the data, so that changes to them count.
        self._sequences = sequences if isinstance(sequences, Cells) else listed(sequences)
        self._labels = labels if labels is None or isinstance(labels, Labelling) else listed(labels)
        self.source = source

    @property
    def sequences(self) -> list[Any]:
        """From a column file: each sequence as a list of rows, which are tuples of strings."""
        if isinstance(cells := self._sequences, Cells):
            self._sequences = cells = [cells.rows(s) for s in range(cells.sequences)]
        return cells

    @property
    def labels(self) -> list[Any] | None:
        """Each sequence's list of labels, or None."""
        if isinstance(self._labels, Labelling):
            self._labels = self._labels.lists()
        return self._labels

    @property
    def inputs(self) -> list[Any] | Cells:
        """The sequences in whichever form is at hand. Internal."""
        return self._sequences

    def labelling(self) -> Labelling:
        """The labels in packed form. Internal."""
        if self._labels is None:
            raise DataError(f"{self.source} has no labels")
        if isinstance(self._labels, Labelling):
            return self._labels
        return Labelling.of_lists(self._labels)

    def __len__(self) -> int:
        sequences = self._sequences
        return sequences.sequences if isinstance(sequences, Cells) else len(sequences)

    @overload
    def __getitem__(self, index: slice) -> "Corpus": ...
    @overload
    def __getitem__(self, index: int) -> tuple[Any, Any]: ...
    def __getitem__(self, index: int | slice) -> "Corpus | tuple[Any, Any]":
        labels = None if self.labels is None else self.labels[index]
        if isinstance(index, slice):
            return Corpus(self.sequences[index], labels, self.source)
        return self.sequences[index], labels

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return (self[index] for index in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.sequences, self.labels, self.source)

    def __repr__(self) -> str:
        return f"<crfc.Corpus of {len(self):,} sequences from {self.source}>"


def listed(sequences: Iterable[Any]) -> list[Any]:
    if isinstance(sequences, str | bytes | dict) or not isinstance(sequences, Iterable):
        raise DataError(f"expected a list of sequences, found {type(sequences).__name__}")
    return list(sequences)
