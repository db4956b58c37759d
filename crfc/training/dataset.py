"""A corpus with its features extracted."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from _crfc import InputError
from _crfc.text import Cells
from crfc._arrays import Floats, Offsets
from crfc.corpus.corpus import Corpus, Labelling
from crfc.errors import DataError, Error, located
from crfc.features.extraction import Collected, ColumnFeatures, Features, ReadyFeatures
from crfc.features.template import Template, window_template
from crfc.model import MAX_LABELS
from crfc.spans import Tagset


@dataclass(frozen=True)
class Dataset:
    features: Features
    state: Collected
    edge: Collected
    gold: Labelling
    scheme: str | None
    weights: Floats  # of the sequences

    @classmethod
    def extract(cls, corpus: Corpus, template: Template | None, kind: str | None) -> Self:
        gold = corpus.labelling()
        if not len(gold.ids):
            raise DataError(f"{corpus.source} has no labelled tokens to train on")
        if len(gold.names) > MAX_LABELS:
            raise DataError(
                f"{corpus.source} has {len(gold.names):,} different labels, and the limit is "
                f"{MAX_LABELS:,}; is the label in another column (--label-column)?"
            )
        features = choose_features(corpus, template, kind)
        try:
            state, edge = features.collect(corpus.inputs)
        except InputError as error:
            advice = 'for lists of feature names, pass kind="features"'
            is_ragged = "columns" in error.args[0]
            raise located(error, advice=advice if is_ragged else "") from None
        gold.check_lengths(np.frombuffer(state.attributes.sequence_offsets, np.int64))
        tagset = Tagset.parse(gold.names)
        scheme = tagset.detect_scheme(gold.ids, gold.offsets) if tagset else None
        return cls(features, state, edge, gold, scheme, np.ones(len(corpus), np.float32))

    @property
    def lengths(self) -> Offsets:
        return np.diff(self.gold.offsets)


def choose_features(corpus: Corpus, template: Template | None, kind: str | None) -> Features:
    """Dicts mean features and anything else columns, unless `kind` says otherwise."""
    inputs = corpus.inputs
    token = None if isinstance(inputs, Cells) else first_token(inputs)
    if kind == "features" or (kind is None and hasattr(token, "keys")):
        if template is not None:
            raise Error("template cannot apply: the tokens are features already, not columns")
        return ReadyFeatures()
    if isinstance(inputs, Cells):
        columns = inputs.columns
    else:
        columns = 1 if isinstance(token, str) or not hasattr(token, "__len__") else len(token)
    return ColumnFeatures(template or window_template(columns), columns)


def first_token(sequences: list[Any]) -> Any:
    for number, sequence in enumerate(sequences):
        if not hasattr(sequence, "__len__"):
            raise DataError(
                f"sequence {number}: expected a list of tokens, found {type(sequence).__name__}"
            )
        for token in sequence:
            return token
    return None
