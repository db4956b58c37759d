"""Decides how a corpus is to be modelled: its tokens, labels and features."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from _crfc.text import Cells
from crfc._arrays import Offsets, offsets_of
from crfc.corpus.corpus import Corpus, labelling_of
from crfc.corpus.entities import has_entities
from crfc.errors import DataError, Error
from crfc.features.alignment import Annotations
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import Features
from crfc.features.presets import PRESETS, Preset, choose_preset
from crfc.features.template import Template
from crfc.features.tokens import Tokenised
from crfc.model import MAX_LABELS, Model
from crfc.training.inputs import columns_of, features_for, length_of, read_tokens
from crfc.training.pieces import piece_offsets
from crfc.training.settings import DEFAULT_PIECE_SIZE, Settings
from crfc.training.targets import Targets

TemplateChoice = str | os.PathLike[str] | None
DEFAULT_THRESHOLD = PRESETS["word-ner"].threshold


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

    @classmethod
    def choose(
        cls, corpus: Corpus, template: TemplateChoice, settings: Settings, init: Model | None
    ) -> Self:
        """Raises InputError for a sequence that does not fit the others."""
        notes, is_spans = list(corpus.notes), has_entities(corpus)
        inputs, tokenised, tokeniser = read_tokens(corpus, settings, init)
        targets = read_targets(corpus, inputs, tokenised, settings, notes, init is None)
        if init and template is None and settings.kind is None:
            features, preset = init.features, PRESETS.get(init.preset or "")
        else:
            usual = choose_preset(tokeniser or "words", bool(targets.scheme), targets.has_outside)
            features, preset = choose_features(inputs, template, settings.kind, usual)
        if isinstance(inputs, Cells) and isinstance(features, ColumnFeatures):
            features = ColumnFeatures(features.template, inputs.columns)

        constrain = settings.constrain or is_spans or bool(preset and not targets.gold.choices)
        threshold = preset.threshold if preset else DEFAULT_THRESHOLD * is_spans
        if init:
            (layer,) = init.layers
            targets, threshold = targets.continuing(layer, constrain), layer.threshold
            constrain = constrain or layer.spellings != layer.labels
        elif constrain and targets.scheme:
            targets = targets.with_marked_ends() if preset else targets.legal()
        check_targets(targets, settings, corpus.source)
        constrain = constrain and bool(targets.scheme)
        threshold = threshold if settings.threshold is None else settings.threshold

        origins = np.arange(len(corpus))
        if tokenised:
            size = settings.piece_size or DEFAULT_PIECE_SIZE
            offsets = piece_offsets(tokenised.cells, targets.entities, size)
            origins = np.searchsorted(tokenised.offsets[:-1], offsets[:-1], "right") - 1
            inputs = tokenised.cells.recut(offsets)
            targets = replace(targets, gold=targets.gold._replace(offsets=offsets))
        elif settings.piece_size:
            raise Error("piece_size cannot apply: it is for raw text")
        return cls(
            inputs, origins, tokeniser, features, targets, preset, constrain, threshold, notes
        )


def choose_features(
    inputs: Cells | list[Any], template: TemplateChoice, kind: str | None, usual: Preset
) -> tuple[Features, Preset | None]:
    if (columns := columns_of(inputs, kind)) is None:
        if template is not None:
            raise Error("template cannot apply: the tokens are features or vectors already")
        return features_for(inputs, None, None), None
    preset = PRESETS.get(template.lower()) if isinstance(template, str) else None
    if preset := usual if template is None else preset:
        return features_for(inputs, preset.template(columns), columns), preset
    return features_for(inputs, load_template(template), columns), None


def check_targets(targets: Targets, settings: Settings, source: str) -> None:
    if settings.constrain and not targets.scheme:
        raise Error("constrain cannot apply: the labels follow no tag scheme, such as BIO")
    if settings.threshold and not (targets.scheme and targets.has_outside):
        raise Error("threshold cannot apply: it needs a tag scheme with an outside label, like O")
    if (count := len(targets.gold.names)) > MAX_LABELS:
        raise DataError(
            f"{source} needs {count:,} different labels, and the limit is {MAX_LABELS:,}; is the "
            "label in another column (--label-column)?"
        )


def load_template(template: TemplateChoice) -> Template | None:
    if not isinstance(template, str | os.PathLike | None):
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
) -> Targets:
    if isinstance(inputs, Cells):
        offsets = np.frombuffer(inputs.offsets, np.int64)
    else:
        offsets = offsets_of(
            np.array([length_of(each, n) for n, each in enumerate(inputs)], np.int64)
        )
    if not has_entities(corpus):
        gold = labelling_of(corpus)
        if settings.partial and "FEATS" in (corpus.label_fields or ""):
            raise Error("partial cannot apply to FEATS, which uses | itself")
        gold = gold.read_as_partial() if settings.partial else gold
        if not gold.names:
            raise DataError(f"{corpus.source} has no labelled tokens to train on")
        gold.check_lengths(offsets)
        return Targets.of_labels(gold)
    if settings.partial:
        raise Error("partial cannot apply to entities, only to one label per token")
    annotations = Annotations.of(corpus)
    spans, misaligned = annotations.token_spans(offsets, tokenised, settings.bad_spans)
    if needs_entities and not len(spans.starts):
        raise DataError(f"{corpus.source} has no entities to train on")
    if misaligned:
        done = "snapped to whole words" if settings.bad_spans == "snap" else "skipped"
        notes.append(f"{misaligned:,} entities did not line up with words, and were {done}")
    targets = Targets.of_entities(spans, annotations.type_names, offsets)
    if targets.left_out:
        notes.append(
            f"{targets.left_out:,} of {len(spans.starts):,} entities overlap others and are not "
            f"learnt, so recall can be at most {1 - targets.left_out / len(spans.starts):.1%}"
        )
    return targets
