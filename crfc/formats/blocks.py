"""What passes between a format and a model: blocks of input, and their results."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from _crfc.buffer import Buffer
from _crfc.text.cells import Cells, pack_strings
from crfc._arrays import Flags, Floats, Ids, Offsets
from crfc.corpus.corpus import (
    Corpus,
    given_documents,
    given_ids,
    has_texts,
    inputs_of,
    replaced,
    take,
)
from crfc.corpus.labels import LabelColumns, Labelling, SpanLabels
from crfc.formats.streams import PART_SIZE, ROW_SIZE
lazy from crfc.corpus.entities import place_of
lazy from crfc.formats import arrow_tables, json_values
lazy from crfc.formats.annotations.records import records_of


class Results(NamedTuple):
    """Sequence s has the items offsets[s] to offsets[s + 1], which are tokens or entities."""

    offsets: Offsets
    names: Cells
    labels: Ids  # numbers in `names`: a column for each item, and a row for each layer
    texts: Cells | None = None  # of the items, unless only their labels are wanted
    starts: Offsets | None = None  # of entities
    ends: Offsets | None = None
    probabilities: Floats | None = None

    def part(self, first: int, last: int) -> Results:
        """Those of the sequences from `first` up to `last`."""
        if last - first == len(self.offsets) - 1:
            return self
        ends, texts = self.offsets[[first, last]], self.texts
        items, only = slice(*ends), np.zeros(1, np.int64)
        return Results(
            self.offsets[first : last + 1] - ends[0],
            self.names,
            np.ascontiguousarray(self.labels[:, items]),
            texts and texts.recut(np.append(0, ends)).select(only + 1, only),
            None if self.starts is None else self.starts[items],
            None if self.ends is None else self.ends[items],
            None if self.probabilities is None else self.probabilities[items],
        )

    def as_labels(self) -> LabelColumns | SpanLabels:
        names = tuple(self.names.strings())
        columns = [Labelling(names, row, self.offsets).including(()) for row in self.labels]
        if self.starts is None or self.ends is None or self.probabilities is None:
            return LabelColumns(tuple(columns))
        chances = self.probabilities.astype(np.float64).round(4)
        return SpanLabels(*columns[0][:2], self.starts, self.ends, self.offsets, chances)


class Block(ABC):
    """Whole rows of input, not yet parsed. A row is one sequence, and may be bad.

    One thread makes the blocks, and any may parse and encode them. The methods that give the
    rows in another form have defaults, which a format overrides for speed or fidelity.
    """

    first = 1  # the number of the first row among all the inputs, which stands in for an id
    tallies: Mapping[str, int] = frozendict()  # of what `parse` found remarkable
    has_fixed_columns = False  # whether `table` has the same schema for every block

    @property
    @abstractmethod
    def place(self) -> str:
        """Of the first row."""

    @abstractmethod
    def count(self) -> int:
        """The rows, bad ones included."""

    @abstractmethod
    def halves(self) -> Sequence[Block]:
        """None for a single row."""

    def cut(self, count: int) -> Sequence[Block]:
        """The first `count` sequences and the rest, or nothing if one row holds both."""
        return []

    @property
    def may_mark_documents(self) -> bool:
        """Quickly, without parsing."""
        return False

    def document_starts(self) -> Iterable[int]:
        """The sequences before which a line marks a document's start. One may be the end."""
        return ()

    def document_ids(self) -> list[Any] | None:
        """Each record's document or None. None for all if the rows are no records."""
        return None

    @abstractmethod
    def parse(self) -> Sequence[Any] | Cells:
        """The sequences. If the block is a single row, a DataError names its place."""

    @cached_property
    def sequences(self) -> Sequence[Any] | Cells:
        return self.parse()

    @property
    def is_text(self) -> bool:
        return False

    @property
    def is_null(self) -> Flags:
        """Which rows have no text at all. `parse` gives them as empty sequences."""
        return np.zeros(self.count(), bool)

    def corpus(self) -> Corpus:
        """The sequences, with their ids and fields."""
        return Corpus(self.sequences, source=self.place)

    def ids(self) -> list[Any] | None:
        return None

    def records(self) -> list[Any]:
        return list(records_of(self.corpus()))

    def json_heads(self) -> tuple[Cells, bool]:
        """Each row as a JSON object that is left open, and False; or as a bare text, and True."""
        return pack_strings(list(map(json_values.head_of, self.records()))), False

    def table(self) -> Any:
        """The rows as an Arrow table."""
        return arrow_tables.table_of(self.records())

    def filled(self, results: Results) -> list[Buffer | bytes]:
        """The rows as they came, with their labels added. Only some formats can do this."""
        raise NotImplementedError


