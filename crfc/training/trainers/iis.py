"""Improved iterative scaling with a Gaussian prior. isa/scaling.pxi solves for each step."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from _crfc.kernels import Rule
from _crfc.training.residuals import Output
from crfc._arrays import Doubles, Floats
from crfc._options import option
from crfc._parallel import Threads
from crfc.errors import DataError, Error
from crfc.training.data.dataset import Dataset
from crfc.training.objective.objective import Objective, WeightBlock
from crfc.training.objective.penalty import Penalty
from crfc.training.progress import Progress
from crfc.training.settings import Settings, Traits
from crfc.training.trainers.base import Trainer, levelled_off, remaining_decrease

FIRST_GAIN, MAX_GAIN = 30, 1e9
GROWTH, SHRINKAGE = 1.3, 0.45
MOMENTUM = 0.8
ACCELERATED_TAIL = 0.5  # gains keep growing, so progress slows down less than usual
PRECISION = {False: 1e-4, True: 0.1}  # of a step; a gain will change it by far more
MAX_MOVE = 0.05  # added to a weight's velocity in one pass


@dataclass(frozen=True, kw_only=True)
class IIS(Trainer):
    accelerate: bool = option(True, "extrapolate along the step")

    @property
    def traits(self) -> Traits:
        return Traits(
            takes_l1=False,
            takes_masks=False,
            vectors_per_weight=8,
            ordinary_size=16,
            tolerance=1e-2,
            patience=50,
        )

    def objective(self, data: Dataset, settings: Settings, threads: Threads) -> Objective:
        """A single batch, with the sequences in order of their totals."""
        if data.gold.choices:
            raise Error(
                "iis cannot apply to partly labelled data, whose observed counts vary; use lbfgs"
            )
        _, ids, values = data.state.attributes.arrays()
        if values is not None and values.min(initial=0) < 0:
            names = data.state.names and data.state.names.take(ids[[values.argmin()]])
            raise DataError(
                f"iis needs feature values of at least 0, because its bound treats them as "
                f"shares of a total, but {''.join(names or 'one')} is {values.min():g}; use lbfgs"
            )
        unordered = Objective(data, settings, threads)
        order = unordered.order[np.argsort(sequence_totals(unordered), kind="stable")]
        return Objective(data, settings, threads, order, batch_tokens=unordered.tokens)

    def run(
        self, objective: Objective, penalty: Penalty, weights: Floats, *, resumed: bool
    ) -> Iterator[Progress]:
        return iterate(objective, penalty, weights, self.accelerate)


def scales_of(block: WeightBlock) -> Floats | np.float32:
    """The bound holds in any units, and is tightest when all features are alike in size."""
    scales = block.parameters.scales
    return np.float32(1) if scales is None else scales


def sequence_totals(objective: Objective) -> Doubles:
    """The largest sum of feature values over each sequence's labellings.

    That is the best path's score when every weight is 1, in units of its scale.
    """
    ones = objective.per_weight(lambda block: block.parameters.copies / scales_of(block))
    decoder = objective.decoder(ones, objective.transitions(ones))
    paths = np.frombuffer(decoder.viterbi(objective.batch), np.int32)
    return np.maximum(decoder.path_scores(objective.batch, paths), 1e-6)


class Scaling:
    """Computes the objective at a point together with the IIS step from there."""

    def __init__(self, objective: Objective, penalty: Penalty, precision: float) -> None:
        self.objective, self.penalty, self.step = objective, penalty, objective.zeros()
        observed = objective.zeros()
        objective.accumulate(objective.zeros(), observed, Output.OBSERVED)
        np.negative(observed, out=observed)
        batches = objective.batches
        totals = np.maximum.accumulate(sequence_totals(objective)).astype(np.float32)
        by_token = totals.repeat(np.diff(batches.offsets))
        by_chunk = totals[batches.chunks[1:] - 1]  # a larger total is a valid bound too
        self._updaters = [
            block.updater(
                Rule.ITERATIVE_SCALING,
                observed,
                self.step,
                ridge=penalty.of_rows(block),
                pace=scales_of(block) / block.parameters.copies,
                rate=precision,
                totals=by_token if block.is_state or objective.batch.edge else by_chunk,
            )
            for block in objective.blocks
        ]

    def evaluate(self, weights: Floats) -> float:
        loss, _ = self.objective.run(
            self.objective.decoder(weights), self._updaters, Output.EXPECTED
        )
        return loss + self.penalty(weights)


def iterate(
    objective: Objective, penalty: Penalty, weights: Floats, is_accelerated: bool
) -> Iterator[Progress]:
    """The plain step is safe but tiny. Acceleration multiplies each weight's step by a gain that
    grows while its sign holds, and adds momentum. A move that raises the objective is undone, and
    after two in a row the plain step is taken.
    """
    scaling = Scaling(objective, penalty, PRECISION[is_accelerated])
    values = [scaling.evaluate(weights)]
    step, move, trial = scaling.step.copy(), objective.zeros(), objective.zeros()
    gains, failures = np.full(objective.size, FIRST_GAIN, np.float32), 0
    scales = [objective.per_weight(penalty.scales_or_ones)] if penalty.is_scaled else []

    def propose(
        weights: Floats, step: Floats, gains: Floats, move: Floats, trial: Floats, *scales: Floats
    ) -> None:
        if is_plain:
            move[:] = step
        else:
            move *= np.float32(0 if failures else MOMENTUM)
            limit = np.float32(MAX_MOVE) / scales[0] if scales else MAX_MOVE
            move += np.multiply(gains, step, out=trial).clip(-limit, limit, out=trial)
        np.add(weights, move, out=trial)

    def adapt(step: Floats, new_step: Floats, gains: Floats) -> None:
        reward = np.float32((1 if failures else GROWTH) - SHRINKAGE)
        gains *= (step * new_step > 0) * reward + np.float32(SHRINKAGE)
        gains.clip(1, MAX_GAIN, out=gains)
        if not failures:
            step[:] = new_step

    while True:
        gap = remaining_decrease(values, penalty) * (ACCELERATED_TAIL if is_accelerated else 1)
        converged = gap <= objective.tolerance * (values[-1] - gap)
        yield Progress(
            "IIS", weights, values[-1], gap, levelled_off(penalty) if converged else None
        )

        is_plain = failures >= 2 or not is_accelerated
        objective.sweeps.in_cache(propose, weights, step, gains, move, trial, *scales)
        value = scaling.evaluate(trial)
        failures = 0 if value < values[-1] else failures + 1
        objective.sweeps.in_cache(adapt, step, scaling.step, gains)
        if not failures:
            weights, trial = trial, weights
            values.append(value)
        elif is_plain:
            yield Progress("IIS", weights, values[-1], 0, "precision limit")
