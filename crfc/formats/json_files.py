"""JSON Lines, and JSON arrays. Either name may hold either when it is read."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from _crfc.entities.records import format_json
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.formats.blocks import Block, Tagged
from crfc.formats.json_values import dumps
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.sources import Source
from crfc.formats.streams import sample_lines
lazy from crfc.formats import conversion, json_records
lazy from crfc.formats.targets import Target

START = re.compile(
    r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:|\s*(?:\[\s*)?\[\s*"(?:[^"\\\n]|\\.)*+"\s*,\s*\{'
)


def sniff(source: Source, options: ReadOptions) -> bool:
    if START.match(source.sample):
        return True
    lines = sample_lines(source.sample)[:100]  # the first may be bad
    return 2 * sum(bool(START.match(line)) for line in lines) > len(lines)


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    return json_records.read(source, options, diagnostics)


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    return json_records.blocks(source, options, tagging, diagnostics)


def write(corpora: Iterable[Corpus], target: Target) -> None:
    # A lone surrogate's backslash form is also its JSON escape.
    texts = ("".join([f"{dumps(each)}\n" for each in r]) for r in conversion.as_records(corpora))
    write_encoded((text.encode(errors="backslashreplace") for text in texts), target)


def encode(tagged: Tagged, target: Target) -> Any:
    """Each row as it came, with "predicted"."""
    heads, are_texts = tagged.block.json_heads()
    lines = format_json(heads, are_texts, tagged.is_null, *tagged.brief_results)
    return bytes(lines) if target.format.name == "json" else target.packed(lines)


def write_encoded(chunks: Iterable[Any], target: Target) -> None:
    target.write(as_array(chunks) if target.format.name == "json" else chunks)


def as_array(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """From JSON Lines, still with a record on each line."""
    before = b"[\n"
    for lines in filter(None, chunks):
        yield before + lines[:-1].replace(b"\n", b",\n")
        before = b",\n"
    yield b"[]\n" if before == b"[\n" else b"\n]\n"
