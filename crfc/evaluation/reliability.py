"""How well the probabilities of predicted entities match how often those are right."""

import numpy as np

from crfc._arrays import Array, Flags, Floats

BINS = 10


def reliability_of(probabilities: Floats | None, is_correct: Flags) -> Array:
    """For each bin of probability: its entities, the correct ones, and their summed probability."""
    if probabilities is None:
        return np.zeros((BINS, 3))
    bins = (probabilities * BINS).astype(int).clip(0, BINS - 1)
    return np.column_stack([np.bincount(bins, x, BINS) for x in (None, is_correct, probabilities)])


def calibration_error(reliability: Array) -> float | None:
    """The mean, over the entities, of their bin's gap between probability and precision."""
    count, correct, expected = reliability.T
    return float(np.abs(correct - expected).sum() / count.sum()) if count.any() else None
