"""A container to a Model. Nothing reaches a kernel unless it passes the checks here."""

import re
from dataclasses import replace
from typing import Any, cast

import numpy as np

from _crfc.entities.spans import OVERLAPS
from crfc._arrays import Array
from crfc.errors import ModelError
from crfc.features.columns import ColumnFeatures
from crfc.features.context import Context
from crfc.features.dictionary import Dictionary
from crfc.features.extraction import DictFeatures, Features
from crfc.features.forcing import Forcing
from crfc.features.observations import Observations
from crfc.features.pipeline import FeaturePipeline
from crfc.features.sources import ATTRIBUTE_SOURCES, COLUMN_SOURCES
from crfc.features.sources.base import FeatureSource
from crfc.features.stored import are_strings, require
from crfc.features.template import Template
from crfc.features.tokeniser import Tokeniser
from crfc.features.vectors import VectorFeatures
from crfc.model.attributes import KnownAttributes
from crfc.model.layer import MAX_LABELS, Layer
from crfc.model.model import MAX_LAYERS, Model, Stacking
from crfc.model.rescorer import Rescorer
from crfc.schemes import SCHEMES, Tagset
from crfc.storage import container, version1
from crfc.storage.checks import CheckedArrays


def read(data: memoryview) -> Model:
    try:
        header, arrays, version = container.parse(np.frombuffer(data, np.uint8))
        return Reader(version1.upgraded(header) if version == 1 else header, arrays).model()
    except ModelError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise ModelError(f"the model is malformed: {error!r}") from None


def rows_of(features: Features) -> ColumnFeatures:
    """Sources of features, and forced entities, need tokens that are rows of strings."""
    require(isinstance(features, ColumnFeatures) and features.needed, "it has terms but no tokens")
    return cast(ColumnFeatures, features)


class Reader:
    def __init__(self, header: dict[str, Any], arrays: dict[str, Array]) -> None:
        self.header, self.arrays = header, CheckedArrays(arrays, header.get("packed") is True)

    def model(self) -> Model:
        header, state, edge = self.header, self.known("state"), self.known("edge")
        require(0 < len(header["layers"]) <= MAX_LAYERS, f"it needs 1 to {MAX_LAYERS} layers")
        layers = [
            self.layer(str(number), entry, state.table.size, edge.table.size)
            for number, entry in enumerate(header["layers"])
        ]
        features = self.features(header["input"])
        model = Model(
            self.pipeline(features),
            state,
            edge,
            tuple(layers),
            self.text("label_fields"),
            self.text("preset"),
            self.forcing(features, layers[0]),
            tuple((float(a), None if b is None else float(b)) for a, b in header["history"]),
            self.stacking(features, layers) if len(layers) > 1 else None,
            self.arrays.is_packed,
        )
        if header.get("second_pass"):
            require(model.can_rescore, "its second pass has no entities to score")
            known = self.known("spans")
            weights = self.arrays.weights("spans.weights", known.table.size)
            model = replace(model, rescorer=Rescorer(known, weights))
        return model

    def text(self, field: str) -> str | None:
        text: str | None = self.header[field]
        require(text is None or isinstance(text, str), f"{field} is unreadable")
        return text

    def pipeline(self, features: Features) -> FeaturePipeline:
        tokens = features.beside if isinstance(features, VectorFeatures) else features
        tokeniser = None
        if isinstance(tokens, ColumnFeatures) and (entry := self.header["tokeniser"]) is not None:
            tokeniser = Tokeniser.load(entry, self.arrays.within("tokeniser"))
        entries = {entry["kind"]: entry for entry in self.header["sources"]}

        def loaded[Source: FeatureSource](kinds: tuple[type[Source], ...]) -> tuple[Source, ...]:
            return tuple(
                kind.load(entries.pop(kind.kind), self.arrays.within(kind.kind), rows_of(features))
                for kind in kinds
                if kind.kind in entries
            )

        sources = loaded(COLUMN_SOURCES), loaded(ATTRIBUTE_SOURCES)
        for kind in entries:
            raise ModelError(f"the model has features of a new kind, {kind!r:.40}; upgrade crfc")
        return FeaturePipeline(features, tokeniser, *sources)

    def forcing(self, features: Features, layer: Layer) -> Forcing | None:
        if self.header["forced"] is None:
            return None
        rows_of(features)
        forced = Dictionary.load(self.header["forced"], self.arrays.within("forced"))
        patterns = tuple((name, pattern) for name, pattern in self.header["patterns"])
        require(
            all(re.match("[0-9]{1,3} ", name) for name in forced.names),
            "its forced lists are unreadable",
        )
        require(are_strings(sum(patterns, ())), "its patterns are unreadable")
        forcing, tagset = Forcing(forced, patterns), layer.tagset
        require(tagset and forcing.type_names <= {*tagset.type_names}, "it forces unknown types")
        return forcing

    def stacking(self, features: Features, layers: list[Layer]) -> Stacking:
        lines, first, listed = (self.header["stacking"][k] for k in ("lines", "first", "overlaps"))
        require(
            isinstance(lines, str) and first in (None, "outer", "inner"), "its stack is unreadable"
        )
        overlaps = tuple((a, overlap, b) for a, overlap, b in listed)
        tagset = layers[0].tagset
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

    def features(self, entry: dict[str, Any]) -> Features:
        if entry["kind"] == "features":
            return DictFeatures()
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
        names = self.arrays.names(part)
        table = self.arrays.table(
            part, 0 if part == "spans" else self.header["buckets"][part], names
        )
        is_named = names is None or len(names.bounds) == table.size + 1
        require(is_named, "it needs a name for each attribute")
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
        require(scheme is None or scheme in SCHEMES, "its tag scheme is unknown")
        tagset = Tagset.parse(labels, scheme)
        require(
            scheme is None or (tagset and tagset.can_fill(scheme)),
            "its tag scheme does not fit its labels",
        )
        layer = Layer(
            labels,
            spellings,
            scheme,
            threshold,
            self.arrays.weights(f"{name}.transitions", count * count).reshape(count, count),
            self.arrays.weights(f"{name}.bias", count),
            self.arrays.rows(f"{name}.state", state_rows, count),
            self.arrays.rows(f"{name}.edge", edge_rows, count * count),
            float(entry.get("temperature", 1)),
        )
        require(0.1 <= layer.temperature <= 10, "its temperature is out of range")
        require(
            threshold == 0 or (0 < threshold < 1 and layer.decodes_spans),
            "its threshold cannot apply",
        )
        return layer
