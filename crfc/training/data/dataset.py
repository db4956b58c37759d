"""A corpus with its features extracted."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from _crfc import InputError
from _crfc.text.cells import Cells
from crfc._arrays import Floats, Offsets
from crfc.corpus.corpus import Corpus
from crfc.corpus.documents import context_offsets
from crfc.corpus.labels import Labelling
from crfc.errors import DataError, located
from crfc.features.buckets import fold
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import Features, NamedAttributes
from crfc.features.gold import Gold
from crfc.features.pipeline import FeaturePipeline
from crfc.features.term_lists import TermLists
from crfc.model.model import Model
from crfc.representations.counting import Report
from crfc.spans import Spans
from crfc.training.data.layer_data import LayerData, TemplateChoice
from crfc.training.data.profiles import with_profiles
from crfc.training.data.representations import Representations, token_marks
from crfc.training.data.shared_weights import SharedWeights
from crfc.training.settings import Settings

WEIGHT_RANGE = (1e-6, 1e6)


@dataclass(frozen=True)
class Dataset:
    layer_data: LayerData
    state: NamedAttributes
    edge: NamedAttributes
    weights: Floats  # of the sequences
    pipeline: FeaturePipeline  # with the sources that were fitted to these sequences
    label_fields: str | None
    min_count: int  # that remains to be applied
    collision_rate: float | None
    notes: list[str]
    known_entities: Gold | None  # for profiles and representations
    shared_weights: tuple[SharedWeights, ...] = ()  # to fold into the model
    repeats: int = 1  # how often each sequence of the corpus is here

    @property
    def features(self) -> Features:
        return self.layer_data.features

    @property
    def l1(self) -> float:
        return self.layer_data.spec.l1

    @property
    def l2(self) -> float:
        return self.layer_data.spec.l2

    @property
    def pairs(self) -> str:
        return self.layer_data.spec.pairs

    @property
    def gold(self) -> Labelling:
        return self.layer_data.targets.gold

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.gold.offsets)

    def allowed(self) -> Floats:
        """For each set of possible labels: 0 for its members, and -inf for other labels."""
        names = self.gold.names
        members = [
            [choice is None or name in choice for name in names] for choice in self.gold.choices
        ]
        is_member = np.array(members, bool).reshape(-1, len(names))
        masks: Floats = np.where(is_member, 0, -np.inf).astype(np.float32)
        return masks


class Extraction:
    """Expands the template once. Each `dataset` then gives the sequences their weights."""

    def __init__(
        self,
        corpus: Corpus,
        template: TemplateChoice,
        settings: Settings,
        dictionaries: TermLists | None = None,
        init: Model | None = None,
        report: Report = lambda stage: None,
    ) -> None:
        self.corpus, self.settings, self.init = corpus, settings, init
        try:
            self.layer_data = layer_data = LayerData.choose(
                corpus, template, settings, init, dictionaries
            )
            self._state, self._edge = layer_data.features.collect(layer_data.seen)
        except InputError as error:
            advice = 'for lists of feature names, pass kind="features"'
            raise located(error, advice=advice if "columns" in error.args[0] else "") from None
        self._buckets = settings.buckets or (init.state.table.buckets if init else 0)
        self._representations = None
        if settings.unlabelled or settings.embeddings:
            self._representations = Representations.learn(
                layer_data, settings, self._buckets, report
            )

    def dataset(self, weights: Floats) -> Dataset:
        """Of the first layer. `weights` has one number for each sequence of the corpus."""
        return self.finished(self.matched(weights))

    def finished(self, data: Dataset) -> Dataset:
        """With buckets in place of attributes, if the model has them; else with shared weights."""
        if not (buckets := self._buckets):
            return self._with_representations(self._with_profiles(data))
        (state, total, shared), edge = fold(data.state, buckets, data.min_count), data.edge
        if not data.features.constant_edges:
            edge, edge_total, edge_shared = fold(edge, buckets, data.min_count)
            total, shared = total + edge_total, shared + edge_shared
        rate = shared / max(total, 1)
        return replace(data, state=state, edge=edge, min_count=1, collision_rate=rate)

    def matched(self, weights: Floats) -> Dataset:
        """What all layers share: the template's attributes and the dictionaries' matches."""
        layer_data, weights = self.layer_data, weights[self.layer_data.origins]
        pipeline, state, notes, gold = layer_data.pipeline, self._state, list[str](), None
        if pipeline.needed:
            gold, old = (
                self._gold(weights),
                self.init.pipeline if self.init else FeaturePipeline(layer_data.features),
            )
            pipeline, state, notes = pipeline.fit_attributes(state, gold, layer_data.spec, old)
        return Dataset(
            layer_data=layer_data,
            state=state,
            edge=self._edge,
            weights=weights,
            pipeline=pipeline,
            label_fields=self.corpus.label_fields,
            min_count=self.settings.min_count,
            collision_rate=None,
            notes=[*layer_data.notes, *notes],
            known_entities=gold,
        )

    def _gold(self, weights: Floats) -> Gold:
        layer_data = self.layer_data
        assert isinstance(layer_data.inputs, Cells) and isinstance(layer_data.seen, Cells)
        columns = [each.targets for each in (layer_data, *layer_data.later)]
        offsets = columns[0].gold.offsets
        return Gold(
            layer_data.inputs,
            layer_data.seen,
            offsets[np.searchsorted(layer_data.origins, context_offsets(self.corpus))],
            *Spans.united((each.entities, each.type_names) for each in columns),
            (weights > 0).repeat(np.diff(offsets)),
            layer_data.pipeline.anchor,
        )

    def _with_profiles(self, data: Dataset) -> Dataset:
        spec, features = data.layer_data.spec, data.features
        if not (data.known_entities and spec.mine and isinstance(features, ColumnFeatures)):
            return data
        template = features.template.text.split("\n")
        lines = {line: template.count(line) for line in spec.profiled if line in template}
        if not lines or data.pairs == "seen" or self.settings.min_total:  # rows would become whole
            return data
        state, profiles = with_profiles(
            data.state, data.known_entities, lines, data.gold.ids >= 0, data.min_count
        )
        return replace(data, state=state, shared_weights=(profiles,))

    def _with_representations(self, data: Dataset) -> Dataset:
        if not (data.known_entities and (learnt := self._representations)):
            return data
        marks = token_marks(data.known_entities, data.gold, bool(data.layer_data.targets.scheme))
        state, shared = learnt.added_to(data.state, marks)
        return replace(
            data,
            state=state,
            pipeline=learnt.recorded_in(data.pipeline),
            shared_weights=(*data.shared_weights, shared),
            notes=[*data.notes, *learnt.notes],
        )


def sequence_weights(given: ArrayLike | None, count: int) -> Floats:
    try:
        weights = np.ones(count) if given is None else np.asarray(given, float)
    except TypeError, ValueError:
        raise DataError("weights must be numbers, one per sequence") from None
    if weights.shape != (count,):
        raise DataError(f"there are {count} sequences but the weights have shape {weights.shape}")
    low, high = WEIGHT_RANGE
    for s in np.flatnonzero(~((weights == 0) | ((weights >= low) & (weights <= high))))[:1]:
        raise DataError(
            f"sequence {s}: a weight is 0 or from {low:g} to {high:g}, not {weights[s]}"
        )
    return weights.astype(np.float32)
