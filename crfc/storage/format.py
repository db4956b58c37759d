"""A Model to a container and back. Nothing reaches a kernel unless it passes the checks here."""

import os
from functools import partial
from typing import Any

import numpy as np

from _crfc.lattice import SLACK
from _crfc.table import SLOT, Table
from crfc._arrays import Array
from crfc.errors import ModelError
from crfc.features.extraction import ColumnFeatures, Features, ReadyFeatures
from crfc.features.names import Names
from crfc.features.template import Template
from crfc.features.vectors import VectorFeatures
from crfc.model import MAX_LABELS, MAX_WEIGHT, KnownAttributes, Layer, Layout, Model, Rows
from crfc.spans import SCHEMES
from crfc.storage import container

Source = str | os.PathLike[str] | bytes | bytearray | memoryview


def serialise(model: Model) -> list[bytes | memoryview]:
    header: dict[str, Any] = {
        "input": model.features.describe(),
        "label_fields": model.label_fields,
        "buckets": {"state": model.state.table.buckets, "edge": model.edge.table.buckets},
        "layers": [],
    }
    arrays: dict[str, Array] = {}
    for part, known in (("state", model.state), ("edge", model.edge)):
        arrays[f"{part}.slots"] = known.table.data
        if known.names:
            arrays |= {f"{part}.name_bounds": known.names.bounds, f"{part}.names": known.names.text}
    for number, layer in enumerate(model.layers):
        header["layers"].append({"labels": layer.labels, "scheme": layer.scheme})
        arrays[f"{number}.transitions"] = layer.transitions
        arrays[f"{number}.bias"] = layer.bias
        for part, rows in (("state", layer.state), ("edge", layer.edge)):
            arrays[f"{number}.{part}.weights"] = rows.weights
            arrays[f"{number}.{part}.offsets"] = rows.layout.offsets
            arrays[f"{number}.{part}.columns"] = rows.layout.columns
    return container.serialise(header, arrays)


def load(source: Source, mapped: bool = False) -> Model:
    if isinstance(source, bytes | bytearray | memoryview):
        where, read = "", partial(np.frombuffer, bytes(source), np.uint8)  # copies if mutable
    else:
        where, read = f"{os.fspath(source)}: ", partial(container.read_file, source, mapped)
    try:
        return Reader(*container.parse(read())).model()
    except ModelError as error:
        raise ModelError(f"{where}{error}") from None
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ModelError(f"{where}the model is malformed: {error!r}") from None


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ModelError(f"the model is malformed: {what}")


class Reader:
    def __init__(self, header: dict[str, Any], arrays: dict[str, Array]) -> None:
        self.header, self.arrays = header, arrays

    def model(self) -> Model:
        state, edge = self.known("state"), self.known("edge")
        require(len(self.header["layers"]) == 1, "it must have one layer")
        layers = [
            self.layer(str(number), entry, state.table.size, edge.table.size)
            for number, entry in enumerate(self.header["layers"])
        ]
        fields = self.header["label_fields"]
        require(fields is None or isinstance(fields, str), "its label fields are unreadable")
        return Model(self.features(self.header["input"]), state, edge, tuple(layers), fields)

    def features(self, entry: dict[str, Any]) -> Features:
        if entry["kind"] == "features":
            return ReadyFeatures()
        if entry["kind"] == "vectors":
            require(type(entry["dimensions"]) is int, "its vectors have no size")
            beside = None if entry["beside"] is None else self.features(entry["beside"])
            return VectorFeatures(entry["dimensions"], beside)
        require(entry["kind"] == "columns", "its kind of input is unknown")
        columns, text = entry["columns"], entry["template"]
        require(type(columns) is int and isinstance(text, str), "its template is unreadable")
        return ColumnFeatures(Template.parse(text, "its template"), columns)

    def known(self, part: str) -> KnownAttributes:
        slots = self.array(f"{part}.slots", "|u1")
        ids = slots.view(SLOT)["id"].copy()
        size = np.count_nonzero(ids >= 0)
        require(ids.min() == -1 and ids.max() < size, f"{part}.slots is full or out of range")
        names = None
        if f"{part}.names" in self.arrays:
            text = self.array(f"{part}.names", "|u1")
            names = Names(self.offsets(f"{part}.name_bounds", len(text)), text)
            require(len(names.bounds) == size + 1, "it needs a name for each attribute")
        return KnownAttributes(Table(slots, size, self.header["buckets"][part]), names)

    def layer(self, name: str, entry: dict[str, Any], state_rows: int, edge_rows: int) -> Layer:
        labels, scheme = tuple(entry["labels"]), entry["scheme"]
        count = len(labels)
        require(
            all(isinstance(label, str) for label in labels)
            and 0 < len(set(labels)) == count <= MAX_LABELS,
            f"it needs 1 to {MAX_LABELS} distinct labels",
        )
        require(scheme is None or scheme in SCHEMES, "its tag scheme is unknown")
        return Layer(
            labels,
            scheme,
            self.weights(f"{name}.transitions", count * count).reshape(count, count),
            self.weights(f"{name}.bias", count),
            self.rows(f"{name}.state", state_rows, count),
            self.rows(f"{name}.edge", edge_rows, count * count),
        )

    def rows(self, name: str, count: int, width: int) -> Rows:
        columns = self.array(f"{name}.columns", "<u4")
        offsets = self.offsets(f"{name}.offsets", len(columns))
        layout = Layout(width, count - (len(offsets) - 1), offsets, columns)
        require(layout.dense >= 0 and columns.max(initial=0) < width, f"{name} is out of range")
        return Rows(layout, self.weights(f"{name}.weights", layout.size + SLACK))

    def weights(self, name: str, size: int) -> Array:
        weights = self.array(name, "<f4")
        require(len(weights) == size, f"{name} has the wrong size")
        require(
            weights.min() >= -MAX_WEIGHT and weights.max() <= MAX_WEIGHT, f"{name} is not finite"
        )
        return weights

    def offsets(self, name: str, end: int) -> Array:
        offsets = self.array(name, "<i8")
        require(
            offsets[0] == 0 and offsets[-1] == end and (offsets[1:] >= offsets[:-1]).all(),
            f"{name} is out of order",
        )
        return offsets

    def array(self, name: str, dtype: str) -> Array:
        require(name in self.arrays and self.arrays[name].dtype == dtype, f"{name} is missing")
        return self.arrays[name]
