"""What the formats with a token on each line share. A row is a whole sequence."""

import copy
import re
from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Offsets
from crfc.formats.blocks import Block
from crfc.formats.options import TagOptions
from crfc.formats.sources import Source
from crfc.formats.streams import GAP, ROW, halves_of, up_to_last, whole_rows
lazy from _crfc.text.columns import Sequences
lazy from crfc.formats.remarks import Origins

HEAD_SIZE = 1500  # characters
SEQUENCE = re.compile(rf"(?:{ROW.pattern}\n)+", re.MULTILINE)
DOCUMENT_CLUE = re.compile(r"#(?:##|[ \t]*(?:newdoc|doc|begin document))", re.IGNORECASE)


class TokenLines(Block):
    def __init__(self, source: Source, line: int, text: str, tagging: TagOptions) -> None:
        self.source, self.line, self.text, self.tagging = source, line, text, tagging

    @property
    def place(self) -> str:
        row = ROW.search(self.text)
        line = self.line + self.text.count("\n", 0, row.start() if row else 0)
        return f"{self.source.name}, line {line}"

    def count(self) -> int:
        return sum(1 for _ in SEQUENCE.finditer(self.text))

    def halves(self) -> list[Self]:
        return [self.with_text(*half) for half in halves_of(self.line, self.text, GAP)]

    def with_text(self, line: int, text: str) -> Self:
        other = copy.copy(self)
        other.line, other.text = line, text
        for cached in ("sequences", "parsed"):
            vars(other).pop(cached, None)
        return other

    def checked_text(self) -> str:
        self.source.check(self.line, self.text, self.tagging.longest)
        return self.text


class MarkedLines(TokenLines):
    """Lines that are no tokens may mark where documents start."""

    @abstractmethod
    def parse_lines(self) -> Sequences:
        """With the faults listed, and not raised."""

    @cached_property
    def parsed(self) -> Sequences:
        return self.parse_lines()

    @property
    def may_mark_documents(self) -> bool:
        return "-DOCSTART-" in self.text or bool(DOCUMENT_CLUE.search(self.text))

    def document_starts(self) -> list[int]:
        starts = [*Origins.of(self.parsed, self.source.name, self.line).documents]
        return self._renumbered()[starts].tolist() if starts else []

    def cut(self, count: int) -> list[Self]:
        """At the last empty line between the two sequences, so that comments go with the second."""
        if not len(found := np.flatnonzero(self._renumbered() == count)):
            return []
        lines = np.frombuffer(self.parsed.lines, np.int64)[found[0] - 1 :][:2]
        from_end = self.text.count("\n") + 1 - lines
        before, at = (len(self.text.rsplit("\n", n)[0]) + 1 for n in from_end.tolist())
        if gap := up_to_last(GAP).match(self.text, before if lines[0] else 0, at):
            at = gap.end()
        head, tail = self.text[:at], self.text[at:]
        return [self.with_text(self.line, head), self.with_text(self.line + head.count("\n"), tail)]

    def _renumbered(self) -> Offsets:
        """Where each run of lines starts among `sequences`, as it may hold several."""
        offsets, cells = np.frombuffer(self.parsed.cells.offsets, np.int64), self.parsed.cells
        if isinstance(found := vars(self).get("sequences"), Cells):  # unless this is a bad row
            cells = found
        return np.searchsorted(np.frombuffer(cells.offsets, np.int64), offsets)


def head_of(sample: str) -> str:
    """Its first whole lines: enough to rule a format out quickly."""
    return sample[: sample.find("\n", HEAD_SIZE) + 1 or None]


def arriving(source: Source, tagging: TagOptions) -> Iterator[tuple[int, str]]:
    """Whole sequences, as soon as their text has arrived, each part with its first line."""
    return whole_rows(source.pieces(), GAP, tagging.longest)
