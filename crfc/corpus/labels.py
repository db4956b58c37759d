"""Labels as numbers."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from _crfc import InputError
from _crfc.text.cells import Cells, pack_strings
from crfc._arrays import Array, Ids, Offsets, offsets_of, ranges
from crfc.errors import DataError, located

# Joins the members of a set of labels while they are packed as text. No file can contain it.
JOINER = "\0"


class Labelling(NamedTuple):
    """Token k has the label names[ids[k]]. The names are sorted.

    A partly known label has the id -1 - n, and is one of choices[n], or anything if that is None.
    """

    names: tuple[str, ...]
    ids: Ids
    offsets: Offsets
    choices: tuple[frozenset[str] | None, ...] = ()

    @classmethod
    def of_column(cls, cells: Cells, column: int) -> Self:
        found, ids = cells.distinct(column)
        return cls(tuple(found), ids, np.frombuffer(cells.offsets, np.int64)).including(())

    @classmethod
    def of_lists(cls, labels: list[Sequence[Any]]) -> Self:
        """A label is a string, a collection of possible strings, or None for unknown."""
        try:
            return cls.of_column(pack_strings(*labels), 0)
        except InputError:
            spelt = [list(map(as_text, row)) if is_list(row) else row for row in labels]
        try:
            packed = cls.of_column(pack_strings(*spelt), 0)
        except InputError as error:
            raise located(error, advice="each token needs a label that is a string") from None
        sets = [name for name in packed.names if name.startswith(JOINER)]
        return packed.with_choices(
            {name: frozenset(name.split(JOINER)[2:]) or None for name in sets}
        )

    def including(self, labels: Iterable[str], without: Iterable[str] = ()) -> Self:
        """The same labelling, numbered for a changed set of names."""
        names = tuple(sorted({*self.names, *labels}.difference(without)))
        numbers = {name: number for number, name in enumerate(names)}
        renumbered = [numbers.get(name, 0) for name in self.names] + [*range(-len(self.choices), 0)]
        return self._replace(names=names, ids=np.array(renumbered, np.int32)[self.ids])

    def with_choices(self, meanings: dict[str, frozenset[str] | None]) -> Self:
        """Reinterpret some names as sets of labels."""
        numbers = np.array([*range(len(self.names)), *range(-len(self.choices), 0)], np.int32)
        for n, name in enumerate(meanings, len(self.choices)):
            numbers[self.names.index(name)] = -1 - n
        marked = self._replace(ids=numbers[self.ids], choices=(*self.choices, *meanings.values()))
        members = {label for choice in meanings.values() for label in choice or ()}
        return marked.including(members, without=meanings)

    def read_as_partial(self) -> Self:
        """Take "?" for an unknown label and "A|B" for a choice."""
        return self.with_choices(
            {
                name: None if name == "?" else frozenset(filter(None, name.split("|"))) or None
                for name in self.names
                if name == "?" or "|" in name
            }
        )

    def meaning(self, spellings: dict[str, str]) -> Self:
        """Let each label stand for all those that are spelt like it, if there are any."""

        def meant(labels: Iterable[str]) -> frozenset[str]:
            return frozenset(
                own for own, spelt in spellings.items() if spelt in labels
            ) or frozenset(labels)

        choices = tuple(choice and meant(choice) for choice in self.choices)
        changed = {name: meant([name]) for name in self.names if meant([name]) != {name}}
        respelt = self._replace(choices=choices).with_choices({**changed})
        return respelt.including(label for choice in respelt.choices for label in choice or ())

    def take(self, sequences: Array) -> Self:
        lengths = np.diff(self.offsets)[sequences]
        ids = self.ids[ranges(self.offsets[sequences], lengths)]
        used = np.bincount(ids[ids >= 0], minlength=len(self.names))
        unused = [name for name, count in zip(self.names, used, strict=True) if not count]
        return self._replace(ids=ids, offsets=offsets_of(lengths)).including((), without=unused)

    def lists(self) -> list[list[str]]:
        flat = np.array(self.names, object)[self.ids].tolist()
        return [flat[start:end] for start, end in pairwise(self.offsets.tolist())]

    def check_lengths(self, offsets: Offsets) -> None:
        """Require a label for every token of the sequences with these offsets."""
        if len(offsets) != len(self.offsets):
            raise DataError(
                f"there are {len(offsets) - 1} sequences but {len(self.offsets) - 1} label lists"
            )
        tokens, labels = np.diff(offsets), np.diff(self.offsets)
        for s in np.flatnonzero(tokens != labels)[:1]:
            raise DataError(f"sequence {s} has {tokens[s]} tokens but {labels[s]} labels")


def zipped(columns: Sequence[Labelling]) -> list[list[tuple[str, ...]]]:
    rows = zip(*(column.lists() for column in columns), strict=True)
    return [list(zip(*row, strict=True)) for row in rows]


def unzipped(labels: list[Any]) -> list[list[Any]]:
    """The label lists of each column. Tokens have a tuple of labels if there are several."""
    first = next((row[0] for row in labels if isinstance(row, list | tuple) and row), None)
    if not (isinstance(first, tuple) and first):
        return [labels]
    for number, row in enumerate(labels):
        if not is_list(row) or any(not isinstance(x, tuple) or len(x) != len(first) for x in row):
            raise DataError(
                f"sequence {number}: each token needs a tuple of {len(first)} labels, one for each "
                "layer, as the first has; a choice of labels is a set"
            )
    return [[[each[k] for each in row] for row in labels] for k in range(len(first))]


def is_list(items: object) -> bool:
    return isinstance(items, Iterable) and not isinstance(items, str | bytes)


def as_text(label: Any) -> Any:
    """Leaves alone what is no partial label, for `pack_rows` to accept or refuse."""
    if label is None:
        return JOINER
    if (
        isinstance(label, list | set | frozenset)
        and label
        and all(isinstance(member, str) for member in label)
    ):
        return JOINER.join(["", "", *sorted(set(label))])
    return label
