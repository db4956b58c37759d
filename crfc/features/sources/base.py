"""What a source of features is. Each fits, transforms and stores itself."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

from _crfc.features.attributes import Attributes
from _crfc.table import Table
from _crfc.text.cells import Cells
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import NamedAttributes
from crfc.features.gold import Gold, SourceInput
from crfc.features.spec import ModelSpec
from crfc.features.stored import Stored, StoredArrays

type Transformer = Callable[[SourceInput, Attributes], Attributes]


class FeatureSource(ABC):
    kind: ClassVar[str]  # its name in the model file
    crfpp_obstacle: ClassVar[str | None]  # why CRF++ cannot express a model that has it
    reads_documents: ClassVar[bool] = False  # whether a sequence's result depends on others

    @abstractmethod
    def store(self) -> Stored: ...

    @classmethod
    @abstractmethod
    def load(cls, header: dict[str, Any], arrays: StoredArrays, features: ColumnFeatures) -> Self:
        """Checks whatever a kernel would trust."""


class ColumnSource(FeatureSource):
    """Changes the columns that the template reads. It ignores labels, so it is fitted once."""

    @classmethod
    @abstractmethod
    def fit(
        cls, cells: Cells, features: ColumnFeatures, spec: ModelSpec, old: Self | None
    ) -> Self | None:
        """None if it has nothing to do. `old` is that of the model that training starts from."""

    @abstractmethod
    def transform(self, cells: Cells) -> Cells: ...

    def needs(self, columns: int) -> int:
        """The columns that it must be given, if what follows it needs so many."""
        return columns


class Fitted[Source](NamedTuple):
    source: Source
    state: NamedAttributes
    notes: list[str]  # for the user


class AttributeSource(FeatureSource):
    """Adds attributes to the template's. It may learn from labels, so each fold fits it anew."""

    @classmethod
    @abstractmethod
    def fit(
        cls, state: NamedAttributes, gold: Gold, spec: ModelSpec, old: Self | None
    ) -> Fitted[Self] | None:
        """Also adds its attributes to the training set's `state`.

        Those that depend on labels are out of fold, and so differ from what `transformer` gives.
        """

    @abstractmethod
    def transformer(self, known: Table) -> Transformer:
        """A function that adds those of its attributes that a model knows."""
