"""What every kind of input provides, and the simplest kind: ready-made features."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from _crfc.features import flatten
from _crfc.features.attributes import Attributes
from _crfc.scores.decoding import Batch
from _crfc.table import Table, Vocabulary
from _crfc.text.cells import Cells
from crfc._arrays import Array, Ids
from crfc.features.packed_strings import ExtendedNames, Names, extended

Inputs = Iterable[Any] | Cells


class NamedAttributes(NamedTuple):
    """Every attribute of a training set, and each token's ids in that vocabulary."""

    attributes: Attributes
    keys: NDArray[np.uint64]  # or bucket numbers
    names: Names | ExtendedNames | None
    buckets: int = 0

    @classmethod
    def of(cls, attributes: Attributes, vocabulary: Vocabulary) -> Self:
        keys, bounds, text = vocabulary.arrays()
        return cls(attributes, keys, Names(bounds, text))

    def names_of(self, ids: Array) -> Names | None:
        return None if self.names is None else self.names.take(ids)

    def including(self, other: NamedAttributes) -> tuple[NamedAttributes, Ids]:
        """With another's vocabulary added, and the ids that its attributes have there."""
        assert self.names and other.names
        ids = Table.of(self.keys).find(other.keys)
        new = np.flatnonzero(ids < 0)
        ids[new] = np.arange(len(new)) + len(self.keys)
        names = extended(self.names, other.names.take(new))
        return self._replace(keys=np.append(self.keys, other.keys[new]), names=names), ids


class Features(Protocol):
    """A kind of input."""

    @property
    def kind(self) -> str: ...

    @property
    def columns(self) -> int:
        """The strings in a token's row of the training data, or 0 if tokens are not rows."""

    @property
    def constant_edges(self) -> bool:
        """Whether transitions have the same scores at every position."""

    @property
    def expectation(self) -> str:
        """For a user whose input does not fit."""

    def describe(self) -> dict[str, Any]:
        """For the model's header."""

    def collect(self, inputs: Inputs) -> tuple[NamedAttributes, NamedAttributes]:
        """The state and the edge attributes of a training set."""

    def look_up(self, inputs: Inputs, state: Table, edge: Table) -> Batch:
        """The attributes that a model knows."""


def collect_names(names: Iterable[str]) -> NamedAttributes:
    """The attributes of a single token that has these names."""
    vocabulary = Vocabulary()
    return NamedAttributes.of(flatten.collect([[list(names)]], vocabulary), vocabulary)


class DictFeatures:
    """A dict or list of features for each token, and plain transitions."""

    kind, columns, constant_edges = "features", 0, True
    expectation = "this model takes tokens that are feature dicts or lists of feature names"

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind}

    def collect(self, inputs: Inputs) -> tuple[NamedAttributes, NamedAttributes]:
        vocabulary = Vocabulary()
        attributes = flatten.collect(self._as_objects(inputs), vocabulary)
        return NamedAttributes.of(attributes, vocabulary), collect_names(["B"])

    def look_up(self, inputs: Inputs, state: Table, edge: Table) -> Batch:
        attributes = flatten.look_up(self._as_objects(inputs), state)
        return Batch(attributes.sequence_offsets, attributes)

    @staticmethod
    def _as_objects(inputs: Inputs) -> Iterable[Any]:
        """In a column file, each cell is the name of a feature."""
        return map(inputs.rows, range(inputs.sequences)) if isinstance(inputs, Cells) else inputs
