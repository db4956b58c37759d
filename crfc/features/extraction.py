"""The two kinds of input, behind one interface: columns with a template, and ready features."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from _crfc import InputError, flatten
from _crfc.attributes import Attributes
from _crfc.decoding import Batch
from _crfc.extract import Extractor
from _crfc.table import Table, Vocabulary
from _crfc.text import Cells, pack_rows
from crfc.features.names import Names
from crfc.features.template import Pattern, Template

Inputs = Iterable[Any] | Cells


class Collected(NamedTuple):
    """Every attribute of a training set, and each token's ids in that vocabulary."""

    attributes: Attributes
    keys: NDArray[np.uint64]  # or bucket numbers
    names: Names | None
    buckets: int = 0

    @classmethod
    def of(cls, attributes: Attributes, vocabulary: Vocabulary) -> Self:
        keys, bounds, text = vocabulary.arrays()
        return cls(attributes, keys, Names(bounds, text))


class Features(Protocol):
    """A kind of input."""

    @property
    def constant_edges(self) -> bool:
        """Whether transitions have the same scores at every position."""

    @property
    def expectation(self) -> str:
        """For a user whose input does not fit."""

    def describe(self) -> dict[str, Any]:
        """For the model's header."""

    def collect(self, inputs: Inputs) -> tuple[Collected, Collected]:
        """The state and the edge attributes of a training set."""

    def look_up(self, inputs: Inputs, state: Table, edge: Table) -> Batch:
        """The attributes that a model knows."""


def compile_patterns(patterns: list[Pattern], first_position: int) -> Extractor:
    return Extractor(
        [
            (
                [literal.encode("utf-8", "surrogatepass") for literal in pattern.literals],
                [(macro.row, macro.column) for macro in pattern.macros],
            )
            for pattern in patterns
        ],
        first_position,
    )


def collect(extractor: Extractor, cells: Cells) -> Collected:
    vocabulary = Vocabulary()
    return Collected.of(extractor.collect(cells, vocabulary), vocabulary)


def collect_constants(patterns: list[Pattern]) -> Collected:
    """Patterns without macros are the same everywhere: expand them for a single token."""
    return collect(compile_patterns(patterns, 0), pack_rows([[()]], 0, True))


def plain_transitions() -> Collected:
    return collect_constants([Pattern(["B"], [])])


class ColumnFeatures:
    """Rows of `columns` strings, read through a template."""

    def __init__(self, template: Template, columns: int) -> None:
        template.check_columns(columns)
        self.template, self.columns = template, columns
        self.constant_edges = not any(pattern.macros for pattern in template.edge)
        self._state = compile_patterns(template.state, 0)
        self._edge = compile_patterns(template.edge, 1)
        self._needed = max(self._state.columns, self._edge.columns)
        self.expectation = (
            "this model takes tokens that are strings"
            if self._needed <= 1
            else f"this model takes tokens that are rows of at least {self._needed} strings"
        )

    def describe(self) -> dict[str, Any]:
        return {"kind": "columns", "columns": self.columns, "template": self.template.text}

    def collect(self, inputs: Inputs) -> tuple[Collected, Collected]:
        cells = inputs if isinstance(inputs, Cells) else pack_rows(inputs, self.columns, True)
        if self.constant_edges:
            return collect(self._state, cells), collect_constants(self.template.edge)
        return collect(self._state, cells), collect(self._edge, cells)

    def look_up(self, inputs: Inputs, state: Table, edge: Table) -> Batch:
        cells = inputs if isinstance(inputs, Cells) else pack_rows(inputs, self._needed, False)
        if cells.columns < self._needed:
            if cells.tokens:
                raise InputError(f"expected {self._needed} columns, found {cells.columns}", 0, 0)
            return Batch(cells.offsets)
        edges = None if self.constant_edges else self._edge.look_up(cells, edge)
        return Batch(cells.offsets, self._state.look_up(cells, state), edges)


class ReadyFeatures:
    """A dict or list of features for each token, and plain transitions."""

    constant_edges = True
    expectation = "this model takes tokens that are feature dicts or lists of feature names"

    def describe(self) -> dict[str, Any]:
        return {"kind": "features"}

    def collect(self, inputs: Inputs) -> tuple[Collected, Collected]:
        vocabulary = Vocabulary()
        attributes = flatten.collect(self._as_objects(inputs), vocabulary)
        return Collected.of(attributes, vocabulary), plain_transitions()

    def look_up(self, inputs: Inputs, state: Table, edge: Table) -> Batch:
        attributes = flatten.look_up(self._as_objects(inputs), state)
        return Batch(attributes.sequence_offsets, attributes)

    @staticmethod
    def _as_objects(inputs: Inputs) -> Iterable[Any]:
        """In a column file, each cell is the name of a feature."""
        return map(inputs.rows, range(inputs.sequences)) if isinstance(inputs, Cells) else inputs
