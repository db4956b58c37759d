"""Files with a token on each line: columns, CoNLL-U and CRFsuite's attributes."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from _crfc.text.cells import Cells, pack_columns
from crfc._arrays import Ids, offsets_of
from crfc.batch.bad_rows import check_length
from crfc.cli.arguments.vectors import VectorFile
from crfc.cli.tagging.job import Job, Piece
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.text import utf8
from crfc.errors import DataError, Error
from crfc.formats import columns, conllu
from crfc.formats.crfsuite import read_items
from crfc.formats.streams import GAP, halves_of, whole_rows
from crfc.formats.tables import label_indices, without_column
from crfc.inference.encoding import Sequences
from crfc.inference.engine import Inference


class TokenLines[Block](Job[Block]):
    """A row, to be tagged or skipped, is a whole sequence."""

    def __init__(self, options: argparse.Namespace, inference: Inference) -> None:
        super().__init__(options, inference)
        self.vectors = VectorFile(options.vectors) if options.vectors else None
        fields = inference.model.label_fields
        self.usual_column = fields if fields and fields[0].isdigit() else None

    def split(self, line: int, text: str) -> list[tuple[int, str]]:
        return [] if self.vectors else halves_of(line, text, GAP)  # vectors are handed out once

    def label(self, sequences: Sequences, line: int, text: str) -> tuple[list[str], Ids]:
        """The labels, and for each layer a row that numbers them."""
        if isinstance(sequences, Cells):
            lengths = np.diff(np.frombuffer(sequences.offsets, np.int64))
            if self.vectors:
                sequences = self.vectors.attach([*map(sequences.rows, range(len(lengths)))])
        else:
            lengths = np.array([*map(len, sequences)], np.int64)
        row = columns.ROW.search(text)
        line += text.count("\n", 0, row.start() if row else 0)
        with self.at(f"line {line}"):
            check_length(lengths.max(initial=0), self.longest)
            encoded = self.inference.encode(sequences if len(lengths) else [])
            labels, paths = self.inference.columns(encoded)
        if len(lengths):
            self.count(encoded)
        layer = self.options.layer
        return (labels, paths) if layer is None else (labels, paths[layer : layer + 1])

    def finish(self) -> list[Piece]:
        if self.vectors:
            self.vectors.check_used_up()
        return []


class Columns(TokenLines[columns.Block]):
    def blocks(self, pieces: Iterable[str]) -> Iterator[columns.Block]:
        choose = columns.usual_row if self.options.bad_rows == "skip" else columns.defining_row
        texts = whole_rows(pieces, GAP, self.longest_text)
        return columns.blocks(texts, self.source, choose)

    def halves(self, block: columns.Block) -> list[columns.Block]:
        halves = self.split(block.first_line, block.text)
        return [replace(block, first_line=line, text=text) for line, text in halves]

    def tag(self, block: columns.Block) -> list[Piece]:
        self.check_text(block.first_line, block.text)
        cells, documents = block.parse()
        inputs = cells
        width = self.inference.model.features.columns
        is_labelled = cells.columns == width + 1 + (self.usual_column or "").count(",")
        column = self.options.label_column or (is_labelled and self.usual_column)
        if column and cells.tokens:
            try:
                inputs = without_column(cells, label_indices(block, column))
            except DataError as error:  # the option is at fault, so no row is to be skipped
                raise Error(*error.args) from None
        labels, paths = self.label(inputs, block.first_line, block.text)
        return list(columns.format_tagged(cells, documents, labels, paths))


class Sentences(TokenLines[tuple[int, str]]):
    def blocks(self, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
        return whole_rows(pieces, GAP, self.longest_text)

    def halves(self, block: tuple[int, str]) -> list[tuple[int, str]]:
        return self.split(*block)


class Conllu(Sentences):
    def __init__(self, options: argparse.Namespace, inference: Inference) -> None:
        super().__init__(options, inference)
        if len(inference.layers) > 1 and options.layer is None:
            raise Error("CoNLL-U has room for one of the model's layers; choose it with --layer")
        usual = "UPOS" if self.usual_column else inference.model.label_fields or "UPOS"
        self.fields = conllu.label_fields(options.label_column or usual)

    def tag(self, block: tuple[int, str]) -> list[Piece]:
        line, text = block
        self.check_text(line, text)
        sentences = conllu.Block(utf8(text), self.source, line, self.fields)
        labels, paths = self.label(without_column(sentences.parse(), 1), line, text)
        return [sentences.format_tagged(labels, paths[0])]


class Items(Sentences):
    """The output is the labels alone, as CRFsuite prints them."""

    def tag(self, block: tuple[int, str]) -> list[Piece]:
        (line, text), diagnostics = block, Diagnostics()
        self.check_text(line, text)
        sequences = read_items(text, self.source, diagnostics, line).sequences
        labels, paths = self.label(sequences, line, text)
        self.tally(diagnostics.tallies)
        no_columns = pack_columns([], offsets_of(np.array([*map(len, sequences)])))
        return list(columns.format_tagged(no_columns, [], labels, paths))