class Tagged(NamedTuple):
    """A block with its results. Those of a null or skipped row are empty."""

    block: Block
    results: Results
    is_null: Flags

    @property
    def ids(self) -> list[Any]:
        """A row's number stands in for an id that it lacks."""
        ids = self.block.ids() or [None] * len(self.is_null)
        return [n if id is None or id == "" else id for n, id in enumerate(ids, self.block.first)]

    @property
    def brief_results(self) -> Results:
        """Labels come with their tokens only if the input was raw text."""
        if self.results.starts is None and not self.block.is_text:
            return self.results._replace(texts=None)
        return self.results

    def corpus(self) -> Corpus:
        """With the results for its labels."""
        corpus, results = self.block.corpus(), self.results
        if results.starts is None and results.texts is not None and has_texts(corpus):
            corpus = replaced(corpus, sequences=results.texts.recut(results.offsets))
        return replaced(corpus, labels=results.as_labels(), predicted=None)


class Unreadable(Block):
    """Stands for a bad row of which nothing can be copied."""

    def __init__(self, row: Block) -> None:
        self.first, self._place = row.first, row.place

    @property
    def place(self) -> str:
        return self._place

    def count(self) -> int:
        return 1

    def halves(self) -> list[Block]:
        return []

    def parse(self) -> list[Any]:
        return [[]]

    def records(self) -> list[Any]:
        return [{}]


class SliceableBlock(Block):
    """Its rows are numbered without parsing them, and each is one sequence."""

    @abstractmethod
    def part(self, rows: slice) -> Self: ...

    def halves(self) -> list[Self]:
        return self.cut(self.count() // 2) if self.count() > 1 else []

    def cut(self, count: int) -> list[Self]:
        return [self.part(slice(0, count)), self.part(slice(count, self.count()))]


class CorpusBlock(SliceableBlock):
    """Rows that a format's `read` has parsed already."""

    def __init__(self, corpus: Corpus, starts: Iterable[int] = ()) -> None:
        self._corpus, self._starts = corpus, list(starts)

    @classmethod
    def cut_from(cls, corpus: Corpus) -> Iterator[Self]:
        whole = cls(corpus, given_documents(corpus))
        return (whole.part(slice(*bounds)) for bounds in part_bounds(lengths_of(corpus)))

    def part(self, rows: slice) -> Self:
        """A slice of a Corpus would not tell whether it continues a document."""
        first, last = rows.start, rows.stop
        starts = (start - first for start in self._starts if first <= start <= last)
        return type(self)(take(self._corpus, np.arange(first, last)), starts)

    @property
    def place(self) -> str:
        return place_of(self._corpus, 0) if self.count() else self._corpus.source

    def count(self) -> int:
        return len(self._corpus)

    @property
    def may_mark_documents(self) -> bool:
        return bool(self._starts)

    def document_starts(self) -> list[int]:
        return self._starts

    def parse(self) -> Sequence[Any] | Cells:
        return inputs_of(self._corpus)

    @property
    def is_text(self) -> bool:
        return has_texts(self._corpus)

    def corpus(self) -> Corpus:
        return replaced(self._corpus, predicted=None)

    def ids(self) -> list[Any] | None:
        return given_ids(self._corpus)


def lengths_of(corpus: Corpus) -> Offsets:
    if isinstance(inputs := inputs_of(corpus), Cells):
        offsets = np.frombuffer(inputs.offsets, np.int64)
        return offsets[1:] - offsets[:-1]
    return np.fromiter(map(len, inputs), np.int64)


def part_bounds(lengths: Offsets, size: int = 4 * PART_SIZE) -> Iterator[tuple[int, int]]:
    """Ranges of rows that each hold about `size` characters or tokens."""
    sizes = lengths + ROW_SIZE
    starts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // size, prepend=-1)).tolist()
    return zip(starts, [*starts[1:], len(lengths)], strict=False)
