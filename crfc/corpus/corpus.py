"""Sequences with their labels, ids, fields and documents."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, overload

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Array, Offsets
from crfc._options import checked
from crfc.corpus.inputs import Inputs, are_texts, as_inputs
from crfc.corpus.labels import LabelColumns as LabelColumns
from crfc.corpus.labels import Labelling, SpanLabels, is_list, unzipped
from crfc.corpus.places import Places
from crfc.errors import DataError, Error
lazy from crfc.corpus import joining, splits
lazy from crfc.corpus.text import Path
lazy from crfc.formats.writing import write_corpus

# A sequence: a raw text; a list of strings, of rows of strings, or of features; or vectors.
Tokens = Any
type Labels = list[Any] | LabelColumns | SpanLabels
type GivenLabels = Iterable[Sequence[Any]] | Labelling | LabelColumns | SpanLabels | None

SEED = (int, 0, 2**63)


class Corpus:
    """Sequences with their labels, if any. `crfc.read` returns one.

    A sequence's labels are one string per token, or a list of entities. With several label
    columns, each token has a tuple of strings.
    A slice or a list of indices gives a Corpus; an index, or iteration, gives (sequence, labels).

    Parameters
    ----------
    ids, fields, predicted
        For each sequence: an id, a value under each field's name, and a model's labels.
    documents
        The index of each document's first sequence, or a dict from those to the documents' ids.
        A sequence before the first of them is a document alone.
    """

    def __init__(
        self,
        sequences: Iterable[Tokens] | Cells,
        labels: GivenLabels = None,
        source: str = "the data",
        label_fields: str | None = None,
        places: Sequence[str] | None = None,
        *,
        ids: Iterable[Any] | None = None,
        fields: Mapping[str, Iterable[Any]] | None = None,
        predicted: GivenLabels = None,
        documents: Iterable[int] | Mapping[int, Any] = (),
        written: Cells | None = None,
        column_names: tuple[str, ...] = (),
    ) -> None:
        # What a reader packed stays packed until the user asks for lists. From then on the
        # lists are the data, so that changes to them count.
        self._sequences = sequences if isinstance(sequences, Cells) else listed(sequences)
        self._labels, self._predicted = stored(labels), stored(predicted)
        # An array holds the numbers that stand in for ids, once they are no longer 1, 2, 3...
        self._ids: list[Any] | Offsets | None = None if ids is None else self._column("ids", ids)
        self._documents: dict[int, Any] = (
            dict(documents) if isinstance(documents, Mapping) else dict.fromkeys(documents)
        )
        self.fields = {name: self._column(name, each) for name, each in (fields or {}).items()}
        self.written = written  # the rows as a file had them, if its reader left out any columns
        self.column_names = column_names  # of the tokens' columns after the first, if known
        self.source = source
        self.label_fields = label_fields  # CoNLL-U fields, or columns other than just the last
        self.places = places  # where each sequence came from, such as "notes.jsonl, line 7"
        self.notes: list[str] = []  # what the reader merged, skipped or moved, with counts
        if not all(0 <= start <= len(self) for start in self._documents):
            raise DataError(f"a document must start at one of the {len(self):,} sequences")

    def _column(self, name: str, values: Iterable[Any]) -> list[Any]:
        if not is_list(values) or len(column := list(values)) != len(self):
            raise DataError(f"{name!r} needs a value for each of the {len(self):,} sequences")
        return column

    @property
    def sequences(self) -> list[Any]:
        """From a file, each is a text or a list of rows, which are tuples of strings."""
        if isinstance(cells := self._sequences, Cells):
            self._sequences = cells = [cells.rows(s) for s in range(cells.sequences)]
        return cells

    @property
    def labels(self) -> list[Any] | None:
        """Each sequence's list of labels, or None."""
        if self._labels is not None:
            self._labels = as_lists(self._labels, self._sequences)
        return self._labels

    @property
    def predicted(self) -> list[Any] | None:
        """Like `labels`, but those that a model gave, as in the output of `crfc tag`."""
        if self._predicted is not None:
            self._predicted = as_lists(self._predicted, self._sequences)
        return self._predicted

    @property
    def ids(self) -> list[Any]:
        """Each sequence's id. Where the data have none, they are numbered from 1."""
        if self._ids is None:
            return list(range(1, len(self) + 1))
        return self._ids if isinstance(self._ids, list) else self._ids.tolist()

    @property
    def document_offsets(self) -> Offsets:
        """Document d is the sequences from offsets[d] up to offsets[d + 1]."""
        marked = np.array(sorted({*self._documents, len(self)}), np.int64)
        return np.append(np.arange(marked[0]), marked)

    def documents(self) -> Iterator[Document]:
        """Each document, as a Corpus with an `id`."""
        ids, plain = self.ids, replaced(self)
        plain._documents = {}
        for start, end in pairwise(self.document_offsets.tolist()):
            document = Document.__new__(Document)
            vars(document).update(vars(take(plain, np.arange(start, end))))
            document._documents = {0: (id := self._documents.get(start))}
            document.id = ids[start] if id is None else id
            yield document

    def split(self, *shares: float, by: str | None = None, seed: int = 0) -> tuple[Corpus, ...]:
        """Parts with about these shares of the sequences, each in the original order.

        No document is cut, and sequences with the same value of the field `by` stay together.
        """
        groups, what = self._groups(by)
        parts = splits.part_numbers(groups, shares, checked("seed", seed, SEED), what)
        return tuple(take(self, np.flatnonzero(parts == part)) for part in range(len(shares)))

    def folds(self, count: int, by: str | None = None, seed: int = 0) -> Offsets:
        """A fold number for each sequence, which keeps together what `split` does."""
        groups, what = self._groups(by)
        return splits.fold_numbers(groups, count, checked("seed", seed, SEED), what)

    def write(
        self,
        path: Path,
        *,
        to: str | None = None,
        scheme: str | None = None,
        tokeniser: str | None = None,
        overlaps: str | None = None,
        bad_spans: str = "error",
    ) -> list[str]:
        """Save as `crfc convert` would, in the format that the extension or `to` names.

        The other options are for column files. Returns notes of what the format could not hold.
        """
        given = {"to": to, "scheme": scheme, "tokeniser": tokeniser, "overlaps": overlaps}
        return write_corpus(self, path, given, bad_spans)

    def _groups(self, by: str | None) -> tuple[Offsets, str]:
        """A group number for each sequence, and what a message calls the groups."""
        lengths = np.diff(self.document_offsets)
        documents = np.arange(len(lengths)).repeat(lengths)
        if by in self.fields or by == "id":
            values = self.fields.get(by or "", self.ids)
            return splits.groups_of(documents, values), f"separate values of {by!r}"
        if by not in (None, "document"):
            names = ", ".join(map(repr, ["document", "id", *self.fields]))
            raise Error(f"{self.source} has no field {by!r} to group by; choose from {names}")
        return documents, "documents" if self._documents else "sequences"

    def __len__(self) -> int:
        sequences = self._sequences
        return sequences.sequences if isinstance(sequences, Cells) else len(sequences)

    @overload
    def __getitem__(self, index: slice | Sequence[int] | Array) -> Corpus: ...
    @overload
    def __getitem__(self, index: int) -> tuple[Any, Any]: ...
    def __getitem__(self, index: Any) -> Corpus | tuple[Any, Any]:
        if isinstance(index, slice):
            return take(self, np.arange(*index.indices(len(self))))
        if is_list(index):
            return take(self, np.arange(len(self))[list(index)])
        return self.sequences[index], None if self.labels is None else self.labels[index]

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        return (self[index] for index in range(len(self)))

    def __add__(self, other: Corpus) -> Corpus:
        if not isinstance(other, Corpus):
            return NotImplemented
        result = joining.joined([self, other])
        if result._ids is None:
            result._ids = np.array(self.ids + other.ids, np.int64)
        return result

    def __repr__(self) -> str:
        return f"<crfc.{type(self).__name__} of {len(self):,} sequences from {self.source}>"


