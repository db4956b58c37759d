"""The rows of a CSV or TSV file."""

import csv
import io
import re
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any, NamedTuple
lazy from statistics import median

from crfc.corpus.diagnostics import Diagnostics
from crfc.errors import DataError
from crfc.formats import headers
from crfc.formats.annotations.values import Malformed
from crfc.formats.columns import has_header_and_gaps
from crfc.formats.options import ReadOptions
from crfc.formats.registry import extension_of
from crfc.formats.rows import Rows
from crfc.formats.sources import Source
from crfc.formats.streams import LINE_END, OVERLONG, has_sequences_of_rows, sample_lines, whole_rows

SEPARATORS = ",\t;|"
NO_SEPARATOR = "\udc1f"  # for one column. Decoded text holds no surrogate.
HIDDEN_CR = "\udc0d"  # the csv module would end a row at a stray CR
STRAY_CR = re.compile(r"\r(?!\r*\n)")
CR_FIRST = re.compile(rf"[^\r\n]*{STRAY_CR.pattern}")
NAMED_SEPARATOR = re.compile(r'"?sep=(.)"?\s*?\n', re.IGNORECASE)  # a first line that Excel heeds
GUARDED = re.compile(r"'+[=+\-@\t\r].", re.DOTALL)  # see format_table
QUOTED = re.compile(r'"(?:[^"]|"")*+"')
UNCLOSED = re.compile(r'"(?:[^"]|"")*+')


class Dialect(NamedTuple):
    separator: str
    rows: list[list[str]]  # the first few
    header: int | None  # which of them names the input

    @property
    def width(self) -> int:
        if self.header is not None:
            return len(self.rows[self.header])
        ((width, _),) = Counter(map(len, filter(None, self.rows))).most_common(1) or [(0, 0)]
        return width

    @property
    def regularity(self) -> float:
        """The share of rows that have the usual width, from the first of those or the third on."""
        widths = [len(row) for row in self.rows if row]
        if self.width < 2 or self.width not in widths:
            return 0
        title = min(widths.index(self.width), 2, max(len(widths) - 2, 0))
        return widths.count(self.width) / len(widths[title:])

    @property
    def has_sentences(self) -> bool:
        """Whether some column holds more than tokens."""
        rows = [row for row in self.rows[(self.header or 0) + 1 :] if len(row) == self.width]
        return any(
            median(len(cell.split()) for cell in column) >= 3
            or median(len(cell.encode()) - len(cell) for cell in column) > 8
            for column in zip(*rows, strict=True)
        )


@contextmanager
def long_cells(longest: int) -> Iterator[None]:
    """The limit belongs to the whole process, so it is raised only while rows are parsed."""
    before = csv.field_size_limit(min(longest, 2**31 - 1))
    try:
        yield
    finally:
        csv.field_size_limit(before)


def dialect_with(separator: str, sample: str, options: ReadOptions) -> Dialect:
    rows: list[list[str]] = []
    # Where every line has as many tabs, no cell spans lines, though one may be a lone quote.
    tabs = {line.count("\t") for line in sample_lines(sample)} if separator == "\t" else set()
    lines = [line.replace('"', "") for line in sample.split("\n")] if len(tabs) == 1 else None
    with long_cells(sys.maxsize), suppress(csv.Error):
        reader = csv.reader(lines or io.StringIO(sample), delimiter=separator)
        rows += islice(reader, headers.SAMPLED_ROWS)
    return Dialect(separator, rows, headers.named_header(rows, options))


def dialect_of(source: Source, options: ReadOptions) -> Dialect:
    """The separator that gives a header of known names, or else the most regular rows."""
    if match := NAMED_SEPARATOR.match(source.sample):
        return dialect_with(match[1], source.sample[match.end() :], options)
    is_tsv = options.format == "tsv" or extension_of(source.data) in (".tsv", ".tab")
    separators = [each for each in "\t" * is_tsv + SEPARATORS if each in source.sample]
    dialects = [dialect_with(each, source.sample, options) for each in dict.fromkeys(separators)]
    if named := [each for each in dialects if each.header is not None and each.width > 1]:
        return max(named, key=lambda each: each.regularity)
    single = dialect_with(NO_SEPARATOR, source.sample, options)
    best = max(dialects, key=lambda each: each.regularity, default=single)
    return best if single.header is None and best.regularity > 0.6 else single


