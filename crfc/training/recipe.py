"""Decides how a corpus is to be modelled: its tokens, labels and features."""

import os
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from _crfc.text import Cells, pack_rows
from crfc._arrays import Offsets, offsets_of
from crfc.corpus.corpus import Corpus, inputs_of, labelling_of
from crfc.errors import DataError, Error
from crfc.features.alignment import Annotations, has_entities
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import Features, ReadyFeatures
from crfc.features.presets import PRESETS, Preset, choose_preset
from crfc.features.template import Template
from crfc.features.tokens import Tokenised, choose_tokeniser, tokenise, tokeniser_of
from crfc.features.vectors import VectorFeatures, WithVectors, is_matrix
from crfc.model import MAX_LABELS, Model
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
        notes = list(corpus.notes)
        inputs, tokenised, tokeniser = read_tokens(corpus, settings, init)
        targets = read_targets(corpus, inputs, tokenised, settings, notes, init is None)
        preset = PRESETS.get(template.lower()) if isinstance(template, str) else None
        own = None if preset else load_template(template)
        if init and template is None and settings.kind is None:
            features, preset = init.features, PRESETS.get(init.preset or "")
        else:
            columns = columns_of(inputs, settings.kind)
            if columns is None and template is not None:
                raise Error("template cannot apply: the tokens are features or vectors already")
            if columns is not None and template is None:
                preset = choose_preset(
                    tokeniser or "words", bool(targets.scheme), targets.has_outside
                )
            features = features_for(
                inputs, preset.template(columns or 0) if preset else own, columns
            )
        if isinstance(inputs, Cells) and isinstance(features, ColumnFeatures):
            features = ColumnFeatures(features.template, inputs.columns)

        is_spans, layer = has_entities(corpus), init.layers[0] if init else None
        wanted = settings.constrain or is_spans or bool(preset and not targets.gold.choices)
        if layer:
            targets = targets.continuing(layer, wanted)
            wanted = wanted or layer.spellings != layer.labels
        elif wanted and targets.scheme:
            targets = targets.with_marked_ends() if preset else targets.legal()
        if settings.constrain and not targets.scheme:
            raise Error("constrain cannot apply: the labels follow no tag scheme, such as BIO")
        constrain = wanted and bool(targets.scheme)
        if (count := len(targets.gold.names)) > MAX_LABELS:
            raise DataError(
                f"{corpus.source} needs {count:,} different labels, and the limit is "
                f"{MAX_LABELS:,}; is the label in another column (--label-column)?"
            )

        origins = np.arange(len(corpus))
        if tokenised:
            offsets = piece_offsets(
                tokenised.cells, targets.entities, settings.piece_size or DEFAULT_PIECE_SIZE
            )
            origins = (np.searchsorted(tokenised.offsets, offsets[:-1], "right") - 1).clip(
                0, len(corpus) - 1
            )
            inputs = tokenised.cells.recut(offsets)
            targets = replace(targets, gold=targets.gold._replace(offsets=offsets))
        elif settings.piece_size:
            raise Error("piece_size cannot apply: it is for raw text")
        if settings.threshold and not (targets.scheme and targets.has_outside):
            raise Error(
                "threshold cannot apply: it needs a tag scheme with an outside label, like O"
            )
        usual = preset.threshold if preset else DEFAULT_THRESHOLD * is_spans
        usual = layer.threshold if layer else usual
        threshold = usual if settings.threshold is None else settings.threshold
        return cls(
            inputs, origins, tokeniser, features, targets, preset, constrain, threshold, notes
        )


def load_template(template: TemplateChoice) -> Template | None:
    if not isinstance(template, str | os.PathLike | None):
        raise Error(f"template must be a path, a template's text or a preset, not {template!r:.40}")
    try:
        return Template.load(template)
    except FileNotFoundError as error:
        error.strerror = f"{error.strerror}, and the presets are {', '.join(PRESETS)}"
        raise


def read_tokens(
    corpus: Corpus, settings: Settings, init: Model | None
) -> tuple[Cells | list[Any], Tokenised | None, str | None]:
    """Rows of strings are packed, and raw text is tokenised."""
    inputs, tokeniser = inputs_of(corpus), settings.tokeniser or (init and init.tokeniser) or None
    if not isinstance(inputs, Cells) and isinstance(first_sequence(inputs), str):
        tokeniser = tokeniser or (
            choose_tokeniser(inputs) if has_entities(corpus) else "characters"
        )
        tokenised = tokenise(inputs, tokeniser)
        return tokenised.cells, tokenised, tokeniser
    takes_features = init is not None and isinstance(init.features, ReadyFeatures)
    if takes_features or (columns := columns_of(inputs, settings.kind)) is None:
        if settings.tokeniser:
            raise Error("tokeniser cannot apply: the tokens are features or vectors")
        return inputs, None, None
    if isinstance(inputs, Cells):
        cells = inputs
    elif isinstance(first_sequence(inputs), WithVectors):
        cells = pack_rows([getattr(each, "tokens", each) for each in inputs], columns, True)
    else:
        inputs = cells = pack_rows(inputs, columns, True)
    return inputs, None, tokeniser or (tokeniser_of(cells) if columns else "words")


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


def columns_of(inputs: Cells | list[Any], kind: str | None) -> int | None:
    """The width of the rows; None for features. Only dicts are features, unless `kind` says so."""
    if isinstance(inputs, Cells):
        return None if kind == "features" else inputs.columns
    sequence = first_sequence(inputs)
    if is_matrix(sequence):
        return None
    token = next(iter(getattr(sequence, "tokens", sequence)), "")
    if kind == "features" or (kind is None and hasattr(token, "keys")):
        return None
    return 1 if isinstance(token, str) or not hasattr(token, "__len__") else len(token)


def features_for(
    inputs: Cells | list[Any], template: Template | None, columns: int | None
) -> Features:
    features = ColumnFeatures(template, columns or 0) if template else ReadyFeatures()
    sequence = None if isinstance(inputs, Cells) else first_sequence(inputs)
    if not isinstance(sequence, WithVectors):
        return (
            VectorFeatures(sequence.shape[1], None)
            if sequence is not None and is_matrix(sequence)
            else features
        )
    try:
        vectors = sequence.vectors
        dimensions = int(vectors.shape[1] if hasattr(vectors, "shape") else len(vectors[0]))
    except (TypeError, IndexError):
        raise DataError("vectors must be a matrix with a row for each token") from None
    return VectorFeatures(dimensions, features)


def first_sequence(sequences: list[Any]) -> Any:
    """The first that is not empty."""
    return next((each for n, each in enumerate(sequences) if length_of(each, n)), [])


def length_of(sequence: Any, number: int) -> int:
    try:
        return int(sequence.shape[0] if is_matrix(sequence) else len(sequence))
    except TypeError:
        found = type(sequence).__name__
        raise DataError(f"sequence {number}: expected a list of tokens, found {found}") from None
