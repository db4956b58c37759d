"""What a file holds, and what in its labels deserves a second look. It is read block by block."""

from collections import Counter
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from crfc._arrays import Offsets, ranges
from crfc.corpus.corpus import (
    Corpus,
    given_documents,
    given_labels,
    has_texts,
    inputs_of,
    labellings_of,
)
from crfc.corpus.diagnostics import MOST_LISTED, Diagnostics, shown
from crfc.corpus.entities import described, has_entities, place_of, tags_as_spans
from crfc.corpus.joining import places_of
from crfc.corpus.labels import Labelling, SpanLabels
from crfc.corpus.mentions import Mentions
from crfc.corpus.places import Places
from crfc.corpus.sequence_texts import SequenceTexts, offsets_in
from crfc.corpus.tagsets import tagset_of
from crfc.corpus.token_spans import span_labels_of
from crfc.schemes import END, Tagset
from crfc.spans import Entity

EMPTY = hash("")  # sequences with no text are not copies of each other
SEARCHED_AT_ONCE = 1 << 16


class Audit:
    """Its problems go to `diagnostics`. Of each sequence it keeps only a hash and a place."""

    def __init__(self, diagnostics: Diagnostics) -> None:
        self.diagnostics = diagnostics
        self.hashes: Offsets = np.zeros(0, np.int64)  # of the sequences, once it is finished
        self.places = Places.of([])
        self._hashes, self._places = [self.hashes], [self.places]
        self._sequences = self._size = self._longest = 0
        self._unit = "tokens"
        self._documents: set[int] = set()
        self._labels: Counter[str] = Counter()
        self._schemes: dict[int, str | None] = {}  # by label column
        self._types: Counter[str] | None = None  # None until labels mark entities
        self._overlaps = {"nested": 0, "crossing": 0, "doubly_typed": 0, "depth": 0}
        self._mentions = Mentions()

    def add(self, block: Corpus) -> None:
        texts, lengths = SequenceTexts(inputs_of(block)), np.diff(offsets_in(inputs_of(block)))
        if len(block) and given_labels(block) is not None and (spans := self._entities_of(block)):
            spans = in_order(spans)
            counts = np.bincount(spans.types, minlength=len(spans.names)).tolist()
            self._types = (self._types or Counter()) + Counter(
                dict(zip(spans.names, counts, strict=True))
            )
            self._check_overlaps(block, spans, texts)
            self._mentions.add(spans, texts, self._sequences)
        self._hashes.append(texts.hashes())
        self._places.append(places_of(block))
        self._documents.update(self._sequences + start for start in given_documents(block))
        self._unit = "characters" if has_texts(block) else self._unit
        self._sequences, self._size = self._sequences + len(block), self._size + int(lengths.sum())
        self._longest = max(self._longest, int(lengths.max(initial=0)))

    def finish(self) -> dict[str, Any]:
        """The counts of the whole file."""
        self.hashes, self.places = np.concatenate(self._hashes), Places.joined(self._places)
        self._hashes, self._places = [], []
        counts: dict[str, Any] = {"sequences": self._sequences}
        if self._documents:
            counts["documents"] = len({0, *self._documents} - {self._sequences})
        counts |= {self._unit: self._size, "longest": self._longest}
        counts["repeated"] = self._check_repeats()
        if self._labels:
            counts["labels"] = dict(sorted(self._labels.items()))
        if self._schemes:
            counts["scheme"] = self._schemes[max(self._schemes)]
        if self._types is not None:
            counts |= {"entities": self._types.total(), "types": dict(sorted(self._types.items()))}
            counts |= self._overlaps
            self._mentions.report(self.places, self.diagnostics)
        return counts

    def shared_with(self, earlier: Audit) -> tuple[Offsets, Offsets]:
        """The sequences that copy one of an earlier file, or of this, and the first such one."""
        order = np.argsort(earlier.hashes, kind="stable")
        known, found = earlier.hashes[order], [np.zeros((2, 0), np.int64)]
        for start in range(0, len(self.hashes) if len(known) else 0, SEARCHED_AT_ONCE):
            hashes = self.hashes[start : start + SEARCHED_AT_ONCE]
            at = np.minimum(np.searchsorted(known, hashes), len(known) - 1)
            pairs = np.stack([start + np.arange(len(hashes)), order[at]])
            is_copy = (known[at] == hashes) & (hashes != EMPTY)
            found.append(pairs[:, is_copy & (earlier is not self or pairs[0] != pairs[1])])
        copies, origins = np.hstack(found)
        return copies, origins

    def warn_of_copies(self, kind: str, copies: Offsets, origins: Offsets, other: Audit) -> None:
        def describe(k: int) -> tuple[str, str]:
            return self.places[copies[k]], f"the same text as {other.places[origins[k]]}"

        self._warn(kind, len(copies), describe)

    def _warn(self, kind: str, count: int, describe: Callable[[int], tuple[str, str]]) -> None:
        """Only the warnings that will be listed are worded."""
        listed = min(count, max(MOST_LISTED - self.diagnostics.warning_counts[kind], 0))
        for k in range(listed):
            self.diagnostics.warn(kind, *describe(k))
        if count > listed:
            self.diagnostics.warning_counts[kind] += count - listed

    def _check_repeats(self) -> int:
        copies, origins = self.shared_with(self)
        self.warn_of_copies("repeated", copies, origins, self)
        return len(copies)

    def _entities_of(self, block: Corpus) -> SpanLabels | None:
        if has_entities(block):
            return span_labels_of(block)
        columns = labellings_of(block)
        for number, labelling in enumerate(columns):
            totals = np.bincount(labelling.ids, minlength=len(labelling.names)).tolist()
            self._labels.update(dict(zip(labelling.names, totals, strict=True)))
            if tagset := tagset_of(labelling):
                scheme = self._schemes.get(number) or tagset.detect_scheme(*labelling[1:3])
                self._schemes[number] = scheme
                self._check_transitions(block, labelling, tagset, scheme)
        return tags_as_spans(columns)

    def _check_transitions(
        self, block: Corpus, labelling: Labelling, tagset: Tagset, scheme: str | None
    ) -> None:
        """Where no scheme has a majority, the labels are held to the nearest."""
        names, ids, offsets, *_ = labelling
        nearest = scheme or ("BIOES" if END in tagset.roles else "BIO")
        allowed, filled = tagset.constraints(nearest), np.diff(offsets) > 0
        firsts, lasts = offsets[:-1][filled], offsets[1:][filled] - 1
        enters = np.append(True, allowed.transitions[ids[:-1], ids[1:]])
        enters[firsts] = allowed.start[ids[firsts]]
        # Token t has the code 2t for how it is entered, and 2t + 1 for ending its sequence.
        codes = np.append(2 * np.flatnonzero(~enters), 2 * lasts[~allowed.end[ids[lasts]]] + 1)
        codes.sort()
        texts = SequenceTexts(inputs_of(block))

        def describe(k: int) -> tuple[str, str]:
            token, is_last = divmod(int(codes[k]), 2)
            sequence = int(np.searchsorted(offsets, token, "right")) - 1
            index = token - offsets[sequence]
            cause = f"follow {names[ids[token - 1]]}" if index else "start a sequence"
            return place_of(block, sequence), (
                f"at token {index + 1} ({shown(texts[sequence][index])}), {names[ids[token]]} "
                f"cannot {'end a sequence' if is_last else cause} in {nearest}"
            )

        self._warn("illegal transition", len(codes), describe)

    def _check_overlaps(self, block: Corpus, spans: SpanLabels, texts: SequenceTexts) -> None:
        """Nesting is ordinary and only counted. The other overlaps are also listed."""
        owners, counts = spans.owners, self._overlaps
        counts["depth"] = max(counts["depth"], int(len(owners) > 0))
        overlaps_next = (spans.starts[1:] < spans.ends[:-1]) & (owners[1:] == owners[:-1])
        sequences = np.unique(owners[1:][overlaps_next])
        sizes = np.diff(spans.offsets)[sequences]
        chosen = ranges(spans.offsets[sequences], sizes)
        columns = (spans.starts, spans.ends, np.array(spans.names, object)[spans.types])
        rows = list(zip(*(column[chosen].tolist() for column in columns), strict=True))
        bounds = pairwise([0, *sizes.cumsum().tolist()])
        for sequence, (low, high) in zip(sequences.tolist(), bounds, strict=True):
            for kind, verb, *pair in overlaps_in(rows[low:high], counts):
                first, second = (described(Entity(*x, texts.text(sequence, *x[:2]))) for x in pair)
                self.diagnostics.warn(kind, place_of(block, sequence), f"{first} {verb} {second}")


type Span = tuple[int, int, str]


def overlaps_in(spans: list[Span], counts: dict[str, int]) -> list[tuple[str, str, Span, Span]]:
    """Count how the ordered spans of a sequence overlap, and return those that are not nested."""
    still_open: list[Span] = []
    found = []
    for span in spans:
        start, end, _ = span
        still_open = [other for other in still_open if other[1] > start]
        counts["depth"] = max(counts["depth"], len(still_open) + 1)
        if still_open:
            counts["nested"] += any(x[1] >= end and x[:2] != span[:2] for x in still_open)
            if crossed := next((other for other in still_open if other[1] < end), None):
                counts["crossing"] += 1
                found.append(("crossing", "crosses", span, crossed))
            if still_open[-1][:2] == span[:2]:
                counts["doubly_typed"] += 1
                found.append(("doubly typed", "is also", span, still_open[-1]))
        still_open.append(span)
    return found


def in_order(spans: SpanLabels) -> SpanLabels:
    """Within each sequence by start, the longest first, then by type."""
    order = np.lexsort((spans.types, -spans.ends, spans.starts, spans.owners))
    return SpanLabels(
        spans.names, spans.types[order], spans.starts[order], spans.ends[order], spans.offsets
    )
