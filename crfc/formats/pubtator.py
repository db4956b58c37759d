"""PubTator: a document's title and abstract, then a line for each mention and relation."""

import re
from collections.abc import Iterator

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
lazy from crfc.formats.annotations.alignment import Span
lazy from crfc.formats.annotations.records import read_own_records
lazy from crfc.formats.annotations.values import Placed

PASSAGE = re.compile(r"([^\s|]+)\|([ta])\|(.*)", re.DOTALL)
MENTION = re.compile(r"(\S+)[ \t]+(\d{1,18})[ \t]+(\d{1,18})(?:\t| +)(.+)", re.ASCII)
RELATION = re.compile(r"\S+[ \t]+[^\s\d]\S*(?:[ \t]+\S+){2}")


def sniff(source: Source, options: ReadOptions) -> bool:
    first = PASSAGE.match(source.sample.lstrip())
    return first is not None and first[2] == "t"


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    return read_own_records(documents(source, diagnostics), source.name, options, diagnostics)


def documents(source: Source, diagnostics: Diagnostics) -> Iterator[Placed]:
    """The offsets run over the title, a space and the abstract."""
    document: Placed | None = None
    for number, line in enumerate(source.lines(), 1):
        place, line = f"{source.name}, line {number}", line.removeprefix("\ufeff")
        if not line.strip():
            continue
        passage = PASSAGE.match(line.lstrip())
        if passage and passage[2] == "t":
            if document:
                yield document
            document = place, {"id": passage[1], "text": passage[3], "entities": []}
        elif not document or (passage[1] if passage else line.split()[0]) != document[1]["id"]:
            cause = f"{shown(line)} does not have the id of the title above it, as in ID|t|TITLE"
            diagnostics.error("malformed", place, cause)
        elif passage:
            document[1]["text"] += f" {passage[3]}"
        elif span := mention(line.lstrip(), document[1]["text"], place):
            document[1]["entities"].append(span)
        elif RELATION.match(line):
            diagnostics.tallies["relations ignored"] += 1
        else:
            cause = f"expected an id, a start, an end, the text and a type, not {shown(line)}"
            diagnostics.bad_span("malformed", place, cause)
    if document:
        yield document


def mention(line: str, text: str, place: str) -> Span | None:
    """A composite mention, such as "renal and hepatic failure", is one span."""
    if not (match := MENTION.fullmatch(line)):
        return None
    start, end, rest = int(match[2]), int(match[3]), match[4]
    if "\t" in rest:
        quote, label = rest.split("\t")[:2]
    else:  # an editor has turned the tabs into spaces
        quote, label = rest[: end - start], "".join(rest[end - start :].split()[:1])
    if quote == text[start:end].replace('"', " "):  # as in the NCBI disease corpus
        quote = text[start:end]
    return Span(start, end, label.strip(), quote or None, place=place) if label.strip() else None
