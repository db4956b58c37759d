"""Parquet files, read and written a few megabytes at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from crfc._arrays import Flags
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.text import is_gzip
from crfc.errors import DataError, Error
from crfc.formats import frames, rows
from crfc.formats.annotations.records import RecordInputs
from crfc.formats.annotations.values import named
from crfc.formats.blocks import Block, SliceableBlock, Tagged
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.rows import Inputs, RecordBlock, Rows
from crfc.formats.sources import Source, require
from crfc.formats.targets import Target
lazy from crfc.formats import arrow_tables, conversion
lazy from crfc.formats.annotations import document_fields

READ_BYTES = 1 << 18
GROUP_BYTES = 1 << 21  # of an output's row group, which is held and encoded whole
SAMPLED_ROWS = 200


class File:
    def __init__(self, source: Source) -> None:
        require("pyarrow", "Parquet", "arrow")
        self.source = source
        self._handle = source.opened("Parquet")
        with self.reading():
            self._file = self.opened("us")
            self.int96 = [each.path for each in self._file.schema if each.physical_type == "INT96"]
            if self.int96 and self.needs_nanoseconds():
                self._file = self.opened("ns")
            self.schema = self._file.schema_arrow

    def opened(self, unit: str) -> Any:
        return pq.ParquetFile(
            self._handle if is_gzip(self.source.data) else self.source.data,
            pre_buffer=False,
            buffer_size=READ_BYTES,
            coerce_int96_timestamp_unit=unit,
        )

    def needs_nanoseconds(self) -> bool:
        """96-bit times may have nanoseconds and reach the year 9999. Arrow can hold either."""
        has_nanoseconds = is_far = False
        with self.opened("ns") as exact:
            both = (file.iter_batches(columns=self.int96) for file in (self._file, exact))
            for batches in zip(*both, strict=True):
                micro, nano = (np.concatenate([*times_in(each.columns)]) for each in batches)
                has_nanoseconds |= bool((nano - 1000 * micro).any())  # both overflow alike
                is_far |= bool((np.abs(micro) > 2**63 // 1000 - 1).any())
        if has_nanoseconds and is_far:
            raise DataError(
                f"{self.source.name} has times with nanoseconds and times outside the years 1678 "
                f"to 2261, in {shown(self.int96)}, which cannot both be kept; drop or round them"
            )
        return has_nanoseconds

    def tables(self) -> Iterator[pa.Table]:
        with self.reading(), self._handle, self._file as file:
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                size = READ_BYTES * group.num_rows // max(group.total_byte_size, 1)
                batches = file.iter_batches(min(size + 1, 4096), [number], use_threads=False)
                yield from map(pa.table, batches)

    def records(self, tables: Iterable[pa.Table], options: ReadOptions) -> Iterator[Rows]:
        names, first = frames.class_names(frames.features_in(self), options), 1
        for table in tables:
            try:
                records = frames.named(arrow_tables.records_in(table), names)
            except DataError as error:
                raise DataError(f"{self.source.name}, from row {first}: {error}") from None
            yield Rows(
                self.source.name, "row", [*range(first, first := first + len(table))], records
            )

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            cause = " ".join(str(error).split())
            self._handle.close()
            raise DataError(f"{self.source.name} cannot be read as Parquet: {cause}") from None


def times_in(arrays: Iterable[pa.Array]) -> Iterator[Any]:
    for array in arrays:
        if pa.types.is_timestamp(array.type):
            yield array.drop_null().cast(pa.int64()).to_numpy()
        elif pa.types.is_struct(array.type):
            yield from times_in(array.flatten())
        elif array.type.num_fields:
            yield from times_in([array.values])


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    file = File(source)
    found = file.records(file.tables(), options)
    return rows.read(found, source.name, options, diagnostics, table=True)


class Columns(NamedTuple):
    """What the blocks of a file share."""

    source: str
    options: ReadOptions
    inputs: list[str]
    id: str | None
    has_int96: bool


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    """The input goes to the model as Arrow, unless only `annotations` can make it out."""
    file = File(source)
    rest = map(without_predicted, file.tables())
    first = next(rest, None) or without_predicted(file.schema.empty_table())
    inputs, id = input_columns(first, source, options)
    if not inputs:
        found = file.records(chain([first], rest), options)
        yield from rows.blocks(found, source.name, options, diagnostics, table=True)
        return
    columns, row = Columns(source.name, options, inputs, id, bool(file.int96)), 1
    for table in chain([first], rest):
        yield ParquetBlock(table, row, columns)
        row += len(table)


def input_columns(
    table: pa.Table, source: Source, options: ReadOptions
) -> tuple[list[str], str | None]:
    """The columns that hold the input as it is, if any do, and that of the ids."""
    names = table.column_names
    chosen = list(options.column or [name for name in ("tokens", "text") if name in names][:1])
    if unclear := [name for name in chosen if names.count(name) != 1]:
        raise Error(
            f"{source.name} needs one column named {unclear[0]!r}, but has {shown(names)}; name "
            "the text or the tokens with --column"
        )
    columns = {}
    for name, column in zip(names, table[:SAMPLED_ROWS].columns, strict=True):
        with suppress(ValueError, OverflowError):
            columns[name] = column.to_pylist()
    sample = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    try:
        inputs = RecordInputs(sample, source.name, options, table=True)
    except DataError:
        if not chosen or options.id_column not in (None, *names):
            raise
        return chosen, options.id_column or next(iter(named(names, "id")), None)
    is_list = bool(chosen) and table.schema.field(chosen[0]).type.num_fields > 0
    is_spelt_out = sample and not inputs.columns and not is_list
    if not inputs.is_row_per_sequence or is_spelt_out:
        return [], None
    return chosen if options.column else list(inputs.columns) or chosen, inputs.id_column


def without_predicted(table: pa.Table) -> pa.Table:
    """Spark, among others, would believe its own note of the columns, and miss the new one."""
    kept = [n for n, name in enumerate(table.column_names) if name != "predicted"]
    notes = {k: v for k, v in (table.schema.metadata or {}).items() if k == b"pandas"}
    return table.select(kept).replace_schema_metadata(notes)


class ParquetBlock(SliceableBlock):
    has_fixed_columns = True

    def __init__(self, table: pa.Table, row: int, columns: Columns) -> None:
        self._table, self._row, self.columns = table, row, columns
        self._input = table[columns.inputs[0]]

    @property
    def place(self) -> str:
        return f"{self.columns.source}, row {self._row}"

    def count(self) -> int:
        return len(self._table)

    def part(self, rows: slice) -> Self:
        return type(self)(self._table[rows], self._row + rows.start, self.columns)

    @property
    def may_mark_documents(self) -> bool:
        return not self.is_text and bool(document_fields.among(self._table.column_names))

    def document_ids(self) -> list[Any] | None:
        names = document_fields.among(self._table.column_names)
        return document_fields.ids_of(arrow_tables.records_in(self._table.select(names)))

    def parse(self) -> Any:
        return self._table.select(self.columns.inputs)

    @property
    def is_text(self) -> bool:
        return not self._input.type.num_fields

    @property
    def is_null(self) -> Flags:
        return np.asarray(self._input.is_null(), bool)

    def ids(self) -> list[Any] | None:
        if (name := self.columns.id) is None:
            return None
        return [record[name] for record in arrow_tables.records_in(self._table.select([name]))]

    def records(self) -> list[Any]:
        table = self._table
        if self._input.type in (pa.binary(), pa.large_binary()):  # which was taken for UTF-8
            index = table.column_names.index(name := self.columns.inputs[0])
            table = table.set_column(index, name, self._input.cast(pa.string(), safe=False))
        return arrow_tables.records_in(table)

    def table(self) -> pa.Table:
        return self._table

    def corpus(self) -> Corpus:
        records, (source, options, *_) = self.records(), self.columns
        found = Rows(source, "row", [*range(self._row, self._row + len(records))], records)
        return RecordBlock(found, Inputs(records, source, options, table=True)).corpus()


class Chunk(NamedTuple):
    table: pa.Table
    has_fixed_columns: bool = False
    has_int96: bool = False  # times keep that encoding, by which Spark knows their zone


def write(corpora: Iterable[Corpus], target: Target) -> None:
    records = conversion.as_records(corpora)
    write_encoded((Chunk(arrow_tables.table_of(each)) for each in records), target)


def encode(tagged: Tagged, target: Target) -> Chunk:
    """A column has one type, and JSON may mix texts and tokens, so labels keep their tokens."""
    block = tagged.block
    results = tagged.brief_results if isinstance(block, ParquetBlock) else tagged.results
    table, predicted = block.table(), arrow_tables.to_arrow(results, tagged.is_null)
    index = 1 if table.column_names[0] == "record" else table.num_columns
    has_int96 = isinstance(block, ParquetBlock) and block.columns.has_int96
    return Chunk(
        table.add_column(index, "predicted", predicted), block.has_fixed_columns, has_int96
    )


def write_encoded(chunks: Iterable[Chunk], target: Target) -> None:
    require("pyarrow", "Parquet", "arrow")
    with target.opened() as file:
        rest = iter(chunks)
        first = next(rest, None) or Chunk(pa.table({"text": pa.nulls(0, pa.string())}))
        tables = (chunk.table for chunk in chain([first], rest))
        if not first.has_fixed_columns:
            common = arrow_tables.CommonSchema()
            tables = (common.conformed(t) for t in conversion.spooled(map(common.seen, tables)))
        group = [next(tables)]
        schema, size = group[0].schema, group[0].nbytes
        with pq.ParquetWriter(file, schema, use_deprecated_int96_timestamps=first.has_int96) as out:
            for table in tables:
                if size > GROUP_BYTES and len(table):
                    out.write_table(pa.concat_tables(group))
                    group, size = [], 0
                group.append(table)
                size += table.nbytes
            out.write_table(pa.concat_tables(group))
