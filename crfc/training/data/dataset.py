"""A corpus with its features extracted."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from _crfc import InputError
from _crfc.text.cells import Cells
from crfc._arrays import Floats, Offsets
from crfc.corpus.corpus import Corpus
from crfc.corpus.labels import Labelling
from crfc.errors import DataError, Error, located
from crfc.features.buckets import fold
from crfc.features.columns import ColumnFeatures
from crfc.features.dictionary import MINED, Dictionary, TermLists
from crfc.features.extraction import Collected, Features
from crfc.model.model import Model
from crfc.spans import Spans
from crfc.training.data.matching import with_terms
from crfc.training.data.mining import Answers
from crfc.training.data.profiles import Profiles, with_profiles
from crfc.training.data.recipe import Recipe, TemplateChoice
from crfc.training.settings import Settings

WEIGHT_RANGE = (1e-6, 1e6)


@dataclass(frozen=True)
class Dataset:
    recipe: Recipe
    state: Collected
    edge: Collected
    weights: Floats  # of the sequences
    dictionary: Dictionary | None
    label_fields: str | None
    l1: float
    l2: float
    pairs: str
    min_count: int  # that remains to be applied
    collision_rate: float | None
    notes: list[str]
    answers: Answers | None  # for profiles
    profiles: Profiles | None = None

    @property
    def features(self) -> Features:
        return self.recipe.features

    @property
    def gold(self) -> Labelling:
        return self.recipe.targets.gold

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.gold.offsets)

    def allowed(self) -> Floats:
        """For each set of possible labels: 0 for its members, and -inf for other labels."""
        names = self.gold.names
        members = [
            [choice is None or name in choice for name in names] for choice in self.gold.choices
        ]
        return np.where(np.reshape(members, (-1, len(names))), 0, -np.inf).astype(np.float32)


class Extraction:
    """Expands the template once. Each `dataset` then gives the sequences their weights."""

    def __init__(
        self,
        corpus: Corpus,
        template: TemplateChoice,
        settings: Settings,
        dictionaries: TermLists | None = None,
        init: Model | None = None,
    ) -> None:
        self.corpus, self.settings, self.init = corpus, settings, init
        self._lists = Dictionary.of_lists(dictionaries) if dictionaries else None
        try:
            self.recipe = recipe = Recipe.choose(corpus, template, settings, init)
            self._state, self._edge = recipe.features.collect(recipe.inputs)
        except InputError as error:
            advice = 'for lists of feature names, pass kind="features"'
            raise located(error, advice=advice if "columns" in error.args[0] else "") from None
        takes_terms = isinstance(recipe.features, ColumnFeatures) and recipe.features.columns > 0
        if not takes_terms and (dictionaries or settings.mine):
            name = "dictionaries" if dictionaries else "mine"
            raise Error(
                f"{name} cannot apply: terms are matched in tokens, not features or vectors"
            )
        old_lists = init.dictionary.names if init and init.dictionary else ()
        was_mined = any(name.startswith(MINED) for name in old_lists)
        usually = takes_terms and (was_mined if init else bool(recipe.preset))
        self._mines = usually if settings.mine is None else settings.mine

    def dataset(self, weights: Floats) -> Dataset:
        """Of the first layer. `weights` has one number for each sequence of the corpus."""
        return self.finished(self.matched(weights))

    def finished(self, data: Dataset) -> Dataset:
        """With buckets in place of attributes, if the model has them; else with any profiles."""
        buckets = self.settings.buckets or (self.init.state.table.buckets if self.init else 0)
        if not buckets:
            return self._with_profiles(data)
        (state, total, shared), edge = fold(data.state, buckets, data.min_count), data.edge
        if not data.features.constant_edges:
            edge, edge_total, edge_shared = fold(edge, buckets, data.min_count)
            total, shared = total + edge_total, shared + edge_shared
        rate = shared / max(total, 1)
        return replace(data, state=state, edge=edge, min_count=1, collision_rate=rate)

    def matched(self, weights: Floats) -> Dataset:
        """What all layers share: the template's attributes and the dictionaries' matches."""
        recipe, settings = self.recipe, self.settings
        weights, notes = weights[recipe.origins], list(recipe.notes)
        state, dictionary, answers = self._state, None, None
        if isinstance(recipe.inputs, Cells):
            answers = self._answers(recipe.inputs, weights)
            old = self.init.dictionary if self.init else None
            state, dictionary, more = with_terms(state, answers, self._lists, old, self._mines)
            notes += more
        # A preset's l1 goes with its l2, so it gives way to a choice of either.
        preset = recipe.preset
        keeps_l1 = settings.l2 is None and settings.traits.takes_l1
        usual_l1, usual_l2 = (preset.l1 * keeps_l1, preset.l2) if preset else (0.0, 1.0)
        if not settings.traits.takes_l2:
            usual_l1 = usual_l2 = 0.0
        return Dataset(
            recipe,
            state,
            self._edge,
            weights,
            dictionary,
            self.corpus.label_fields,
            usual_l1 if settings.l1 is None else settings.l1,
            usual_l2 if settings.l2 is None else settings.l2,
            settings.pairs or ("auto" if recipe.preset else "all"),
            settings.min_count,
            None,
            notes,
            answers,
        )

    def _answers(self, cells: Cells, weights: Floats) -> Answers:
        columns = [recipe.targets for recipe in (self.recipe, *self.recipe.later)]
        entities, type_names = Spans.united((each.entities, each.type_names) for each in columns)
        usable = (weights > 0).repeat(np.diff(columns[0].gold.offsets))
        return Answers(cells, entities, type_names, usable)

    def _with_profiles(self, data: Dataset) -> Dataset:
        preset, features = data.recipe.preset, data.features
        if not (data.answers and self._mines and preset and isinstance(features, ColumnFeatures)):
            return data
        template = features.template.text.split("\n")
        lines = {line: template.count(line) for line in preset.profiled if line in template}
        if not lines or data.pairs == "seen" or self.settings.min_total:  # rows would become whole
            return data
        state, profiles = with_profiles(
            data.state, data.answers, lines, data.gold.ids >= 0, data.min_count
        )
        return replace(data, state=state, profiles=profiles)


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
