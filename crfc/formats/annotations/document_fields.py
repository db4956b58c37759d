"""Records of tokens form a document while their document field keeps its value."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from crfc.formats.annotations.values import Record, is_blank, named

NAMES = "document docid documentid dockey"


def among(names: Iterable[Any]) -> list[Any]:
    return named(names, NAMES)


def fields_of(records: Sequence[Record]) -> list[Any]:
    return among(dict.fromkeys(chain.from_iterable(records)))


def ids_of(records: Sequence[Record]) -> list[Any]:
    """Each record's document, or None."""
    fields = fields_of(records)
    return [next(filter(is_id, map(record.get, fields)), None) for record in records]


def is_id(value: Any) -> bool:
    return not (isinstance(value, list | tuple | dict) or is_blank(value))


def starts_of(ids: Sequence[Any], previous: Any) -> dict[int, Any]:
    """A record with no document is one alone. `previous` is that of the record before these."""
    pairs = enumerate(zip(ids, [previous, *ids], strict=False))
    return {index: id for index, (id, before) in pairs if id is None or id != before}
