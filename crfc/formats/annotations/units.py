"""The ways in which tools count their way through a text."""

from bisect import bisect_left, bisect_right
from itertools import product
from typing import NamedTuple

import numpy as np

from crfc._arrays import offsets_of

OFFSETS = ("code-points", "utf-16")

Range = tuple[int, int]


class Unit(NamedTuple):
    name: str
    utf16: bool = False
    edges: list[int] | None = None  # the tool's offset of each code point, if they differ

    def locate(self, start: int, end: int, length: int) -> Range | None:
        """The code points or tokens between two offsets, if there are such."""
        if edges := self.edges:
            first, last = bisect_right(edges, start) - 1, bisect_left(edges, end)
            if last > length or edges[first] != start or edges[last] != end:
                return None
            start, end = first, last
        return (start, end) if 0 <= start < end <= length else None


PLAIN = Unit("code points")


def units_of(text: str, offsets: str | None) -> list[Unit]:
    """Those that differ on this text, likeliest first. `offsets` is the user's choice."""
    codes = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")
    characters = {"code points": 0} if offsets != "utf-16" else {}
    if offsets == "utf-16" or (offsets is None and (codes > 0xFFFF).any()):
        characters["UTF-16 units"] = 1
    line_ends = {"": 0}
    if "\r\n" in text:
        line_ends[" with CRLF as one"] = -1
    elif "\n" in text:
        line_ends[" with line ends as two"] = 1
    marks = {"": 0, " after the byte order mark": -1} if text.startswith("\ufeff") else {"": 0}
    units = []
    for character, line_end, mark in product(characters, line_ends, marks):
        widths = 1 + characters[character] * (codes > 0xFFFF)
        widths[codes == ord("\r" if line_ends[line_end] < 0 else "\n")] += line_ends[line_end]
        widths[:1] += marks[mark]
        edges = offsets_of(widths).tolist() if (widths != 1).any() else None
        units.append(Unit(character + line_end + mark, bool(characters[character]), edges))
    return units
