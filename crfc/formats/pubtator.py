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


class Document:
    def __init__(self, place: str, id: str, title: str) -> None:
        self.place, self.id = place, id
        self.passages = [title]
        self.spans: list[Span] = []

    def record(self) -> Placed:
        """The offsets run over the title, a space and the abstract.

        Blanks at the end of the title count, unless the mentions show that an editor left them.
        """
        texts = (" ".join(parts) for parts in (self.passages, map(str.rstrip, self.passages)))
        text = max(texts, key=lambda own: sum(own[s.start : s.end] == s.quote for s in self.spans))
        # The NCBI disease corpus quotes a quotation mark as a space.
        spans = [
            span._replace(quote=own)
            if span.quote == (own := text[span.start : span.end]).replace('"', " ") != own
            else span
            for span in self.spans
        ]
        end = max((span.end for span in spans), default=0)
        text = text[:end] + text[end:].rstrip()
        return self.place, {"id": self.id, "text": text, "entities": spans}


def documents(source: Source, diagnostics: Diagnostics) -> Iterator[Placed]:
    document: Document | None = None
    for number, line in enumerate(source.lines(), 1):
        place = f"{source.name}, line {number}"
        if not (line := line.removeprefix("\ufeff").lstrip()):
            continue
        passage = PASSAGE.match(line)
        if passage and passage[2] == "t":
            if document:
                yield document.record()
            document = Document(place, passage[1], passage[3])
        elif not document or (passage[1] if passage else line.split()[0]) != document.id:
            cause = f"{shown(line)} does not have the id of the title above it, as in ID|t|TITLE"
            diagnostics.error("malformed", place, cause)
        elif passage:
            document.passages.append(passage[3])
        elif span := mention(line, place):
            document.spans.append(span)
        elif RELATION.match(line):
            diagnostics.tallies["relations ignored"] += 1
        else:
            cause = f"expected an id, a start, an end, the text and a type, not {shown(line)}"
            diagnostics.bad_span("malformed", place, cause)
    if document:
        yield document.record()


def mention(line: str, place: str) -> Span | None:
    """A composite mention, such as "renal and hepatic failure", is one span."""
    if not (match := MENTION.fullmatch(line)):
        return None
    start, end, rest = int(match[2]), int(match[3]), match[4]
    if "\t" in rest:
        quote, label = rest.split("\t")[:2]
    else:  # an editor has turned the tabs into spaces
        quote, label = rest[: end - start], "".join(rest[end - start :].split()[:1])
    return Span(start, end, label.strip(), quote or None, place=place) if label.strip() else None
