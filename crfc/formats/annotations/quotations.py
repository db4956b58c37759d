"""Spans that have only their quoted text, placed wherever that stands as whole words."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.formats.annotations.alignment import INSIDE_WORD, Dialect, Passage, Span
from crfc.formats.annotations.units import Range

EXACT = Dialect()
EXACT.is_settled = True


def located(spans: list[Span], passage: Passage, place: str, problems: Diagnostics) -> list[Span]:
    """The spans, all with offsets.

    The longer quotations go first. A shorter one is placed inside them only if it stands nowhere
    else, so that "cough" beside "dry cough" means the other cough.
    """
    placed = [span for span in spans if span.start is not None]
    by_quote: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        if span.start is None:
            by_quote[(span.quote or "").strip()].append(span)
    taken = bytearray(len(passage))
    for quote in sorted(by_quote, key=len, reverse=True):
        given, found = by_quote[quote], list(occurrences(quote, passage))
        found = [(start, end) for start, end in found if 0 in taken[start:end]] or found
        by_label = {span.label: span for span in given}
        if not found:
            cause = f"{shown(quote)} has no offsets, and is not among the words of the text"
            problems.bad_span("misaligned", place, cause)
            continue
        if len(by_label) == 1 or len(found) == 1:
            pairs = [(span, at) for span in by_label.values() for at in found]
        elif len(given) == len(found):
            pairs = list(zip(given, found, strict=True))
        else:
            cause = f"{shown(quote)} has no offsets to say which of its {len(found)} occurrences"
            problems.bad_span("ambiguous", place, f"{cause} is which of {shown(list(by_label))}")
            continue
        for span, (start, end) in pairs:
            taken[start:end] = b"\1" * (end - start)
            placed.append(span._replace(start=start, end=end, quote=None, dialect=EXACT))
        problems.tallies["spans without offsets placed wherever their text stands"] += len(pairs)
    return placed


def occurrences(quote: str, passage: Passage) -> Iterator[Range]:
    if not quote:
        return
    if isinstance(passage, str):
        text, pattern = passage, r"\s+".join(map(re.escape, quote.split()))
    else:
        text, pattern = "".join(passage), re.escape("".join(quote.split()))
        edges = {at: n for n, at in enumerate(accumulate(map(len, passage), initial=0))}
    for start, end in matches(text, pattern, quote):
        if not isinstance(passage, str):
            if start in edges and end in edges:
                yield edges[start], edges[end]
        elif not any(at and INSIDE_WORD.match(text, at - 1) for at in (start, end)):
            yield start, end


def matches(text: str, pattern: str, quote: str) -> Iterator[Range]:
    if len(quote.split()) > 1:
        yield from (match.span() for match in re.finditer(pattern, text))
        return
    end = 0
    while (start := text.find(quote, end)) >= 0:  # quicker than compiling a pattern
        yield start, (end := start + len(quote))
