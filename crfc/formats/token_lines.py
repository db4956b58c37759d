"""What the formats with a token on each line share. A row is a whole sequence."""

import copy
import re
from collections.abc import Iterator
from typing import Self

from crfc.formats.blocks import Block
from crfc.formats.options import TagOptions
from crfc.formats.sources import Source
from crfc.formats.streams import GAP, ROW, halves_of, whole_rows

HEAD_SIZE = 1500  # characters
SEQUENCE = re.compile(rf"(?:{ROW.pattern}\n)+", re.MULTILINE)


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
        halves = []
        for line, text in halves_of(self.line, self.text, GAP):
            halves.append(half := copy.copy(self))
            half.line, half.text = line, text
            vars(half).pop("sequences", None)
        return halves

    def checked_text(self) -> str:
        self.source.check(self.line, self.text, self.tagging.longest)
        return self.text


def head_of(sample: str) -> str:
    """Its first whole lines: enough to rule a format out quickly."""
    return sample[: sample.find("\n", HEAD_SIZE) + 1 or None]


def arriving(source: Source, tagging: TagOptions) -> Iterator[tuple[int, str]]:
    """Whole sequences, as soon as their text has arrived, each part with its first line."""
    return whole_rows(source.pieces(), GAP, tagging.longest)
