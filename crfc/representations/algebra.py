"""Linear algebra whose every bit is the same with any number of threads.

BLAS adds in an order that may depend on its threads. So it is only given numbers that are rounded
to so few bits that every partial sum is exact, and then the order cannot matter.
"""

from collections.abc import Callable

import numpy as np
lazy from scipy.sparse import csr_array

from _crfc.representations.algebra import eigenvectors, keep_largest
from crfc._arrays import Array, Doubles, Floats, Ids

# For unit vectors in steps of 2^-11, a dot product's partial sums are multiples of 2^-22 and
# below 4, which float32 holds exactly.
STEPS = np.float32(2**11)
SPARE_AXES, ITERATIONS = 10, 3  # of subspace iteration
NULL_SPACE = 1e-11  # of the largest eigenvalue
ROWS_AT_ONCE = 256
CLUSTER_SAMPLE, CLUSTER_ITERATIONS = 20_000, 6


def unit_rows(matrix: Array) -> Floats:
    """Of length 1 or 0, and rounded so that their dot products are exact."""
    norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix, dtype=np.float64))
    scales = (STEPS / np.maximum(norms, 1e-30)).astype(np.float32)
    rows: Floats = np.multiply(matrix, scales[:, None], dtype=np.float32)
    np.rint(rows, out=rows)
    rows /= STEPS
    return rows


def product(left: Array, right: Array) -> Doubles:
    """left @ right, to about five digits of each one's largest entry."""
    steps = 2.0 ** ((53 - len(right).bit_length()) // 2)
    scales = [steps / (float(np.abs(each).max(initial=0)) or 1) for each in (left, right)]
    first, second = (
        np.rint(np.multiply(each, scale, dtype=np.float64))
        for each, scale in zip((left, right), scales, strict=True)
    )
    result: Doubles = first @ second / (scales[0] * scales[1])
    return result


def leading_axes(times: Callable[[Array], Array], size: int, count: int) -> tuple[Doubles, Doubles]:
    """The largest eigenvalues, and their vectors as columns, by subspace iteration.

    `times` multiplies by a positive semidefinite matrix with `size` rows. If its rank is below
    `count`, fewer are returned.
    """
    basis = np.random.default_rng(0).standard_normal((size, min(count + SPARE_AXES, size)))
    for _ in range(ITERATIONS):
        basis = times(basis)
        values, axes = without_null_space(product(basis.T, basis))
        basis = product(basis, axes) / np.sqrt(values)
    projected = product(basis.T, times(basis))
    values, axes = without_null_space((projected + projected.T) / 2)
    return values[:count], product(basis, axes[:, :count])


def without_null_space(matrix: Doubles) -> tuple[Doubles, Doubles]:
    values, axes = eigenvectors(matrix)
    is_kept = values > NULL_SPACE * values.max(initial=0)
    return values[is_kept], axes[:, is_kept]


def nearest(queries: Floats, targets: Floats, count: int) -> tuple[Ids, Floats]:
    """For each query, the `count` most similar targets and their cosines. All are `unit_rows`."""
    shape = len(queries), min(count, len(targets))
    ids, cosines = np.empty(shape, np.int32), np.empty(shape, np.float32)
    scores = np.empty((ROWS_AT_ONCE, len(targets)), np.float32)
    for start in range(0, len(queries) if len(targets) else 0, ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        block: Floats = np.matmul(queries[part], targets.T, out=scores[: len(ids[part])])
        keep_largest(block, ids[part], cosines[part])
    return ids, cosines


def clusters(vectors: Floats, count: int) -> Ids:
    """Each of the `unit_rows` gets a cluster, by spherical k-means on the first of them."""
    sample = vectors[:CLUSTER_SAMPLE]
    centres = sample[np.random.default_rng(count).choice(len(sample), count, replace=False)]
    ones, each = np.ones(len(sample), np.float32), np.arange(len(sample))
    for _ in range(CLUSTER_ITERATIONS):
        chosen = nearest(sample, centres, 1)[0][:, 0]
        centres = unit_rows(csr_array((ones, (chosen, each)), (count, len(sample))) @ sample)
    return nearest(vectors, centres, 1)[0][:, 0]
