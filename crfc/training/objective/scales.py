"""The sizes of features and of sequence weights, where they are far from 1.

The trainers' step sizes suit values near 1. So a row of features of size s is stepped as if its
values were divided by s, and its weights multiplied by s. That changes the path to the optimum,
but not the objective. Scales are powers of two, which multiply without rounding.
"""

import numpy as np
lazy from scipy.sparse import csr_array

from _crfc.features.attributes import Attributes
from crfc._arrays import Array, Floats

TINY = 2.0**-7
SMALLEST_SCALE = 2.0**-30  # smaller ones would need larger weights than a model can hold
PEAK = 16  # an ordinary row's largest value, in units of the ordinary root mean square
FEW_VALUES = 8
WIDEST_SPREAD = 64  # from a row's median up to its scale
COMPARED_ROWS, EXACTLY_COLLINEAR, NEARLY_COLLINEAR = 100, 1e-13, 1e-3  # eigenvalues
ORDINARY_WEIGHTS = (1 / 16, 16)
EXTREME_WEIGHT, CAPPED_WEIGHT = 100, 8  # times the median


def largest_values(lists: Attributes, rows: int) -> Floats:
    """The largest magnitude of each row's values. A row without any has 1."""
    _, ids, values = lists.arrays()
    largest = np.zeros(rows, np.float32)
    if values is not None:
        np.maximum.at(largest, ids, np.abs(values))
    largest[largest == 0] = 1
    return largest


def feature_scales(
    lists: Attributes, counts: Array, sum_of_squares: Array, ordinary: float
) -> Floats | None:
    """1 for each row whose root mean square is up to `ordinary`, and None if all are so."""
    if (values := lists.arrays()[2]) is None or not len(values):
        return None
    mean_squares = sum_of_squares / counts
    if max(values.max(), -values.min()) <= ordinary and mean_squares.min() >= TINY**2:
        return None
    largest = largest_values(lists, len(counts))
    # A few tiny values may be chance, and the feature of ordinary size in other data.
    largest = np.where(counts < FEW_VALUES, np.maximum(largest, np.median(largest)), largest)
    is_scaled = (mean_squares > ordinary**2) | (largest > PEAK * ordinary) | (largest < TINY)
    scales = np.where(is_scaled, power_of_two(np.maximum(largest, SMALLEST_SCALE)), 1)
    return scales.astype(np.float32) if is_scaled.any() else None


def is_ill_conditioned(lists: Attributes, scales: Floats | None) -> bool:
    """Whether scaled rows can hide a long way to the optimum from a trainer that has levelled off.

    They can if a row's values are mostly far below its scale, or if rows are nearly collinear,
    as two timestamps are. The penalty, which otherwise bounds that way, hardly acts on them.
    """
    offsets, ids, values = lists.arrays()
    if scales is None or values is None:
        return False
    is_far = np.abs(values) * WIDEST_SPREAD < scales[ids]
    if ((np.bincount(ids, np.where(is_far, 1, -1), len(scales)) >= 0) & (scales != 1)).any():
        return True
    rows = np.flatnonzero(scales != 1)[:COMPARED_ROWS]  # the most frequent
    matrix = csr_array((values.astype(float), ids, offsets), (len(offsets) - 1, len(scales)))[
        :, rows
    ]
    products = (matrix.T @ matrix).toarray()
    norms = np.sqrt(products.diagonal())
    eigenvalues = np.linalg.eigvalsh(products / np.outer(norms, norms))
    return bool(((eigenvalues > EXACTLY_COLLINEAR) & (eigenvalues < NEARLY_COLLINEAR)).any())


def scale_notes(scales: Floats | None, l2: float) -> list[str]:
    """The penalty is on the weights as they are, which suits features of about 1."""
    if scales is None or not l2:
        return []
    typical = float(np.median(scales))
    if TINY**2 < l2 / typical**2 < TINY**-2 or typical == 1:
        return []
    effect = "hardly restrains their weights" if typical > 1 else "keeps them from having an effect"
    return [
        f"most features have values of about {typical:.0e}, so the penalty {effect}; the model "
        "may be better if you scale them to about 1"
    ]


def weight_scale(weights: Floats) -> float:
    """What to divide the sequence weights by, and with them the penalty and the objective."""
    low, high = ORDINARY_WEIGHTS
    median = np.median(weights)
    return 1.0 if low <= median <= high else float(power_of_two(median))


def without_extremes(weights: Floats) -> Floats:
    """Sequence weights, capped at a few times their median if some are far above it."""
    median = np.median(weights[weights > 0]) if weights.any() else 0
    is_extreme = weights.max(initial=0) > EXTREME_WEIGHT * median
    return np.minimum(weights, CAPPED_WEIGHT * median) if is_extreme else weights


def power_of_two(values: Array | np.floating) -> Array:
    """The nearest to each."""
    exponents: Array = np.log2(values)
    powers: Array = np.exp2(np.rint(exponents))
    return powers
