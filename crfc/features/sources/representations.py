"""A record of the template lines whose weights include what was learnt beside the labelled data."""

from dataclasses import dataclass
from typing import Any, Self

from _crfc.text.cells import Cells
from crfc.features.columns import ColumnFeatures
from crfc.features.sources.base import ColumnSource
from crfc.features.spec import ModelSpec
from crfc.features.stored import Stored, StoredArrays, are_strings, require


@dataclass(frozen=True)
class FoldedRepresentations(ColumnSource):
    """Tagging has nothing to do for them. This is for `inspect` and `explain`."""

    kind, crfpp_obstacle = "representations", None

    inputs: tuple[str, ...]  # "unlabelled text" or "embeddings"
    lines: tuple[str, ...]  # how the names of each line's attributes start

    @classmethod
    def fit(
        cls, cells: Cells, features: ColumnFeatures, spec: ModelSpec, old: Self | None
    ) -> Self | None:
        return old

    def transform(self, cells: Cells) -> Cells:
        return cells

    def merged(self, old: Self | None) -> Self:
        if not old:
            return self
        inputs, lines = old.inputs + self.inputs, old.lines + self.lines
        return type(self)(tuple(dict.fromkeys(inputs)), tuple(dict.fromkeys(lines)))

    def described(self, attribute: str) -> str:
        is_folded = attribute.startswith(self.lines)
        return f"{attribute} (using {' and '.join(self.inputs)})" if is_folded else attribute

    def store(self) -> Stored:
        return Stored({"inputs": self.inputs, "lines": self.lines})

    @classmethod
    def load(cls, header: dict[str, Any], arrays: StoredArrays, features: ColumnFeatures) -> Self:
        inputs, lines = tuple(header["inputs"]), tuple(header["lines"])
        require(are_strings(inputs + lines), "its representations are unreadable")
        return cls(inputs, lines)
