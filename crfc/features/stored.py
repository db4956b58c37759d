"""How a part of a model hands itself to the model file, and gets itself back."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from _crfc.table import Table
from crfc._arrays import Array
from crfc.errors import ModelError


class Stored(NamedTuple):
    header: dict[str, Any]  # for JSON
    arrays: Mapping[str, Array | Table | None] = frozendict()


class StoredArrays(Protocol):
    """A part's own arrays. Each method checks what it returns."""

    def __contains__(self, name: str) -> bool: ...
    def table(self, name: str) -> Table: ...
    def array(self, name: str, *dtypes: str) -> Array: ...
    def classes(self, name: str, count: int) -> Array: ...
    def offsets(self, name: str, end: int, *dtypes: str) -> Array: ...


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ModelError(f"the model is malformed: {what}")


def are_strings(items: Iterable[object]) -> bool:
    return all(isinstance(item, str) for item in items)
