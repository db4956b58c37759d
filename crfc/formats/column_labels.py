"""Which columns of a file hold its labels, as its first rows show."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from _crfc.text.cells import Cells
from crfc.corpus.labels import Labelling
from crfc.corpus.tagsets import MOST_PAIRED_LABELS, tagset_of
from crfc.errors import DataError
from crfc.formats.options import LabelColumn
from crfc.schemes import OUTSIDE, Tagset
from crfc.spans import Spans

FILLERS = ("-", "_", "*", "-X-", "")
NUMBER = re.compile(r"-?\d*\.?\d+(?:e-?\d+)?")
TAG = re.compile(r"[A-Z][A-Z\d$_+-]*|\W+")  # as parts of speech are spelt
PREFIXED = re.compile(r"[BIMES][-_].")
CHUNK_TYPES = {"NP", "VP", "PP", "NC", "VC", "PC"}


@dataclass(frozen=True)
class Column:
    """One column of the first rows."""

    values: Labelling

    @cached_property
    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.values.ids, minlength=len(self.values.names)).tolist()
        return dict(zip(self.values.names, counts, strict=True))

    @cached_property
    def tagset(self) -> Tagset | None:
        """If nearly all the cells are tags that mark entities, or O."""
        names = self.values.names
        if len(names) > MOST_PAIRED_LABELS or not (tagset := tagset_of(self.values)):
            return None
        if tagset.plain_scheme:
            is_named = any(name[:1].isalpha() or name[:1] == "<" for name in tagset.type_names)
            return tagset if is_named and {"0", *FILLERS}.isdisjoint(names) else None
        known = (name for name, role in zip(names, tagset.roles, strict=True) if role != OUTSIDE)
        return tagset if self.share({*known, "O", "o"}) >= 0.8 else None

    @property
    def has_tags(self) -> bool:
        """Also if there are slips among them, which are for the check of labels to name."""
        names = self.values.names
        if self.tagset or names == ("O",) or len(names) > MOST_PAIRED_LABELS:
            return len(names) <= MOST_PAIRED_LABELS
        prefixed = {*filter(PREFIXED.match, names)}
        return bool(prefixed) and self.share({*prefixed, "O"}) >= 0.6

    @cached_property
    def entities(self) -> Spans:
        values = self.values
        return self.tagset.spans(values.ids, values.offsets) if self.tagset else Spans.joined([])

    @property
    def types(self) -> set[str]:
        return {*self.tagset.type_names} if self.tagset else set()

    @property
    def is_idle(self) -> bool:
        """Whether it holds mostly placeholders, as a column of comments does, or fractions."""
        names = self.values.names
        is_fraction = all(map(NUMBER.fullmatch, names)) and any("." in name for name in names)
        return self.share({*FILLERS}) >= 0.5 or is_fraction

    def share(self, values: set[str]) -> float:
        return sum(self.counts.get(value, 0) for value in values) / len(self.values.ids)


class SampleColumns:
    """`place` is that of the first row, for messages."""

    def __init__(self, cells: Cells, titles: tuple[str, ...], source: str, place: str) -> None:
        self.cells, self.titles, self.source, self.place = cells, titles, source, place
        self.width = cells.columns
        self._columns: dict[int, Column] = {}

    def __getitem__(self, number: int) -> Column:
        if number not in self._columns:
            names, ids = self.cells.distinct(number)  # left unsorted, as they may be many words
            offsets = np.frombuffer(self.cells.offsets, np.int64)
            self._columns[number] = Column(Labelling(tuple(names), ids, offsets))
        return self._columns[number]

    def first(self, number: int) -> str:
        """A column's first cell, which can rule out much before the whole column is read."""
        return self.cells.recut(np.arange(2)).rows(0)[0][number]

    def named(self, choice: LabelColumn, what: str = "label column") -> list[int]:
        """From a number or a title, a list of them, or text such as "2,3"."""
        items = choice if isinstance(choice, list | tuple | range) else [choice]
        numbers = {title.lower(): n for n, title in enumerate(self.titles)}
        numbers |= {str(n): n % self.width for n in range(-self.width, self.width)}
        names = [name.strip() for item in items for name in str(item).split(",")]
        for name in names:
            if name.lower() not in numbers:
                shown = name if isinstance(choice, int) else repr(name)
                raise DataError(
                    f"{self.source} has no {what} {shown}: its columns are 0 to {self.width - 1}"
                    + f" ({', '.join(self.titles)})" * bool(self.titles)
                )
        return [numbers[name.lower()] for name in names]

    def named_labels(self, choice: LabelColumn) -> list[int]:
        self.check_width()
        chosen = self.named(choice)
        if not 0 < len(set(chosen)) == len(chosen) < self.width:
            raise DataError(
                f"{self.source} cannot have the label columns {choice!r}: name each once, and "
                "leave a column for the tokens"
            )
        return chosen

    def check_width(self) -> None:
        if self.width == 1:
            raise DataError(
                f"{self.place}: a row needs a token and a label, separated by spaces or tabs, but "
                "this has one column; if the labels are in another file, name it with --labels"
            )

    def find_labels(self) -> list[int]:
        """The last column, unless another is plainly the one."""
        self.check_width()
        last = self.width - 1
        if self[last].has_tags:
            return self._with_outer_layers(last)
        if self.has_labels_first():
            return [0]
        if not (tagged := [n for n in range(1, last) if self[n].tagset]):
            return [last]
        if all(self[n].is_idle for n in range(tagged[-1] + 1, self.width)):
            return self._with_outer_layers(tagged[-1])
        raise DataError(
            f"{self.place}: column {tagged[-1]} has tags that mark entities, but labels usually "
            f"come last; pass --label-column {tagged[-1]} or --label-column {last} (label_column= "
            "in Python)"
        )

    def has_labels_first(self) -> bool:
        """Tags that mark entities, or a few parts of speech before many words."""
        first, last = self[0], self[self.width - 1]
        if last.has_tags:
            return False
        tags, words = first.values.names, last.values.names
        if first.has_tags:  # letters, as of a protein, can pass for bare roles
            return first.types != {""} or len(words) > len(tags)
        return 5 < len(tags) < len(words) / 4 and all(map(TAG.fullmatch, tags))

    def check_no_second_list(self, labels: list[int], inputs: list[int]) -> None:
        """Refuse an input that marks the same entities, as coarse types do beside fine ones."""
        for label in labels if len(inputs) > 1 else ():
            for other in inputs[1:] if self[label].tagset else ():
                if (self[other].types - self[label].types) & CHUNK_TYPES:
                    continue  # where every noun phrase is a name, that is by chance
                ours, theirs = self[label].entities, self[other].entities
                if 20 * same_spans(ours, theirs) >= 9 * (len(ours.starts) + len(theirs.starts)):
                    both = listed(sorted([*labels, other]))
                    raise DataError(
                        f"{self.place}: column {other} marks the same entities as the labels in "
                        f"column {label}, so as input it would give the answers away; pass "
                        f"--column {listed([n for n in inputs if n != other])} to leave it out, "
                        f"--label-column {both} to learn both, or --column {listed(inputs)} if it "
                        "is known when tagging (column= and label_column= in Python)"
                    )

    def _with_outer_layers(self, column: int) -> list[int]:
        """Add the columns before this one, while each holds the entities around the next's."""
        if column < 2 or not self[column - 1].tagset or self[column - 1].types & CHUNK_TYPES:
            return [column]
        outer, inner = self[column - 1], self[column]
        starts, ends, _ = outer.entities
        around = np.searchsorted(starts, inner.entities.starts, "right") - 1
        inside = np.count_nonzero((around >= 0) & (ends[around] >= inner.entities.ends))
        count = len(inner.entities.starts)
        is_nested = (
            10 * inside >= 9 * count
            and 2 * count <= len(starts)
            and 2 * same_spans(outer.entities, inner.entities) <= count
            and outer.types != {""}  # a segmentation, which holds every token, is input
            and (not count or not outer.types.isdisjoint(inner.types))
        )
        return [*self._with_outer_layers(column - 1), column] if is_nested else [column]


def same_spans(first: Spans, second: Spans) -> int:
    """How many are in both, whatever their types."""
    ours, theirs = (spans.starts << 32 | spans.ends for spans in (first, second))
    return len(np.intersect1d(ours, theirs))


def listed(numbers: list[int]) -> str:
    return ",".join(map(str, numbers))
