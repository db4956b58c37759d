"""What sequences and their spans say, whatever kind of input they are."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from _crfc.entities.records import join_tokens
from _crfc.text.cells import Cells, pack_strings
from crfc._arrays import Flags, Offsets, offsets_of
from crfc.corpus.inputs import are_texts, is_matrix, length_of


class SequenceTexts:
    """Each sequence as raw text, or as the strings of its tokens, which `joiner` joins.

    The hashes leave out white space, so that a text equals its tokens. They differ from one
    process to the next.
    """

    def __init__(self, sequences: list[Any] | Cells, joiner: str = " ") -> None:
        self._sequences, self.joiner = sequences, joiner
        self._latest: tuple[int, str | list[str]] = (-1, "")

    def __len__(self) -> int:
        sequences = self._sequences
        return sequences.sequences if isinstance(sequences, Cells) else len(sequences)

    def __getitem__(self, index: int) -> str | list[str]:
        if (latest := self._latest)[0] != index:  # callers ask for one sequence many times over
            each = self._sequences
            latest = index, words_of(each.rows(index) if isinstance(each, Cells) else each[index])
            self._latest = latest
        return latest[1]

    def text(self, sequence: int, start: int, end: int) -> str:
        piece = self[sequence][start:end]
        return piece if isinstance(piece, str) else self.joiner.join(piece)

    def texts(self, sequences: Offsets, starts: Offsets, ends: Offsets) -> list[str]:
        """`text` for many spans."""
        each = self._sequences
        if not isinstance(each, Cells) and are_texts(each):
            places = zip(sequences.tolist(), starts.tolist(), ends.tolist(), strict=True)
            return [each[sequence][start:end] for sequence, start, end in places]
        cells = each if isinstance(each, Cells) else pack_strings(*map(words_of, each))
        first = np.frombuffer(cells.offsets, np.int64)[sequences]
        return join_tokens(cells, first + starts, first + ends, self.joiner.encode()).strings()

    def span_hashes(self, sequences: Offsets, starts: Offsets, ends: Offsets) -> Offsets:
        return hashes_of(self.texts(sequences, starts, ends))

    def hashes(self) -> Offsets:
        """Of whole sequences."""
        if isinstance(each := self._sequences, Cells):
            lengths = np.diff(offsets_in(each))
            return self.span_hashes(np.arange(len(lengths)), np.zeros_like(lengths), lengths)
        return hashes_of(map(content_of, each))


def offsets_in(sequences: list[Any] | Cells) -> Offsets:
    """Where each sequence starts, in tokens or in the code points of raw text."""
    if isinstance(sequences, Cells):
        return np.frombuffer(sequences.offsets, np.int64)
    return offsets_of(np.array([length_of(each, n) for n, each in enumerate(sequences)], np.int64))


def hashes_of(texts: Iterable[str]) -> Offsets:
    return np.fromiter(map(hash, map("".join, map(str.split, texts))), np.int64)


def is_among(hashes: Offsets, known: Offsets) -> Flags:
    """`known` is sorted. np.isin would sort it again for each block."""
    result: Flags = np.searchsorted(known, hashes, "right") > np.searchsorted(known, hashes)
    return result


def words_of(sequence: Any) -> str | list[str]:
    """A token that has no text, such as a dict of features, shows as a dot."""
    if isinstance(sequence, str):
        return sequence
    if is_matrix(sequence):
        return ["·"] * sequence.shape[0]
    tokens = getattr(sequence, "tokens", sequence)
    firsts = (each[0] if isinstance(each, tuple | list) and each else each for each in tokens)
    return [first if isinstance(first, str) else "·" for first in firsts]


def content_of(sequence: Any) -> str:
    """A text that tells the sequence from others, even if its tokens are features or vectors."""
    if isinstance(sequence, str):
        return sequence
    if is_matrix(sequence):
        if not hasattr(sequence, "tocoo"):
            return str(hash(sequence.tobytes()))
        entries = sequence.tocoo()
        return str(hash(tuple(part.tobytes() for part in (*entries.coords, entries.data))))
    tokens = getattr(sequence, "tokens", sequence)
    return "".join([str(each[0] if isinstance(each, tuple) and each else each) for each in tokens])
