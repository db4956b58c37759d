"""Excel workbooks. Each sheet with the same columns as the first continues its table."""

import re
from collections.abc import Iterable, Iterator
from itertools import batched, chain
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
lazy import python_calamine
lazy import xlsxwriter

from _crfc.text.cells import Cells
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.errors import DataError, Error
from crfc.formats import headers, rows, table_output
from crfc.formats.blocks import Block, Tagged
from crfc.formats.json_values import cell_of
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.rows import Rows
from crfc.formats.sources import Source, require
from crfc.formats.targets import Target

MOST_ROWS, MOST_COLUMNS, LONGEST_CELL = 1_048_576, 16_384, 32_767
EXACT = 10**15  # Excel keeps 15 digits of a number
BLOCK_ROWS = 256
UNWRITABLE = re.compile(r"[\ud800-\udfff]")
USE_OTHER = "write .jsonl, which holds anything, or .csv or .parquet"

type Table = tuple[list[str], list[list[Any]]]  # the header and the columns


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    found = records_in(source, options, diagnostics)
    return rows.read_cells(found, source.name, options, diagnostics)


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    found = records_in(source, options, diagnostics)
    return rows.blocks(found, source.name, options, diagnostics, table=True)


def records_in(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Rows]:
    """The first sheet whose header names the input sets the columns, or else the first sheet."""
    require("python_calamine", "Reading Excel", "excel")
    sheets = [
        (name, list(chain.from_iterable(block.values for block in blocks[:1])), blocks)
        for name, blocks in sheets_in(source)
    ]
    named = [sheet for sheet in sheets if headers.named_header(sheet[1], options) is not None]
    wanted = None
    for name, _, blocks in sorted(sheets, key=lambda sheet: sheet not in named):
        records = list(headers.as_records(blocks, options, diagnostics))
        columns = next((set(v) for each in records for v in each.values if type(v) is dict), None)
        if columns and columns == (wanted := wanted or columns):
            yield from records
        elif columns:
            what = f"rows left out, as the sheet {name!r} has other columns"
            diagnostics.tallies[what] += sum(len(each.values) for each in records)


def sheets_in(source: Source) -> Iterator[tuple[str, list[Rows]]]:
    with source.opened("Excel") as file:
        try:
            book = python_calamine.CalamineWorkbook.from_filelike(file)
            sheets = [
                (name, book.get_sheet_by_name(name, load_merged_cells=False))
                for name in book.sheet_names
            ]
        except python_calamine.CalamineError as error:
            raise DataError(f"{source.name} cannot be read as a workbook: {error}") from None
    for name, sheet in sheets:
        place = source.name if len(sheets) == 1 else f"{source.name}, sheet {name!r}"
        numbered = enumerate(sheet.to_python(), sheet.start[0] + 1 if sheet.start else 1)
        blocks = [
            Rows(place, "row", [n for n, _ in part], [[*map(plain, row)] for _, row in part])
            for part in batched(numbered, BLOCK_ROWS, strict=False)
        ]
        yield name, blocks


def plain(cell: Any) -> Any:
    """Every number in a sheet is a float."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**63 else cell


def write(corpora: Iterable[Corpus], target: Target) -> None:
    write_encoded(table_output.of_corpora(corpora), target)


def encode(tagged: Tagged, target: Target) -> Table:
    header, columns = table_output.of_results(tagged)
    lists = [each.strings() if isinstance(each, Cells) else each.tolist() for each in columns]
    ids, counts = tagged.ids, np.diff(tagged.results.offsets).tolist()
    lists[0] = [id for id, count in zip(ids, counts, strict=True) for _ in range(count)]
    return header, lists


def write_encoded(tables: Iterable[Table], target: Target) -> None:
    require("xlsxwriter", "Writing Excel", "excel")
    with target.opened() as file, TemporaryDirectory(prefix="crfc-") as temporary:
        settings = {"constant_memory": True, "tmpdir": temporary, "use_zip64": True}
        book = xlsxwriter.Workbook(file, settings)
        sheet, as_text, count = book.add_worksheet(), book.add_format({"num_format": "@"}), 0
        sheet.freeze_panes(1, 0)
        try:
            for header, columns in tables:
                for row in chain([header] * (not count), zip(*columns, strict=True)):
                    check_size(count + 1, len(row), target)
                    for column, value in enumerate(row):
                        write_cell(sheet, count, column, value, as_text, target)
                    count += 1
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            sheet.row_data_fh.close()


def check_size(rows: int, columns: int, target: Target) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        limit = f"{MOST_ROWS:,} rows" if rows > MOST_ROWS else f"{MOST_COLUMNS:,} columns"
        raise Error(f"{target.path} would need more than the {limit} of a sheet; {USE_OTHER}")


def write_cell(sheet: Any, row: int, column: int, value: Any, as_text: Any, target: Target) -> None:
    """Only numbers that Excel keeps exactly are written as numbers, and nothing as a formula."""
    if type(value) is bool:
        sheet.write_boolean(row, column, value)
    elif type(value) in (int, float) and abs(value) < EXACT and float(f"{value:.16g}") == value:
        sheet.write_number(row, column, value)
    elif text := cell_of(value):
        is_long = 2 * len(text) > LONGEST_CELL < len(text.encode("utf-16-le", "replace")) // 2
        if is_long or UNWRITABLE.search(text):
            what = f"over {LONGEST_CELL:,} characters" if is_long else "a lone surrogate"
            raise Error(
                f"{target.path}, row {row + 1}: a cell cannot hold {what}, as in {shown(text)}; "
                f"{USE_OTHER}"
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML
            sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], as_text)
        else:
            sheet.write_string(row, column, text, as_text)
