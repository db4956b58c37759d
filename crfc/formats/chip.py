"""The CHIP 2020 task's lines: a text, then "start end type" after each |||. Ends are inclusive."""

import re
from collections.abc import Iterator

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
lazy from crfc.formats.annotations.records import read_own_records
lazy from crfc.formats.annotations.values import Placed

SEPARATOR = "|||"
SPAN = re.compile(r"\s*(\d{1,18})\s+(\d{1,18})\s+(\S.*?)\s*")


def sniff(source: Source, options: ReadOptions) -> bool:
    if SEPARATOR not in source.sample:
        return False
    lines = [line.split(SEPARATOR) for line in source.sample.split("\n") if line.strip()]
    marked = [parts[1] for parts in lines if len(parts) > 1]
    return 2 * len(marked) >= len(lines) and any(map(SPAN.fullmatch, marked))


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    return read_own_records(records(source, diagnostics), source.name, options, diagnostics)


def records(source: Source, diagnostics: Diagnostics) -> Iterator[Placed]:
    """A line with no separator is not annotated."""
    for number, line in enumerate(source.lines(), 1):
        if not line.strip():
            continue
        place, (text, *parts) = f"{source.name}, line {number}", line.split(SEPARATOR)
        spans = []
        for part in filter(str.strip, parts):
            if match := SPAN.fullmatch(part):
                spans.append({"start": int(match[1]), "last": int(match[2]), "type": match[3]})
            else:
                cause = f"expected a start, an end and a type after |||, not {shown(part)}"
                diagnostics.bad_span("malformed", place, cause)
        yield place, {"text": text, "entities": spans if parts else None}
