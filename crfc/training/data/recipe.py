"""Decides how a corpus is to be modelled: its tokens, labels and features."""

import os
from dataclasses import dataclass, replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Offsets, offsets_of
from crfc.corpus.corpus import Corpus, labellings_of
from crfc.corpus.entities import has_entities
from crfc.corpus.token_spans import Annotations
from crfc.corpus.tokens import Tokenised
from crfc.errors import DataError, Error
from crfc.features.columns import ColumnFeatures
from crfc.features.context import split
from crfc.features.extraction import Features
from crfc.features.presets import PRESETS, Preset, choose_preset
from crfc.features.template import Template
from crfc.model.layer import MAX_LABELS, Layer
from crfc.model.model import MAX_LAYERS, Model
from crfc.schemes import Tagset
from crfc.spans import Spans
from crfc.training.data.inputs import columns_of, features_for, length_of, read_tokens
from crfc.training.data.nesting import peel
from crfc.training.data.pieces import piece_offsets
from crfc.training.data.targets import Targets
from crfc.training.settings import DEFAULT_PIECE_SIZE, Settings

TemplateChoice = str | os.PathLike[str] | None
DEFAULT_THRESHOLD = PRESETS["word-ner"].threshold
NESTED_SHARE = 0.01  # of the entities must overlap others, for a preset for nested data


@dataclass(frozen=True)
class Recipe:
    inputs: Cells | list[Any]  # long texts are in pieces
    origins: Offsets  # the sequence of the corpus that each piece comes from
    tokeniser: str | None
    features: Features
    targets: Targets
    preset: Preset | None
    constrain: bool
    threshold: float
    notes: list[str]
    layer_lines: str | None = None  # those of the template that read earlier layers
    later: tuple[Recipe, ...] = ()  # for the other label columns

    @classmethod
    def choose(
        cls, corpus: Corpus, template: TemplateChoice, settings: Settings, init: Model | None
    ) -> Recipe:
        """Raises InputError for a sequence that does not fit the others."""
        notes = list(corpus.notes)
        inputs, tokenised, tokeniser = read_tokens(corpus, settings, init)
        columns = read_targets(corpus, inputs, tokenised, settings, notes, init is None)
        check_columns(len(columns), init)
        if init and template is None and settings.kind is None:
            features, preset, lines = inherited_features(inputs, init)
        else:
            usual, depth = suited_to(columns, tokeniser)
            features, preset, lines = choose_features(inputs, template, settings.kind, usual, depth)
            if lines:
                notes.append(
                    f"{len(Template.parse(lines, '').state)} template lines read beyond the data's "
                    "columns, so they see earlier layers, and only later layers use them"
                )
        notes += unnamed_labels(inputs, columns[0])
        if isinstance(inputs, Cells) and isinstance(features, ColumnFeatures):
            features = ColumnFeatures(features.template, inputs.columns)

        origins = np.arange(len(corpus))
        if tokenised:
            inputs, origins, columns = in_pieces(tokenised, columns, settings.piece_size)
        elif settings.piece_size:
            raise Error("piece_size cannot apply: it is for raw text")

        recipes, is_spans = [], has_entities(corpus)
        olds = chain(init.layers if init else (), repeat(None))
        for given, old in zip(columns, olds, strict=False):
            targets, constrain = as_learnt(given, old, preset, settings.constrain or is_spans)
            threshold = threshold_for(settings, old or preset, is_spans)
            recipes.append(
                cls(
                    inputs,
                    origins,
                    tokeniser,
                    features,
                    targets,
                    preset,
                    constrain,
                    threshold,
                    notes,
                )
            )
        check_targets([each.targets for each in recipes], settings, corpus.source)
        return replace(recipes[0], layer_lines=lines, later=tuple(recipes[1:]))


def as_learnt(
    given: Targets, old: Layer | None, preset: Preset | None, must_constrain: bool
) -> tuple[Targets, bool]:
    """In the labels to train on, and whether training obeys their scheme."""
    constrain = must_constrain or bool(preset and not given.gold.choices)
    if old:
        given, constrain = (
            given.continuing(old, constrain),
            constrain or old.spellings != old.labels,
        )
    elif constrain and given.scheme:
        given = given.with_marked_ends() if preset else given.legal()
    return given, constrain and bool(given.scheme)


def threshold_for(settings: Settings, source: Layer | Preset | None, is_spans: bool) -> float:
    if settings.threshold is not None:
        return settings.threshold
    if not settings.traits.probabilistic:  # their scores are no probabilities
        return 0
    return source.threshold if source else DEFAULT_THRESHOLD * is_spans


def in_pieces(
    tokenised: Tokenised, columns: list[Targets], size: int | None
) -> tuple[Cells, Offsets, list[Targets]]:
    """Long texts cut up: the pieces, the text that each comes from, and their targets."""
    entities = Spans.joined(targets.entities for targets in columns)
    offsets = piece_offsets(tokenised.cells, entities, size or DEFAULT_PIECE_SIZE)
    return (
        tokenised.cells.recut(offsets),
        np.searchsorted(tokenised.offsets[:-1], offsets[:-1], "right") - 1,
        [replace(targets, gold=targets.gold._replace(offsets=offsets)) for targets in columns],
    )


