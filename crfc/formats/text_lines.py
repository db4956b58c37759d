"""Raw text with no labels, a sequence a line. Only LF or CRLF ends a line."""

from collections.abc import Iterator
from typing import Any

lazy import pyarrow as pa

from _crfc.text.cells import Cells, pack_lines, pack_strings
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.places import Places
from crfc.corpus.text import lines_of, utf8
from crfc.corpus.tokens import Texts
from crfc.formats.blocks import Block
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.sources import Source
from crfc.formats.streams import LINE_END, halves_of, in_small_pieces, whole_rows
lazy from crfc.formats import arrow_tables, json_values


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    for line, text in source.blocks(LINE_END, "crlf"):
        yield corpus_of(source, line, lines_of(text))


def corpus_of(source: Source, line: int, texts: list[str]) -> Corpus:
    places = Places.numbered(source.name, "line", range(line, line + len(texts)))
    return Corpus(texts, None, source.name, places=places)


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    text = ""
    for line, text in whole_rows(in_small_pieces(source.pieces("crlf")), LINE_END, tagging.longest):
        yield Lines(source, line, text, tagging.longest)
    if not text:
        yield Lines(source, 1, "", tagging.longest)  # Parquet needs its columns all the same


class Lines(Block):
    has_fixed_columns = True

    def __init__(self, source: Source, line: int, text: str, longest: int) -> None:
        self.source, self.line, self.text, self.longest = source, line, text, longest

    @property
    def place(self) -> str:
        return f"{self.source.name}, line {self.line}"

    @property
    def is_text(self) -> bool:
        return True

    def count(self) -> int:
        return self.text.count("\n")

    def halves(self) -> list[Block]:
        halves = halves_of(self.line, self.text, LINE_END)
        return [Lines(self.source, line, text, self.longest) for line, text in halves]

    def parse(self) -> Texts:
        self.source.check(self.line, self.text, self.longest)
        return Texts(pack_lines(utf8(self.text)))

    def corpus(self) -> Corpus:
        return corpus_of(self.source, self.line, self._cells().strings())

    def json_heads(self) -> tuple[Cells, bool]:
        if "\0" in self.text:
            return pack_strings([json_values.head_of({"text": None})]), False
        return self._cells(), True

    def table(self) -> Any:
        if "\0" in self.text:
            return pa.table({"text": pa.nulls(1, pa.string())})
        return pa.table({"text": arrow_tables.strings_of(self._cells())})

    def _cells(self) -> Cells:
        texts = self.sequences
        assert isinstance(texts, Texts)
        return texts.cells
