"""Raw text to tokens."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.table import Table
from _crfc.text.cells import Cells, pack_strings
from _crfc.text.joining import join
from _crfc.text.tokeniser import split
from crfc._arrays import Flags, Offsets
from crfc.errors import DataError

TOKENISERS = ("characters", "words", "spaces")
SAMPLE = 1000  # texts, and characters of each
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
UNSPACED = r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]"


class Texts(Sequence[str]):
    """Raw texts that are packed already, one to a cell."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells

    def __len__(self) -> int:
        return self.cells.tokens

    def __getitem__(self, index: Any) -> str:
        return self.cells.string(index)


class Tokenised(NamedTuple):
    cells: Cells  # one column, and a sequence for each text
    places: Buffer | None  # None when each code point is a token
    texts: Cells  # a cell for each

    @property
    def offsets(self) -> Offsets:
        return np.frombuffer(self.cells.offsets, np.int64)

    @property
    def starts(self) -> Offsets:
        """Where each token starts in its text, in code points."""
        if self.places is not None:
            return np.frombuffer(self.places, np.int64)[::2]
        return np.arange(self.cells.tokens) - self.offsets[:-1].repeat(np.diff(self.offsets))

    @property
    def ends(self) -> Offsets:
        return (
            self.starts + 1 if self.places is None else np.frombuffer(self.places, np.int64)[1::2]
        )


def tokenise(texts: Sequence[str], tokeniser: str, rules: Table | None = None) -> Tokenised:
    """`rules` keep some punctuation inside the tokens of `words`."""
    if type(texts) is Texts:
        packed = texts.cells
    else:
        for number, text in enumerate(texts):
            if not isinstance(text, str):
                cause = f"expected raw text like the others, found {type(text).__name__}"
                raise InputError(cause, number, None)
        packed = pack_strings(texts)
    cells, places = split(packed, tokeniser)
    if rules is not None:
        cells, places = join(cells, places, rules)
    return Tokenised(cells, None if tokeniser == "characters" else places, packed)


def choose_tokeniser(texts: Sequence[str]) -> str:
    """Characters if much of the text has no spaces between its words."""
    sample = [text[:SAMPLE] for text in texts[:: len(texts) // SAMPLE + 1] if isinstance(text, str)]
    joined = " ".join(sample)
    unspaced = len(re.findall(UNSPACED, joined))
    is_unspaced = 5 * unspaced > len(joined) or len(joined.split()) * 25 < len(joined)
    return "characters" if is_unspaced else "words"


def tokeniser_of(cells: Cells) -> str:
    """The one that gives tokens like those of the first column."""
    tokens, ids = cells.distinct(0)
    is_longer = np.array([len(token) > 1 for token in tokens], bool)
    if 50 * np.count_nonzero(is_longer[ids]) <= len(ids):
        return "characters"
    # Words of a script without spaces cannot be found by rule: the user must separate them.
    longer = [token for token in tokens[:SAMPLE] if len(token) > 1]
    return (
        "spaces"
        if 2 * sum(bool(re.match(UNSPACED, token)) for token in longer) > len(longer)
        else "words"
    )


def places_inside(text: str, words: Iterable[str]) -> Flags:
    """Which offsets lie strictly inside one of the words, which must follow the text."""
    if not isinstance(text, str):
        raise DataError("words cannot apply: they are for raw text")
    inside, at = np.zeros(len(text) + 1, bool), 0
    for word in words:
        if not isinstance(word, str) or (start := text.find(word, at)) < 0:
            raise DataError(f"the word {word!r} is not in the text after offset {at}")
        at = start + len(word)
        inside[start + 1 : at] = True
    return inside
