"""What each column of a file is for. It is decided once, from the first rows."""

import re
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from _crfc.text.cells import Cells, pack_columns, pack_strings
from crfc._arrays import Doubles, Flags, Offsets
from crfc.corpus.labels import Labelling
from crfc.errors import DataError
from crfc.formats.column_labels import Column, SampleColumns, listed
from crfc.formats.options import ReadOptions
from crfc.formats.tables import selected

# Such as 3 or 3.0; a WebAnno position, 1-3; or offsets, 10:14. The last number tells the order.
POSITION = re.compile(r"(\d{1,9})\.0|(?:\d{1,9}[-.:,])?(\d{1,9})")
# Weibo NER gives each character its position in its word, and WikiANN each word its language.
WITH_POSITION = re.compile(r"(\D+|\d)(\d{1,2})", re.DOTALL)
WITH_LANGUAGE = re.compile(r"[a-z]{2,3}(?:-[a-z-]+)?:(.+)", re.DOTALL)
INPUTS = " with "  # in `fields`, between the label columns and the input columns


@dataclass(frozen=True)
class Layout:
    labels: list[int]
    inputs: list[int]  # the token's first
    written: list[int]  # the inputs as CRF++ would take them
    fields: str | None = None  # the choices that a model must remember, as in "3 with 0,1"
    bare_token: re.Pattern[str] | None = None  # whose first group is the token
    sequence_column: int | None = None  # that shows where sequences start, if no empty line does
    decisions: list[str] = field(default_factory=list)

    @classmethod
    def for_reading(cls, sample: SampleColumns, options: ReadOptions) -> Self:
        """A file that nests less deeply than a model's training file lacks its last labels."""
        choice, (remembered, columns) = options.label_column, remembered_by_model(options)
        if choice is None:
            return cls._of(sample, [], options.column)
        if choice == "auto" and remembered:
            present = [number for number in remembered if number < sample.width]
            labels = sample.named_labels(present or remembered)
            return cls._of(sample, labels, options.column or columns, is_chosen=True)
        labels = sample.find_labels() if choice == "auto" else sample.named_labels(choice)
        is_chosen = choice != "auto" and not is_unmistakable(sample, labels)
        layout = cls._of(sample, labels, options.column, is_chosen or len(labels) > 1)
        if not options.column:
            sample.check_no_second_list(labels, layout.inputs)
        if choice == "auto" and labels != [sample.width - 1]:
            layers = "columns {} as the outer and inner entities"
            what = layers if len(labels) > 1 else "column {} as the labels"
            layout.decisions.insert(0, f"took {what.format(listed(labels))}, counting from 0")
        return layout

    @classmethod
    def for_tagging(cls, sample: SampleColumns, options: ReadOptions, needed: int) -> Self:
        """The file may have gold labels or not. `needed` is the width of the model's rows."""
        choice, (remembered, columns) = options.label_column, remembered_by_model(options)
        labels: list[int] = []
        if choice not in (None, "auto"):
            labels = sample.named_labels(choice)
        elif remembered and sample.width == needed + len(remembered) > max(remembered):
            labels = remembered
        elif sample.width > needed and not (options.column or columns):
            # Any that follow the inputs do no harm, as the model reads no further.
            labels = [0] if sample.has_labels_first() else []
        if columns and sample.width <= max(map(int, columns)):
            columns = None  # the file has only the inputs
        return cls._of(sample, labels, options.column or columns)

    @classmethod
    def _of(
        cls,
        sample: SampleColumns,
        labels: list[int],
        columns: tuple[str, ...] | None,
        is_chosen: bool = False,
    ) -> Self:
        fields = listed(labels) if is_chosen else None
        if columns:
            inputs = sample.named(columns, "column")
            if both := {*inputs} & {*labels}:
                raise DataError(f"column {min(both)} of {sample.source} is both input and label")
            return cls(labels, inputs, inputs, f"{listed(labels)}{INPUTS}{listed(inputs)}")
        written = [number for number in range(sample.width) if number not in labels]
        inputs, decisions, sequence_column = list(written), [], None
        while len(inputs) > 1 and (kind := numbering(sample[inputs[0]], inputs[0] == written[0])):
            if kind != "offsets" and sequence_column is None and sample.cells.sequences == 1:
                sequence_column = inputs[0]
            decisions.append(f"took column {inputs.pop(0)} for {kind}, and not for the tokens")
        if labels and inputs[0] < labels[-1] and sample[labels[-1]].has_tags:
            idle = [n for n in inputs if n > labels[-1] and sample[n].is_idle]
            inputs = [number for number in inputs if number not in idle]
            decisions += [f"left out column {listed(idle)} after the labels"] * bool(idle)
        first, bare_token = sample.first(inputs[0]), None
        if WITH_POSITION.fullmatch(first) and has_positions(sample[inputs[0]].values):
            bare_token = WITH_POSITION
            decisions.append("removed the position that follows each character")
        elif WITH_LANGUAGE.fullmatch(first) and has_language(sample[inputs[0]].values.names):
            bare_token = WITH_LANGUAGE
            decisions.append("removed the language that comes before each word")
        return cls(labels, inputs, written, fields, bare_token, sequence_column, decisions)

    def input_cells(self, cells: Cells) -> Cells:
        if self.bare_token is None:
            return selected(cells, self.inputs)
        tokens, ids = cells.distinct(self.inputs[0])
        matches = zip(tokens, map(self.bare_token.fullmatch, tokens), strict=True)
        bare = pack_strings([match[1] if match else token for token, match in matches])
        first = bare.recut(np.arange(len(tokens) + 1)).select(ids.astype(np.int64), np.arange(1))
        parts = [first, *(selected(cells, [number]) for number in self.inputs[1:])]
        buffers = [part.buffers() for part in parts]
        arrays = [(np.frombuffer(b, np.int64), np.frombuffer(t, np.uint8)) for b, t in buffers]
        return pack_columns(arrays, np.frombuffer(cells.offsets, np.int64))

    def written_cells(self, cells: Cells) -> Cells | None:
        """None if they are the input cells."""
        is_same = self.written == self.inputs and self.bare_token is None
        return None if is_same else selected(cells, self.written)

    def sequence_offsets(self, cells: Cells) -> Offsets:
        """A sequence also starts where its number changes, or the tokens' numbers start again."""
        offsets = np.frombuffer(cells.offsets, np.int64)
        if self.sequence_column is None or cells.tokens < 2:
            return offsets
        values = Labelling.of_column(cells, self.sequence_column)
        starts = np.diff(values.ids) != 0
        if (steps := steps_of(values)) is not None and np.mean(steps == 1) > np.mean(steps == 0):
            starts = steps <= 0
        return np.union1d(offsets, np.flatnonzero(starts) + 1)


