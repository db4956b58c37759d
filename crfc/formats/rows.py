"""What JSON, tables and frames share: each gives records, which `annotations` maps to a Corpus."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, Self
lazy from dataclasses import replace

import numpy as np

from crfc._arrays import Flags
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.places import Places
from crfc.errors import DataError
from crfc.formats import json_values
from crfc.formats.annotations.values import Malformed, listing
from crfc.formats.blocks import Block, CorpusBlock, SliceableBlock
from crfc.formats.options import ReadOptions
lazy from crfc.formats.annotations import document_fields
lazy from crfc.formats.annotations.records import RecordInputs, read_records

TOKEN_FIELDS = frozenset(("tokens", "words"))
OTHER_INPUTS = TOKEN_FIELDS | {"text", "data"}  # a file may mix records with these


class Rows(NamedTuple):
    """Consecutive records. In the place of one that cannot be read stands an exception."""

    source: str
    unit: str  # such as "line"
    numbers: list[int]
    values: list[Any]
    texts: list[str] | None = None  # of JSON, as it was written

    def place(self, index: int) -> str:
        return f"{self.source}, {self.unit} {self.numbers[index]}"

    def part(self, chosen: slice) -> Self:
        texts = self.texts and self.texts[chosen]
        return self._replace(numbers=self.numbers[chosen], values=self.values[chosen], texts=texts)


def read(
    blocks: Iterable[Rows], source: str, options: ReadOptions, diagnostics: Diagnostics, table: bool
) -> Iterator[Corpus]:
    def placed(rows: Rows) -> list[tuple[str, Any]]:
        records, prefix = [], f"{rows.source}, {rows.unit} "
        for number, value in zip(rows.numbers, rows.values, strict=True):
            if not isinstance(value, Exception):
                records.append((f"{prefix}{number}", value))
            elif isinstance(value, Malformed):
                diagnostics.error("malformed", f"{prefix}{number}", str(value))
            else:
                raise value
        return records

    return read_records(map(placed, blocks), source, options, diagnostics, table=table)


def read_cells(
    blocks: Iterable[Rows], source: str, options: ReadOptions, diagnostics: Diagnostics
) -> Iterator[Corpus]:
    """From a table whose cells cannot nest, so that a field may hold JSON."""
    for corpus in read(blocks, source, options, diagnostics, table=True):
        for values in corpus.fields.values():
            values[:] = map(json_values.value_of, values)
        yield corpus


def blocks(
    found: Iterable[Rows],
    source: str,
    options: ReadOptions,
    diagnostics: Diagnostics,
    table: bool,
    kind: type[RecordBlock] | None = None,
) -> Iterator[Block]:
    """For tagging. Where a row is a token or an entity, the rows are read as usual first."""
    rest = (rows for rows in found if rows.values)
    first = next(rest, Rows(source, "line", [], [], []))
    sample = [value for value in first.values if not isinstance(value, Exception)]
    inputs = Inputs(sample, source, options, table)
    if inputs.is_plain or inputs.layout.is_row_per_sequence:
        if (name := inputs.text_field) not in (None, "text") and not options.column:
            diagnostics.decisions.append(f'text read from "{name}"')
        for rows in chain([first], rest):
            yield (kind or RecordBlock)(without_blank(rows) if table else rows, inputs)
    else:
        unlabelled = replace(options, label_column=None)
        for corpus in read(chain([first], rest), source, unlabelled, diagnostics, table):
            yield from CorpusBlock.cut_from(corpus)


class Inputs:
    """Puts off loading `annotations` while the records are plain JSON with a "text"."""

    def __init__(self, sample: list[Any], source: str, options: ReadOptions, table: bool) -> None:
        self._arguments = sample, source, options, table
        self.is_plain = not (table or options.column or options.id_column) and all(
            type(each) is dict and "text" in each and TOKEN_FIELDS.isdisjoint(each)
            for each in sample
        )

    @cached_property
    def layout(self) -> RecordInputs:
        return RecordInputs(*self._arguments)

    @cached_property
    def text_field(self) -> str | None:
        """The field whose string is the input as it stands."""
        if self.is_plain:
            return "text"
        return self.layout.columns[0] if self.layout.is_text and self.layout.columns else None


def without_blank(rows: Rows) -> Rows:
    """A table's empty rows are no records."""
    kept = [n for n, row in enumerate(rows.values) if not is_blank(row)]
    if len(kept) == len(rows.values):
        return rows
    return rows._replace(
        numbers=[rows.numbers[n] for n in kept], values=[rows.values[n] for n in kept]
    )


def is_blank(row: Any) -> bool:
    return type(row) is dict and not any(row.values()) and 0 not in row.values()


class RecordBlock(SliceableBlock):
    def __init__(self, rows: Rows, inputs: Inputs) -> None:
        self.rows, self.inputs = rows, inputs

    @property
    def place(self) -> str:
        return self.rows.place(0) if self.rows.values else self.rows.source

    def count(self) -> int:
        return len(self.rows.values)

    def part(self, rows: slice) -> Self:
        return type(self)(self.rows.part(rows), self.inputs)

    @property
    def may_mark_documents(self) -> bool:
        return not self.inputs.text_field and bool(document_fields.fields_of(self._dicts()))

    def document_ids(self) -> list[Any] | None:
        return document_fields.ids_of(self._dicts())

    def parse(self) -> list[Any]:
        found = self._found
        if None not in found:
            return found
        empty: Any = "" if self.is_text else []
        return [empty if each is None else each for each in found]

    @cached_property
    def _found(self) -> list[Any]:
        """Each record's text or tokens, or None."""
        values = self.rows.values
        if name := self.inputs.text_field:
            texts = [value.get(name) if type(value) is dict else None for value in values]
            if set(map(type, texts)) == {str}:
                return texts
        return [self._input_of(index) for index in range(len(values))]

    def _input_of(self, index: int) -> Any:
        value = self.rows.values[index]
        try:
            if isinstance(value, Exception):
                raise type(value)(*value.args)  # a copy, whose traceback the block will not hold
            if not isinstance(value, dict):
                raise Malformed(f'expected an object such as {{"text": "..."}}, not {shown(value)}')
            name = self.inputs.text_field
            if name and name not in value and OTHER_INPUTS.isdisjoint(value):
                found = listing(value)
                raise Malformed(f'the record needs "{name}" like the others, but has {found}')
            return self.inputs.layout.of(value)
        except Malformed as error:
            raise DataError(f"{self.rows.place(index)}: {error}") from None

    @property
    def is_text(self) -> bool:
        first = next((each for each in self._found if each is not None), None)
        return self.inputs.layout.is_text if first is None else isinstance(first, str)

    @property
    def is_null(self) -> Flags:
        if None not in self._found:
            return super().is_null
        return np.array([each is None for each in self._found])

    def ids(self) -> list[Any] | None:
        name = self.inputs.layout.id_column
        return None if name is None else [record.get(name) for record in self._dicts()]

    def records(self) -> list[Any]:
        return [
            {key: value for key, value in record.items() if key != "predicted"}
            if "predicted" in record
            else record
            for record in self._dicts()
        ]

    def corpus(self) -> Corpus:
        places = Places.numbered(self.rows.source, self.rows.unit, self.rows.numbers)
        return Corpus(self.sequences, None, self.rows.source, places=places, ids=self.ids())

    def _dicts(self) -> list[dict[str, Any]]:
        return [value if isinstance(value, dict) else {} for value in self.rows.values]
