"""A container to a Model. Nothing reaches a kernel unless it passes the checks here."""

import os
import re
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from _crfc.entities.spans import OVERLAPS
from _crfc.scores.weights import SLACK
from _crfc.table import SLOT, Table
from crfc._arrays import Array
from crfc.corpus.tokens import TOKENISERS
from crfc.errors import ModelError
from crfc.features.columns import ColumnFeatures
from crfc.features.context import Context
from crfc.features.dictionary import Dictionary
from crfc.features.extraction import Features, ReadyFeatures
from crfc.features.forcing import Forcing
from crfc.features.names import Names
from crfc.features.observations import Observations
from crfc.features.template import Template
from crfc.features.vectors import VectorFeatures
from crfc.model.attributes import KnownAttributes
from crfc.model.layer import MAX_LABELS, Layer
from crfc.model.model import MAX_LAYERS, Model, Stacking
from crfc.model.quantised import QuantisedRows, cell_type, column_mask
from crfc.model.rows import MAX_WEIGHT, Layout, Rows
from crfc.schemes import SCHEMES, Tagset
from crfc.storage import container
from crfc.storage.sources import Source, resolve


def load(source: Source, mapped: bool = False) -> Model:
    if isinstance(source := resolve(source), memoryview):
        where, read = "", partial(np.frombuffer, source, np.uint8)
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


def are_strings(items: Iterable[object]) -> bool:
    return all(isinstance(item, str) for item in items)


