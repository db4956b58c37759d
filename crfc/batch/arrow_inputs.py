"""Arrow arrays to sequences."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from _crfc import InputError
from _crfc.text.cells import pack_columns
from crfc._arrays import Array, Flags, Offsets, offsets_of
from crfc.batch.bad_rows import check_length
from crfc.corpus.tokens import Texts
from crfc.errors import DataError, Error, located
from crfc.formats.arrow_tables import validated
from crfc.inference.encoding import Sequences
from crfc.inference.engine import Inference

# Bytes pass for strings if they are UTF-8.
STRINGS = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.null())
VIEWS = (pa.string_view(), pa.binary_view())
LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)


def as_column(values: Any) -> pa.ChunkedArray:
    """Anything that exports itself to Arrow. A table becomes a column of structs."""
    if not (hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__")):
        raise DataError(
            "expected an Arrow array or table, or a series or frame of pandas or Polars, found "
            f"{type(values).__name__}; tag_batch and entities_batch take lists"
        )
    try:
        column = values if isinstance(values, pa.ChunkedArray) else pa.chunked_array(values)
    except (pa.ArrowException, UnicodeError, OverflowError) as error:
        raise DataError(f"Arrow cannot hold this: {error}") from None
    if column.null_count == len(column):  # pandas takes a column of NaN for numbers
        return pa.chunked_array([pa.nulls(len(column))])
    if pa.types.is_struct(column.type) and column.type.num_fields == 1:
        return as_column(column.flatten()[0])
    return pa.chunked_array(map(without_views, column.chunks))


def without_views(array: pa.Array) -> pa.Array:
    """Arrow can neither measure views nor take from them."""
    if pa.types.is_dictionary(array.type) and array.type.value_type in VIEWS:
        return pa.DictionaryArray.from_arrays(array.indices, without_views(array.dictionary))
    return array.cast(pa.large_binary()) if array.type in VIEWS else array


def is_string(type: pa.DataType) -> bool:
    return (type.value_type if pa.types.is_dictionary(type) else type) in STRINGS + VIEWS


def fields_of(array: Any) -> list[Any]:
    return list(array.flatten()) if pa.types.is_struct(array.type) else [array]


def check_type(inference: Inference, type: pa.DataType) -> None:
    """Refuse a column in which no row could be right."""
    needed = inference.needed
    if is_string(type):
        fits = inference.takes_text or pa.types.is_null(type)
    elif not needed:
        fits = isinstance(type, LISTS)
    elif isinstance(type, LISTS) and isinstance(type.value_type, LISTS):
        fits = is_string(type.value_type.value_type)
    else:
        if isinstance(type, LISTS):
            cells = [field.type for field in pa.field("", type.value_type).flatten()]
        else:
            fields = [field.type for field in pa.field("", type).flatten()]
            cells = [each.value_type if isinstance(each, LISTS) else pa.int8() for each in fields]
        is_empty = cells == [pa.null()]
        fits = is_empty or (len(cells) >= needed and all(map(is_string, cells[:needed])))
    if not fits:
        raise DataError(f"cannot tag a column of {type}; {inference.model.features.expectation}")


def sizes_of(column: pa.ChunkedArray) -> Offsets:
    """The bytes of each text, or the tokens of each list."""

    def sizes(array: pa.Array) -> Array:
        if pa.types.is_dictionary(array.type):
            return numbers(pa.array(sizes(array.dictionary)).take(array.indices))
        if pa.types.is_null(array.type):
            return np.zeros(len(array), np.int64)
        return numbers((pc.binary_length if is_string(array.type) else pc.list_value_length)(array))

    return np.concatenate([np.zeros(0, np.int64), *map(sizes, fields_of(column)[0].chunks)])


def numbers(array: pa.Array) -> Offsets:
    """With 0 for null."""
    return np.asarray(array.fill_null(0) if array.null_count else array, np.int64)


def unpack_table(inference: Inference, table: pa.Table, longest: int, place: str) -> Sequences:
    """The input columns of a file. A wrong type is the fault of no one row."""
    column = as_column(table) if len(table) else pa.chunked_array([pa.nulls(0)])
    try:
        check_type(inference, column.type)
    except DataError as error:
        raise Error(f"{place}, column {', '.join(table.column_names)}: {error}") from None
    return unpack(inference, column, longest)[0]


def unpack(inference: Inference, column: pa.ChunkedArray, longest: int) -> tuple[Sequences, Flags]:
    """The rows as the model takes them, and which are null. Those become empty sequences."""
    check_type(inference, column.type)
    array = column.chunk(0) if column.num_chunks == 1 else pa.concat_arrays(column.chunks)
    needed, fields = inference.needed, fields_of(array)
    is_null = np.asarray(fields[0].is_null())
    if pa.types.is_null(array.type):
        return [[]] * len(array), is_null
    if is_string(array.type):
        strings = validated(plain(array).fill_null(""))
        if strings.nbytes > longest:
            check_length(pc.max(pc.utf8_length(strings)).as_py(), longest)
        return Texts(
            pack_columns([buffers_of(strings)], offsets_of(np.array([len(array)])))
        ), is_null

    lengths = numbers(pc.list_value_length(fields[0]))
    check_length(int(lengths.max()), longest)
    if not needed:
        return [row or [] for row in validated(array).to_pylist()], is_null
    if not lengths.any():
        return [[]] * len(array), is_null
    for field in fields[1:needed]:
        if (numbers(pc.list_value_length(field)) != lengths).any():
            raise DataError("its lists differ in length; each needs an item for every token")
    try:
        columns = [buffers_of(cells) for cells in columns_of(fields[:needed], lengths, needed)]
    except InputError as error:
        raise located(error, None, inference.model.features.expectation) from None
    return pack_columns(columns, offsets_of(lengths)), is_null


def columns_of(lists: list[pa.Array], lengths: Offsets, needed: int) -> list[pa.Array]:
    """The tokens' first cells, from parallel lists, or one list of strings, structs or lists."""
    columns = list(map(pc.list_flatten, lists))
    if isinstance(columns[0].type, LISTS):
        widths = numbers(pc.list_value_length(columns[0]))
        wanted = np.maximum(widths[offsets_of(lengths)[:-1].repeat(lengths)], needed)
        for token in np.flatnonzero(widths != wanted)[:1].tolist():
            raise InputError(f"expected {wanted[token]} columns, found {widths[token]}", 0, token)
        cells, starts = plain(pc.list_flatten(columns[0])), offsets_of(widths)[:-1]
        columns = [cells.take(starts + column) for column in range(needed)]
    elif len(columns) == 1:
        columns = fields_of(columns[0])[:needed]
    columns = list(map(plain, columns))
    for column in columns:
        if column.null_count:
            raise InputError("expected a string, found null", 0, int(np.argmax(column.is_null())))
    return list(map(validated, columns))


def plain(strings: pa.Array) -> pa.Array:
    """Any kind of strings as large strings, which are not yet known to be UTF-8."""
    # A cast of a slice costs as much as all that lies before it, but a copy does not.
    strings = pa.concat_arrays([strings]) if strings.offset else strings
    return without_views(strings).cast(pa.large_binary()).view(pa.large_string())


def buffers_of(strings: pa.Array) -> tuple[Offsets, Array]:
    _, bounds, text = strings.buffers()
    return (
        np.frombuffer(bounds, np.int64, len(strings) + 1, 8 * strings.offset),
        np.frombuffer(text or b"", np.uint8),
    )
