"""Column files: one token a line, and an empty line after each sequence."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.text import columns
from _crfc.text.cells import Cells
from crfc._arrays import Ids
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.labels import LabelColumns, Labelling
from crfc.corpus.text import utf8
from crfc.errors import DataError, Error
from crfc.formats.blocks import Block, Results
from crfc.formats.options import LabelColumn, ReadOptions, TagOptions
from crfc.formats.sources import Source
from crfc.formats.streams import FIELD as FIELD
from crfc.formats.streams import GAP, OVERLONG, ROW, sample_lines, sample_rows
from crfc.formats.tables import parsed, without_column
from crfc.formats.token_lines import TokenLines, arriving
from crfc.schemes import Tagset
lazy from crfc.formats.column_output import write as write
lazy from crfc.formats.registry import by_extension
lazy from crfc.formats.segmented import may_be_segmented

JOINED_FILE = re.compile(r"^\ufeff(?![ \t\n])", re.MULTILINE)  # its byte order mark
TAG = re.compile(r"[A-Z][A-Z\d$_+-]*|\W+")  # as parts of speech are spelt
NAME_THE_FORMAT = (
    "pass --format segmented if each line is a sentence with spaces between its words, or "
    "--format columns if each is a token and its label (format= in Python)"
)


@dataclass(frozen=True)
class Rows:
    """Whole sequences of a file, not yet parsed."""

    text: str
    source: str
    first_line: int
    columns: int
    defining_line: int  # where the number of columns comes from

    def parse(self) -> tuple[Cells, list[tuple[int, str]]]:
        """The rows, and each -DOCSTART- line with the number of sequences before it."""
        text = JOINED_FILE.sub("", self.text) if "\ufeff" in self.text else self.text
        try:
            return columns.parse(utf8(text), self.columns)
        except InputError as error:
            cause, line, _ = error.args
            raise DataError(
                f"{self.source}, line {self.first_line + line}: {cause}; every row needs as many "
                f"as line {self.defining_line}, separated by spaces or tabs"
            ) from None

    def label_index(self, choice: object) -> int:
        """Check the user's label column, which counts from the end if it is negative."""
        if self.columns == 1:
            raise DataError(
                f"{self.source}, line {self.defining_line}: a row needs a token and a label, "
                "separated by spaces or tabs, but this has one column"
            )
        if str(choice) not in map(str, range(-self.columns, self.columns)):
            raise DataError(
                f"{self.source} has no label column {choice!r}: its columns are 0 to "
                f"{self.columns - 1}"
            )
        return int(str(choice)) % self.columns

    def label_indices(self, choice: LabelColumn) -> list[int]:
        """From a number, a list of them, or text such as "2,3"."""
        items = choice if isinstance(choice, list | tuple | range) else [choice]
        items = choice.replace(" ", "").split(",") if isinstance(choice, str) else items
        chosen = [self.label_index(item) for item in items]
        if not 0 < len(set(chosen)) == len(chosen) < self.columns:
            raise DataError(
                f"{self.source} cannot have the label columns {choice!r}: name each once, and "
                "leave a column for the tokens"
            )
        return chosen


def looks_labelled(sample: str) -> bool:
    """Whether the lines are rows of one width, with tabs between their cells or a tag last."""
    rows = sample_rows(sample)
    ((width, count),) = Counter(map(len, rows)).most_common(1) or [(0, 0)]
    if width < 2 or 4 * count < 3 * len(rows):
        return False
    last = [row[-1] for row in rows]
    return (
        sum("\t" in line.strip() for line in sample_lines(sample)) >= count
        or 4 * sum(bool(Tagset.parse([label]) or label == "O") for label in last) >= 3 * len(rows)
        or (all(map(TAG.fullmatch, last)) and any(map(str.isupper, last)) and len(rows) > 1)
    )


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    is_guessed = not (options.format or by_extension(source.data))
    if is_guessed and options.label_column is not None and may_be_segmented(source.sample):
        raise ambiguous_format_error(source, options)
    for rows in with_width(source.blocks(GAP), source.name, defining_row):
        yield corpus_of(rows, options, diagnostics)


