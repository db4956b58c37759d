"""JSON records, on a line each or spread over many."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from _crfc.text.cells import pack_strings
from crfc.batch.bad_rows import check_length, halved
from crfc.cli.tagging.job import Piece
from crfc.cli.tagging.records import NO_PREDICTION, Records, table_of
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.text import READ_SIZE, utf8
from crfc.errors import DataError
from crfc.formats.annotations import fields
from crfc.formats.annotations.json_values import Malformed, parsed
from crfc.formats.streams import OVERLONG

SPREAD = re.compile(r'\s*(?:\[\s*[{\]]|\{[ \t]*\n\s*")')  # an array, or an object on many lines
BETWEEN_RECORDS = re.compile(r"[\s,\[\]]*")
BETWEEN_MEMBERS = re.compile(r"[\s,:]*")
LINE_BREAK = re.compile(r"\n\s*")  # which JSON allows in no string
decode = json.JSONDecoder().raw_decode


class Record(NamedTuple):
    place: str
    head: str  # its own text, so that no number changes, up to where "predicted" goes
    sequence: Any  # or a DataError


class Objects(Records[list[Record]]):
    """JSON. One thread parses it, as that holds the GIL."""

    inputs: fields.Inputs | None = None

    def blocks(self, pieces: Iterable[str]) -> Iterator[list[Record]]:
        rest = iter(pieces)
        start = next(rest, "")
        read = self.spread_records if SPREAD.match(start) else self.line_records
        return filter(None, read(chain([start], rest)))

    def halves(self, block: list[Record]) -> list[list[Record]]:
        return halved(block)

    def tag(self, block: list[Record]) -> list[Piece]:
        sequences = [record.sequence for record in block]
        for sequence in sequences:
            if isinstance(sequence, DataError):
                raise DataError(*sequence.args)  # a copy, whose traceback the block will not hold
        with self.at(block[0].place if block else ""):
            check_length(max(map(len, sequences), default=0), self.longest)
            # Records of text and of tokens may be mixed, but a Parquet column has one type.
            kind = self.kind(self.to_parquet or not block or isinstance(sequences[0], str))
            return self.output(sequences, kind, self.rows(block), np.zeros(len(block), bool))

    def rows(self, block: list[Record]) -> Any:
        if not self.to_parquet:
            return pack_strings([record.head for record in block])
        return table_of(
            "record", pack_strings([each.head.removesuffix(", ") + "}" for each in block])
        )

    def skipped(self, row: list[Record]) -> list[Piece]:
        if self.to_parquet:
            return [self.unpredicted(self.rows(row), self.kind(True))]
        return [utf8(row[0].head), NO_PREDICTION]

    def finish(self) -> list[Piece]:
        return self.tag([])

    def line_records(self, pieces: Iterable[str]) -> Iterator[list[Record]]:
        for first, text in self.lines(pieces):
            records, is_sound = [], "\0" not in text
            for number, line in enumerate([text] if text is OVERLONG else text.split("\n"), first):
                try:
                    if not is_sound:
                        self.check_text(number, line)
                    line = line.removeprefix("\ufeff")  # left by joining files
                    if content := line.strip():
                        value = self.value_of(content, line, number)
                        records.append(self.record(f"line {number}", content, value))
                except DataError as error:
                    records.append(Record("", "{", DataError(*error.args)))
            yield records

    def value_of(self, content: str, line: str, number: int) -> Any:
        """`parsed` is slower, but can say what is wrong."""
        try:
            value, end = decode(content)
        except ValueError, RecursionError:
            end = 0
        return value if end == len(content) else parsed(line, self.source, number, Diagnostics())[0]

    def spread_records(self, pieces: Iterable[str]) -> Iterator[list[Record]]:
        """Bad syntax ends the job here, since nothing shows where the next record begins."""
        text, line, number, depth, tried = "", 1, 0, 0, 0
        for piece in chain(filter(None, pieces), [""]):
            self.check_text(line + text.count("\n") if "\0" in piece else 0, piece)
            text += piece
            if piece and tried > READ_SIZE and len(text) < 2 * tried:
                continue  # parsing a long record again for each piece would take quadratic time
            records, at = [], 0
            while between := BETWEEN_RECORDS.match(text, at):
                depth, at = depth + between[0].count("[") - between[0].count("]"), between.end()
                try:
                    value, end = decode(text, at)
                except ValueError, RecursionError:  # perhaps only cut short
                    break
                number += 1
                content = LINE_BREAK.sub("", text[at:end].replace(",\n", ", \n"))
                records.append(self.record(f"record {number}", content, value))
                at = end
            yield records
            text, line, tried = text[at:], line + text.count("\n", 0, at), len(text) - at
            if len(text) > self.longest_text:
                break
        if text:
            parsed(text, self.source, line, Diagnostics())
        if text or depth:
            raise DataError(f"{self.source}, line {line}: the JSON array is not closed")

    def record(self, place: str, content: str, value: Any) -> Record:
        head = "{"
        try:
            if not isinstance(value, dict):
                raise Malformed(f'expected an object such as {{"text": "..."}}, not {shown(value)}')
            if value:
                head = without_predicted(content) if "predicted" in value else f"{content[:-1]}, "
            return Record(place, head, self.sequence_of(value))
        except Malformed as error:
            return Record(place, head, DataError(f"{self.source}, {place}: {error}"))

    def sequence_of(self, record: dict[str, Any]) -> Any:
        if names := self.options.column:
            if not isinstance(first := record.get(names[0]), str | list):
                raise Malformed(
                    f'"{names[0]}" must be text or a list of tokens, not {shown(first)}'
                )
            if isinstance(first, str) or len(names) == 1:
                return first
            return list(zip(*(fields.per_token(record, n, len(first)) for n in names), strict=True))
        if "tokens" not in record and isinstance(text := record.get("text"), str):
            return text
        # The first record with enough columns settles which they are, and a bad one does not.
        inputs = self.inputs or fields.Inputs()
        sequence = inputs.of(record)
        if not self.inputs and sequence and 1 < self.inference.needed <= len(sequence[0]):
            self.inputs = inputs
        return sequence


def without_predicted(content: str) -> str:
    """The text of an object that was tagged before, left open."""
    members, at = ["{"], 1
    while (at := after_separators(content, at)) < len(content) - 1:
        key, end = decode(content, at)
        _, end = decode(content, after_separators(content, end))
        members += [] if key == "predicted" else [content[at:end], ", "]
        at = end
    return "".join(members)


def after_separators(content: str, at: int) -> int:
    match = BETWEEN_MEMBERS.match(content, at)
    return match.end() if match else at
