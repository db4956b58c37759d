"""Term lists, and the attributes that their matches give."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from _crfc.buffer import Buffer
from _crfc.features import terms
from _crfc.features.attributes import Attributes
from _crfc.features.functions import Function
from _crfc.table import Table
from _crfc.text.cells import Cells
from crfc._arrays import Array, Ids, Offsets, distinct, offsets_of
from crfc.corpus.text import Path, read_text
from crfc.corpus.tokens import tokenise
from crfc.errors import DataError
from crfc.features.extraction import Collected, collect_names
from crfc.features.functions import Call, Source, compile_sources

# Terms match whatever their width, case and spaces.
NORMALISER = compile_sources(
    [Source(0, (Call(Function.NORM), Call(Function.LOWER), Call(Function.NOSPACE)))]
)

# The lists that are mined from the training entities have names that start with this.
MINED = "seen "
LISTED = 255  # the count of a prefix that a user gave, which is never pruned

TermLists = Mapping[str, Path | Iterable[str]]


@dataclass(frozen=True)
class Dictionary:
    """The keys of all prefixes of all terms. No term's text is kept.

    Prefix n is a whole term for the entries offsets[n] to offsets[n + 1], and entry e belongs to
    the list names[classes[e]]. If terms were mined, `counts` says how many training entities start
    with each prefix, so that a small model can do without the rare ones.
    """

    names: tuple[str, ...]
    table: Table
    offsets: Offsets
    classes: Ids
    counts: Array | None = None  # uint8

    @classmethod
    def build(cls, names: Iterable[str], prefixes: Array, keys: Array, classes: Array) -> Self:
        """Term k has keys[k], which is among the prefixes, and classes[k]."""
        # Whole terms come first, so that the matcher knows the others by their numbers alone.
        whole, others = (
            distinct(each.astype(np.int64)).view(np.uint64) for each in (keys, prefixes)
        )
        table = Table.of(np.append(whole, others[Table.of(whole).find(others) < 0]))
        pairs = distinct(table.find(keys).astype(np.int64) << 31 | classes)
        sizes = np.bincount(pairs >> 31, minlength=table.size)
        return cls(tuple(names), table, offsets_of(sizes), (pairs & 2**31 - 1).astype(np.int32))

    @classmethod
    def empty(cls) -> Self:
        return cls.build((), np.zeros(0, np.uint64), np.zeros(0, np.uint64), np.zeros(0, np.int32))

    @classmethod
    def of_spans(
        cls, names: Iterable[str], normalised: Cells, starts: Array, ends: Array, classes: Array
    ) -> Self:
        prefixes = terms.prefix_keys(normalised, 0, starts, ends)
        built = cls.build(names, prefixes, prefixes[np.cumsum(ends - starts) - 1], classes)
        counts = np.bincount(built.table.find(prefixes)).clip(0, LISTED - 1)
        return replace(built, counts=counts.astype(np.uint8))

    @classmethod
    def of_lists(cls, lists: TermLists) -> Self:
        """Each list is a file with a term on each line, up to any tab, or the terms themselves."""
        loaded = [read_terms(name, source) for name, source in checked_lists(lists).items()]
        characters = tokenise([term for found in loaded for term in found], "characters")
        starts, ends = characters.offsets[:-1], characters.offsets[1:]
        classes = np.repeat(np.arange(len(loaded)), [len(found) for found in loaded])
        normalised = NORMALISER.derive(characters.cells)
        return replace(cls.of_spans(lists, normalised, starts, ends, classes), counts=None)

    def term_keys(self) -> Array:
        """Of each entry."""
        return self.table.keys().repeat(np.diff(self.offsets))

    def sizes(self) -> dict[str, int]:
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
            np.append(self.table.keys(), other.table.keys()),
            np.append(self.term_keys(), other.term_keys()[entries]),
            np.append(self.classes, renumbered[other.classes[entries]]),
        )
        counts = np.zeros(built.table.size, np.uint8)
        for each in (self, other):
            at = built.table.find(each.table.keys())
            counts[at] = np.maximum(counts[at], LISTED if each.counts is None else each.counts)
        return replace(built, counts=counts if (counts < LISTED).any() else None)

    @cached_property
    def _matcher(self) -> terms.Matcher:
        return terms.Matcher(self.table, self.offsets)

    def find(self, cells: Cells) -> Buffer:
        """Every match in the first column, as records of terms.MATCH."""
        return self._matcher.find(NORMALISER.derive(cells), 0)

    def vocabulary(self) -> Collected:
        return collect_names(f"dict:{name}:{end}" for name in self.names for end in terms.SUFFIXES)

    def marked(self, attributes: Attributes, matches: Buffer, new_ids: Ids) -> Attributes:
        return terms.Marker(self.classes, new_ids).mark(attributes, matches)


def mined_name(type_name: str, usually: bool = True) -> str:
    return f"{MINED}{'usually' if usually else 'sometimes'} as {type_name}"


def checked_lists(lists: TermLists) -> TermLists:
    if not isinstance(lists, Mapping) or not all(isinstance(name, str) and name for name in lists):
        raise DataError('term lists are given by name, as in {"drug": "drugs.txt"}')
    return lists


def read_terms(name: str, source: Path | Iterable[str]) -> list[str]:
    if isinstance(source, str | os.PathLike):
        where = os.fspath(source)
        try:
            lines = read_text(source).split("\n")
        except DataError as error:
            raise DataError(f"{str(error).partition(';')[0]}; save term lists as UTF-8") from None
        items = [line.strip().partition("\t")[0] for line in lines]
    else:
        where, items = f"the list {name!r}", list(source)
    for number, term in enumerate(items, 1):
        if not isinstance(term, str) or len(term) > terms.MAX_LENGTH:
            raise DataError(
                f"{where}, line {number}: a term is a string of at most {terms.MAX_LENGTH} "
                f"characters, not {term!r:.40}"
            )
    if not (found := [term.strip() for term in items if term.strip()]):
        raise DataError(f"{where} has no terms")
    return found
