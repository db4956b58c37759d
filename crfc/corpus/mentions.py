"""Strings that are not always given the same entity types."""

import numpy as np

from _crfc.text.cells import Cells, pack_strings
from crfc._arrays import Offsets
from crfc.corpus.diagnostics import MOST_LISTED, Diagnostics, shown
from crfc.corpus.labels import SpanLabels
from crfc.corpus.places import Places
from crfc.corpus.sequence_texts import SequenceTexts, is_among


class Mentions:
    """Counts each pair of a string and the types of a span, as hashes.

    A pair's key is three times the hash of its string, plus the sum of those of its types.
    """

    def __init__(self) -> None:
        self._keys, self._counts = np.zeros(0, np.int64), np.zeros(0, np.int64)  # sorted by key
        # For each pair in order of appearance: its string's hash, its types' and its sequence.
        self._firsts: list[Offsets] = [np.zeros((3, 0), np.int64)]
        self._strings = Cells(1)
        self._labels: dict[int, str] = {}  # such as "A+B", by hash

    def add(self, spans: SpanLabels, texts: SequenceTexts, first: int) -> None:
        """The spans must be in order. Their sequences are numbered from `first`."""
        if not len(spans.types):
            return
        places = np.stack([spans.owners, spans.starts, spans.ends])
        heads = np.flatnonzero(np.diff(places, prepend=-1).any(axis=0))
        type_hashes = np.fromiter(map(hash, spans.names), np.int64)
        labels = np.add.reduceat(type_hashes[spans.types], heads)
        bounds = np.append(heads, len(spans.types))
        for label, k in zip(*np.unique(labels, return_index=True), strict=True):
            types = spans.types[bounds[k] : bounds[k + 1]]
            self._labels[int(label)] = "+".join(spans.names[number] for number in types)
        strings = texts.texts(*places[:, heads])
        hashes = np.fromiter(map(hash, strings), np.int64)
        keys, firsts, counts = np.unique(3 * hashes + labels, return_index=True, return_counts=True)
        at = np.searchsorted(self._keys, keys)
        is_new = ~is_among(keys, self._keys)
        self._counts[at[~is_new]] += counts[~is_new]
        self._keys = np.insert(self._keys, at[is_new], keys[is_new])
        self._counts = np.insert(self._counts, at[is_new], counts[is_new])
        new = np.sort(firsts[is_new])
        self._firsts.append(np.stack([hashes[new], labels[new], first + places[0, heads[new]]]))
        self._strings.extend(pack_strings([strings[k] for k in new.tolist()]))

    def report(self, places: Places, diagnostics: Diagnostics) -> None:
        """Warn of each such string, where it first has its rarest types."""
        every = np.concatenate([part[0] for part in self._firsts])
        every.sort()
        repeated = every[1:][every[1:] == every[:-1]]
        # Only those strings' pairs are looked at further, as there may be millions of others.
        chosen = [is_among(part[0], repeated) for part in self._firsts]
        numbers = np.flatnonzero(np.concatenate(chosen))
        parts = zip(self._firsts, chosen, strict=True)
        hashes, labels, sequences = np.hstack([part[:, kept] for part, kept in parts])
        order = np.argsort(hashes, kind="stable")
        bounds = np.flatnonzero(np.append(np.diff(hashes[order], prepend=-1), 1))
        listed = np.argsort(order[bounds[:-1]])[:MOST_LISTED]
        for start, end in zip(bounds[listed], bounds[listed + 1], strict=True):
            pairs = order[start:end]
            counts = self._counts[np.searchsorted(self._keys, 3 * hashes[pairs] + labels[pairs])]
            ranks = np.argsort(-counts, kind="stable")
            names = [shown(self._labels[label]) for label in labels[pairs[ranks]].tolist()]
            uses = ", ".join(f"{x} ({n:,})" for x, n in zip(names, counts[ranks], strict=True))
            rarest = pairs[ranks[-1]]
            text = shown(self._strings.string(numbers[rarest]))
            message = f"{text} is {names[-1]} here; in all it is {uses}"
            diagnostics.warn("inconsistent", places[sequences[rarest]], message)
        if unlisted := len(bounds) - 1 - len(listed):
            diagnostics.warning_counts["inconsistent"] += unlisted
