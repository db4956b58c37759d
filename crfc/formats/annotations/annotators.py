"""Whose annotations to take, and whether a record with no spans was annotated at all."""

from collections.abc import Hashable
from math import log
from typing import Any

from crfc.corpus.diagnostics import Diagnostics
from crfc.formats.annotations.alignment import Span
from crfc.formats.annotations.values import Malformed, as_string, is_blank

FIRST = "first"
CHOOSE = "choose one with --annotator ID, or --annotator first (annotator= in Python)"
SHORTEST_LAST_RUN, SHORTEST_RUN = 10, 20


class LeftOut(Exception):
    """A record must not be read as having no entities. The arguments are a kind and a message."""


def names_of(person: Any) -> list[str]:
    """An annotator's id and, in some exports, address."""
    names = [person.get("id"), person.get("email")] if isinstance(person, dict) else [person]
    return [as_string(name) for name in names if not is_blank(name)] or ["unknown"]


class Annotators:
    """The people who annotated one file."""

    def __init__(self, wanted: str | None) -> None:
        self.takes_first = wanted is not None and wanted.lower() == FIRST
        self.wanted = None if self.takes_first else wanted
        self._seen: set[str] = set()
        self._by_task: dict[int, str] = {}

    def accepts(self, person: Any) -> bool:
        self._seen.update(names := names_of(person))
        return self.wanted is None or self.wanted in names

    def not_theirs(self) -> LeftOut:
        return LeftOut("other annotator", f"not by {self.wanted}")

    def own_spans(self, spans: list[Span]) -> list[Span]:
        """Early versions of doccano put the spans of all users in one list."""
        users = [user for user in dict.fromkeys(span.user for span in spans) if user is not None]
        if not (chosen := [user for user in users if self.accepts(user)]):
            raise self.not_theirs()
        if len(chosen) > 1 and not self.takes_first:
            raise Malformed(f"the text has spans by the users {' and '.join(users)}; {CHOOSE}")
        return [span for span in spans if span.user in (chosen[0], None)]

    def admit(self, task: Hashable, person: Any, may_repeat: bool) -> None:
        """For files with a record for each annotation of a task."""
        if not is_blank(person) and not self.accepts(person):
            raise self.not_theirs()
        name = names_of(person)[0]
        if (key := hash(task)) not in self._by_task:
            self._by_task[key] = name
        elif self.takes_first:
            raise LeftOut("other annotator", "an earlier record annotates the same text")
        elif (earlier := self._by_task[key]) != name:
            raise Malformed(f"the task has annotations by {earlier} and {name}; {CHOOSE}")
        elif not may_repeat:
            raise Malformed(
                "an earlier record annotates the same task; remove one, or take the first with "
                "--annotator first (annotator= in Python)"
            )

    def check_wanted(self, source: str, diagnostics: Diagnostics) -> None:
        if self._seen and self.wanted not in {None, *self._seen}:
            known = ", ".join(sorted(self._seen))
            message = f"nothing was annotated by {self.wanted!r}; the annotators are {known}"
            diagnostics.error("annotator", source, message)


class EmptyRuns:
    """doccano writes [] both for a text with no entities and for one that nobody opened.

    Scattered, such records are the former. A run that is too long for chance may be either.
    """

    def __init__(self) -> None:
        self.records = self.empties = self._run = self._in_long_runs = 0
        self._start = ""
        self._longest = (0, "")

    def add(self, is_empty: bool, place: str) -> None:
        self.records += 1
        if is_empty:
            self.empties += 1
            self._run += 1
            if self._run == 1:
                self._start = place
        elif self._run:
            self._in_long_runs += self._run if self._run >= SHORTEST_RUN else 0
            if self._run > self._longest[0]:
                self._longest = (self._run, self._start)
            self._run = 0

    def check(self, diagnostics: Diagnostics) -> None:
        runs = [(self._run, self._start)] if self._run >= SHORTEST_LAST_RUN else []
        # The sentences of a long document can lack entities for a while, so a few runs may pass.
        runs += [self._longest] if 20 * self._in_long_runs >= self.records > 0 else []
        for length, place in runs:
            chance = (self.empties - length + 1) / (self.records - length + 2)
            if length * log(chance) + log(self.records) < log(0.01):
                diagnostics.error(
                    "ambiguous",
                    place,
                    f"this and the next {length - 1:,} records have no spans, so they may never "
                    "have been annotated; pass --empty skip to leave out all records with no "
                    "spans, or --empty keep if they have no entities (empty= in Python)",
                )
                return
