"""Records in memory: lists of dicts, and the frames of pandas, Polars, Arrow and Hugging Face."""

import json
from collections.abc import Iterable, Iterator, Mapping
from itertools import batched
from typing import Any

lazy import pyarrow as pa

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.errors import DataError
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source, require
lazy from crfc.formats import arrow_tables, rows
lazy from crfc.formats.annotations.values import mentions

BLOCK_ROWS = 2048
PLAIN = frozenset((str, int, bool, type(None)))


def is_frame(data: Any) -> bool:
    has_columns = hasattr(data, "columns") or hasattr(data, "schema")
    return hasattr(data, "column_names") or (has_columns and hasattr(data, "__arrow_c_stream__"))


def is_records(data: Any) -> bool:
    return isinstance(data, list) and bool(data) and isinstance(data[0], Mapping)


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    data = source.data
    if (
        isinstance(data, Mapping | bytes)
        or hasattr(data, "read")
        or not (is_frame(data) or isinstance(data, Iterable))
    ):
        raise DataError(
            f"expected a path, a list of records or a data frame, found {type(data).__name__}"
            + "; pass one split of a data set, or a list of dicts" * isinstance(data, Mapping)
        )
    features = getattr(data, "features", None) if hasattr(data, "with_format") else None
    names = class_names(features.to_dict() if features else features_in(data), options)
    found = (
        rows.Rows(source.name, "row", [n for n, _ in part], named([r for _, r in part], names))
        for part in batched(enumerate(records_in(data), 1), BLOCK_ROWS, strict=False)
    )
    return rows.read(found, source.name, options, diagnostics, table=is_frame(data))


def records_in(data: Any) -> Iterator[Any]:
    if hasattr(data, "iloc") and hasattr(data, "columns"):  # its objects may not suit Arrow
        data = (
            data.reset_index() if set(data.index.names).isdisjoint([None, *data.columns]) else data
        )
        names = list(map(str, data.columns))
        for start in range(0, len(data), BLOCK_ROWS):
            part = data.iloc[start : start + BLOCK_ROWS].astype(object)
            for row in part.where(part.notna(), None).itertuples(index=False, name=None):
                yield dict(zip(names, map(plain, row), strict=True))
    elif hasattr(data, "iter_rows"):  # of Polars, which needs no pyarrow
        yield from data.iter_rows(named=True)
    elif hasattr(data, "with_format"):  # of Hugging Face
        yield from data.with_format(None)
    elif is_frame(data):
        require("pyarrow", "Reading this frame", "arrow")
        for batch in pa.RecordBatchReader.from_stream(data):
            for start in range(0, len(batch), BLOCK_ROWS):
                yield from arrow_tables.records_in(pa.table(batch[start : start + BLOCK_ROWS]))
    else:
        yield from map(plain, data)


def plain(value: Any) -> Any:
    """With lists for tuples and arrays, as JSON would give it."""
    if type(value) in PLAIN:
        return value
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if hasattr(value, "_asdict"):  # such as an Entity
        return plain(value._asdict())
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, list | tuple):
        return list(value) if PLAIN.issuperset(map(type, value)) else list(map(plain, value))
    return value


def features_in(table: Any) -> Any:
    """The description that Hugging Face leaves in Arrow's and Parquet's metadata."""
    metadata = getattr(getattr(table, "schema", None), "metadata", None) or {}
    try:
        return dict(json.loads(metadata[b"huggingface"])["info"]["features"])
    except KeyError, TypeError, ValueError:
        return {}


def class_names(features: Mapping[str, Any], options: ReadOptions) -> dict[str, list[str]]:
    """The names of the labels, under that of their column, if it is a list of ClassLabel."""
    found = {}
    for column, feature in features.items():
        inner = feature[0] if isinstance(feature, list) and feature else feature
        inner = inner.get("feature", inner) if isinstance(inner, dict) else None
        if (
            inner is not feature
            and isinstance(inner, dict)
            and isinstance(inner.get("names"), list)
        ):
            found[column] = inner["names"]
    if options.label_names or not found:
        return {}
    chosen = options.label_column
    if chosen in ("auto", None):
        chosen = max(found, key=lambda name: (mentions(name, "ner"), "O" in found[name]))
    wanted = [chosen, *(options.column or ())]
    return {column: names for column, names in found.items() if column in wanted}


def named(records: list[Any], names: Mapping[str, list[str]]) -> list[Any]:
    """A test set has -1 for each hidden label."""
    for column, labels in names.items():
        for record in records:
            numbers = record.get(column) or []
            if all(type(number) is int and 0 <= number < len(labels) for number in numbers):
                record[column] = record.get(column) and [labels[number] for number in numbers]
            elif set(numbers) == {-1}:
                record[column] = None
    return records
