"""From spans as a tool wrote them to entities that slice the text exactly."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.entities import TokenRows, text_of
from crfc.formats.annotations.units import PLAIN, Range, Unit, units_of
from crfc.spans import Entity

# In a quotation, brat writes a line end as a space, and Label Studio as a backslash and an n.
SPACE = re.compile(r"\\n|\s")
SNAP_REACH = 100  # characters or tokens; further off, the same words are probably another mention


class Dialect(NamedTuple):
    """A tool's way of writing a span, where quoted text does not show otherwise."""

    start_key: str
    end_key: str
    inclusive: bool = False
    may_be_utf16: bool = False


OURS = Dialect("start", "end")


class Span(NamedTuple):
    start: int
    end: int
    label: str
    quote: str | None = None
    dialect: Dialect = OURS
    place: str | None = None  # if more exact than its document's

    def __str__(self) -> str:
        return f"the span {shown(self.start)}-{shown(self.end)} {shown(self.label)}"


class RawRecord:
    """A text or token rows, with spans that are not yet checked."""

    def __init__(
        self, place: str, sequence: str | TokenRows, spans: list[Span], offsets: str | None
    ) -> None:
        self.place, self.sequence, self.spans, self.offsets = place, sequence, spans, offsets

    @cached_property
    def units(self) -> list[Unit]:
        return units_of(self.sequence, self.offsets) if isinstance(self.sequence, str) else [PLAIN]

    def find(self, span: Span, unit: Unit, inclusive: bool) -> Range | None:
        """Where the span lies on this reading, unless that contradicts its quoted text."""
        found = unit.locate(span.start, span.end + inclusive, len(self.sequence))
        return found if found and (span.quote is None or self.reads(found, span.quote)) else None

    def reads(self, where: Range, quote: str) -> bool:
        text = text_of(self.sequence, *where)
        space = " " if isinstance(self.sequence, str) else ""
        return text == quote or SPACE.sub(space, text) == SPACE.sub(space, quote)


def in_order(entities: Sequence[Entity]) -> list[Entity]:
    return sorted(entities, key=lambda entity: (entity.start, -entity.end, entity.label))


def align(documents: list[RawRecord], diagnostics: Diagnostics) -> list[list[Entity]]:
    """Each document's entities."""
    dialects = settle(documents)
    for document in documents:
        document.spans = [
            span._replace(dialect=dialects[span.dialect]) if span.dialect in dialects else span
            for span in document.spans
        ]
        if inclusive := sum(span.dialect.inclusive for span in document.spans):
            diagnostics.tallies["spans whose end offset was read as inclusive"] += inclusive
    return [aligned(document, diagnostics) for document in documents]


def settle(documents: list[RawRecord]) -> dict[Dialect, Dialect]:
    """The dialects that the quoted texts correct.

    The whole file votes on inclusive ends, so that one span that is short by one stays an error.
    """
    votes: Counter[Dialect] = Counter()
    utf16: set[Dialect] = set()
    for document in documents:
        for span in document.spans:
            if span.quote is None:
                continue
            usual = span.dialect.inclusive
            for inclusive in (usual, not usual):
                if document.find(span, PLAIN, inclusive):
                    unit: Unit | None = PLAIN
                else:
                    unit = next(
                        (u for u in document.units if document.find(span, u, inclusive)), None
                    )
                if unit:
                    votes[span.dialect] += 1 if inclusive != usual else -1
                    utf16.update([span.dialect] * unit.utf16)
                    break
    return {
        dialect: dialect._replace(
            inclusive=dialect.inclusive != (against > 0),
            may_be_utf16=dialect.may_be_utf16 or dialect in utf16,
        )
        for dialect, against in votes.items()
        if against > 0 or dialect in utf16
    }


def readings(document: RawRecord) -> list[tuple[Unit, list[Range | None]]]:
    """Where the spans lie. Two answers mean that nothing tells code points from UTF-16 units."""
    spans = document.spans

    def reading(unit: Unit) -> tuple[Unit, list[Range | None]]:
        return unit, [document.find(span, unit, span.dialect.inclusive) for span in spans]

    def confirmed(found: list[Range | None]) -> int:
        return sum(bool(at and span.quote) for at, span in zip(found, spans, strict=True))

    unsure = any(span.dialect.may_be_utf16 and span.quote is None for span in spans)
    if document.offsets != "utf-16" and not unsure and all((plain := reading(PLAIN))[1]):
        return [plain]
    candidates = list(map(reading, document.units))
    most = max(confirmed(found) for _, found in candidates)
    best, *tied = [candidate for candidate in candidates if confirmed(candidate[1]) == most]
    rival = next((other for other in tied if other[0].utf16 != best[0].utf16), None)
    if not unsure or not rival or rival[1] == best[1]:
        return [best]
    return [one for one in (best, rival) if all(one[1])] or [best, rival]


