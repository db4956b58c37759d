"""A corpus with its features extracted."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from _crfc import InputError
from _crfc.text import Cells
from crfc._arrays import Floats, Offsets
from crfc.corpus.corpus import Corpus, inputs_of, labelling_of
from crfc.corpus.labels import Labelling
from crfc.errors import DataError, Error, located
from crfc.features.buckets import fold
from crfc.features.extraction import Collected, ColumnFeatures, Features, ReadyFeatures
from crfc.features.template import Template, window_template
from crfc.features.vectors import VectorFeatures, WithVectors, is_matrix
from crfc.model import MAX_LABELS, Model
from crfc.spans import Tagset
from crfc.training.settings import Settings

WEIGHT_RANGE = (1e-6, 1e6)


@dataclass(frozen=True)
class Dataset:
    features: Features
    state: Collected
    edge: Collected
    gold: Labelling
    scheme: str | None
    weights: Floats  # of the sequences
    label_fields: str | None
    pairs: str
    min_count: int  # that remains to be applied
    collision_rate: float | None
    repaired_labels: int

    @classmethod
    def extract(
        cls,
        corpus: Corpus,
        template: Template | None,
        settings: Settings,
        weights: ArrayLike | None = None,
        init: Model | None = None,
    ) -> Self:
        gold = gold_labels(corpus, settings, init)
        inputs = inputs_of(corpus)
        if init and template is None and settings.kind is None:
            features = init.features
        else:
            features = choose_features(inputs, template, settings.kind)
        try:
            if isinstance(inputs, Cells) and isinstance(features, ColumnFeatures):
                features = ColumnFeatures(features.template, inputs.columns)
            state, edge = features.collect(inputs)
        except InputError as error:
            advice = 'for lists of feature names, pass kind="features"'
            raise located(error, advice=advice if "columns" in error.args[0] else "") from None
        gold.check_lengths(np.frombuffer(state.attributes.sequence_offsets, np.int64))

        tagset = Tagset.parse(gold.names)
        scheme = tagset.detect_scheme(gold.ids, gold.offsets) if tagset else None
        repaired = 0
        if settings.constrain:
            if not tagset or not scheme:
                raise Error("constrain cannot apply: the labels follow no tag scheme, such as BIO")
            gold, repaired = legal_labels(gold, tagset, scheme)

        min_count, collision_rate = settings.min_count, None
        if buckets := settings.buckets or (init and init.state.table.buckets):
            state, total, shared = fold(state, buckets, min_count)
            if not features.constant_edges:
                edge, edge_total, edge_shared = fold(edge, buckets, min_count)
                total, shared = total + edge_total, shared + edge_shared
            min_count, collision_rate = 1, shared / max(total, 1)
        pairs = settings.pairs or (
            "all" if template or isinstance(init and features, ColumnFeatures) else "auto"
        )
        return cls(
            features, state, edge, gold, scheme, sequence_weights(weights, len(corpus)),
            corpus.label_fields, pairs, min_count, collision_rate, repaired,
        )  # fmt: skip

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


def gold_labels(corpus: Corpus, settings: Settings, init: Model | None) -> Labelling:
    gold = labelling_of(corpus)
    if settings.partial:
        gold = gold.read_as_partial()
    if not gold.names:
        raise DataError(f"{corpus.source} has no labelled tokens to train on")
    if init:
        gold = gold.including(init.layers[0].labels)
    if len(gold.names) > MAX_LABELS:
        raise DataError(
            f"{corpus.source} has {len(gold.names):,} different labels, and the limit is "
            f"{MAX_LABELS:,}; is the label in another column (--label-column)?"
        )
    return gold


def legal_labels(gold: Labelling, tagset: Tagset, scheme: str) -> tuple[Labelling, int]:
    """Respell the entities that break the scheme, and count the changed labels."""
    changes = tagset.repair(gold.ids, gold.offsets, scheme)
    gold = gold.including(changes)
    for label, tokens in changes.items():
        gold.ids[tokens] = gold.names.index(label)
    return gold, sum(map(len, changes.values()))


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


def choose_features(
    inputs: list[Any] | Cells, template: Template | None, kind: str | None
) -> Features:
    """Dicts mean features and anything else columns, unless `kind` says otherwise."""
    token = None
    if not isinstance(inputs, Cells):
        sequence = first_sequence(inputs)
        if isinstance(sequence, WithVectors):
            beside = choose_features([sequence.tokens], template, kind)
            return VectorFeatures(dimensions_of(sequence.vectors), beside)
        if is_matrix(sequence):
            if template or kind:
                raise Error(f"{'template' if template else 'kind'} cannot apply to vectors alone")
            return VectorFeatures(sequence.shape[1], None)
        token = next(iter(sequence), None)
    if kind == "features" or (kind is None and hasattr(token, "keys")):
        if template is not None:
            raise Error("template cannot apply: the tokens are features already, not columns")
        return ReadyFeatures()
    if isinstance(inputs, Cells):
        columns = inputs.columns
    else:
        columns = 1 if isinstance(token, str) or not hasattr(token, "__len__") else len(token)
    return ColumnFeatures(template or window_template(columns), columns)


def first_sequence(sequences: list[Any]) -> Any:
    """The first that is not empty."""
    for number, sequence in enumerate(sequences):
        if not hasattr(sequence, "__len__"):
            raise DataError(
                f"sequence {number}: expected a list of tokens, found {type(sequence).__name__}"
            )
        if sequence.shape[0] if is_matrix(sequence) else len(sequence):
            return sequence
    return []


def dimensions_of(vectors: Any) -> int:
    try:
        return int(vectors.shape[1] if hasattr(vectors, "shape") else len(vectors[0]))
    except (TypeError, IndexError):
        raise DataError("vectors must be a matrix with a row for each token") from None
