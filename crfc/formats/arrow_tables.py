"""Arrow arrays and tables, from and to crfc's own values."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from _crfc.text.cells import Cells
from crfc._arrays import Flags
from crfc.errors import DataError
from crfc.formats.blocks import Results
from crfc.formats.json_values import cell_of

FAULTS = (pa.ArrowException, OverflowError, UnicodeError, TypeError)


def validated(array: pa.Array) -> pa.Array:
    """The compiled code trusts UTF-8, but Parquet and Spark do not check it."""
    try:
        array.validate(full=True)
    except pa.ArrowInvalid:
        raise DataError("this is not UTF-8 text, or has a lone surrogate") from None
    return array


def strings_of(cells: Cells) -> pa.Array:
    """Shares the cells' text."""
    strings = pa.LargeStringArray.from_buffers(cells.tokens, *map(pa.py_buffer, cells.buffers()))
    return validated(strings).cast(pa.string())


def to_arrow(found: Results, is_null: Flags) -> pa.Array:
    labels = strings_of(found.names).take(found.labels.T.ravel())
    if (layers := len(found.labels)) > 1:
        labels = pa.ListArray.from_arrays(np.arange(0, len(labels) + 1, layers, dtype="i4"), labels)
    if found.texts is None:
        items = labels
    elif found.starts is None:
        items = pa.StructArray.from_arrays([strings_of(found.texts), labels], ["text", "label"])
    else:
        items = pa.StructArray.from_arrays(
            [found.starts, found.ends, labels, strings_of(found.texts), found.probabilities],
            ["start", "end", "label", "text", "probability"],
        )
    offsets = pa.array(found.offsets, pa.int32())
    return pa.ListArray.from_arrays(offsets, items, mask=pa.array(is_null))


def table_of(records: Sequence[Mapping[str, Any]]) -> pa.Table:
    """A column whose values have no one type holds their JSON."""
    names = dict.fromkeys(name for record in records for name in record)
    columns = {str(name): array_of([each.get(name) for each in records]) for name in names}
    return pa.table(columns or {"record": pa.nulls(len(records))})


def array_of(values: list[Any]) -> pa.Array:
    try:
        if not any(map(is_empty_struct, leaves_of((array := pa.array(values)).type))):
            return array
    except FAULTS:
        pass
    return as_strings(values)


def as_strings(values: Iterable[Any]) -> pa.Array:
    texts = [None if value is None else cell_of(value) for value in values]
    return pa.array(
        [text and text.encode(errors="backslashreplace") for text in texts], pa.string()
    )


def is_empty_struct(type: pa.DataType) -> bool:
    """Parquet cannot store one."""
    return bool(pa.types.is_struct(type))


def leaves_of(type: pa.DataType) -> Iterator[pa.DataType]:
    if not type.num_fields:
        yield type
    for index in range(type.num_fields):
        yield from leaves_of(type.field(index).type)


class CommonSchema:
    """Learns from some tables the columns that can hold all of them."""

    def __init__(self) -> None:
        self._types: dict[str, pa.DataType | None] = {}  # None where they conflict

    def seen(self, table: pa.Table) -> pa.Table:
        for name, type in zip(table.column_names, table.schema.types, strict=True):
            if (known := self._types.setdefault(name, type)) is not None and known != type:
                try:
                    both = [pa.schema({name: known}), pa.schema({name: type})]
                    self._types[name] = pa.unify_schemas(both, promote_options="permissive")[0].type
                except pa.ArrowException:
                    self._types[name] = None
        return table

    def conformed(self, table: pa.Table) -> pa.Table:
        columns = {}
        for name, type in self._types.items():
            column = table[name] if name in table.column_names else pa.nulls(len(table))
            try:
                columns[name] = (
                    as_strings(column.to_pylist()) if type is None else column.cast(type)
                )
            except pa.ArrowException as error:
                raise DataError(
                    f"the values of {name!r} do not fit one type of Parquet: {error}; write JSON "
                    "Lines, which holds anything"
                ) from None
        return pa.table(columns)


def records_in(table: pa.Table) -> list[dict[str, Any]]:
    """Times in nanoseconds become strings, as Python's would lose digits."""
    schema = pa.schema([field.with_type(exact_type(field.type)) for field in table.schema])
    try:
        records: list[dict[str, Any]] = (
            table if schema.types == table.schema.types else table.cast(schema)
        ).to_pylist()
    except (ValueError, OverflowError, pa.ArrowException) as error:
        raise DataError(f"only Parquet can hold a value of this row: {error}") from None
    return records


def exact_type(type: pa.DataType) -> pa.DataType:
    if not any(getattr(leaf, "unit", None) == "ns" for leaf in leaves_of(type)):
        return type
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(exact_type(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(exact_type(type.key_type), exact_type(type.item_type))
    return pa.large_list(exact_type(type.value_type)) if type.num_fields else pa.string()
