"""The records of a JSON file, on a line each or spread over many."""

import json
import re
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

from _crfc.text.cells import Cells, pack_strings
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.text import READ_SIZE
from crfc.errors import DataError
from crfc.formats import rows
from crfc.formats.annotations.values import Malformed
from crfc.formats.blocks import Block
from crfc.formats.json_values import without_constants
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.rows import RecordBlock, Rows
from crfc.formats.sources import Source, gathered
from crfc.formats.streams import LINE_END, OVERLONG, in_small_pieces, whole_rows
lazy from crfc.formats import arrow_tables

# An array of records, or an object on many lines.
SPREAD = re.compile(
    r'\s*(?:\[\s*[{\[\]]|\[[ \t]*\n|\{[ \t]*\n\s*"|\{.*(?:[\[{]|,(?=\s*"))[ \t]*\n)'
)
BETWEEN_RECORDS = re.compile(r"[\s,]*")
BETWEEN_MEMBERS = re.compile(r"[\s,:]*")
LINE_BREAK = re.compile(r"[\r\n]\s*")  # which JSON allows in no string
decode = json.JSONDecoder().raw_decode


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    found = rows_of(source, gathered(source.pieces("crlf")), sys.maxsize, diagnostics)
    return rows.read(found, source.name, options, diagnostics, table=False)


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    """One thread parses the JSON, as that holds the GIL."""
    found = rows_of(source, in_small_pieces(source.pieces("crlf")), tagging.longest, diagnostics)
    return rows.blocks(found, source.name, options, diagnostics, False, JsonBlock)


def rows_of(
    source: Source, pieces: Iterator[str], longest: int, diagnostics: Diagnostics
) -> Iterator[Rows]:
    if SPREAD.match(source.sample):
        return spread_records(source, pieces, longest, diagnostics)
    return line_records(source, pieces, longest)


def line_records(source: Source, pieces: Iterator[str], longest: int) -> Iterator[Rows]:
    for first, text in whole_rows(pieces, LINE_END, longest):
        numbers, values, texts, is_sound = [], [], [], "\0" not in text
        for number, line in enumerate([text] if text is OVERLONG else text.split("\n"), first):
            content = line.removeprefix("\ufeff").strip()  # the mark is left by joining files
            if not content:
                continue
            try:
                if not is_sound:
                    source.check(number, line, longest)
                value, end = decode(content)
            except DataError as error:
                value, end = DataError(*error.args), len(content)
            except ValueError, RecursionError:
                end = 0
            numbers.append(number)
            values.append(value if end == len(content) else Malformed(fault_in(line)[1]))
            texts.append(content)
        yield Rows(source.name, "line", numbers, values, texts)


def spread_records(
    source: Source, pieces: Iterator[str], longest: int, diagnostics: Diagnostics
) -> Iterator[Rows]:
    """Bad syntax ends the reading, since nothing shows where the next record begins."""
    text, line, column, count, is_open, tried = "", 1, 0, 0, False, 0
    for piece in chain(filter(None, pieces), [""]):
        source.check(line + text.count("\n") if "\0" in piece else 0, piece)
        text += piece
        if piece and tried > READ_SIZE // 8 and len(text) < 2 * tried:
            continue  # parsing a long record again for each piece would take quadratic time
        values, texts, at = [], [], 0
        while (at := after(BETWEEN_RECORDS, text, at)) < len(text):
            if text[at] == "[]"[is_open]:
                is_open, at = not is_open, at + 1
                continue
            try:
                value, end = decode(text, at)
            except ValueError, RecursionError:  # perhaps only cut short
                break
            values.append(value)
            texts.append(LINE_BREAK.sub("", text[at:end].replace(",\n", ", \n")))
            at = end
        numbers = list(range(count + 1, (count := count + len(values)) + 1))
        yield Rows(source.name, "record", numbers, values, texts)
        line_start = text.rfind("\n", 0, at) + 1
        column = at - line_start + (0 if line_start else column)
        text, line, tried = text[at:], line + text.count("\n", 0, at), len(text) - at
        if len(text) > longest:
            break
    if text or is_open:
        below, cause = fault_in(text, column) if text else (0, "the JSON array is not closed")
        diagnostics.error("malformed", f"{source.name}, line {line + below}", cause)


def fault_in(text: str, column: int = 0) -> tuple[int, str]:
    """How many lines down the fault is, and what it is. The text starts after `column`."""
    below, cause = 0, "the record is too long"
    try:
        json.loads(text.replace("\ufeff", " ", text.startswith("\ufeff")))
    except json.JSONDecodeError as error:
        below, at = error.lineno - 1, error.colno + column * (error.lineno == 1)
        cause = f"{error.msg.removesuffix(' at')} at column {at}"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError:
        cause = "a number has too many digits"
    advice = "write one object a line, or one array of objects"
    return below, f"this is not valid JSON: {cause}; {advice}"


class JsonBlock(RecordBlock):
    """A record is copied as text, so that no number changes."""

    def json_heads(self) -> tuple[Cells, bool]:
        return pack_strings(self._heads()), False

    def table(self) -> Any:
        """Beside the fields is each record's own text, which no change of type can touch."""
        texts = [head.removesuffix(", ") + "}" for head in self._heads()]
        pairs = zip(texts, self.records(), strict=True)
        return arrow_tables.table_of([{"record": text} | record for text, record in pairs])

    def _heads(self) -> list[str]:
        heads = [
            "{"
            if type(value) is not dict or not value
            else without_predicted(text)
            if "predicted" in value
            else f"{text[:-1]}, "
            for value, text in zip(self.rows.values, self.rows.texts or (), strict=True)
        ]
        whole = "".join(heads)
        if "\r" in whole:
            heads = [head.replace("\r", " ") for head in heads]
        return [*map(without_constants, heads)] if "NaN" in whole or "Inf" in whole else heads


def without_predicted(content: str) -> str:
    """The text of an object that was tagged before, left open."""
    members, at = ["{"], 1
    while (at := after(BETWEEN_MEMBERS, content, at)) < len(content) - 1:
        key, end = decode(content, at)
        _, end = decode(content, after(BETWEEN_MEMBERS, content, end))
        members += [] if key == "predicted" else [content[at:end], ", "]
        at = end
    return "".join(members)


def after(separators: re.Pattern[str], text: str, at: int) -> int:
    match = separators.match(text, at)
    return match.end() if match else at