class Reader:
    def __init__(self, header: dict[str, Any], arrays: dict[str, Array]) -> None:
        self.header, self.arrays = header, arrays

    def model(self) -> Model:
        state, edge = self.known("state"), self.known("edge")
        require(0 < len(self.header["layers"]) <= MAX_LAYERS, f"it needs 1 to {MAX_LAYERS} layers")
        layers = [
            self.layer(str(number), entry, state.table.size, edge.table.size)
            for number, entry in enumerate(self.header["layers"])
        ]
        fields, tokeniser, preset = (
            self.header[key] for key in ("label_fields", "tokeniser", "preset")
        )
        require(
            are_strings([fields or "", preset or ""]), "its label fields or preset are unreadable"
        )
        require(tokeniser in (None, *TOKENISERS), "its tokeniser is unknown")
        features = self.features(self.header["input"])
        tokens = features.beside if isinstance(features, VectorFeatures) else features
        tokeniser = tokeniser if isinstance(tokens, ColumnFeatures) else None
        dictionary, forced, forcing = self.dictionary("terms"), self.dictionary("forced"), None
        if dictionary or forced:
            require(
                isinstance(features, ColumnFeatures) and features.needed,
                "it has terms but no tokens",
            )
        if forced:
            patterns = tuple((name, pattern) for name, pattern in self.header["patterns"])
            forcing, tagset = Forcing(forced, patterns), Tagset.parse(layers[0].labels)
            require(
                all(re.match("[0-9]{1,3} ", name) for name in forced.names),
                "its forced lists are unreadable",
            )
            require(are_strings(sum(patterns, ())), "its patterns are unreadable")
            require(
                tagset and forcing.type_names <= {*tagset.type_names}, "it forces unknown types"
            )
        history = tuple(
            (float(a), None if b is None else float(b)) for a, b in self.header["history"]
        )
        return Model(
            features,
            state,
            edge,
            tuple(layers),
            fields,
            tokeniser,
            preset,
            dictionary,
            forcing,
            history,
            self.stacking(features, layers) if len(layers) > 1 else None,
        )

    def stacking(self, features: Features, layers: list[Layer]) -> Stacking:
        lines, first, listed = (self.header["stacking"][k] for k in ("lines", "first", "overlaps"))
        require(
            isinstance(lines, str) and first in (None, "outer", "inner"), "its stack is unreadable"
        )
        overlaps = tuple((a, overlap, b) for a, overlap, b in listed)
        tagset = Tagset.parse(layers[0].labels)
        types = {*tagset.type_names} if tagset else set()
        require(
            all({a, b} <= types and overlap in OVERLAPS for a, overlap, b in overlaps),
            "its overlaps are unreadable",
        )
        require(
            first is None or all(x.decodes_spans and x.labels == layers[0].labels for x in layers),
            "its nested layers need the same entity labels",
        )
        return Stacking(Context(lines, features, len(layers)), first, overlaps)

    def dictionary(self, part: str) -> Dictionary | None:
        if part not in self.header["dictionaries"]:
            return None
        names, table = tuple(self.header["dictionaries"][part]), self.table(part, 0)
        classes = self.array(f"{part}.classes", "<i4")
        offsets = self.offsets(f"{part}.offsets", len(classes))
        in_range = ((classes >= 0) & (classes < len(names))).all() and len(
            offsets
        ) == table.size + 1
        require(
            in_range and are_strings(names) and len({*names}) == len(names),
            f"{part} is out of range",
        )
        return Dictionary(names, table, offsets, classes)

    def table(self, part: str, buckets: int) -> Table:
        slots = self.array(f"{part}.slots", "|u1")
        ids = slots.view(SLOT)["id"].copy()
        size = int(np.count_nonzero(ids >= 0))
        require(ids.min() == -1 and ids.max() < size, f"{part}.slots is full or out of range")
        return Table(slots, size, buckets)

    def features(self, entry: dict[str, Any]) -> Features:
        if entry["kind"] == "features":
            return ReadyFeatures()
        if entry["kind"] == "observations":
            return Observations()
        if entry["kind"] == "vectors":
            require(type(entry["dimensions"]) is int, "its vectors have no size")
            beside = None if entry["beside"] is None else self.features(entry["beside"])
            return VectorFeatures(entry["dimensions"], beside)
        require(entry["kind"] == "columns", "its kind of input is unknown")
        columns, text = entry["columns"], entry["template"]
        require(type(columns) is int and isinstance(text, str), "its template is unreadable")
        return ColumnFeatures(Template.parse(text, "its template"), columns)

    def known(self, part: str) -> KnownAttributes:
        table, names = self.table(part, self.header["buckets"][part]), None
        if f"{part}.names" in self.arrays:
            text = self.array(f"{part}.names", "|u1")
            names = Names(self.offsets(f"{part}.name_bounds", len(text), ("<u4", "<i8")), text)
            require(len(names.bounds) == table.size + 1, "it needs a name for each attribute")
        return KnownAttributes(table, names)

    def layer(self, name: str, entry: dict[str, Any], state_rows: int, edge_rows: int) -> Layer:
        labels, spellings = tuple(entry["labels"]), tuple(entry["spellings"])
        scheme, threshold = entry["scheme"], float(entry["threshold"])
        count = len(labels)
        require(
            are_strings(labels + spellings)
            and len(spellings) == count
            and 0 < len(set(labels)) == count <= MAX_LABELS,
            f"it needs 1 to {MAX_LABELS} distinct labels",
        )
        tagset = Tagset.parse(labels)
        require(
            scheme is None or (scheme in SCHEMES and tagset and tagset.can_fill(scheme)),
            "its tag scheme does not fit its labels",
        )
        layer = Layer(
            labels,
            spellings,
            scheme,
            threshold,
            self.weights(f"{name}.transitions", count * count).reshape(count, count),
            self.weights(f"{name}.bias", count),
            self.rows(f"{name}.state", state_rows, count),
            self.rows(f"{name}.edge", edge_rows, count * count),
        )
        require(
            threshold == 0 or (0 < threshold < 1 and layer.decodes_spans),
            "its threshold cannot apply",
        )
        return layer

    def rows(self, name: str, count: int, width: int) -> Rows:
        if f"{name}.cells" in self.arrays:
            return self.quantised(name, count, width)
        columns = self.array(f"{name}.columns", "<u4")
        offsets = self.offsets(f"{name}.offsets", len(columns))
        layout = Layout(width, count - (len(offsets) - 1), offsets, columns)
        require(layout.dense >= 0 and columns.max(initial=0) < width, f"{name} is out of range")
        return Rows(layout, self.weights(f"{name}.weights", layout.size + SLACK))

    def quantised(self, name: str, count: int, width: int) -> Rows:
        cells = self.array(f"{name}.cells", cell_type(width).str)
        offsets = self.offsets(f"{name}.offsets", len(cells), ("<u4",))
        layout = Layout.whole(count - (len(offsets) - 1), width)
        in_range = layout.dense >= 0 and (cells & column_mask(width)).max(initial=0) < width
        require(in_range, f"{name} is out of range")
        whole = Rows(layout, self.weights(f"{name}.weights", layout.size + SLACK))
        return QuantisedRows(whole, offsets, cells, self.weights(f"{name}.scale", 1))

    def weights(self, name: str, size: int) -> Array:
        weights = self.array(name, "<f4")
        require(len(weights) == size, f"{name} has the wrong size")
        require(
            weights.min() >= -MAX_WEIGHT and weights.max() <= MAX_WEIGHT, f"{name} is not finite"
        )
        return weights

    def offsets(self, name: str, end: int, dtypes: tuple[str, ...] = ("<i8",)) -> Array:
        offsets = self.array(name, *dtypes)
        require(
            offsets[0] == 0 and offsets[-1] == end and (offsets[1:] >= offsets[:-1]).all(),
            f"{name} is out of order",
        )
        return offsets

    def array(self, name: str, *dtypes: str) -> Array:
        require(name in self.arrays and self.arrays[name].dtype in dtypes, f"{name} is missing")
        return self.arrays[name]
