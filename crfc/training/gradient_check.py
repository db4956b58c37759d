"""Compares the gradient with central differences of the loss."""

from dataclasses import dataclass

import numpy as np

from crfc._arrays import Floats, offsets_of
from crfc._parallel import Threads
from crfc.corpus.splits import shuffled
from crfc.errors import DataError
from crfc.training.data.dataset import Dataset
from crfc.training.objective.objective import Objective, WeightBlock, random_order
from crfc.training.objective.scales import SMALLEST_SCALE, largest_values
from crfc.training.settings import Settings

# In units of score. The truncation error grows with its square, and float32's noise with its
# inverse.
STEP = 0.02
TOLERANCE = 1e-2
TOKENS = 2000


@dataclass(frozen=True)
class GradientCheck:
    """True if it passed. The other fields describe the worst of the checked weights."""

    checked: int
    error: float  # |analytic - numerical|, relative to the larger, or to one token's share
    attribute: str
    label: str | tuple[str, str]
    analytic: float
    numerical: float

    def __bool__(self) -> bool:
        return self.error <= TOLERANCE


def check(data: Dataset, settings: Settings, samples: int) -> GradientCheck:
    """Check as many state weights as edge weights, at a random point."""
    order = random_order(data, settings.seed)
    order = order[: np.searchsorted(data.lengths[order].cumsum(), TOKENS) + 1]
    objective = Objective(data, settings, Threads(1), order)
    random = np.random.default_rng(settings.seed)
    # Scale each weight by its feature's size, so that scores are moderate whatever the units.
    weights = random.normal(0, 0.2, objective.size).astype(np.float32)
    weights /= objective.per_weight(feature_scales)
    gradient = objective.zeros()
    objective.accumulate(objective.masked(weights), gradient)

    results = []
    for block in objective.blocks:
        layout, scale = block.parameters.layout, feature_scales(block)
        row_starts = offsets_of(layout.row_sizes())
        for place in shuffled(layout.size, settings.seed)[: -(-samples // 2)]:
            row, at = np.searchsorted(row_starts, place, "right") - 1, block.span.start + place
            centre, losses = weights[at], []
            ends = centre + np.array([STEP, -STEP], np.float32) / scale[row]
            for weights[at] in ends:
                losses.append(objective.loss(objective.masked(weights)))
            weights[at] = centre
            analytic = float(gradient[at])
            numerical = (losses[0] - losses[1]) / float(ends[0] - ends[1])
            unit = scale[row] * objective.sequence_weights.max()
            error = abs(analytic - numerical) / max(abs(analytic), abs(numerical), unit)
            results.append((float(error), block, row, place - row_starts[row], analytic, numerical))
    if not results:
        raise DataError("the model has no weights to check")
    error, block, row, index, analytic, numerical = max(results, key=lambda result: result[0])
    return GradientCheck(
        len(results), error, *describe(objective, block, row, index), analytic, numerical
    )


def feature_scales(block: WeightBlock) -> Floats:
    parameters = block.parameters
    return np.maximum(largest_values(parameters.lists, parameters.layout.rows), SMALLEST_SCALE)


def describe(
    objective: Objective, block: WeightBlock, row: int, index: int
) -> tuple[str, str | tuple[str, str]]:
    parameters, labels = block.parameters, objective.data.gold.names
    attribute = np.flatnonzero(parameters.representative_row == row)
    names = parameters.collected.names
    name = (
        "".join(names.take(attribute))
        if names
        else f"bucket {parameters.collected.keys[attribute[0]]}"
    )
    before, label = divmod(parameters.layout.cells(np.array([row]))[1][index], len(labels))
    return name, labels[label] if block.is_state else (labels[before], labels[label])
