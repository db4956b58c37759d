"""CSV and TSV. What is written opens in a spreadsheet as text, and is read back unchanged."""

import codecs
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from _crfc import InputError
from _crfc.entities.records import format_table, number_cells
from _crfc.text.cells import Cells, pack_strings
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.errors import DataError
from crfc.formats.blocks import Block, Tagged
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.registry import extension_of
from crfc.formats.sources import Source, gathered
from crfc.formats.streams import has_sequences_of_rows, in_small_pieces
lazy from crfc.formats import csv_records, rows, table_output
lazy from crfc.formats.json_values import cell_of
lazy from crfc.formats.targets import USE_JSON, Target

# Spares most column files and texts the cost of loading and running the table reader.
HEADER_WORD = re.compile(
    r'(?:^|[,;|\t])[\w" #:.-]{0,20}(?:text|sentence|content|note|word|token|char|id|文本|内容|句子)'
    r'[\w" #:.-]{0,12}(?:[,;|\t]|$)',
    re.IGNORECASE | re.MULTILINE,
)


def sniff(source: Source, options: ReadOptions) -> bool:
    top = "\n".join(source.sample[:4096].split("\n", 8)[:8])
    is_plain_tsv = extension_of(source.data) == ".tsv" and not has_sequences_of_rows(source.sample)
    is_possible = options.column or is_plain_tsv or HEADER_WORD.search(top)
    return bool(is_possible) and csv_records.is_table(source, options)


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    pieces = gathered(csv_records.pieces_of(source))
    found = csv_records.rows_of(source, pieces, options, sys.maxsize, diagnostics)
    return rows.read_cells(found, source.name, options, diagnostics)


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    pieces = in_small_pieces(csv_records.pieces_of(source))
    found = csv_records.rows_of(source, pieces, options, tagging.longest, diagnostics)
    return rows.blocks(found, source.name, options, diagnostics, table=True)


def write(corpora: Iterable[Corpus], target: Target) -> None:
    def encoded(header: list[str], columns: list[list[Any]]) -> tuple[list[str], Any]:
        return header, lines_of([pack_strings(list(map(cell_of, c))) for c in columns], target)

    write_encoded((encoded(*table) for table in table_output.of_corpora(corpora)), target)


def encode(tagged: Tagged, target: Target) -> tuple[list[str], Any]:
    header, columns = table_output.of_results(tagged)
    cells = [
        column
        if isinstance(column, Cells)
        else number_cells((column * 10_000).round().astype("i8"), 4)
        if column.dtype.kind == "f"
        else number_cells(column, 0)
        for column in columns
    ]
    return header, target.packed(lines_of(cells, target))


def write_encoded(tables: Iterable[tuple[list[str], Any]], target: Target) -> None:
    """Without a byte order mark, Excel would not take the file for UTF-8."""

    def chunks() -> Iterator[Any]:
        for number, (header, lines) in enumerate(tables):
            if not number:
                names = lines_of([pack_strings([name]) for name in header], target)
                yield codecs.BOM_UTF8 * (target.path != "-") + names
            yield lines

    target.write(chunks())


def lines_of(columns: Sequence[Cells], target: Target) -> Any:
    try:
        return format_table(list(columns), ord("\t" if target.format.name == "tsv" else ","))
    except InputError as error:
        cause = (
            f"{target.format.name} cannot hold the NUL or lone surrogate in {error.args[0]!r:.60}"
        )
        raise DataError(f"{cause}; {USE_JSON}") from None