def is_table(source: Source, options: ReadOptions) -> bool:
    """As opposed to a column file or lines of text."""
    dialect, is_tsv = dialect_of(source, options), extension_of(source.data) == ".tsv"
    if dialect.separator == "\t" and has_header_and_gaps(source.sample):
        return False
    if dialect.header is None:
        is_plain = is_tsv and not has_sequences_of_rows(source.sample)
        return is_plain and dialect.separator == "\t" and dialect.has_sentences
    if dialect.width < 2 and not (is_tsv or options.column):
        return False
    known = headers.known_names(dialect.rows[dialect.header], options)
    is_brief = all(len(cell.split()) <= 3 for cell in dialect.rows[dialect.header])
    return is_brief and (known > 1 or dialect.has_sentences or bool(options.column))


class Reader:
    """Gives a block of rows for each piece of text that completes any."""

    def __init__(self, source: Source, options: ReadOptions, longest: int) -> None:
        self.source, self.longest = source, longest
        self.dialect = dialect = dialect_of(source, options)
        header = [] if dialect.header is None else dialect.rows[dialect.header]
        self.is_spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
        self.lines_given = self.lines_used = 0
        self.needs_mending = False  # whether cells may differ from what they stand for

    def lines(self, pieces: Iterator[str]) -> Iterator[str]:
        for line, text in whole_rows(pieces, LINE_END, self.longest):
            if text is OVERLONG:
                self.source.check(line, text, self.longest)
            if line == 1 and (match := NAMED_SEPARATOR.match(text)):
                text = text[match.end() - 1 :]
            text, hidden = STRAY_CR.subn(HIDDEN_CR, text) if "\r" in text else (text, 0)
            self.needs_mending |= bool(hidden or "\0" in text or GUARDED.search(text))
            self.lines_given += text.count("\n")
            if self.dialect.separator != "\t" or '"' not in text:
                yield from io.StringIO(text)
                continue
            for number, each in enumerate(io.StringIO(text), line - 1):
                yield self.requoted(each) if number == self.lines_used else each

    def requoted(self, line: str) -> str:
        """TSV is often written with no quoting, so that a cell may begin with a plain quote."""
        cells = line.rstrip("\r\n").split("\t")
        if len(cells) != self.dialect.width or UNCLOSED.fullmatch(cells[-1]):
            return line
        stray = [cell.startswith('"') and not QUOTED.fullmatch(cell) for cell in cells]
        if not any(stray):
            return line
        return "\t".join('"' + cell.replace('"', '""') + '"' for cell in cells) + "\n"

    def blocks(self, pieces: Iterator[str]) -> Iterator[Rows]:
        reader = csv.reader(
            self.lines(pieces),
            delimiter=self.dialect.separator,
            skipinitialspace=self.is_spaced,
            strict=True,
        )
        while True:
            rows = Rows(self.source.name, "line", [], [])
            enough = max(self.lines_given, self.lines_used + 1)
            with long_cells(self.longest):
                while self.lines_used < enough and (row := self.next_row(reader)) is not None:
                    if not rows.values:
                        enough = self.lines_given
                    rows.numbers.append(self.lines_used + 1)
                    rows.values.append(row)
                    self.lines_used = reader.line_num
            if not rows.values:
                return
            if self.needs_mending:
                rows.values[:] = map(self.mended, rows.numbers, rows.values, strict=True)
                self.needs_mending = self.lines_used < self.lines_given
            yield rows

    def next_row(self, reader: Any) -> list[str] | Exception | None:
        try:
            row: list[str] | None = next(reader, None)
        except csv.Error as error:
            advice = 'a quote within a quoted cell is written twice, as in "a ""b"" c"'
            if "expected after" in str(error) and reader.line_num == self.lines_used + 1:
                return Malformed(f"there is text after the quote that closes a cell; {advice}")
            raise DataError(
                f"{self.source.name}, line {self.lines_used + 1}: a quoted cell is not properly "
                f"closed; {advice}"
            ) from None
        return row

    def mended(self, line: int, row: list[str] | Exception) -> list[str] | Exception:
        if isinstance(row, Exception):
            return row
        try:
            self.source.check(line, "".join(row))
        except DataError as error:
            return DataError(*error.args)
        cells = (cell.replace(HIDDEN_CR, "\r") for cell in row)
        return [cell[1:] if GUARDED.match(cell) else cell for cell in cells]


def pieces_of(source: Source) -> Iterator[str]:
    """Line ends within cells are kept, as offsets count them. Excel for Mac ends rows with CR."""
    return source.pieces("any" if CR_FIRST.match(source.exact_sample) else "exact")


def rows_of(
    source: Source, pieces: Iterator[str], options: ReadOptions, longest: int, found: Diagnostics
) -> Iterator[Rows]:
    blocks = Reader(source, options, longest).blocks(pieces)
    return headers.as_records(blocks, options, found, source.may_stall)
