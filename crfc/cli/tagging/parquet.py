"""Parquet files, read and written a few megabytes at a time."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from _crfc.text.cells import pack_strings
from crfc.batch import arrow_inputs
from crfc.batch.arrow import Slice, cuts
from crfc.cli.tagging.job import Piece
from crfc.cli.tagging.records import NO_PREDICTION, Records
from crfc.corpus.diagnostics import shown
from crfc.errors import DataError, Error

READ_BYTES = 1 << 18
GROUP_BYTES = 1 << 21  # of an output's row group, which is held and encoded whole


class Parquet(Records[Slice]):
    def blocks(self, pieces: Iterable[str]) -> Iterator[Slice]:
        with open(self.options.input, "rb"), self.reading():  # Python words a missing file best
            # Spark's 96-bit times reach the year 9999, which nanoseconds do not.
            file = pq.ParquetFile(
                self.options.input,
                pre_buffer=False,
                buffer_size=READ_BYTES,
                coerce_int96_timestamp_unit="us",
            )
        self.has_int96 = any(column.physical_type == "INT96" for column in file.schema)
        self.empty = self.copied(file.schema_arrow.empty_table())
        names = self.empty.column_names
        self.names = self.options.column or ["tokens" if "tokens" in names else "text"]
        if missing := [name for name in self.names if names.count(name) != 1]:
            raise Error(
                f"{self.source} needs one column named {missing[0]!r}, but has {shown(names)}; "
                "name the text or the tokens with --column"
            )
        chosen = self.empty.select(self.names).schema
        type = chosen[0].type if len(chosen) == 1 else pa.struct(chosen)
        with self.at(f"--column {' --column '.join(self.names)}"):
            arrow_inputs.check_type(self.inference, type)
        self.results = self.kind(arrow_inputs.is_string(type))
        return self.rows_of(file)

    def rows_of(self, file: Any) -> Iterator[Slice]:
        first = 0
        with self.reading(), file:
            for number in range(file.num_row_groups):
                group = file.metadata.row_group(number)
                size = READ_BYTES * group.num_rows // max(group.total_byte_size, 1)
                for batch in file.iter_batches(min(size + 1, 4096), [number], use_threads=False):
                    table = self.copied(pa.table(batch))
                    for start, stop in cuts(arrow_inputs.as_column(table.select(self.names))):
                        yield Slice(first + start, table[start:stop])
                    first += len(table)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError) as error:
            cause = " ".join(str(error).split())
            raise DataError(f"{self.source} cannot be read as Parquet: {cause}") from None

    @staticmethod
    def copied(table: pa.Table) -> pa.Table:
        """Spark, among others, would believe its own note of the columns, and miss the new one."""
        kept = [n for n, name in enumerate(table.column_names) if name != "predicted"]
        notes = {k: v for k, v in (table.schema.metadata or {}).items() if k == b"pandas"}
        return table.select(kept).replace_schema_metadata(notes)

    def halves(self, block: Slice) -> list[Slice]:
        return block.halves()

    def tag(self, block: Slice) -> list[Piece]:
        with self.at(f"row {block.first + 1}"):
            column = arrow_inputs.as_column(block.values.select(self.names))
            sequences, is_null = arrow_inputs.unpack(self.inference, column, self.longest)
            rows = block.values if self.to_parquet else pack_strings(heads_of(block.values))
            return self.output(sequences, self.results, rows, is_null)

    def skipped(self, row: Slice) -> list[Piece]:
        if self.to_parquet:
            return [self.unpredicted(row.values, self.results)]
        try:
            return [heads_of(row.values)[0].encode(), NO_PREDICTION]
        except DataError:
            return [b"{", NO_PREDICTION]

    def finish(self) -> list[Piece]:
        return [self.unpredicted(self.empty, self.results)] if self.to_parquet else []


def heads_of(table: pa.Table) -> list[str]:
    """Rows as open JSON objects. Dates, decimals and the like become strings."""
    try:
        rows = table.to_pylist()
    except (ValueError, OverflowError) as error:
        raise DataError(f"JSON cannot hold this row, as Parquet could: {error}") from None
    return [f"{json.dumps(row, ensure_ascii=False, default=str)[:-1]}, " for row in rows]


def write(tables: Iterator[pa.Table], file: BinaryIO, job: object) -> None:
    """There is at least one table. Times keep their encoding, by which Spark knows their zone."""
    int96 = isinstance(job, Parquet) and job.has_int96
    group = [next(tables)]
    with pq.ParquetWriter(file, group[0].schema, use_deprecated_int96_timestamps=int96) as writer:
        size = group[0].nbytes
        for table in tables:
            if size > GROUP_BYTES and len(table):
                writer.write_table(pa.concat_tables(group))
                group, size = [], 0
            group.append(table)
            size += table.nbytes
        writer.write_table(pa.concat_tables(group))
