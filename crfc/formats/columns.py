"""Column files: one token a line, and an empty line after each sequence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from _crfc.buffer import Buffer
from _crfc.text import columns
from _crfc.text.cells import Cells
from crfc._arrays import Ids
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.labels import LabelColumns, Labelling
from crfc.corpus.places import Places
from crfc.corpus.text import utf8
from crfc.errors import DataError, Error
from crfc.formats.blocks import Block, Results
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.sources import Source
from crfc.formats.streams import FIELD as FIELD
from crfc.formats.streams import GAP, OVERLONG, has_sequences_of_rows, sample_lines
from crfc.formats.token_lines import MarkedLines, arriving, head_of
from crfc.schemes import Tagset
lazy from crfc.formats.column_labels import TAG, SampleColumns
lazy from crfc.formats.column_layout import Layout
lazy from crfc.formats.column_output import write as write
lazy from crfc.formats.column_shape import SURE_COMMENT, Shape
lazy from crfc.formats.label_numbers import with_label_names
lazy from crfc.formats.registry import by_extension
lazy from crfc.formats.remarks import Origins, report_faults
lazy from crfc.formats.segmented import may_be_segmented

SAMPLE_TOKENS = 10_000  # from which the layout is decided
SURE_SIGN = re.compile(r"^(?:# ?sent_id\b|O\t)|\tO$|(?<!\S)[BI][-_]| O$", re.MULTILINE)
NAME_THE_FORMAT = (
    "pass --format segmented if each line is a sentence with spaces between its words, --labels "
    "if another file has their labels, or --format columns if each line is a token and its label "
    "(format= and labels= in Python)"
)


def sniff(source: Source, options: ReadOptions) -> bool:
    """Other rows are read as columns too, unless a model could take them for raw text."""
    head = head_of(source.sample)
    return bool(SURE_SIGN.search(head)) and looks_labelled(head)


def has_header_and_gaps(sample: str) -> bool:
    """Whether a file with a header has its sequences between empty lines, as no table has."""
    shape = has_sequences_of_rows(sample) and Shape.of(sample, 1)
    return bool(shape and shape.titles and not re.search("(?i)sent|doc", "".join(shape.titles)))


def looks_labelled(sample: str) -> bool:
    """Whether the lines are rows of one width, with tabs between their cells or a tag at an end."""
    lines = [x for x in sample_lines(sample) if not SURE_COMMENT.match(x) and "-DOCSTART-" not in x]
    rows = list(map(FIELD.findall, lines))
    ((width, count),) = Counter(map(len, rows)).most_common(1) or [(0, 0)]
    if width < 2 or 4 * count < 3 * len(rows):
        return False
    first, last = ([row[end] for row in rows] for end in (0, -1))
    return (
        sum("\t" in line.strip() for line in lines) >= count
        or mostly_tags(last)
        or (mostly_tags(first) and len(rows) > 1 and {*first} != {"I"})
        or (all(map(TAG.fullmatch, last)) and any(map(str.isupper, last)) and len(rows) > 1)
    )


def mostly_tags(cells: list[str]) -> bool:
    counts = Counter(cells).items()
    return 4 * sum(n for cell, n in counts if cell == "O" or Tagset.parse([cell])) >= 3 * len(cells)


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    is_guessed = not (options.format or by_extension(source.data) or sniff(source, options))
    if is_guessed and options.label_column is not None and may_be_segmented(source.sample):
        raise ambiguous_format_error(source, options)
    if options.labels is not None:
        raise Error(f"--labels cannot apply to {source.name}, whose format is columns")
    layout, name = None, source.name
    for line, text, shape in with_shape(source.blocks(GAP)):
        parsed = shape.parse(text, line)
        report_faults(parsed, name, line, diagnostics, shape.advice)
        origins = Origins.of(parsed, name, line)
        if comments := sum(remark.startswith("#") for _, remark in parsed.remarks):
            diagnostics.tallies["comment lines passed over"] += comments
        if not parsed.cells.tokens:
            labels = None if options.label_column is None else list[list[str]]()
            yield Corpus([], labels, name, documents=origins.documents)
            continue
        if layout is None:
            layout = Layout.for_reading(sample_of(parsed.cells, shape, name), options)
            diagnostics.decisions += [f"took line {shape.title_line} for a header"] * bool(
                shape.titles
            )
            diagnostics.decisions += layout.decisions
        corpus = corpus_of(*recut(parsed.cells, origins, layout), layout, name)
        yield with_label_names(corpus, options, token_lines=True) if layout.labels else corpus


def ambiguous_format_error(source: Source, options: ReadOptions) -> DataError:
    """Names the first bad row if there is one, as this may be a damaged column file."""
    try:
        next(read(source, replace(options, format="columns"), Diagnostics()))
    except DataError as error:
        return DataError(f"{error}; {NAME_THE_FORMAT}")
    return DataError(f"{source.name} could be columns or segmented text; {NAME_THE_FORMAT}")


def with_shape(texts: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, Shape]]:
    """The first text that has a row decides for all that follow."""
    shape = None
    for line, text in texts:
        if shape is None and text is not OVERLONG:
            shape = Shape.of(text, line)
        yield line, text, shape or Shape(1, False, line, frozenset(), False, False)


def sample_of(cells: Cells, shape: Shape, source: str) -> SampleColumns:
    offsets = np.frombuffer(cells.offsets, np.int64)
    if cells.tokens > SAMPLE_TOKENS:
        cells = cells.recut(np.append(offsets[offsets < SAMPLE_TOKENS], SAMPLE_TOKENS))
        cells = cells.select(np.arange(cells.sequences), np.arange(cells.columns))
    return SampleColumns(cells, shape.titles, source, f"{source}, line {shape.defining_line}")


def recut(cells: Cells, origins: Origins, layout: Layout) -> tuple[Cells, Origins]:
    """Into the sequences that a column of numbers shows."""
    old, new = np.frombuffer(cells.offsets, np.int64), layout.sequence_offsets(cells)
    if len(new) == len(old):
        return cells, origins
    owners = np.searchsorted(old, new[:-1], "right") - 1
    places = origins.places.take(owners)
    places = Places(places.prefixes, places.which, places.numbers + new[:-1] - old[owners])
    documents = {int(np.searchsorted(new, old[k])): id for k, id in origins.documents.items()}
    return cells.recut(new), Origins(places, None, documents)


def corpus_of(cells: Cells, origins: Origins, layout: Layout, source: str) -> Corpus:
    labels = tuple(Labelling.of_column(cells, column) for column in layout.labels)
    return Corpus(
        layout.input_cells(cells),
        LabelColumns(labels) if labels else None,
        source,
        layout.fields,
        origins.places,
        ids=origins.ids,
        documents=origins.documents,
        written=layout.written_cells(cells),
    )


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    layout = None
    for line, text, shape in with_shape(arriving(source, tagging)):
        if (
            layout is None
            and text is not OVERLONG
            and (cells := shape.parse(text, line).cells).tokens
        ):
            layout = tagging_layout(sample_of(cells, shape, source.name), options, tagging)
            diagnostics.decisions += layout.decisions
        block = ColumnBlock(source, line, text, tagging)
        block.shape, block.layout = shape, layout
        yield block


def tagging_layout(sample: SampleColumns, options: ReadOptions, tagging: TagOptions) -> Layout:
    """A model that learnt from the columns as they were written gets them so."""
    try:
        layout = Layout.for_tagging(sample, options, tagging.columns)
    except DataError as error:  # an option is at fault, so no row is to be skipped
        raise Error(*error.args) from None
    written = layout.written_cells(sample.cells)
    if written is not None and tagging.prefers_written(layout.input_cells(sample.cells), written):
        return Layout(layout.labels, layout.written, layout.written)
    return layout


class ColumnBlock(MarkedLines):
    shape: Shape
    layout: Layout | None  # None until a block has a sound row

    def parse_lines(self) -> columns.Sequences:
        return self.shape.parse(self.text, self.line)

    def parse(self) -> Cells:
        """The model's input, without any gold labels or numbers."""
        self.checked_text()
        parsed = self.parsed
        report_faults(parsed, self.source.name, self.line, Diagnostics(), self.shape.advice)
        if self.layout is None:
            return parsed.cells
        cells = self.layout.input_cells(parsed.cells)
        offsets = self.layout.sequence_offsets(parsed.cells)
        return cells if len(offsets) == cells.sequences + 1 else cells.recut(offsets)

    def filled(self, results: Results) -> list[Buffer | bytes]:
        cells, remarks = self.parsed.cells, self.parsed.remarks
        chunks = list(format_tagged(cells, remarks, results.names, results.labels))
        if self.line <= self.shape.title_line < self.line + self.text.count("\n"):
            titles = [*self.shape.titles, *["predicted"] * len(results.labels)]
            chunks.insert(0, utf8("\t".join(titles) + "\n"))
        return chunks


def format_tagged(
    cells: Cells, remarks: list[tuple[int, str]], label_cells: Cells, paths: Ids
) -> Iterator[Buffer | bytes]:
    """UTF-8 for the rows, with one more column for each row of `paths`, and the other lines."""
    done = 0
    for sequences_before, line in remarks:
        if sequences_before > done:
            yield columns.format_rows(cells, done, sequences_before, label_cells, paths)
        if not line.startswith("#"):  # -DOCSTART-
            line = "\t".join(FIELD.findall(line) + ["O"] * len(paths)) + "\n"
        yield utf8(line + "\n" * (1 + line.startswith("###")))
        done = sequences_before
    yield columns.format_rows(cells, done, cells.sequences, label_cells, paths)
