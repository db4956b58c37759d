"""Terms as a table of hashes, and their matches in tokens."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from _crfc.buffer import Buffer
from _crfc.features import terms
from _crfc.features.functions import Function
from _crfc.table import Table
from _crfc.text.cells import Cells
from crfc._arrays import Array, Ids, Offsets, distinct, offsets_of
from crfc.corpus.tokens import tokenise
from crfc.features.functions import Call, Source, compile_sources
from crfc.features.stored import Stored, StoredArrays, are_strings, require
from crfc.features.term_lists import Terms

# Terms match whatever their width, case and spaces.
NORMALISER = compile_sources(
    [Source(0, (Call(Function.NORM), Call(Function.LOWER), Call(Function.NOSPACE)))]
)

# The lists that are mined from the training entities have names that start with this.
MINED = "seen "
LISTED = 255  # the count of a key that a user gave, which is never pruned
PACKED_BYTES = 15  # for each key of a packed file: itself, sizes, a count, an offset and a class


@dataclass(frozen=True)
class Dictionary:
    """The keys of whole terms, and of their anchors: their first `anchor` characters.

    Key n is a term for the entries offsets[n] to offsets[n + 1], and entry e belongs to the list
    names[classes[e]]. `sizes` tells how long the terms of each anchor are. If terms were mined,
    `counts` says how many training entities have each key, so that a small model can do without the
    rare ones. The terms of a format-1 model have all their prefixes in place of an anchor.
    """

    names: tuple[str, ...]
    table: Table
    offsets: Offsets
    classes: Ids
    anchor: int
    sizes: Array  # uint32
    counts: Array | None = None  # uint8
    has_prefixes: bool = False

    @classmethod
    def build(
        cls,
        names: Iterable[str],
        keys: Array,
        classes: Array,
        anchor: int,
        anchors: Array,
        sizes: Array,
    ) -> Self:
        """Term k has keys[k] and classes[k]. Anchor k has the key anchors[k], and sizes[k]."""
        # Whole terms come first, so that the matcher knows the others by their numbers alone.
        whole, others = (
            distinct(each.astype(np.int64)).view(np.uint64) for each in (keys, anchors)
        )
        table = Table.of(np.append(whole, others[Table.of(whole).find(others) < 0]))
        pairs = distinct(table.find(keys).astype(np.int64) << 31 | classes)
        offsets = offsets_of(np.bincount(pairs >> 31, minlength=table.size))
        sizes = terms.united_sizes(table.find(anchors), sizes, table.size)
        classes = (pairs & 2**31 - 1).astype(np.int32)
        return cls(tuple(names), table, offsets, classes, anchor, sizes)

    @classmethod
    def empty(cls, anchor: int) -> Self:
        return cls.of_lists({}, anchor)

    @classmethod
    def of_spans(
        cls,
        names: Iterable[str],
        normalised: Cells,
        starts: Array,
        ends: Array,
        classes: Array,
        anchor: int,
    ) -> Self:
        keys, anchors, sizes = terms.span_keys(normalised, starts, ends, anchor)
        built = cls.build(names, keys, classes, anchor, anchors, sizes)
        counts = np.bincount(built.table.find(np.append(keys[keys != anchors], anchors)))
        return replace(built, counts=counts.clip(0, LISTED - 1).astype(np.uint8))

    @classmethod
    def of_lists(cls, lists: Mapping[str, Terms], anchor: int) -> Self:
        characters = tokenise([*each for each in lists.values()], "characters")
        starts, ends = characters.offsets[:-1], characters.offsets[1:]
        classes = np.repeat(np.arange(len(lists)), [len(each) for each in lists.values()])
        normalised = NORMALISER.derive(characters.cells)
        return replace(cls.of_spans(lists, normalised, starts, ends, classes, anchor), counts=None)

    def term_keys(self) -> Array:
        """Of each entry."""
        return self.table.keys().repeat(np.diff(self.offsets))

    def term_counts(self) -> dict[str, int]:
        counts = np.bincount(self.classes, minlength=len(self.names))
        return dict(zip(self.names, counts.tolist(), strict=True))

    def merged(self, other: Dictionary | None, entries: Array | slice = slice(None)) -> Self:
        """With these entries of another dictionary. Lists of the same name become one."""
        if other is None:
            return self
        names = list(dict.fromkeys(self.names + other.names))
        renumbered = np.array([names.index(name) for name in other.names], np.int32)
        built = self.build(
            names,
            np.append(self.term_keys(), other.term_keys()[entries]),
            np.append(self.classes, renumbered[other.classes[entries]]),
            self.anchor or other.anchor,
            np.append(self.table.keys(), other.table.keys()),
            np.append(self.sizes, other.sizes),
        )
        counts = np.zeros(built.table.size, np.uint8)
        for each in (self, other):
            at = built.table.find(each.table.keys())
            counts[at] = np.maximum(counts[at], LISTED if each.counts is None else each.counts)
        return replace(
            built,
            counts=counts if (counts < LISTED).any() else None,
            has_prefixes=self.has_prefixes or other.has_prefixes,
        )

    def commonest(self, room: float) -> Self:
        """Without the rarest mined terms, as far as they need more `room` in a packed file.

        No anchor or prefix is rarer than its terms, so every term that is left is still found.
        """
        if (counts := self.counts) is None:
            return self
        at_least = np.bincount(counts[counts < LISTED])[::-1].cumsum()  # from the highest down
        kept = counts >= np.count_nonzero(PACKED_BYTES * at_least > room)
        entries = np.diff(self.offsets)
        return replace(
            self,
            table=Table.of(self.table.keys()[kept]),
            offsets=offsets_of(entries[kept]),
            classes=self.classes[kept.repeat(entries)],
            sizes=self.sizes[kept],
            counts=counts[kept],
        )

    @cached_property
    def _matcher(self) -> terms.Matcher:
        return terms.Matcher(self.table, self.offsets, self.sizes, self.anchor)

    def find(self, cells: Cells) -> Buffer:
        """Every match in the first column, as records of terms.MATCH."""
        normalised = NORMALISER.derive(cells)
        matches = self._matcher.find(normalised, self.has_prefixes)
        if self.has_prefixes and self.anchor:  # terms were added to a format-1 model
            both = bytes(matches) + bytes(self._matcher.find(normalised))
            return Buffer.of(np.unique(np.frombuffer(both, terms.MATCH)))
        return matches

    def store(self) -> Stored:
        return Stored(
            {"names": self.names, "anchor": self.anchor, "has_prefixes": self.has_prefixes},
            {
                "": self.table,
                "offsets": self.offsets,
                "classes": self.classes,
                "counts": self.counts,
                "sizes": self.sizes if self.anchor else None,
            },
        )

    @classmethod
    def load(cls, header: dict[str, Any], arrays: StoredArrays) -> Self:
        names, anchor, table = tuple(header["names"]), header["anchor"], arrays.table("")
        require(are_strings(names) and len({*names}) == len(names), "its lists have bad names")
        require(type(anchor) is int and 0 <= anchor <= terms.MAX_ANCHOR, "its anchors are too long")
        classes = arrays.classes("classes", len(names))
        offsets = arrays.offsets("offsets", len(classes), "<i8")
        sizes = arrays.array("sizes", "<u4") if anchor else np.zeros(table.size, np.uint32)
        counts = arrays.array("counts", "|u1") if "counts" in arrays else None
        lengths = {len(offsets) - 1, len(sizes), table.size if counts is None else len(counts)}
        require(lengths == {table.size}, "the arrays of its terms differ in size")
        has_prefixes = header["has_prefixes"] is True or not anchor
        return cls(names, table, offsets, classes, anchor, sizes, counts, has_prefixes)


def mined_name(type_name: str, usually: bool = True) -> str:
    return f"{MINED}{'usually' if usually else 'sometimes'} as {type_name}"
