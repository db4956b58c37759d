"""What is wrong or remarkable in a data file, gathered while it is read."""

import reprlib
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from crfc.errors import DataError

BAD_SPANS = ("error", "skip", "snap")
MOST_LISTED = 1000  # warnings of one kind

# The kinds of warning that a reader gives, each with the words before its count.
NOTES = {
    "skipped": "bad spans skipped",
    "snapped": "spans snapped",
    "discontinuous": "discontinuous spans skipped",
    "duplicate": "duplicate spans merged",
    "spaces": "spans trimmed of the spaces at their ends",
    "unit": "records whose offsets were converted to code points",
    "crlf": "records with CRLF line ends and no quoted text to confirm their offsets",
    "unannotated": "unannotated records left out",
    "no spans": "records with no spans left out",
    "rejected": "rejected or ignored tasks left out",
    "cancelled": "cancelled tasks left out",
    "other annotator": "tasks of other annotators left out",
    "superseded": "tasks whose earlier annotations by the same annotator were left out",
    "empty": "empty sequences left out",
    "overlap": "overlapping spans left out",
}

_brief = reprlib.Repr()
_brief.maxstring, _brief.maxlevel = 60, 2
shown = _brief.repr  # a value from a file, short enough for a message


class Diagnostic(NamedTuple):
    kind: str
    place: str
    message: str


@dataclass
class Diagnostics:
    """An error raises DataError, unless `keep_going` asks for a list of them all."""

    bad_spans: str = "error"
    keep_going: bool = False
    errors: list[Diagnostic] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)  # the first MOST_LISTED of each kind
    warning_counts: Counter[str] = field(default_factory=Counter)  # by kind, listed or not
    tallies: Counter[str] = field(default_factory=Counter)  # of what is routine in its format
    decisions: list[str] = field(default_factory=list)  # how the reader took the file's layout

    def error(self, kind: str, place: str, message: str) -> None:
        if not self.keep_going:
            raise DataError(f"{place}: {message}") from None
        self.errors.append(Diagnostic(kind, place, message))

    def warn(self, kind: str, place: str, message: str) -> None:
        self.warning_counts[kind] += 1
        if self.warning_counts[kind] <= MOST_LISTED:
            self.warnings.append(Diagnostic(kind, place, message))

    def bad_span(self, kind: str, place: str, cause: str, can_snap: bool = False) -> None:
        """Refuse or count a span that the caller leaves out."""
        if self.bad_spans == "error":
            choices = "skip to leave it out" + " or snap to move it" * can_snap
            remedy = f"correct it, or pass --bad-spans {choices} (bad_spans= in Python)"
            self.error(kind, place, f"{cause}; {remedy}")
        else:
            self.warn(kind if kind in NOTES else "skipped", place, f"{cause}; left out")

    def tally_lines(self) -> list[str]:
        counts = [f"{what}: {count:,}" for what, count in self.tallies.items() if count]
        return [*dict.fromkeys(self.decisions), *counts]

    def notes(self) -> list[str]:
        """One line for each kind of change, with its count."""
        first = {warning.kind: warning.place for warning in reversed(self.warnings)}
        counts = self.warning_counts
        return self.tally_lines() + [
            f"{NOTES[kind]}: {count:,} (first at {first[kind]})" for kind, count in counts.items()
        ]