def aligned(document: RawRecord, diagnostics: Diagnostics) -> list[Entity]:
    sequence = document.sequence
    (unit, found), *rivals = readings(document)
    other_found = rivals[0][1] if rivals else found
    if unit.edges and not rivals:
        diagnostics.warn("unit", document.place, f"the offsets count {unit.name}")
    if "\r\n" in sequence and document.spans and not any(span.quote for span in document.spans):
        diagnostics.warn("crlf", document.place, "no quoted text confirms that CRLF counts as two")
    entities: dict[tuple[int, int, str], Entity] = {}
    for span, at, other in zip(document.spans, found, other_found, strict=True):
        place = span.place or document.place
        if at != other:
            diagnostics.bad_span("ambiguous", place, ambiguity(document, span, at, other))
            continue
        if not (at := at or repaired(document, span, unit, diagnostics)):
            continue
        entity = Entity(*at, span.label, text_of(sequence, *at))
        if isinstance(sequence, str) and entity.text != entity.text.strip():
            entity = trimmed(entity, place, diagnostics)
        if entity[:3] in entities:
            diagnostics.warn("duplicate", place, f"{span} ({shown(entity.text)}) is given twice")
        entities[entity[:3]] = entity
    return in_order(list(entities.values()))


def ambiguity(document: RawRecord, span: Span, *found: Range | None) -> str:
    plain, utf16 = (shown(text_of(document.sequence, *at)) if at else "invalid" for at in found)
    return (
        f"{span} quotes no text, and is {plain} in code points but {utf16} in the UTF-16 units "
        "that browsers count; say which with --offsets code-points or utf-16 (offsets= in Python)"
    )


def trimmed(entity: Entity, place: str, diagnostics: Diagnostics) -> Entity:
    """Stray spaces are reported, and removed only when snapping."""
    core = entity.text.strip()
    cause = f"{Span(*entity[:3])} ({shown(entity.text)}) begins or ends with a space"
    if diagnostics.bad_spans != "snap" or not core:
        diagnostics.warn("spaces", place, f"{cause}; --bad-spans snap trims it")
        return entity
    diagnostics.warn("snapped", place, f"{cause}; trimmed")
    start = entity.start + entity.text.index(core)
    return Entity(start, start + len(core), entity.label, core)


def repaired(document: RawRecord, span: Span, unit: Unit, diagnostics: Diagnostics) -> Range | None:
    """Apply the user's policy to a span that does not fit."""
    sequence, place = document.sequence, span.place or document.place
    end = span.end + span.dialect.inclusive
    if at := unit.locate(span.start, end, len(sequence)):
        cause = f"{span} covers {shown(text_of(sequence, *at))} but quotes {shown(span.quote)}"
    elif end <= span.start:
        cause = f"{span} {'is empty' if end == span.start else 'ends before it starts'}"
    elif span.start >= 0 and unit.edges and end <= unit.edges[-1]:
        cause = f"{span} cuts a character in two when read as {unit.name}"
    else:
        items = "characters" if isinstance(sequence, str) else "tokens"
        cause = f"{span} lies outside the record's {len(sequence):,} {items}"
    at = nearest_fit(document, span, unit)
    if at and diagnostics.bad_spans == "snap":
        diagnostics.warn("snapped", place, f"{cause}; moved to {at[0]}-{at[1]}")
        return at
    diagnostics.bad_span("misaligned", place, cause, can_snap=bool(at))
    return None


def nearest_fit(document: RawRecord, span: Span, unit: Unit) -> Range | None:
    """The nearest place that reads as the quoted text; without one, the part inside the text."""
    sequence, quote = document.sequence, span.quote
    if not quote:
        limit = unit.edges[-1] if unit.edges else len(sequence)
        end = min(span.end + span.dialect.inclusive, limit)
        return unit.locate(max(span.start, 0), end, len(sequence))
    starts = range(max(span.start - SNAP_REACH, 0), min(span.start + SNAP_REACH + 1, len(sequence)))
    if isinstance(sequence, str):
        fits = [(at, at + len(quote)) for at in starts if sequence.startswith(quote, at)]
    else:
        sizes = sorted({len(quote.split()), len(quote)})  # words, or characters as tokens
        tried = [(at, at + size) for at in starts for size in sizes]
        fits = [at for at in tried if at[0] < at[1] <= len(sequence) and document.reads(at, quote)]
    return min(fits, key=lambda at: abs(at[0] - span.start), default=None)