class Document(Corpus):
    """The sequences of one document. Its id is its own, or else that of its first sequence."""

    id: Any


def listed(sequences: Iterable[Any]) -> list[Any]:
    if not is_list(sequences) or isinstance(sequences, dict):
        raise DataError(f"expected a list of sequences, found {type(sequences).__name__}")
    return list(sequences)


def stored(labels: GivenLabels) -> Labels | None:
    if isinstance(labels, Labelling):
        return LabelColumns((labels,))
    return labels if isinstance(labels, LabelColumns | SpanLabels | None) else listed(labels)


def as_lists(labels: Labels, sequences: list[Any] | Cells) -> list[Any]:
    if isinstance(labels, SpanLabels):
        return labels.lists(sequences)
    return labels.lists() if isinstance(labels, LabelColumns) else labels


def inputs_of(corpus: Corpus) -> list[Any] | Cells:
    """The sequences, in whichever form is at hand."""
    return corpus._sequences


def typed_inputs(corpus: Corpus, kind: str | None = None) -> Inputs:
    return as_inputs(corpus._sequences, kind)


def has_texts(corpus: Corpus) -> bool:
    return are_texts(corpus._sequences)


def sequence_at(corpus: Corpus, index: int) -> Tokens:
    """One sequence, leaving the others packed."""
    sequences = corpus._sequences
    return sequences.rows(index) if isinstance(sequences, Cells) else sequences[index]


