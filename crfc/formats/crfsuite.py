"""CRFsuite's data files: a token a line, as its label and its attributes, separated by tabs."""

from collections.abc import Iterator
from typing import Any

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.text.cells import pack_columns
from _crfc.text.items import Parser
from crfc.corpus.corpus import Corpus, replaced
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.text import utf8
from crfc.errors import DataError
from crfc.formats.blocks import Block, Results
from crfc.formats.columns import format_tagged
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.sources import Source
from crfc.formats.token_lines import TokenLines, arriving

ODD_VALUES = "values that are not numbers and count as in CRFsuite, mostly as 0 (write : as \\:)"


def read_items(text: str, source: str, diagnostics: Diagnostics, first_line: int = 1) -> Corpus:
    """`text` holds whole sequences."""
    parser = Parser()
    try:
        sequences, labels = parser.parse(utf8(text + "\n"))
    except InputError as error:
        raise DataError(f"{source}, line {first_line + error.args[1]}: {error.args[0]}") from None
    diagnostics.tallies[ODD_VALUES] += parser.odd_values
    diagnostics.tallies["lines that end in a space, which is part of any name"] += text.count(" \n")
    return Corpus(sequences, labels, source)


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    corpus = read_items(source.text(), source.name, diagnostics)  # equal names then share a str
    yield replaced(corpus, labels=None) if options.label_column is None else corpus


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    return (Items(source, line, text, tagging) for line, text in arriving(source, tagging))


class Items(TokenLines):
    def parse(self) -> list[Any]:
        diagnostics = Diagnostics()
        corpus = read_items(self.checked_text(), self.source.name, diagnostics, self.line)
        self.tallies = diagnostics.tallies
        return corpus.sequences

    def records(self) -> list[Any]:
        return [{} for _ in range(self.count())]

    def filled(self, results: Results) -> list[Buffer | bytes]:
        """The labels alone, as CRFsuite prints them."""
        no_columns = pack_columns([], results.offsets)
        return list(format_tagged(no_columns, [], results.names, results.labels))
