"""Labels as numbers."""

from collections.abc import Iterable, Sequence
from itertools import chain, pairwise, repeat
from operator import itemgetter
from typing import Any, NamedTuple, Self

import numpy as np

from _crfc import InputError
from _crfc.text.cells import Cells, pack_strings
from crfc._arrays import Array, Doubles, Ids, Offsets, offsets_of, ranges
from crfc.errors import DataError, located
from crfc.spans import Entity, renumbering
lazy from _crfc.entities.records import join_tokens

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
    plain_scheme: str | None = None  # how labels without B- mark entities, as the whole file shows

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

    @classmethod
    def joined(cls, parts: Sequence[Labelling]) -> Self:
        """The sequences of all the parts."""
        names = tuple(sorted({name for part in parts for name in part.names}))
        offsets = joined_offsets(part.offsets for part in parts)
        ids, at = np.empty(offsets[-1], np.int32), 0
        choices: tuple[frozenset[str] | None, ...] = ()
        for part in parts:
            unknown = np.arange(-len(part.choices), 0, dtype=np.int32) - len(choices)
            numbers = np.concatenate([renumbering(part.names, names), unknown])
            ids[at : at + len(part.ids)] = numbers[part.ids]
            at, choices = at + len(part.ids), choices + part.choices
        schemes = (part.plain_scheme for part in reversed(parts))
        return cls(names, ids, offsets, choices, next(filter(None, schemes), None))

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
        lengths = self.offsets[sequences + 1] - self.offsets[sequences]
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


class LabelColumns(NamedTuple):
    """A label for each token, in one column or several."""

    columns: tuple[Labelling, ...]

    @classmethod
    def joined(cls, parts: Sequence[LabelColumns]) -> Self:
        columns = zip(*(part.columns for part in parts), strict=True)
        return cls(tuple(map(Labelling.joined, columns)))

    def take(self, sequences: Array) -> Self:
        return type(self)(tuple(column.take(sequences) for column in self.columns))

    def lists(self) -> list[Any]:
        return zipped(self.columns) if len(self.columns) > 1 else self.columns[0].lists()


class SpanLabels(NamedTuple):
    """Sequence s has the entities offsets[s] to offsets[s + 1], which lie within it.

    Starts and ends count the code points of its text, or its tokens. The names are sorted.
    """

    names: tuple[str, ...]
    types: Ids
    starts: Offsets
    ends: Offsets
    offsets: Offsets
    probabilities: Doubles | None = None  # of predictions

    @classmethod
    def of_lists(cls, rows: Sequence[Sequence[Sequence[Any]]]) -> Self:
        """From sound entities, which are `Entity` or (start, end, label)."""
        spans = list(chain.from_iterable(rows))
        starts, ends = (np.fromiter(map(itemgetter(k), spans), np.int64) for k in (0, 1))
        labels = Labelling.of_lists([list(map(itemgetter(2), spans))])
        offsets = offsets_of(np.fromiter(map(len, rows), np.int64))
        chances = np.array([span[4] if len(span) > 4 else 1.0 for span in spans])
        probabilities = None if (chances == 1).all() else chances
        return cls(labels.names, labels.ids, starts, ends, offsets, probabilities)

    @classmethod
    def joined(cls, parts: Sequence[SpanLabels]) -> Self:
        types = Labelling.joined([part.type_labels for part in parts])
        starts = np.concatenate([part.starts for part in parts])
        ends = np.concatenate([part.ends for part in parts])
        probabilities = None
        if any(part.probabilities is not None for part in parts):
            probabilities = np.concatenate([part.probabilities_or_ones for part in parts])
        return cls(types.names, types.ids, starts, ends, types.offsets, probabilities)

    @property
    def type_labels(self) -> Labelling:
        return Labelling(self.names, self.types, self.offsets)

    @property
    def probabilities_or_ones(self) -> Doubles:
        return np.ones(len(self.types)) if self.probabilities is None else self.probabilities

    @property
    def owners(self) -> Offsets:
        """The sequence of each entity."""
        return np.arange(len(self.offsets) - 1).repeat(np.diff(self.offsets))

    def take(self, sequences: Array) -> Self:
        names, types, offsets, *_ = self.type_labels.take(sequences)
        chosen = ranges(self.offsets[sequences], np.diff(offsets))
        chances = None if self.probabilities is None else self.probabilities[chosen]
        return type(self)(names, types, self.starts[chosen], self.ends[chosen], offsets, chances)

    def lists(self, sequences: Sequence[Any] | Cells) -> list[list[Entity]]:
        """As objects, each with the text that it covers in `sequences`."""
        starts, ends, owners = self.starts.tolist(), self.ends.tolist(), self.owners
        if isinstance(sequences, Cells):
            first = np.frombuffer(sequences.offsets, np.int64)[owners]
            texts = join_tokens(sequences, first + self.starts, first + self.ends, b" ").strings()
        else:
            own = map(sequences.__getitem__, owners.tolist())
            texts = list(map(text_of, own, starts, ends, strict=True))
        labels = np.array(self.names, object)[self.types].tolist()
        members = zip(starts, ends, labels, texts, self.probabilities_or_ones.tolist(), strict=True)
        flat = list(map(tuple.__new__, repeat(Entity), members))  # Entity() would run Python code
        return [flat[start:end] for start, end in pairwise(self.offsets.tolist())]


def text_of(sequence: Any, start: int, end: int) -> str:
    """Part of a raw text, or some tokens with spaces between them."""
    if isinstance(sequence, str):
        return sequence[start:end]
    rows = getattr(sequence, "tokens", sequence)[start:end]
    # A token that is features goes by the first of them.
    return " ".join([row if isinstance(row, str) else str(next(iter(row), "")) for row in rows])


def joined_offsets(parts: Iterable[Offsets]) -> Offsets:
    return offsets_of(np.concatenate([np.zeros(0, np.int64), *map(np.diff, parts)]))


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
