"""Decides on a model's template and spec, from the options, an initial model and the data."""

import os
from dataclasses import replace

from crfc.corpus.inputs import Inputs, TokenCells, Vectors
from crfc.errors import Error, TemplateError
from crfc.features.columns import ColumnFeatures
from crfc.features.context import split
from crfc.features.dictionary import MINED
from crfc.features.extraction import DictFeatures, Features
from crfc.features.presets import PRESETS, choose_preset, for_throughput, template_of
from crfc.features.sources.constants import constant_of
from crfc.features.spec import ModelSpec
from crfc.features.template import PRESET, Template
from crfc.features.term_lists import TermLists, read_lists
from crfc.features.vectors import VectorFeatures
from crfc.model.model import MAX_LAYERS, Model
from crfc.training.data.nesting import assign_layers
from crfc.training.data.targets import Targets
from crfc.training.settings import Settings

TemplateChoice = str | os.PathLike[str] | None
NESTED_SHARE = 0.01  # of the entities must overlap others, for a preset for nested data
# A firmer penalty moves weight from single words to the features that similar words share.
L2_WITH_REPRESENTATIONS = 1.0
TEMPERATURE_WITH_REPRESENTATIONS = 1.22  # such a model is less sure already

# With the template's lines that read earlier layers, if it has any.
type Choice = tuple[Features, ModelSpec, str | None]


def choose_features(
    inputs: Inputs,
    template: TemplateChoice,
    settings: Settings,
    columns: list[Targets],
    tokeniser: str | None,
) -> Choice:
    """A template alone makes CRF++'s model. With a preset, it replaces only the preset's lines."""
    tokens, preset = inputs.beside if isinstance(inputs, Vectors) else inputs, settings.preset
    if not isinstance(tokens, TokenCells):
        if template is not None or preset:
            name = "preset" if preset else "template"
            raise Error(f"{name} cannot apply: the tokens are features or vectors already")
        return with_vectors(inputs, DictFeatures()), ModelSpec(), None
    cells, (default, depth) = tokens.cells, default_preset(columns, tokeniser)
    own, named, lines = None, None, None
    if isinstance(template, str) and template.lower() in PRESETS:
        named = template.lower()
    elif template is not None:
        loaded = load_template(template)
        (own, lines), named = split(loaded, cells.columns, depth), loaded.preset
    if named and named not in PRESETS:
        raise TemplateError(f"{PRESET} {named} names no preset; they are {', '.join(PRESETS)}")
    if preset and named not in (None, preset):
        raise Error(f"preset {preset} cannot apply: the template asks for {named}")
    spec = PRESETS.get(preset or named or "", ModelSpec() if own else default)
    if settings.effort == "fast" and spec.name:
        spec = for_throughput(spec)
    varying = (column for column in range(1, cells.columns) if constant_of(cells, column) is None)
    features = ColumnFeatures(own or template_of(spec, varying), cells.columns)
    return with_vectors(inputs, features), spec, lines


def with_vectors(inputs: Inputs, features: Features) -> Features:
    if isinstance(inputs, Vectors):
        return VectorFeatures(inputs.dimensions, features if inputs.beside else None)
    return features


def default_preset(columns: list[Targets], tokeniser: str | None) -> tuple[ModelSpec, int]:
    """Also returns the most layers that the targets can fill."""
    main = next((targets for targets in columns if targets.scheme), columns[0])
    is_nested = main.left_out > NESTED_SHARE * len(main.entities.starts)
    depth = (
        len(assign_layers(main.entities, "outer", MAX_LAYERS)) if main.left_out else len(columns)
    )
    spec = choose_preset(tokeniser or "words", bool(main.scheme), main.has_outside, is_nested)
    return spec, depth


def inherited_features(inputs: Inputs, init: Model) -> Choice:
    """What `choose_features` gave the initial model."""
    features, context = init.features, init.stacking.context if init.stacking else None
    if isinstance(inputs, TokenCells) and isinstance(features, ColumnFeatures):
        width = inputs.cells.columns
        if context and context.columns != width:
            raise Error(
                f"init cannot apply: the data have {width} columns beside the labels, and the "
                f"initial model had {context.columns}; are some of them labels (--label-column)?"
            )
        features = ColumnFeatures(features.template, width)
    lines = context.template.text if context else None
    return features, PRESETS.get(init.preset or "", ModelSpec()), lines


def load_template(template: str | os.PathLike[str]) -> Template:
    if not isinstance(template, str | os.PathLike):
        raise Error(f"template must be a path, a template's text or a preset, not {template!r:.40}")
    try:
        return Template.load(template)
    except FileNotFoundError as error:
        error.strerror = f"{error.strerror}, and the presets are {', '.join(PRESETS)}"
        raise


def resolve(
    spec: ModelSpec,
    settings: Settings,
    dictionaries: TermLists | None,
    features: Features,
    init: Model | None,
) -> ModelSpec:
    """The spec with the user's options in place of its defaults."""
    takes_terms = isinstance(features, ColumnFeatures) and features.columns > 0
    if not takes_terms and (dictionaries or settings.mine):
        name = "dictionaries" if dictionaries else "mine"
        raise Error(f"{name} cannot apply: terms are matched in tokens, not features or vectors")
    old_lists = init.dictionary.names if init and init.dictionary else ()
    mine = any(name.startswith(MINED) for name in old_lists) if init else spec.mine
    if spec.threshold and (settings.unlabelled or settings.embeddings):  # a preset for entities
        l2 = max(spec.l2, L2_WITH_REPRESENTATIONS)
        spec = replace(spec, l2=l2, temperature=TEMPERATURE_WITH_REPRESENTATIONS)
    # A preset's l1 applies only with its l2: the two were tuned together.
    l1 = spec.l1 if settings.l2 is None and settings.traits.takes_l1 else 0.0
    return replace(
        spec,
        l1=l1 if settings.l1 is None else settings.l1,
        l2=spec.l2 * settings.traits.takes_l2 if settings.l2 is None else settings.l2,
        pairs=settings.pairs or spec.pairs,
        mine=takes_terms and (mine if settings.mine is None else settings.mine),
        documents=spec.documents and not (init or settings.buckets),
        temperature=spec.temperature if settings.traits.probabilistic else 1,
        dictionaries=read_lists(dictionaries or {}),
    )
