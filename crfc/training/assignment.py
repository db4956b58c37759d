"""Decides which layers a model gets, and what each learns from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Self

import numpy as np

from _crfc.buffer import Buffer
from _crfc.features.attributes import join
from _crfc.text.cells import pack_strings
from crfc._arrays import Floats, Offsets
from crfc._parallel import Threads
from crfc.corpus.corpus import Corpus, take
from crfc.corpus.labels import Labelling
from crfc.errors import Error
from crfc.evaluation.testset import TestSet
from crfc.features.context import Context
from crfc.inference.engine import Inference
from crfc.model.model import Model, Stacking
from crfc.spans import Spans, renumbering
from crfc.training.data.dataset import Dataset, Extraction
from crfc.training.data.layer_data import LayerData
from crfc.training.data.lone_sentences import with_lone_copies
from crfc.training.data.nesting import FIRST_CHOICE, assign_layers, overlaps_of
from crfc.training.loop import TrainingLoop
from crfc.training.options import parse_options

# A trial of what should come first: its size, and the fewest overlaps that it can judge.
TRIAL_TOKENS, TRIAL_PASSES = 100_000, 4
LEAST_OVERLAPS = 200


@dataclass(frozen=True)
class LayerAssignment:
    extraction: Extraction
    by_layer: list[LayerData]  # one for each layer
    stacking: Stacking | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def choose(cls, extraction: Extraction, weights: Floats, threads: Threads) -> Self:
        layer_data, settings, init = extraction.layer_data, extraction.settings, extraction.init
        old = init.stacking if init else None
        if settings.first_layer and (layer_data.later or not layer_data.targets.left_out):
            raise Error("first_layer cannot apply: it is for entities that overlap")
        if old and old.first and settings.first_layer not in (None, old.first):
            raise Error(f"first_layer cannot differ from the initial model's ({old.first})")
        if layer_data.later:
            return cls._of_columns(extraction)
        if layer_data.targets.left_out or old:
            first = settings.first_layer or (old and old.first)
            return cls._of_entities(
                extraction, first or default_first(extraction, weights, threads)
            )
        return cls(extraction, [layer_data])

    @classmethod
    def _of_columns(cls, extraction: Extraction) -> Self:
        layer_data = extraction.layer_data
        by_layer = [layer_data, *layer_data.later][: extraction.settings.layers]
        columns = len(layer_data.later) + 1
        note = f"learning {len(by_layer)} of the {columns} label columns, a layer each"
        if len(by_layer) == 1:
            return cls(extraction, by_layer, None, (note,))
        context = Context(layer_data.layer_lines, layer_data.features, len(by_layer))
        return cls(extraction, by_layer, Stacking(context), (note,))

    @classmethod
    def _of_entities(cls, extraction: Extraction, first: str) -> Self:
        layer_data, most, init = extraction.layer_data, extraction.settings.layers, extraction.init
        entities, notes = layer_data.targets.entities, []
        layers = assign_layers(entities, first, most)
        if init:  # its layers stay, even if these data leave them empty
            layers += [entities.take(np.zeros(0, int))] * (len(init.layers[:most]) - len(layers))
        sizes, total = [len(spans.starts) for spans in layers], len(entities.starts)
        if len(layers) > 1:
            notes.append(
                f"the entities overlap, so the model has {len(layers)} layers, the {first} first; "
                f"they learn {' + '.join(f'{size:,}' for size in sizes)} entities"
            )
        if left_out := total - sum(sizes):
            notes.append(
                f"{left_out:,} of {total:,} entities overlap others and fit in no layer, so recall "
                f"can be at most {1000 * sum(sizes) // total / 10}%"
            )
        by_layer = [with_spans(layer_data, spans) for spans in layers]
        if len(layers) == 1:
            return cls(extraction, by_layer, None, tuple(notes))
        overlaps = overlaps_of(layers, layer_data.targets.type_names)
        overlaps |= {*init.stacking.overlaps} if init and init.stacking else set()
        context = Context(layer_data.layer_lines, layer_data.features, len(layers), is_nested=True)
        stacking = Stacking(context, first, tuple(sorted(overlaps)))
        return cls(extraction, by_layer, stacking, tuple(notes))

    def datasets(self, weights: Floats) -> Iterator[Dataset]:
        """One for each layer, which sees the gold labels of the earlier ones."""
        shared = self.extraction.matched(weights)
        shared = replace(shared, notes=[*shared.notes, *self.notes])
        # Nothing here outlives its use: each of these holds an id for every attribute of a token.
        pending = [replace(shared, layer_data=layer_data) for layer_data in self.by_layer]
        del shared
        for number in range(len(pending)):
            yield self._finished(pending.pop(0), number)

    def _finished(self, data: Dataset, number: int) -> Dataset:
        if number and (stacking := self.stacking):
            golds = [layer_data.targets.gold for layer_data in self.by_layer[:number]]
            data = with_context(data, stacking.context, golds)
            if stacking.is_nested:  # profiles would add only size here
                data = replace(where_entities_are(data, golds[-1]), known_entities=None)
        data = self.extraction.finished(data)
        return with_lone_copies(data) if data.pipeline.reads_documents else data


def with_spans(layer_data: LayerData, spans: Spans) -> LayerData:
    return replace(layer_data, targets=layer_data.targets.with_spans(spans))


def with_context(data: Dataset, context: Context, earlier: Sequence[Labelling]) -> Dataset:
    """A partly known label shows as "?"."""
    names = pack_strings(*(("?", *labels.names) for labels in earlier))
    paths = [Buffer.of(np.maximum(labels.ids + 1, 0)) for labels in earlier]
    rows = context.rows(data.layer_data.seen, Buffer.of(data.gold.offsets), names, paths)
    added, _ = context.features[len(earlier)].collect(rows)
    state, new_ids = data.state.including(added)
    attributes = join(data.state.attributes, added.attributes, new_ids)
    return replace(data, state=state._replace(attributes=attributes))


def where_entities_are(data: Dataset, before: Labelling) -> Dataset:
    """A nested layer is not run where the one before it is empty, so it need not learn there."""
    is_marked = before.ids != before.names.index(data.layer_data.targets.outside)
    counts = np.diff(np.append(0, is_marked.cumsum())[before.offsets])
    weights = data.weights * (counts > 0)
    return replace(data, weights=weights) if weights.any() else data


def default_first(extraction: Extraction, weights: Floats, threads: Threads) -> str:
    layer_data, init = extraction.layer_data, extraction.init
    if init:
        has_same_inputs = init.features.describe() == layer_data.features.describe()
        return learnt_first(layer_data, init) if has_same_inputs else "outer"
    if extraction.settings.layers == 1 or layer_data.targets.left_out < LEAST_OVERLAPS:
        return "outer"
    return better_first(extraction, weights, threads)


def first_layers(layer_data: LayerData) -> dict[str, LayerData]:
    entities = layer_data.targets.entities
    return {
        first: with_spans(layer_data, assign_layers(entities, first, 1)[0])
        for first in FIRST_CHOICE
    }


def learnt_first(layer_data: LayerData, flat: Model) -> str:
    """The first layer that a flat model's labels agree with most."""
    inference, labels = Inference(flat), flat.layers[0].labels
    path = np.frombuffer(inference.path(inference.encode(layer_data.inputs)), np.int32)
    golds = {first: each.targets.gold for first, each in first_layers(layer_data).items()}
    right = {n: np.sum(renumbering(labels, g.names)[path] == g.ids) for n, g in golds.items()}
    return max(right, key=right.__getitem__)


