"""A corpus with its features extracted."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.features import terms
from _crfc.text.cells import Cells
from crfc._arrays import Array, Floats, Offsets
from crfc.corpus.corpus import Corpus
from crfc.corpus.labels import Labelling
from crfc.errors import DataError, Error, located
from crfc.features.buckets import fold
from crfc.features.columns import ColumnFeatures
from crfc.features.dictionary import MINED, NORMALISER, Dictionary, TermLists
from crfc.features.extraction import Collected, Features
from crfc.model.model import Model
from crfc.spans import Spans
from crfc.training.data.mining import mine
from crfc.training.data.recipe import Recipe, TemplateChoice
from crfc.training.settings import MISTAKE_DRIVEN, Settings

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
        return self.folded(self.matched(weights))

    def folded(self, data: Dataset) -> Dataset:
        """With buckets in place of attributes, if the model has them."""
        buckets = self.settings.buckets or (self.init.state.table.buckets if self.init else 0)
        if not buckets:
            return data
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
        state, dictionary = self._with_terms(weights, notes)
        # A preset's l1 goes with its l2, so it gives way to a choice of either.
        preset = recipe.preset
        keeps_l1 = settings.l2 is None and settings.algorithm != "iis"
        usual_l1, usual_l2 = (preset.l1 * keeps_l1, preset.l2) if preset else (0.0, 1.0)
        if settings.algorithm in MISTAKE_DRIVEN:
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
        )

    def _with_terms(self, weights: Floats, notes: list[str]) -> tuple[Collected, Dictionary | None]:
        """Add the matches of the user's lists, the initial model's and the mined ones."""
        state, cells = self._state, self.recipe.inputs
        columns = [recipe.targets for recipe in (self.recipe, *self.recipe.later)]
        entities, type_names = Spans.united((each.entities, each.type_names) for each in columns)
        lists, old, mined = self._lists, self.init.dictionary if self.init else None, None
        if not isinstance(cells, Cells):
            return state, None
        if self._mines:
            usable = (weights > 0).repeat(np.diff(columns[0].gold.offsets))
            mined, matches, classes = mine(cells, entities, type_names, usable)
            matches["entry"] = np.arange(len(matches))
            state = with_matches(state, replace(mined, classes=classes), matches)
        if old:  # what was mined before gives way to what is mined now
            was_mined = np.array([name.startswith(MINED) for name in old.names])[old.classes]
            stale = was_mined & np.isin(old.term_keys(), mined.term_keys() if mined else [])
            lists = (lists or Dictionary.empty()).merged(old, ~stale)
        if lists:
            matches = np.frombuffer(lists.find(cells), terms.MATCH)
            state = with_matches(state, lists, matches)
            counts = np.bincount(lists.classes[matches["entry"]], minlength=len(lists.names))
            notes += [
                f"dictionary {name}: {size:,} terms, with {count:,} matches in the training data"
                + ("" if count else ", so it has no effect")
                for (name, size), count in zip(lists.sizes().items(), counts, strict=True)
                if not name.startswith(MINED)
            ]
            notes += give_aways(lists, cells, entities)
        return state, lists.merged(mined) if lists else mined


def give_aways(lists: Dictionary, cells: Cells, entities: Spans) -> list[str]:
    """A note for each list that looks as if it was made from the training entities."""
    entity_keys = Dictionary.of_spans(
        ["all"], NORMALISER.derive(cells), entities.starts, entities.ends, 0 * entities.types
    ).term_keys()
    sizes = lists.sizes()
    hits = np.bincount(lists.classes[np.isin(lists.term_keys(), entity_keys)], minlength=len(sizes))
    return [
        f"dictionary {name}: nearly all its terms are training entities, so the model may trust "
        "it too much; if it was made from them, leave that to --mine"
        for (name, size), count in zip(sizes.items(), hits, strict=True)
        if count >= max(0.95 * size, 10) and not name.startswith(MINED)
    ]


def with_matches(state: Collected, dictionary: Dictionary, matches: Array) -> Collected:
    extended, new_ids = state.including(dictionary.vocabulary())
    return extended._replace(
        attributes=dictionary.marked(state.attributes, Buffer.of(matches), new_ids)
    )


def sequence_weights(given: ArrayLike | None, count: int) -> Floats:
    try:
        weights = np.ones(count) if given is None else np.asarray(given, float)
    except (TypeError, ValueError):
        raise DataError("weights must be numbers, one per sequence") from None
    if weights.shape != (count,):
        raise DataError(f"there are {count} sequences but the weights have shape {weights.shape}")
    low, high = WEIGHT_RANGE
    for s in np.flatnonzero(~((weights == 0) | ((weights >= low) & (weights <= high))))[:1]:
        raise DataError(
            f"sequence {s}: a weight is 0 or from {low:g} to {high:g}, not {weights[s]}"
        )
    return weights.astype(np.float32)
