"""From spans as a tool wrote them to entities that slice the text exactly."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.labels import text_of
from crfc.corpus.tokens import UNSPACED
from crfc.formats.annotations.units import PLAIN, Range, Unit, units_of

type Passage = str | list[str]  # a text, or its tokens
type Found = tuple[int, int, str, str, float]  # as an Entity, though with no text

# In a quotation, brat writes a line end as a space, and Label Studio as a backslash and an n.
SPACE = re.compile(r"\\n|\s")
ASTRAL = re.compile("[\U00010000-\U0010ffff]")
WORD_CHARACTER = rf"(?!{UNSPACED})[^\W_]"  # of a script that has spaces between its words
INSIDE_WORD = re.compile(f"(?:{WORD_CHARACTER}){{2}}")
CLEAR_LEAD = 1000  # votes
SNAP_REACH = 100  # characters or tokens; further off, the same words are probably another mention
CHOOSE_UNIT = "say which with --offsets code-points or utf-16 (offsets= in Python)"


class Dialect:
    """A way of writing offsets: what its tool usually means, until the file shows otherwise."""

    def __init__(self, inclusive: bool = False, doccano: bool = False) -> None:
        self.inclusive, self.doccano = inclusive, doccano
        # doccano quotes no text and names no unit: its editor counts UTF-16, but not its imports.
        self.may_be_utf16 = doccano
        self.is_settled = False
        self.unconfirmed: str | None = None  # the first place where code points were assumed


class Span(NamedTuple):
    start: Any  # None, like the end, if there is only the quoted text
    end: Any
    label: str
    quote: str | None = None
    dialect: Dialect = Dialect()
    place: str | None = None  # if more exact than its record's
    user: str | None = None
    probability: float = 1.0

    def __str__(self) -> str:
        return f"the span {shown(self.start)}-{shown(self.end)} {shown(self.label)}"


class RawRecord:
    """A text or tokens, with spans that are not yet checked."""

    def __init__(self, place: str, sequence: Passage, spans: list[Span], offsets: str | None):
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


def infer_offset_convention(records: Iterable[RawRecord]) -> None:
    """Settle whether the ends of each new dialect are inclusive, and if it may count UTF-16.

    All the spans vote, so that one that is short by one stays an error. Quoted texts decide.
    Without any, the usual reading gives way only if it makes several spans impossible, and few
    look right.
    """
    quoted: Counter[Dialect] = Counter()  # votes against the usual reading, less those for it
    impossible: Counter[Dialect] = Counter()
    preferred: Counter[tuple[Dialect, bool]] = Counter()
    dialects = set()
    for record in records:
        for span in record.spans:
            if (dialect := span.dialect).is_settled:
                continue
            dialects.add(dialect)
            usual = dialect.inclusive
            if span.quote is None:
                fit, other = (plausibility(record, span, n) for n in (usual, not usual))
                impossible[dialect] += fit < 0 <= other
                preferred[dialect, other > fit] += fit != other
            elif record.find(span, PLAIN, usual):
                quoted[dialect] -= 1
                dialect.is_settled = quoted[dialect] < -CLEAR_LEAD
            else:
                for inclusive in (usual, not usual):
                    units = (unit for unit in record.units if record.find(span, unit, inclusive))
                    if unit := next(units, None):
                        quoted[dialect] += 1 if inclusive != usual else -1
                        dialect.may_be_utf16 |= unit.utf16
                        break
    for dialect in dialects:
        dialect.is_settled = True
        if dialect in quoted:
            dialect.inclusive ^= quoted[dialect] > 0
        elif impossible[dialect] >= 3 and not dialect.doccano:
            dialect.inclusive ^= preferred[dialect, True] > 4 * preferred[dialect, False]


def plausibility(record: RawRecord, span: Span, inclusive: bool) -> int:
    """-1 if the span is empty, overruns or cuts a word; 1 if it ends where a word does."""
    sequence, end = record.sequence, span.end + inclusive
    if not 0 <= span.start < end <= len(sequence):
        return -1
    if not isinstance(sequence, str):
        return 0
    if any(at and INSIDE_WORD.match(sequence, at - 1) for at in (span.start, end)):
        return -1
    return sequence[end - 1].isalnum() and not sequence[end : end + 1].isalnum()


def aligned(record: RawRecord, diagnostics: Diagnostics) -> list[Found]:
    """The record's entities, by start and longest first."""
    found = as_given(record)
    if found is None:
        found = corrected(record, diagnostics)
    if len(found) > 1:
        found.sort(key=lambda entity: (entity[0], -entity[1], entity[2]))
    return found


def as_given(record: RawRecord) -> list[Found] | None:
    """The quick way, for a record of which nothing needs to be changed or reported."""
    sequence, size = record.sequence, len(record.sequence)
    is_text = isinstance(sequence, str)
    found, all_quoted = {}, True
    for start, end, label, quote, dialect, _, _, probability in record.spans:
        end += dialect.inclusive
        if not 0 <= start < end <= size:
            return None
        text: Any = sequence[start:end] if is_text else " ".join(sequence[start:end])
        if text != text.strip() or (quote is not None and text != quote):
            return None
        all_quoted &= quote is not None
        found[start, end, label] = (start, end, label, "", probability)
    if (record.offsets == "utf-16" or not all_quoted) and has_doubtful_units(sequence):
        return None
    return list(found.values()) if len(found) == len(record.spans) else None


