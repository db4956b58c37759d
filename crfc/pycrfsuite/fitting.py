"""One training run on CRFsuite's terms: its order of labels, no constraints, and a holdout."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from _crfc.text.cells import pack_strings
from crfc._arrays import Flags
from crfc._parallel import Threads
from crfc.corpus.corpus import Corpus
from crfc.corpus.labels import Labelling
from crfc.inference.engine import Inference
from crfc.pycrfsuite.log import Iteration, holdout_scores
from crfc.tagger import Tagger
from crfc.training.data.dataset import Extraction
from crfc.training.data.layer_data import TemplateChoice
from crfc.training.loop import Monitor, TrainingLoop
from crfc.training.objective.penalty import Penalty
from crfc.training.progress import Step
from crfc.training.settings import Settings
from crfc.training.trainers.base import Trainer


class Fitting:
    def __init__(
        self,
        sequences: list[Any],
        answers: list[Sequence[str]],
        is_held: Flags,
        template: TemplateChoice,
        settings: Settings,
        trainer: Trainer,
        threads: Threads,
    ) -> None:
        packed = pack_strings(*answers)
        self.labels, ids = packed.distinct(0)
        # Numbers in place of the labels keep them in order of appearance, and follow no scheme.
        numbers = tuple(f"{number:09}" for number in range(len(self.labels)))
        gold = Labelling(numbers, ids, np.frombuffer(packed.offsets, np.int64))
        extraction = Extraction(Corpus(sequences, gold), template, settings)
        data = extraction.dataset((~is_held).astype(np.float32))
        self.trainer = trainer
        self.objective = objective = trainer.objective(data, settings, threads)
        self._half_square = Penalty(objective, 0, 1)
        self._copies = objective.per_weight(lambda block: block.parameters.copies).astype(np.int32)

        lengths = np.diff(gold.offsets)
        self.held = [sequences[s] for s in np.flatnonzero(is_held & (lengths > 0))]
        self.held_gold = ids[is_held.repeat(lengths)]

    def train(self, report: Callable[[Iteration], None]) -> Tagger:
        monitor = Monitor(callback=lambda step: report(self._iteration(loop, step)))
        loop: TrainingLoop = TrainingLoop(self.objective, self.trainer, monitor=monitor)
        loop.train()
        model, training = loop.result()
        labels = tuple(self.labels)
        layer = replace(model.layers[0], labels=labels, spellings=labels)
        return Tagger(replace(model, layers=(layer,)), training)

    def _iteration(self, loop: TrainingLoop, step: Step) -> Iteration:
        assert loop.best
        weights, earlier = loop.best.weights, loop.history[-2:-1]
        iteration = {
            "num": step.passes,
            "scores": {},
            "loss": step.objective,
            "feature_norm": math.sqrt(2 * self._half_square(weights)),
            "error_norm": math.nan,
            "active_features": int(np.einsum("i,i", weights != 0, self._copies)),
            "linesearch_trials": 1,
            "linesearch_step": math.nan,
            "time": step.seconds - (earlier[0].seconds if earlier else 0),
        }
        if self.held:
            inference = Inference(loop.model(weights))
            batch = inference.encode(self.held).batch
            found = np.frombuffer(inference.layers[0].path(batch), np.int32)
            offsets = np.frombuffer(batch.offsets, np.int64)
            iteration |= holdout_scores(self.labels, self.held_gold, found, offsets)
        return iteration
