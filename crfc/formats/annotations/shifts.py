"""Offsets that quote no text, and miss the words because they count in another way."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice

from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.formats.annotations.alignment import ASTRAL, INSIDE_WORD, RawRecord, Span
from crfc.formats.annotations.quotations import EXACT
from crfc.formats.annotations.units import PLAIN, Range

type Reading = Callable[[RawRecord, int, int], Range | None]

SAMPLE_SPANS, FEWEST_MISFITS = 1000, 3
CLAUSE_ENDS = "，。；：、！？"  # the only sure edges of words in a script without spaces


def in_unit(name: str, record: RawRecord, start: int, end: int) -> Range | None:
    unit = next((unit for unit in record.units if unit.name == name), PLAIN)
    return unit.locate(start, end, len(record.sequence))


def in_bytes(record: RawRecord, start: int, end: int) -> Range | None:
    data = str(record.sequence).encode(errors="replace")
    first, last = (len(data[:at].decode(errors="ignore")) for at in (start, end))
    return (first, last) if end <= len(data) else None


def in_words(record: RawRecord, start: int, end: int) -> Range | None:
    """Any words would fit, so the first stands for them."""
    text = str(record.sequence)
    words = text.split(maxsplit=end) if 0 <= start < end <= len(text) else []
    first = text.find(words[0]) if words and end <= len(words) else -1
    return (first, first + len(words[0])) if first >= 0 else None


# Each with the share of the spans that must miss the words before it is believed.
READINGS: dict[str, tuple[Reading, float]] = {
    "count UTF-16 units (--offsets utf-16)": (partial(in_unit, "UTF-16 units"), 0.1),
    "count CRLF as one character": (partial(in_unit, "code points with CRLF as one"), 0.1),
    "count a line end as two": (partial(in_unit, "code points with line ends as two"), 0.1),
    "count from 1": (lambda _, start, end: (start - 1, end - 1), 0.1),
    "count from 1 and include the end": (lambda _, start, end: (start - 1, end), 0.1),
    "include the end": (lambda _, start, end: (start, end + 1), 0.5),
    "count the bytes of UTF-8": (in_bytes, 0.1),
    "count words": (in_words, 0.5),
}


def check_not_shifted(records: Iterable[RawRecord], diagnostics: Diagnostics) -> None:
    """Refuse offsets that often miss the words, if another way of counting nearly never does.

    Spans may be meant to cut words, as in Korean, but then no other reading fits them better.
    """
    unconfirmed = (
        (record, span, span.start, span.end + span.dialect.inclusive)
        for record in records
        if isinstance(record.sequence, str) and record.offsets is None
        for span in record.spans
        if is_unconfirmed(span, record.sequence)
    )
    spans = list(islice(unconfirmed, SAMPLE_SPANS))
    misfits = [(record, span, at) for record, span, *at in spans if not fits(record, at)]
    for cause, (reading, share) in READINGS.items():
        if len(misfits) < max(FEWEST_MISFITS, share * len(spans)):
            continue
        left = sum(not fits(record, reading(record, *at)) for record, _, *at in spans)
        if 10 * left <= len(misfits):
            record, span, (start, end) = misfits[0]
            diagnostics.error(
                "misaligned",
                span.place or record.place,
                f"{span} covers {shown(record.sequence[start:end])}, and {len(misfits):,} of "
                f"the first {len(spans):,} spans do not fit whole words; the offsets seem to "
                f"{cause}; correct them, or pass --offsets code-points (offsets= in Python) to "
                "take them as they are",
            )
            return


def is_unconfirmed(span: Span, text: str) -> bool:
    """Where UTF-16 is expected, each record is tried in both units anyway."""
    if span.quote is not None or span.dialect is EXACT:
        return False
    return not (span.dialect.may_be_utf16 and ASTRAL.search(text))


def fits(record: RawRecord, at: Iterable[int] | None) -> bool:
    """Whether the range starts and ends as whole words do."""
    text, (start, end) = str(record.sequence), at or (0, 0)
    return (
        0 <= start < end <= len(text)
        and not any(edge.isspace() or edge in CLAUSE_ENDS for edge in (text[start], text[end - 1]))
        and not any(edge and INSIDE_WORD.match(text, edge - 1) for edge in (start, end))
    )