def ambiguous_format_error(source: Source, options: ReadOptions) -> DataError:
    """Names the first bad row if there is one, as this may be a damaged column file."""
    try:
        next(read(source, replace(options, format="columns"), Diagnostics()))
    except DataError as error:
        return DataError(f"{error}; {NAME_THE_FORMAT}")
    return DataError(f"{source.name} could be columns or segmented text; {NAME_THE_FORMAT}")


def corpus_of(rows: Rows, options: ReadOptions, diagnostics: Diagnostics) -> Corpus:
    """A file that nests less deeply than a model's training file lacks its last label columns."""
    source, choice, default = rows.source, options.label_column, options.default_label_column
    cells, starts, places = parsed(
        rows.text,
        rows.first_line,
        source,
        lambda text, line: replace(rows, text=text, first_line=line).parse(),
        diagnostics,
    )
    documents = dict.fromkeys(start for start, _ in starts)
    if choice is None or not cells.tokens:
        return Corpus(cells, None if choice is None else [], source, documents=documents)
    if choice == "auto":
        choice = -1
        if default and default[0].isdigit():
            choice = [n for n in default.split(",") if int(n) < rows.columns] or default
    chosen = rows.label_indices(choice)
    fields = None if chosen == [cells.columns - 1] else ",".join(map(str, chosen))
    labels = LabelColumns(tuple(Labelling.of_column(cells, column) for column in chosen))
    inputs = without_column(cells, chosen)
    return Corpus(inputs, labels, source, fields, places, documents=documents)


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    choose = modal_row if tagging.skips_bad_rows else defining_row
    for rows in with_width(arriving(source, tagging), source.name, choose):
        yield ColumnBlock(source, rows, options, tagging)


class ColumnBlock(TokenLines):
    def __init__(
        self, source: Source, rows: Rows, options: ReadOptions, tagging: TagOptions
    ) -> None:
        super().__init__(source, rows.first_line, rows.text, tagging)
        self._rows, self._options = rows, options

    def parse(self) -> Cells:
        """Without any gold labels that would be taken for input."""
        rows = replace(self._rows, text=self.checked_text(), first_line=self.line)
        self._cells, self._documents = cells, _ = rows.parse()
        choice, default = self._options.label_column, self._options.default_label_column or ""
        if choice in (None, "auto"):
            is_labelled = cells.columns == self.tagging.columns + 1 + default.count(",")
            choice = default if is_labelled and default[:1].isdigit() else None
        if choice is None or not cells.tokens:
            return cells
        try:
            return without_column(cells, rows.label_indices(choice))
        except DataError as error:  # the option is at fault, so no row is to be skipped
            raise Error(*error.args) from None

    def filled(self, results: Results) -> list[Buffer | bytes]:
        return list(format_tagged(self._cells, self._documents, results.names, results.labels))


def with_width(
    texts: Iterable[tuple[int, str]], source: str, choose: Callable[[str], re.Match[str] | None]
) -> Iterator[Rows]:
    """All rows must be as wide as the first that `choose` finds."""
    width, defining_line = 0, 0
    for line, text in texts:
        if not width and text is not OVERLONG and (row := choose(text)):
            width = len(FIELD.findall(row[0]))
            defining_line = line + text.count("\n", 0, row.start())
        yield Rows(text, source, line, width or 1, defining_line)


def defining_row(text: str) -> re.Match[str] | None:
    """The first row, passing over those whose token may be a space or a tab."""
    unindented = (row for row in ROW.finditer(text) if row[0][0] not in " \t")
    return next(unindented, None) or ROW.search(text)


def modal_row(text: str) -> re.Match[str] | None:
    """The first row of the commonest width, so that a bad first row does not condemn the rest."""
    rows = list(islice(ROW.finditer(text), 1000))
    widths = [len(FIELD.findall(row[0])) for row in rows]
    return rows[widths.index(Counter(widths).most_common(1)[0][0])] if rows else None


def format_tagged(
    cells: Cells, documents: list[tuple[int, str]], label_cells: Cells, paths: Ids
) -> Iterator[Buffer | bytes]:
    """UTF-8 for parsed rows, with one more column for each row of `paths`."""
    done = 0
    for sequences_before, line in documents:
        yield columns.format_rows(cells, done, sequences_before, label_cells, paths)
        yield "\t".join(FIELD.findall(line) + ["O"] * len(paths)).encode() + b"\n\n"
        done = sequences_before
    yield columns.format_rows(cells, done, cells.sequences, label_cells, paths)