def remembered_by_model(options: ReadOptions) -> tuple[list[int], tuple[str, ...] | None]:
    """The label columns and the input columns of a model's training file, if they were chosen."""
    labels, _, inputs = (options.default_label_column or "").partition(INPUTS)
    if not re.fullmatch(r"\d{1,9}(?:,\d{1,9})*", labels):
        return [], None
    return list(map(int, labels.split(","))), tuple(re.findall(r"\d{1,9}", inputs)) or None


def is_unmistakable(sample: SampleColumns, labels: list[int]) -> bool:
    """Whether they are the last column, and would be found there again without being named."""
    try:
        return labels == [sample.width - 1] == sample.find_labels()
    except DataError:
        return False


def steps_of(values: Labelling) -> Doubles | None:
    """By how much each cell exceeds the one before. None unless nearly all are positions."""
    if not any(map(POSITION.fullmatch, values.names[:3])):
        return None
    matches = map(POSITION.fullmatch, values.names)
    numbers = np.array([int(m[1] or m[2]) if m else np.nan for m in matches], float)[values.ids]
    return np.diff(numbers) if np.isnan(numbers).mean() <= 0.1 else None


def numbering(column: Column, is_first: bool) -> str | None:
    """What the column counts, if it holds no tokens."""
    values = column.values
    within: Flags = np.ones(len(values.ids) - 1, bool)
    within[values.offsets[1:-1] - 1] = False
    if not within.any():
        return "token numbers" if values.names == ("1",) else None
    steps, is_one_run = steps_of(values), len(values.offsets) == 2
    if steps is not None and np.mean(steps[within] == 1) >= (0.7 if is_one_run else 0.8):
        return "token numbers"
    if steps is not None and np.mean(steps[within] > 0) >= 0.95 and within.sum() > 2:
        return "offsets"
    if not (is_first or steps is not None) or not all(map(has_digit, values.names)):
        return None
    changes = np.diff(values.ids) != 0
    if is_one_run:  # each value is in one run, and the runs are as long as sentences
        is_id = 0 < changes.sum() == len(values.names) - 1 <= len(changes) / 3
    else:
        is_id = not changes[within].any() and (len(values.names) > 1 or within.sum() > 20)
    return "sequence numbers" if is_id else None


def has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def has_positions(tokens: Labelling) -> bool:
    """Whether each token is a character and then 0, or one more than the token before has."""
    matches = list(map(WITH_POSITION.fullmatch, tokens.names))
    positions = np.array([int(match[2]) if match else -1 for match in matches])[tokens.ids]
    is_character = np.array([bool(m and len(m[1]) == 1 and not m[1].isascii()) for m in matches])
    follows = (positions == 0) | (np.diff(positions, prepend=-1) == 1)
    return bool(follows.mean() >= 0.9 and is_character[tokens.ids].mean() >= 0.5)


def has_language(tokens: tuple[str, ...]) -> bool:
    languages = {token.partition(":")[0] for token in tokens}
    return len(tokens) > 2 and len(languages) == 1 and all(map(WITH_LANGUAGE.fullmatch, tokens))