def given_labels(corpus: Corpus) -> Labels | None:
    return corpus._labels


def given_ids(corpus: Corpus) -> list[Any] | None:
    """None if the data had no ids."""
    return corpus._ids if isinstance(corpus._ids, list) else None


def given_documents(corpus: Corpus) -> dict[int, Any]:
    """Where the data mark the start of a document, with its id or None."""
    return corpus._documents


def labellings_of(corpus: Corpus) -> tuple[Labelling, ...]:
    """One for each label column."""
    labels = corpus._labels
    if labels is None:
        raise DataError(f"{corpus.source} has no labels")
    if isinstance(labels, LabelColumns):
        return labels.columns
    return tuple(map(Labelling.of_lists, unzipped(as_lists(labels, corpus._sequences))))


def predictions_of(corpus: Corpus) -> Corpus | None:
    """The corpus with its predictions for its labels."""
    if corpus._predicted is None:
        return None
    return replaced(corpus, labels=corpus._predicted, predicted=None)


def replaced(corpus: Corpus, **members: Any) -> Corpus:
    """A copy with other `sequences`, `labels`, `predicted` or `documents`."""
    result = copy.copy(corpus)
    for name, value in members.items():
        setattr(result, f"_{name}", stored(value) if name in ("labels", "predicted") else value)
    return result


def take(corpus: Corpus, indices: Array) -> Corpus:
    """The sequences at these indices, which must be in range."""
    indices = np.ascontiguousarray(indices, np.int64)
    numbers = indices.tolist()

    def chosen(values: Any) -> Any:
        if isinstance(values, Cells):
            return values.select(indices, np.arange(values.columns))
        if isinstance(values, LabelColumns | SpanLabels | Places):
            return values.take(indices)
        return None if values is None else [values[number] for number in numbers]

    result = Corpus(
        chosen(corpus._sequences),
        chosen(corpus._labels),
        corpus.source,
        corpus.label_fields,
        chosen(corpus.places or None),
        ids=chosen(given_ids(corpus)),
        fields={name: chosen(values) for name, values in corpus.fields.items()},
        predicted=chosen(corpus._predicted),
        written=chosen(corpus.written),
        column_names=corpus.column_names,
    )
    if not isinstance(corpus._ids, list):
        result._ids = indices + 1 if corpus._ids is None else corpus._ids[indices]
    if corpus._documents:
        offsets = corpus.document_offsets
        firsts = offsets[np.searchsorted(offsets, indices, "right") - 1]
        starts = np.flatnonzero(np.diff(firsts, prepend=-1)).tolist()
        result._documents = {start: corpus._documents.get(firsts[start]) for start in starts}
    return result
