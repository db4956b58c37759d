"""A trained model, as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from _crfc.hashing import key_of
from crfc.errors import DataError
from crfc.features.context import Context
from crfc.features.dictionary import Dictionary
from crfc.features.extraction import Features, collect_names
from crfc.features.forcing import Forcing
from crfc.features.pipeline import FeaturePipeline
from crfc.features.sources.terms import TermMatches
from crfc.model.attributes import KnownAttributes
from crfc.model.layer import Layer
from crfc.model.rescorer import Rescorer
from crfc.spans import WORD

MAX_LAYERS = 16

Curve = tuple[tuple[float, float | None], ...]  # each pass's objective and dev score


class Stacking(NamedTuple):
    """How several layers work together.

    Either each layer learnt a label column of the user's, or they are nested: they share out
    one set of overlapping entities, and have the same labels.
    """

    context: Context
    first: str | None = None  # if nested, the entities that the first layer learnt: outer or inner
    overlaps: tuple[tuple[str, str, str], ...] = ()  # that occur: (type, one of OVERLAPS, type)

    @property
    def is_nested(self) -> bool:
        return self.first is not None


@dataclass(frozen=True)
class Model:
    pipeline: FeaturePipeline
    state: KnownAttributes
    edge: KnownAttributes
    layers: tuple[Layer, ...]
    label_fields: str | None = None  # where its data had the labels, if not last: "XPOS", "1,2"
    preset: str | None = None
    forcing: Forcing | None = None
    history: Curve = ()
    stacking: Stacking | None = None  # if there are several layers
    is_packed: bool = False  # whether its file leaves out what loading can rebuild
    rescorer: Rescorer | None = None

    @property
    def features(self) -> Features:
        return self.pipeline.features

    @property
    def tokeniser(self) -> str | None:
        """Its name."""
        return self.pipeline.tokeniser.name if self.pipeline.tokeniser else None

    @property
    def dictionary(self) -> Dictionary | None:
        source = self.pipeline.source(TermMatches)
        return source.dictionary if source else None

    def with_dictionary(self, dictionary: Dictionary) -> Self:
        return replace(self, pipeline=self.pipeline.with_source(TermMatches(dictionary)))

    @property
    def is_nested(self) -> bool:
        return self.stacking is not None and self.stacking.is_nested

    @property
    def can_rescore(self) -> bool:
        """Whether it finds one set of entities, among tokens that are strings."""
        is_one_set = self.is_nested or len(self.layers) == 1
        return is_one_set and self.layers[0].decodes_spans and self.pipeline.needed > 0

    @property
    def rescores(self) -> bool:
        """A threshold of 0 asks for the best path, which is the first pass's."""
        return self.rescorer is not None and self.layers[0].threshold > 0

    @property
    def task(self) -> str | None:
        """What word/TAG text means to this model."""
        tagset = self.layers[0].tagset
        return "segment" if tagset and tagset.type_names in (("",), (WORD,)) else None

    def alone(self, layer: int) -> Self:
        return replace(self, layers=(self.layers[layer],), stacking=None, rescorer=None)

    def weights_of(self, attribute: str, layer: Layer) -> dict[Any, float]:
        key = np.array([key_of(attribute.encode("utf-8", "surrogatepass"))], np.uint64)
        found: list[tuple[Any, float]] = []
        if (row := self.state.table.find(key))[0] >= 0:
            found += zip(layer.labels, layer.state.to_dense(row)[0].tolist(), strict=True)
        row = self.edge.table.find(key)
        if row[0] >= 0 or attribute == "B":
            matrix = layer.edge.to_dense(row) if row[0] >= 0 else layer.transitions
            found += zip(product(layer.labels, repeat=2), matrix.ravel().tolist(), strict=True)
        return {label: weight for label, weight in found if weight}

    def check_feature_names(self, cells: Iterable[str]) -> None:
        """A model of feature dicts reads each cell of a column file as the name of a feature."""
        if self.features.kind == "features":
            keys = collect_names(cells).keys
            if len(keys) and (self.state.table.find(keys) < 0).all():
                raise DataError(
                    "this model takes ready-made features, and none of the cells names one; write "
                    "each token's features in the file, as for --format crfsuite"
                )

    def without_names(self) -> Self:
        state, edge = replace(self.state, names=None), replace(self.edge, names=None)
        rescorer = self.rescorer and replace(
            self.rescorer, known=replace(self.rescorer.known, names=None)
        )
        return replace(self, state=state, edge=edge, rescorer=rescorer)
