"""Training at thorough effort: penalties from the data, and a second pass learnt out of fold."""

import time
from dataclasses import dataclass, replace

import numpy as np

from crfc._arrays import Floats, Offsets
from crfc._parallel import Threads
from crfc.corpus.corpus import Corpus, inputs_of, take
from crfc.corpus.documents import context_offsets
from crfc.corpus.sequence_texts import offsets_in
from crfc.errors import DataError, Error
from crfc.evaluation.testset import TestSet
from crfc.model.adjusting import with_threshold
from crfc.model.model import Model
from crfc.training.assignment import LayerAssignment
from crfc.training.layers import Layers, objectives_of
from crfc.training.loop import Callback
from crfc.training.progress import Training
from crfc.training.second_pass import CandidateCollector, joined, with_second_pass
from crfc.training.trainers.base import Trainer
from crfc.training.tuning import Search

FOLDS = 5
RUNS = 4 * FOLDS  # of neighbouring documents, which tend to be about the same things
L2_FACTORS = (3, 1, 1 / 3)


@dataclass
class ThoroughTraining:
    """After an interruption of `run`, `so_far` has the best model that there is."""

    assignment: LayerAssignment
    trainer: Trainer
    weights: Floats  # of the sequences
    threads: Threads
    callback: Callback | None
    started: float
    _search: Search | None = None
    _whole: tuple[Model, Training] | None = None  # from all the data

    def run(self, dev: Corpus | None) -> tuple[Model, Training]:
        corpus, folds = self.assignment.extraction.corpus, self._folds()
        self._search = search = Search(
            self.assignment,
            self.trainer,
            self.weights * (dev is not None or folds != 0),
            self._penalties(),
            self.threads,
            self.callback,
        )
        searched = search.run(TestSet(dev or take(corpus, np.flatnonzero(folds == 0))))
        penalties = search.best.l1, search.best.l2
        self._whole = model, record = searched if dev else self._trained(self.weights, penalties)
        notes = list(record.notes)
        if model.can_rescore:
            collector, parts = CandidateCollector(), []
            for fold in range(folds.max() + 1):
                is_trained = fold == 0 and not dev
                others = self.weights * (folds != fold)
                first_pass, _ = searched if is_trained else self._trained(others, penalties)
                held_out = take(corpus, np.flatnonzero(folds == fold))
                parts += collector.find(first_pass, held_out, fold)
            on_dev = joined(collector.find(model, dev, 0)) if dev else None
            rescored = with_second_pass(model, collector.vocabulary, joined(parts), on_dev)
            notes += ["there are too few entities to learn a second pass"] * (rescored is None)
            model = rescored or model
        if (threshold := self.assignment.extraction.settings.threshold) is not None:
            model = with_threshold(model, threshold)
        score = TestSet(dev).f1(model) if dev else None
        seconds = time.perf_counter() - self.started
        return model, replace(record, dev_score=score, seconds=seconds, notes=notes)

    def so_far(self) -> tuple[Model, Training] | None:
        if not self._whole:
            return self._search.so_far() if self._search else None
        model, record = self._whole
        notes = [*record.notes, "training was interrupted, so this model has no second pass"]
        return model, replace(record, stop_reason="interrupted", notes=notes)

    def _trained(self, weights: Floats, penalties: tuple[float, float]) -> tuple[Model, Training]:
        layers = Layers(self.assignment, self.trainer, None, self.callback, started=self.started)
        layers.train(objectives_of(self.assignment, self.trainer, weights, self.threads), penalties)
        return layers.result()

    def _penalties(self) -> list[tuple[float, float]]:
        extraction = self.assignment.extraction
        spec, is_given = extraction.layer_data.spec, extraction.settings.l2 is not None
        return [(spec.l1, spec.l2 * factor) for factor in ((1,) if is_given else L2_FACTORS)]

    def _folds(self) -> Offsets:
        """Of each sequence, or -1 where its weight is 0. Documents stay whole if they are many."""
        corpus = self.assignment.extraction.corpus
        is_used = (self.weights > 0) & (np.diff(offsets_in(inputs_of(corpus))) > 0)
        numbers = np.flatnonzero(is_used)
        if len(numbers) < FOLDS:
            raise DataError(
                f"thorough effort needs at least {FOLDS} sequences, to learn from some and test on "
                f"the others; {corpus.source} has {len(numbers)}"
            )
        _, units = np.unique(
            np.searchsorted(context_offsets(corpus), numbers, "right"), return_inverse=True
        )
        if units[-1] < RUNS:
            units = np.arange(len(numbers))
        folds, count = np.full(len(corpus), -1), int(units[-1]) + 1
        folds[numbers] = units * min(RUNS, count) // count % FOLDS
        return folds


def check_thorough(assignment: LayerAssignment) -> None:
    extraction = assignment.extraction
    obstacles = {
        "with init, whose model may have seen every fold": extraction.init,
        "with patience": extraction.settings.patience,
        "to a trainer whose scores are no probabilities": (
            not extraction.settings.traits.probabilistic
        ),
        "to partly labelled data": any(each.targets.gold.choices for each in assignment.by_layer),
    }
    for obstacle in filter(obstacles.__getitem__, obstacles):
        raise Error(f"thorough effort cannot apply {obstacle}")
