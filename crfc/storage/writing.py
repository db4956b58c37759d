"""A Model to a container. docs/model-format.md specifies the fields."""

from typing import Any
lazy import hashlib

import numpy as np

from _crfc.table import Table
from crfc._arrays import Array
from crfc.model.attributes import KnownAttributes
from crfc.model.model import Model
from crfc.model.quantised import QuantisedRows
from crfc.model.weights import Rows
from crfc.storage import container, version1
from crfc.storage.checks import member

LAYER_FIELDS = ("labels", "spellings", "scheme", "threshold")


def serialise(model: Model) -> list[bytes | memoryview]:
    pipeline, forcing = model.pipeline, model.forcing
    parts = {source.kind: source.store() for source in pipeline.sources}
    parts |= {"forced": forcing.dictionary.store()} if forcing else {}
    parts |= {"tokeniser": pipeline.tokeniser.store()} if pipeline.tokeniser else {}
    header: dict[str, Any] = {
        "input": model.features.describe(),
        "label_fields": model.label_fields,
        "preset": model.preset,
        **{name: parts[name].header if name in parts else None for name in ("tokeniser", "forced")},
        "sources": [{"kind": each.kind, **parts[each.kind].header} for each in pipeline.sources],
        "patterns": forcing and forcing.patterns,
        "history": model.history,
        "buckets": {"state": model.state.table.buckets, "edge": model.edge.table.buckets},
        "layers": [],
    }
    if model.stacking:
        context, first, overlaps = model.stacking
        header["stacking"] = {"lines": context.template.text, "first": first, "overlaps": overlaps}
    arrays: dict[str, Array] = {}
    tables = {"state": model.state, "edge": model.edge}
    if model.rescorer:
        header["second_pass"], tables["spans"] = True, model.rescorer.known
        arrays["spans.weights"] = model.rescorer.weights
    for part, known in tables.items():
        if not (model.is_packed and has_keys_in_names(known)):
            arrays |= table_arrays(part, known.table, model.is_packed)
        if known.names:
            text = known.names.text
            bounds = known.names.bounds.astype("<u4" if len(text) < 2**32 else "<i8", copy=False)
            arrays |= {f"{part}.name_bounds": bounds, f"{part}.names": text}
    for part, stored in parts.items():
        for name, value in stored.arrays.items():
            if isinstance(value, Table):
                arrays |= table_arrays(member(part, name), value, model.is_packed)
            elif value is not None:
                arrays[member(part, name)] = value
    for number, layer in enumerate(model.layers):
        header["layers"].append({name: getattr(layer, name) for name in LAYER_FIELDS})
        if layer.temperature != 1:
            header["layers"][-1]["temperature"] = layer.temperature
        arrays[f"{number}.transitions"] = layer.transitions
        arrays[f"{number}.bias"] = layer.bias
        for part, rows in (("state", layer.state), ("edge", layer.edge)):
            arrays |= {f"{number}.{part}.{name}": each for name, each in arrays_of(rows).items()}
    if model.is_packed:
        header["packed"] = True
        arrays = {name: narrowed(name, array) for name, array in arrays.items()}
    if old := version1.downgraded(header):
        return container.serialise(old, arrays, 1)
    return container.serialise(header, arrays, container.VERSION)


def has_keys_in_names(known: KnownAttributes) -> bool:
    if not (names := known.names):
        return False
    return np.array_equal(names.keys(), known.table.keys())


def table_arrays(part: str, table: Table, is_packed: bool) -> dict[str, Array]:
    return {f"{part}.keys": table.keys()} if is_packed else {f"{part}.slots": table.data}


def narrowed(name: str, array: Array) -> Array:
    """Offsets as their steps. Those, and classes, in the smallest type that holds them."""
    if name.endswith(("offsets", "bounds")):
        array = np.diff(array)
    elif not name.endswith("classes"):
        return array
    return array.astype(np.min_scalar_type(array.max(initial=0)))


def arrays_of(rows: Rows) -> dict[str, Array]:
    if isinstance(rows, QuantisedRows):
        listed = {"offsets": rows.offsets, "cells": rows.cells, "scale": rows.scale}
        return {"weights": rows.whole.weights, **listed}
    return {"weights": rows.weights, "offsets": rows.layout.offsets, "columns": rows.layout.columns}


def size_of(model: Model) -> int:
    return sum(map(len, serialise(model)))


def fingerprint(model: Model) -> str:
    digest = hashlib.sha256()
    for piece in serialise(model):
        digest.update(piece)
    return digest.hexdigest()
