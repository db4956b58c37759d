"""Text with its entities marked in place, a sequence a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
lazy from crfc.formats.annotations.records import read_own_records
lazy from crfc.formats.annotations.values import Placed, Record


class Style(NamedTuple):
    """Patterns for the marks around an entity. The last group that matches holds the label."""

    opener: str
    closer: str
    hint: str  # which every mark's line has, and is quicker to find

    def marks(self, line: str) -> Iterator[re.Match[str]]:
        return re.finditer(f"(?P<opener>{self.opener})|{self.closer}", line)


STYLES = (
    Style(r"\{\{\s*(?P<label>[\w.-]+)\s*[:：]", r"\}\}(?!\})|\}\}(?=\}\})", "{{"),  # BosonNLP
    Style(r"<START:(?P<label>[^\s<>]+)> ?", " ?<END>", "<START:"),  # OpenNLP
    Style(r'<(?:ENAMEX|TIMEX|NUMEX) TYPE="(?P<label>[^"]+)"[^<>]*>', "</[A-Z]{3,4}EX>", "EX TYPE"),
    Style(r"<(?P<label>[A-Z][A-Z_-]{2,})>", "</(?P<closed>[A-Z][A-Z_-]{2,})>", "</"),
    Style(r"\[(?=[^\[\]]+\]\(\w+\))", r"\]\((?P<closed>\w+)\)", "]("),  # Rasa
)


def sniff(source: Source, options: ReadOptions) -> bool:
    """Whether a fair share of the lines have marks, which pair up around part of the line."""
    if not (style := style_of(source.sample)):
        return False
    lines = [line for line in source.sample.split("\n") if line.strip()]
    parsed = [unmarked(line, style) for line in lines]
    sound = [record for record, fault in parsed if record["entities"] and not fault]
    has_context = any(len(r["entities"][-1]["text"]) < len(r["text"].strip()) for r in sound)
    return has_context and 5 * len(sound) >= len(lines)


def style_of(sample: str) -> Style | None:
    counts = {each: len(re.findall(each.opener, sample)) for each in STYLES if each.hint in sample}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    return read_own_records(records(source, diagnostics), source.name, options, diagnostics)


def records(source: Source, diagnostics: Diagnostics) -> Iterator[Placed]:
    style = style_of(source.sample)
    for number, line in enumerate(source.lines(), 1):
        if line.strip():
            place, style = f"{source.name}, line {number}", style or style_of(line)
            record, fault = unmarked(line.rstrip(" \t"), style or STYLES[0])
            if fault:
                diagnostics.bad_span("malformed", place, f"in the markup, {fault}")
            yield place, record


def unmarked(line: str, style: Style) -> tuple[Record, str | None]:
    """The text without its marks, its spans, and what is wrong with them. They may nest."""
    parts, spans, fault = [], [], None
    opened: list[tuple[int, int, re.Match[str]]] = []  # a start, its part, and the mark
    at = size = 0
    for mark in style.marks(line):
        parts.append(line[at : mark.start()])
        at, size = mark.end(), size + len(parts[-1])
        if mark["opener"]:
            opened.append((size, len(parts), mark))
        elif opened:
            start, first, opener = opened.pop()
            labels = {opener.groupdict().get("label"), mark.groupdict().get("closed")} - {None}
            if len(labels) == 1:
                quote = "".join(parts[first:])
                spans.append({"start": start, "end": size, "label": labels.pop(), "text": quote})
            else:
                fault = f"{shown(opener[0])} is closed by {shown(mark[0])}"
        else:
            fault = f"{shown(line[max(at - 20, 0) : at])} closes no entity"
    for *_, opener in opened:
        fault = f"{shown(line[opener.start() :][:20])} is not closed"
    return {"text": "".join(parts) + line[at:], "entities": spans}, fault
