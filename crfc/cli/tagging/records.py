"""Records, and lines of text as the simplest. Each comes out as it went in, with "predicted"."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
lazy import pyarrow as pa

from _crfc.text.cells import Cells, pack_lines, pack_strings
from crfc._arrays import Flags
from crfc.batch.bad_rows import check_length
from crfc.batch.flat import Kind, find
from crfc.batch.streams import PART_SIZE
from crfc.cli.tagging.job import Job, Piece, is_parquet
from crfc.corpus.text import utf8
from crfc.corpus.tokens import Texts
from crfc.formats.streams import LINE_END, halves_of, whole_rows
from crfc.inference.encoding import Sequences
lazy from crfc.batch.arrow import strings_of, to_arrow, type_of

NO_PREDICTION = b'"predicted": null}\n'


class Records[Block](Job[Block]):
    """The output is JSON Lines or Parquet."""

    @property
    def to_parquet(self) -> bool:
        return is_parquet(self.options.output)

    def lines(self, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
        """Each character may be a token, so a piece is more than a block should hold."""
        parts = (each[n : n + PART_SIZE] for each in pieces for n in range(0, len(each), PART_SIZE))
        return whole_rows(parts, LINE_END, self.longest_text)

    def kind(self, is_text: bool) -> Kind:
        if self.inference.type_names and self.options.layer is None:
            return "entities"
        return "tokens" if is_text else "labels"

    def output(self, sequences: Sequences, kind: Kind, rows: Any, is_null: Flags) -> list[Piece]:
        """`rows` is a table for Parquet, and otherwise the cells that begin the lines."""
        encoded = self.inference.encode(sequences)
        found = find(self.inference, encoded, kind, self.options.layer)
        if self.to_parquet:
            piece = rows.append_column("predicted", to_arrow(found, is_null))
        else:
            piece = found.json_lines(rows, isinstance(self, Lines), is_null)
        self.count(encoded)
        return [piece]

    def unpredicted(self, table: Any, kind: Kind) -> Piece:
        type = type_of(self.inference, kind, self.options.layer)
        return table.append_column("predicted", pa.nulls(len(table), type))


def table_of(name: str, strings: Cells | None) -> Any:
    """None gives one row of null."""
    return pa.table({name: strings_of(strings) if strings else pa.nulls(1, pa.string())})


class Lines(Records[tuple[int, str]]):
    """Raw text, a sequence a line."""

    def blocks(self, pieces: Iterable[str]) -> Iterator[tuple[int, str]]:
        return self.lines(pieces)

    def halves(self, block: tuple[int, str]) -> list[tuple[int, str]]:
        return halves_of(*block, LINE_END)

    def tag(self, block: tuple[int, str]) -> list[Piece]:
        line, text = block
        self.check_text(line, text)
        with self.at(f"line {line}"):
            if len(text) > self.longest:
                check_length(max(map(len, text.split("\n"))), self.longest)
            texts = pack_lines(utf8(text))
            rows = table_of("text", texts) if self.to_parquet else texts
            return self.output(Texts(texts), self.kind(True), rows, np.zeros(texts.tokens, bool))

    def skipped(self, row: tuple[int, str]) -> list[Piece]:
        text = None if "\0" in row[1] else row[1][:-1]
        if self.to_parquet:
            table = table_of("text", None if text is None else pack_strings([text]))
            return [self.unpredicted(table, self.kind(True))]
        head = f'{{"text": {json.dumps(text, ensure_ascii=False)}, '
        return [head.encode(errors="backslashreplace"), NO_PREDICTION]

    def finish(self) -> list[Piece]:
        return self.tag((0, ""))  # Parquet needs its columns even if there were no rows
