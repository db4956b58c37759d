"""Entities that term lists and regular expressions dictate."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from _crfc.features import terms
from _crfc.text.cells import Cells
from crfc._arrays import Flags, offsets_of
from crfc.corpus.tokens import Tokenised
from crfc.errors import Error
from crfc.features.dictionary import Dictionary
from crfc.features.pipeline import TokenBatch, by_chain
from crfc.features.term_lists import TermLists, read_lists
from crfc.features.tokeniser import Tokeniser
from crfc.spans import Spans, outermost

LATIN = re.compile("[A-Za-zÀ-ÖØ-öø-ɏＡ-Ｚａ-ｚ]")


def forced_dictionary(lists: TermLists, tokeniser: Tokeniser, anchor: int) -> Dictionary:
    by_length: dict[str, list[str]] = {}
    for name, found in read_lists(lists).items():
        # The user's own tokens may be cut more finely than the tokeniser's rules would cut them.
        lengths = np.diff(Tokeniser(tokeniser.name).split(found).offsets)
        for term, length in zip(found, lengths, strict=True):
            by_length.setdefault(f"{length} {name}", []).append(term)
    return Dictionary.of_lists({name: tuple(each) for name, each in by_length.items()}, anchor)


def cuts_word(cells: Cells) -> Flags:
    """Among single characters: whether a cut before each token splits Latin letters or digits."""
    tokens, ids = cells.distinct(0)
    kinds = np.array([0, *(bool(LATIN.match(token)) + 2 * token.isdigit() for token in tokens)])[
        np.concatenate([ids + 1, [0]])
    ]
    cuts: Flags = (kinds > 0) & (kinds == np.roll(kinds, 1))
    cuts[np.frombuffer(cells.offsets, np.int64)] = False
    return cuts


def compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except (re.error, TypeError, OverflowError, RecursionError) as error:
        raise Error(f"{pattern!r} is not a regular expression: {error}") from None


@dataclass(frozen=True)
class Forcing:
    """`patterns` are (type, regex). A list is named after its terms' length in tokens and type."""

    dictionary: Dictionary
    patterns: tuple[tuple[str, str], ...]

    @property
    def type_names(self) -> set[str]:
        return {
            *(name.partition(" ")[2] for name in self.dictionary.names),
            *(name for name, _ in self.patterns),
        }

    def spans(self, type_names: tuple[str, ...], tokens: TokenBatch, joiner: str) -> Spans:
        """Where matches overlap, the leftmost wins, and then the longest.

        A term stays within a chain, whereas a pattern says for itself whether it may hold a break.
        """
        cells = tokens.inputs
        assert isinstance(cells, Cells)
        found = [self._term_spans(type_names, by_chain(cells, tokens.cuts), not joiner)]
        if self.patterns:
            found += self._pattern_spans(type_names, cells, tokens.tokenised, joiner)
        spans = Spans.joined(found)
        spans = spans.take(outermost(spans))
        return spans.take(np.argsort(spans.starts))

    def _term_spans(self, type_names: tuple[str, ...], cells: Cells, is_characters: bool) -> Spans:
        """A dictionary passes over spaces, but a forced match has no more tokens than its term."""
        matches = np.frombuffer(self.dictionary.find(cells), terms.MATCH)
        names = [name.partition(" ") for name in self.dictionary.names]
        table = np.array([(int(n), type_names.index(name)) for n, _, name in names], np.int32)
        lengths, types = table.reshape(-1, 2)[self.dictionary.classes[matches["entry"]]].T
        spans = Spans(matches["start"], matches["start"] + matches["length"], types)
        fits = matches["length"] <= lengths
        if is_characters and len(matches):
            cuts = cuts_word(cells)
            fits &= ~cuts[spans.starts] & ~cuts[spans.ends]
        return spans.take(fits)

    def _pattern_spans(
        self,
        type_names: tuple[str, ...],
        cells: Cells,
        tokenised: Tokenised | None,
        joiner: str,
    ) -> list[Spans]:
        """A match that cuts a token takes all of it. Tokens are joined to be searched."""
        offsets = np.frombuffer(cells.offsets, np.int64)
        if tokenised:
            strings, starts, ends = tokenised.texts.strings(0), tokenised.starts, tokenised.ends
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
                    bounds = np.array(places_found)
                    left, right = bounds[:, 0], bounds[:, 1]
                    spans = Spans(
                        first + np.searchsorted(ends[first:last], left, "right"),
                        first + np.searchsorted(starts[first:last], right),
                        np.full(len(left), type_names.index(name), np.int32),
                    )
                    found.append(spans.take(spans.starts < spans.ends))
        return found
