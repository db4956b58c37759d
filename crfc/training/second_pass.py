"""Learns the second pass from candidates that first-pass models found in data new to them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from _crfc.entities.span_features import BIAS_NAME, LOG_ODDS_NAME
from _crfc.entities.spans import SPAN
from _crfc.features.attributes import Attributes
from _crfc.scores.logistic import ascend, scores
from _crfc.table import Table, Vocabulary
from crfc._arrays import Array, Flags, Floats, Offsets
from crfc.corpus.corpus import Corpus, inputs_of, labellings_of, replaced
from crfc.corpus.documents import context_offsets
from crfc.corpus.entities import has_entities, tags_as_spans
from crfc.corpus.splits import shuffled
from crfc.corpus.token_spans import Annotations
from crfc.evaluation.predictions import located
from crfc.evaluation.testset import blocks_of
from crfc.features.extraction import collect_names
from crfc.features.packed_strings import Names
from crfc.inference.engine import Inference
from crfc.inference.readings import as_model_reads
from crfc.inference.rescoring import SpanFeatures, sigmoid
from crfc.inference.stack import RescoredStack
from crfc.model.attributes import KnownAttributes
from crfc.model.model import Model
from crfc.model.rescorer import Rescorer
from crfc.spans import Spans

VARIANCES = (0.01, 0.03, 0.1)  # of the weights' prior, from which a fold chooses
PASSES = 12
LEAST_COUNT = 2  # of an attribute, among the candidates
LEAST_WEIGHT = 0.003  # that is worth storing
LEAST_SLOPE = 0.3  # so that the likelier of two candidates stays so, however noisy the data
LEAST_ENTITIES = 20  # from which to learn or calibrate anything


class Candidates(NamedTuple):
    features: Attributes
    is_entity: Flags
    folds: Offsets  # in order
    gold_count: int  # of all entities, whether among the candidates or not


class CandidateCollector:
    """Candidates from several models, with the ids of their attributes in one vocabulary."""

    def __init__(self) -> None:
        self.vocabulary = Vocabulary()

    def find(self, model: Model, corpus: Corpus, fold: int) -> list[Candidates]:
        inference = Inference(model)
        stack = RescoredStack(model, inference.layers, inference.type_names)
        describe, parts = SpanFeatures(inference.type_names, self.vocabulary), []
        for _, block in blocks_of(as_model_reads(inference, corpus)):
            encoded = inference.encode(inputs_of(block), None, context_offsets(block))
            records = stack.candidates(encoded)
            spans = np.frombuffer(records, SPAN)
            offsets = np.frombuffer(encoded.batch.offsets, np.int64)
            *places, types, _ = located(
                Spans(spans["start"], spans["end"], spans["type"]), offsets, encoded.tokenised
            )
            gold = gold_entities(block)
            names = np.array(inference.type_names, object)[types]
            found = zip(*(each.tolist() for each in (*places, names)), strict=True)
            is_entity = np.fromiter(map(gold.__contains__, found), bool)
            folds = np.full(len(spans), fold)
            parts.append(Candidates(describe(encoded, records), is_entity, folds, len(gold)))
        return parts


def gold_entities(corpus: Corpus) -> set[tuple[int, int, int, str]]:
    """Each as its sequence, start, end and type."""
    if not has_entities(corpus):
        corpus = replaced(corpus, labels=tags_as_spans(labellings_of(corpus)))
    _, *places, types, type_names = Annotations.of(corpus)
    names = np.array(type_names, object)[types]
    return {*zip(*(each.tolist() for each in (*places, names)), strict=True)}


def joined(parts: list[Candidates]) -> Candidates:
    features, is_entity, folds, counts = zip(*parts, strict=True)
    offsets, ids, values = zip(*(each.arrays() for each in features), strict=True)
    bounds = np.append(0, np.concatenate([*map(np.diff, offsets)]).cumsum())
    lists = Attributes.of(bounds[:1], bounds, np.concatenate(ids), np.concatenate(values))
    return Candidates(lists, np.concatenate(is_entity), np.concatenate(folds), sum(counts))


def fitted(data: Candidates, items: Offsets, variances: Floats, means: Floats) -> Floats:
    weights, residuals = means.copy(), np.zeros(len(data.folds), np.float32)
    for seed in range(PASSES):
        order = items[shuffled(len(items), seed)]
        ascend(data.features, order, data.is_entity.view(np.uint8), variances, weights, residuals)
    return weights


def log_loss(log_odds: Array, is_entity: Flags) -> float:
    return float(np.logaddexp(0, np.where(is_entity, -log_odds, log_odds), dtype=float).sum())


def platt_scaling(log_odds: Array, is_entity: Flags) -> tuple[float, float]:
    """The slope and intercept that calibrate the log odds. A weak prior holds them near 1 and 0."""
    offsets = 2 * np.arange(len(log_odds) + 1)
    values = np.column_stack([log_odds, np.ones_like(log_odds)]).ravel()
    ids = np.tile(np.array([0, 1], np.int32), len(log_odds))
    data = Candidates(Attributes.of(offsets[:1], offsets, ids, values), is_entity, offsets[1:], 0)
    variances = np.full(2, min(300 / len(log_odds), 0.1), np.float32)
    items = np.arange(len(log_odds))
    slope, intercept = fitted(data, items, variances, np.array([1, 0], np.float32))
    if slope < LEAST_SLOPE:
        variances[0] = 0
        slope, intercept = fitted(data, items, variances, np.array([LEAST_SLOPE, 0], np.float32))
    return float(slope), float(intercept)


def best_threshold(probabilities: Floats, data: Candidates) -> float:
    """For calibrated probabilities, F1 is highest at a threshold of half that F1."""
    threshold = 0.3
    for _ in range(5):
        is_chosen = probabilities > threshold
        threshold = np.sum(is_chosen & data.is_entity) / (is_chosen.sum() + data.gold_count)
    return round(max(float(threshold), 0.05), 3)


def with_second_pass(
    model: Model, vocabulary: Vocabulary, train: Candidates, dev: Candidates | None
) -> Model | None:
    """With a rescorer and its threshold, calibrated on `dev` or else out of fold.

    None if there are too few entities.
    """
    if train.is_entity.sum() < LEAST_ENTITIES:
        return None
    keys, bounds, text = vocabulary.arrays()
    bias, log_odds = Table.of(keys).find(collect_names([BIAS_NAME, LOG_ODDS_NAME]).keys)
    means = np.zeros(len(keys), np.float32)
    means[log_odds] = 1  # so that without evidence, the first pass's probability stands
    is_frequent = np.bincount(train.features.arrays()[1], minlength=len(keys)) >= LEAST_COUNT

    def held_out_scores(variance: float, fold: int) -> Floats:
        others = np.flatnonzero(train.folds != fold)
        weights = fitted(train, others, np.float32(variance) * is_frequent, means)
        return scores(train.features, weights)[train.folds == fold]

    folds = np.unique(train.folds).tolist()
    answers = train.is_entity[train.folds == folds[0]]
    variance = min(VARIANCES, key=lambda each: log_loss(held_out_scores(each, folds[0]), answers))
    weights = fitted(train, np.arange(len(train.folds)), np.float32(variance) * is_frequent, means)
    if dev and dev.is_entity.sum() >= LEAST_ENTITIES:
        judged, judged_scores = dev, scores(dev.features, weights)
    else:
        judged, judged_scores = train, np.concatenate([held_out_scores(variance, k) for k in folds])
    slope, intercept = platt_scaling(judged_scores, judged.is_entity)
    weights *= slope
    weights[bias] += intercept
    threshold = best_threshold(sigmoid(slope * judged_scores + intercept), judged)
    kept = np.flatnonzero(np.abs(weights) >= LEAST_WEIGHT)
    known = KnownAttributes(Table.of(keys[kept]), Names(bounds, text).take(kept))
    layers = tuple(replace(layer, threshold=threshold) for layer in model.layers)
    return replace(model, layers=layers, rescorer=Rescorer(known, weights[kept]))