def suited_to(columns: list[Targets], tokeniser: str | None) -> tuple[Preset, int]:
    """The usual preset, and the most layers that the targets can fill."""
    main = next((targets for targets in columns if targets.scheme), columns[0])
    is_nested = main.left_out > NESTED_SHARE * len(main.entities.starts)
    depth = len(peel(main.entities, "outer", MAX_LAYERS)) if main.left_out else len(columns)
    return choose_preset(
        tokeniser or "words", bool(main.scheme), main.has_outside, is_nested
    ), depth


def inherited_features(
    inputs: Cells | list[Any], init: Model
) -> tuple[Features, Preset | None, str | None]:
    """What `choose_features` gave the initial model."""
    context = init.stacking.context if init.stacking else None
    if context and isinstance(inputs, Cells) and context.columns not in (0, inputs.columns):
        raise Error(
            f"init cannot apply: the data have {inputs.columns} columns beside the labels, and the "
            f"initial model had {context.columns}; are some of them labels (--label-column)?"
        )
    return init.features, PRESETS.get(init.preset or ""), context.template.text if context else None


def check_columns(count: int, init: Model | None) -> None:
    if count > MAX_LAYERS:
        raise DataError(f"there are {count} label columns, and the limit is {MAX_LAYERS}")
    if init and init.stacking:
        learnt = 1 if init.stacking.is_nested else len(init.layers)
        if count < learnt or (count > 1 and init.stacking.is_nested):
            raise Error(
                "init cannot apply: the initial model learnt from spans; turn the label columns "
                "into spans with crfc convert"
                if init.stacking.is_nested
                else f"init cannot apply: the initial model learnt {learnt} label columns"
            )


def unnamed_labels(inputs: Cells | list[Any], targets: Targets) -> list[str]:
    """It may be meant as an input, such as a dictionary's matches, so this is no error."""
    if isinstance(inputs, Cells) and inputs.columns > 1 and targets.scheme:
        tagset = Tagset.parse(inputs.distinct(inputs.columns - 1)[0][:MAX_LABELS])
        if tagset and {*targets.type_names} <= {*tagset.type_names}:
            return [
                f"column {inputs.columns - 1} is read as input, though it has labels like those "
                "to be learnt; to learn it too, name each label column, as in --label-column 1,2"
            ]
    return []


def choose_features(
    inputs: Cells | list[Any], template: TemplateChoice, kind: str | None, usual: Preset, depth: int
) -> tuple[Features, Preset | None, str | None]:
    """Also returns the lines that read the earlier of `depth` layers."""
    if (columns := columns_of(inputs, kind)) is None:
        if template is not None:
            raise Error("template cannot apply: the tokens are features or vectors already")
        return features_for(inputs, None, None), None, None
    if template is None:
        return features_for(inputs, usual.template(columns), columns), usual, None
    if preset := PRESETS.get(template.lower()) if isinstance(template, str) else None:
        return features_for(inputs, preset.template(columns), columns), preset, None
    loaded, lines = split(load_template(template), columns, depth)
    return features_for(inputs, loaded, columns), None, lines


def check_targets(columns: list[Targets], settings: Settings, source: str) -> None:
    if settings.constrain and not any(targets.scheme for targets in columns):
        raise Error("constrain cannot apply: the labels follow no tag scheme, such as BIO")
    if settings.threshold and not any(each.scheme and each.has_outside for each in columns):
        raise Error("threshold cannot apply: it needs a tag scheme with an outside label, like O")
    if (count := max(len(targets.gold.names) for targets in columns)) > MAX_LABELS:
        raise DataError(
            f"{source} needs {count:,} different labels, and the limit is {MAX_LABELS:,}; is the "
            "label in another column (--label-column)?"
        )


def load_template(template: str | os.PathLike[str]) -> Template:
    if not isinstance(template, str | os.PathLike):
        raise Error(f"template must be a path, a template's text or a preset, not {template!r:.40}")
    try:
        return Template.load(template)
    except FileNotFoundError as error:
        error.strerror = f"{error.strerror}, and the presets are {', '.join(PRESETS)}"
        raise


def read_targets(
    corpus: Corpus,
    inputs: Cells | list[Any],
    tokenised: Tokenised | None,
    settings: Settings,
    notes: list[str],
    needs_entities: bool,
) -> list[Targets]:
    """Those of each label column."""
    if isinstance(inputs, Cells):
        offsets = np.frombuffer(inputs.offsets, np.int64)
    else:
        offsets = offsets_of(
            np.array([length_of(each, n) for n, each in enumerate(inputs)], np.int64)
        )
    if not has_entities(corpus):
        if settings.partial and "FEATS" in (corpus.label_fields or ""):
            raise Error("partial cannot apply to FEATS, which uses | itself")
        golds = [g.read_as_partial() if settings.partial else g for g in labellings_of(corpus)]
        if not all(gold.names for gold in golds):
            raise DataError(f"{corpus.source} has no labelled tokens to train on")
        golds[0].check_lengths(offsets)
        return list(map(Targets.of_labels, golds))
    if settings.partial:
        raise Error("partial cannot apply to entities, only to one label per token")
    annotations = Annotations.of(corpus)
    spans, misaligned = annotations.token_spans(offsets, tokenised, settings.bad_spans)
    if needs_entities and not len(spans.starts):
        raise DataError(f"{corpus.source} has no entities to train on")
    if misaligned:
        done = "snapped to whole words" if settings.bad_spans == "snap" else "skipped"
        notes.append(f"{misaligned:,} entities did not line up with words, and were {done}")
    return [Targets.of_entities(spans, annotations.type_names, offsets)]