def halves(sequences: Offsets, corpus: Corpus) -> list[Offsets]:
    """Cut between two documents, if there are two. Neighbours stay together, as they are alike."""
    documents = np.searchsorted(corpus.document_offsets, sequences, "right")
    middle, cuts = (len(sequences) + 1) // 2, np.flatnonzero(np.diff(documents)) + 1
    return np.split(sequences, [cuts[np.abs(cuts - middle).argmin()] if len(cuts) else middle])


def better_first(extraction: Extraction, weights: Floats, threads: Threads) -> str:
    """Train each first layer briefly on either half of a sample, and score it on the other."""
    layer_data, given = extraction.layer_data, extraction.settings
    offsets, starts = layer_data.targets.gold.offsets, layer_data.targets.entities.starts
    lengths = np.bincount(layer_data.origins, np.diff(offsets), len(weights))
    usable = np.unique(layer_data.origins[np.searchsorted(offsets, starts, "right") - 1])
    usable = usable[weights[usable] > 0]
    usable = usable[:: int(lengths[usable].sum() // TRIAL_TOKENS) + 1]
    if len(usable) < 2:
        return "outer"
    # The sample gets attributes of its own, as much of the work grows with their number.
    settings, trainer = parse_options({"algorithm": "sgd", "max_passes": TRIAL_PASSES})
    settings = replace(settings, kind=given.kind, tokeniser=given.tokeniser, mine=False)
    settings = replace(settings, bad_spans="snap")
    scores = dict.fromkeys(FIRST_CHOICE, 0.0)
    for learnt, judged in permutations(halves(usable, extraction.corpus)):
        sample = Extraction(take(extraction.corpus, learnt), None, settings)
        shared, test = sample.matched(weights[learnt]), TestSet(take(extraction.corpus, judged))
        for first, layer in first_layers(sample.layer_data).items():
            data = replace(shared, layer_data=layer)
            run = TrainingLoop(trainer.objective(data, settings, threads), trainer)
            run.train()
            assert run.best
            scores[first] += test.f1(run.model(run.best.weights))
    return max(scores, key=scores.__getitem__)