def has_doubtful_units(text: Passage) -> bool:
    if not isinstance(text, str):
        return False
    return "\r\n" in text or not (text.isascii() or ASTRAL.search(text) is None)


def readings(record: RawRecord) -> list[tuple[Unit, list[Range | None]]]:
    """Where the spans lie. Two answers mean that nothing tells code points from UTF-16 units."""
    spans = record.spans

    def reading(unit: Unit) -> tuple[Unit, list[Range | None]]:
        return unit, [record.find(span, unit, span.dialect.inclusive) for span in spans]

    def confirmed(found: list[Range | None]) -> int:
        return sum(bool(at and span.quote) for at, span in zip(found, spans, strict=True))

    unsure = any(span.dialect.may_be_utf16 and span.quote is None for span in spans)
    if record.offsets != "utf-16" and not unsure and all((plain := reading(PLAIN))[1]):
        return [plain]
    candidates = list(map(reading, record.units))
    most = max(confirmed(found) for _, found in candidates)
    best, *tied = [candidate for candidate in candidates if confirmed(candidate[1]) == most]
    rival = next((other for other in tied if other[0].utf16 != best[0].utf16), None)
    if not unsure or not rival or rival[1] == best[1]:
        return [best]
    return [one for one in (best, rival) if all(one[1])] or [best, rival]


def corrected(record: RawRecord, diagnostics: Diagnostics) -> list[Found]:
    sequence = record.sequence
    (unit, found), *rivals = readings(record)
    other_found = rivals[0][1] if rivals else found
    if unit.edges and not rivals:
        diagnostics.warn("unit", record.place, f"the offsets count {unit.name}")
    if "\r\n" in sequence and record.spans and not any(span.quote for span in record.spans):
        diagnostics.warn("crlf", record.place, "no quoted text confirms that CRLF counts as two")
    if isinstance(sequence, str) and record.offsets is None:
        track_utf16(record, sequence, unit, diagnostics)
    entities: dict[tuple[int, int, str], Found] = {}
    for span, at, other in zip(record.spans, found, other_found, strict=True):
        place = span.place or record.place
        if at != other:
            diagnostics.bad_span("ambiguous", place, ambiguity(record, span, at, other))
            continue
        at = at or repaired(record, span, unit, diagnostics)
        if not (at := at and trimmed(record, span, at, diagnostics)):
            continue
        if (key := (*at, span.label)) in entities:
            text = shown(text_of(sequence, *at))
            diagnostics.warn("duplicate", place, f"{span} ({text}) is given twice")
        entities[key] = (*key, "", span.probability)
    return list(entities.values())


def track_utf16(record: RawRecord, text: str, unit: Unit, diagnostics: Diagnostics) -> None:
    """A record that proves to count UTF-16 casts doubt on those that were read before it."""
    if not (astral := ASTRAL.search(text)):
        return
    is_quoted = any(span.quote for span in record.spans)
    for span in record.spans:
        dialect = span.dialect
        if dialect.may_be_utf16:
            continue
        if unit.utf16:
            dialect.may_be_utf16 = True
            if dialect.unconfirmed:
                cause = f"no quoted text shows what the offsets count, but {record.place} counts"
                message = f"{cause} UTF-16 units; {CHOOSE_UNIT}"
                diagnostics.error("ambiguous", dialect.unconfirmed, message)
        elif not is_quoted and span.end > astral.start():
            dialect.unconfirmed = dialect.unconfirmed or record.place


def ambiguity(record: RawRecord, span: Span, *found: Range | None) -> str:
    plain, utf16 = (shown(text_of(record.sequence, *at)) if at else "invalid" for at in found)
    return (
        f"{span} quotes no text, and is {plain} in code points but {utf16} in the UTF-16 units "
        f"that browsers count; {CHOOSE_UNIT}"
    )


def trimmed(record: RawRecord, span: Span, at: Range, diagnostics: Diagnostics) -> Range | None:
    """Without the spaces at its ends, which a drag of the mouse often takes along."""
    sequence, place, (start, end) = record.sequence, span.place or record.place, at
    while start < end and sequence[start].isspace():
        start += 1
    while start < end and sequence[end - 1].isspace():
        end -= 1
    if start == end:
        diagnostics.warn("skipped", place, f"{span} covers only spaces; left out")
        return None
    if (start, end) != at:
        cause = f"{span} ({shown(text_of(sequence, *at))}) begins or ends with a space"
        diagnostics.warn("spaces", place, f"{cause}; trimmed")
    return start, end


def repaired(record: RawRecord, span: Span, unit: Unit, diagnostics: Diagnostics) -> Range | None:
    """Apply the user's policy to a span that does not fit."""
    sequence, place = record.sequence, span.place or record.place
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
    at = nearest_fit(record, span, unit)
    if at and diagnostics.bad_spans == "snap":
        diagnostics.warn("snapped", place, f"{cause}; moved to {at[0]}-{at[1]}")
        return at
    diagnostics.bad_span("misaligned", place, cause, can_snap=bool(at))
    return None


def nearest_fit(record: RawRecord, span: Span, unit: Unit) -> Range | None:
    """The nearest place that reads as the quoted text; without one, the part inside the text."""
    sequence, quote = record.sequence, span.quote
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
        fits = [at for at in tried if at[0] < at[1] <= len(sequence) and record.reads(at, quote)]
    return min(fits, key=lambda at: abs(at[0] - span.start), default=None)
