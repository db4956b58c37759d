"""Changes to a trained model that need no training."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real

import numpy as np

from crfc.errors import DataError, Error
from crfc.features.dictionary import Dictionary, mined_name
from crfc.features.forcing import Forcing, compiled, forced_dictionary
from crfc.features.term_lists import TermLists, read_lists
from crfc.model.layer import MAX_LABELS, Layer
from crfc.model.model import Model
from crfc.model.quantised import QuantisedRows
from crfc.model.weights import Moves, Rows
from crfc.schemes import Tagset

MAX_BIAS = 1e6
# A label that exists only to be forced is never the model's own choice.
UNLEARNT = -1000


def with_bias(model: Model, bias: Mapping[str, float]) -> Model:
    for label, amount in bias.items():
        if not any(label in layer.spellings for layer in model.layers):
            raise DataError(f"the model has no label {label!r}")
        if not isinstance(amount, Real) or not abs(amount) <= MAX_BIAS:
            raise DataError(
                f"the bias of {label!r} must be a number within {MAX_BIAS:g}, not {amount!r}"
            )

    def biased(layer: Layer) -> Layer:
        added = np.array([bias.get(label, 0) for label in layer.spellings], np.float32)
        return replace(layer, bias=layer.bias + added)

    return replace(model, layers=tuple(map(biased, model.layers)))


def with_threshold(model: Model, threshold: float) -> Model:
    if not isinstance(threshold, Real) or not 0 <= threshold < 1:
        raise Error(f"threshold must be a number from 0 to below 1, not {threshold!r}")
    if threshold and not any(layer.decodes_spans for layer in model.layers):
        raise unfit("threshold", model, "a tag scheme with one outside label, like O")
    layers = (
        replace(layer, threshold=float(threshold) * layer.decodes_spans) for layer in model.layers
    )
    return replace(model, layers=tuple(layers))


def with_terms(model: Model, lists: TermLists) -> Model:
    """A list is named after a dictionary of the model, or after a mined entity type."""
    old = model.dictionary or Dictionary.empty(0)
    added = Dictionary.of_lists(read_lists(lists), old.anchor or model.pipeline.anchor)
    is_new, old_keys = np.ones(len(added.classes), bool), old.term_keys()
    names = list(added.names)
    for number, name in enumerate(added.names):
        if name in old.names:
            continue
        if mined_name(name) not in old.names:
            raise Error(
                f"the model has learnt no dictionary {name!r}, so its terms would have no "
                "effect; train with it, or force its terms"
            )
        # Training has measured how far to trust a term that it mined, and that grade stays.
        names[number], unreliable = mined_name(name), old.names.index(mined_name(name, False))
        is_graded = np.isin(added.term_keys(), old_keys[old.classes == unreliable])
        is_new &= ~(is_graded & (added.classes == number))
    return model.with_dictionary(old.merged(replace(added, names=tuple(names)), is_new))


def with_forcing(model: Model, lists: TermLists | None, patterns: Mapping[str, str]) -> Model:
    pipeline = model.pipeline
    if not (pipeline.needed and pipeline.tokeniser and model.layers[0].scheme):
        raise unfit("force", model, "a model of text or tokens whose first layer finds entities")
    old = model.forcing or Forcing(Dictionary.empty(pipeline.anchor), ())
    anchor = old.dictionary.anchor or pipeline.anchor
    added = tuple((name, compiled(pattern).pattern) for name, pattern in patterns.items())
    forcing = Forcing(
        old.dictionary.merged(
            forced_dictionary(lists, pipeline.tokeniser, anchor) if lists else None
        ),
        old.patterns + added,
    )
    alike = len(model.layers) if model.is_nested else 1
    layers = [with_types(layer, forcing.type_names) for layer in model.layers[:alike]]
    return replace(model, forcing=forcing, layers=(*layers, *model.layers[alike:]))


def unfit(option: str, model: Model, need: str) -> Error:
    if not model.layers[0].scheme and model.layers[0].tagset:
        need = (
            "a tag scheme's constraints, which this model lacks, as imported ones do; train it "
            "once more, with it as init"
        )
    return Error(f"{option} cannot apply: it needs {need}")


def with_types(layer: Layer, type_names: set[str]) -> Layer:
    """Add the labels that entities of these types and of any length need."""
    spellings = layer.spellings_with(type_names)
    labels = tuple(sorted(spellings))
    if len(labels) == len(layer.labels):
        return layer
    if (
        len(labels) > MAX_LABELS
        or not (parsed := Tagset.parse(labels, layer.scheme))
        or not type_names <= set(parsed.type_names)
    ):
        raise Error(f"the model's labels cannot spell entities of the types {sorted(type_names)}")
    state, edge = Moves.between(layer.labels, labels)
    bias = np.full(len(labels), UNLEARNT, np.float32)
    transitions = np.zeros(len(labels) ** 2, np.float32)
    bias[state.columns], transitions[edge.columns] = layer.bias, layer.transitions.ravel()
    return replace(
        layer,
        labels=labels,
        spellings=tuple(spellings[label] for label in labels),
        transitions=transitions.reshape(len(labels), -1),
        bias=bias,
        state=widened(layer.state, state),
        edge=widened(layer.edge, edge),
    )


def widened(rows: Rows, moves: Moves) -> Rows:
    result = rows.take(np.arange(rows.layout.rows), rows.layout.dense, moves)
    return QuantisedRows.of(result) if isinstance(rows, QuantisedRows) else result
