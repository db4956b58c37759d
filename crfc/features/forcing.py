"""Entities that term lists and regular expressions dictate."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from _crfc import terms
from _crfc.text import Cells
from crfc._arrays import offsets_of
from crfc.errors import Error
from crfc.features.alignment import outermost
from crfc.features.dictionary import Dictionary
from crfc.features.tokens import Tokenised
from crfc.spans import Spans


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, TypeError, OverflowError, RecursionError) as error:
        raise Error(f"{pattern!r} is not a regular expression: {error}") from None


@dataclass(frozen=True)
class Forcing:
    """The lists of `dictionary` are named after entity types. `patterns` are (type, regex)."""

    dictionary: Dictionary
    patterns: tuple[tuple[str, str], ...]

    @property
    def type_names(self) -> set[str]:
        return {*self.dictionary.names, *(name for name, _ in self.patterns)}

    def spans(
        self,
        type_names: tuple[str, ...],
        cells: Cells,
        texts: tuple[list[str], Tokenised] | None,
        joiner: str,
    ) -> Spans:
        """Where matches overlap, the leftmost wins, and then the longest."""
        matches = np.frombuffer(self.dictionary.find(cells), terms.MATCH)
        types = np.array([type_names.index(name) for name in self.dictionary.names], np.int32)
        found = [
            (
                matches["start"],
                matches["start"] + matches["length"],
                types[self.dictionary.classes[matches["entry"]]],
            )
        ]
        if self.patterns:
            found += self._pattern_spans(type_names, cells, texts, joiner)
        spans = Spans(*map(np.concatenate, zip(*found, strict=True)))
        spans = spans.take(outermost(spans))
        return spans.take(np.argsort(spans.starts))

    def _pattern_spans(
        self,
        type_names: tuple[str, ...],
        cells: Cells,
        texts: tuple[list[str], Tokenised] | None,
        joiner: str,
    ) -> list[Spans]:
        """A match that cuts a token takes all of it. Tokens are joined to be searched."""
        offsets = np.frombuffer(cells.offsets, np.int64)
        if texts:
            strings, starts, ends = texts[0], texts[1].starts, texts[1].ends
        else:
            words, ids = cells.distinct(0)
            tokens, lengths = (
                np.array(words, object)[ids],
                np.array(list(map(len, words)), int)[ids],
            )
            strings = [joiner.join(tokens[a:b]) for a, b in pairwise(offsets)]
            places = offsets_of(lengths + len(joiner))
            starts = places[:-1] - places[offsets[:-1]].repeat(np.diff(offsets))
            ends = starts + lengths
        found = []
        for name, pattern in self.patterns:
            search = compiled(pattern).finditer
            for text, (first, last) in zip(strings, pairwise(offsets), strict=True):
                if places_found := [match.span() for match in search(text) if match[0]]:
                    left, right = np.transpose(places_found)
                    spans = Spans(
                        first + np.searchsorted(ends[first:last], left, "right"),
                        first + np.searchsorted(starts[first:last], right),
                        np.full(len(left), type_names.index(name), np.int32),
                    )
                    found.append(spans.take(spans.starts < spans.ends))
        return found
