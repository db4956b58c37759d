"""Small pieces of linear algebra whose results must not depend on a library's threads."""

from libc.math cimport copysign, fabs, sqrt
from libc.stdint cimport int32_t

import numpy as np

cdef enum:
    STRIDE = 32  # scores that are compared with the least kept one at once
    MOST_SWEEPS = 30

cdef double NEGLIGIBLE = 1e-12  # of the trace


def keep_largest(const float[:, ::1] scores, int32_t[:, ::1] columns, float[:, ::1] values):
    """Fill each row of `values` with that row's largest scores, in order. The first of equals wins.

    The scores exceed -2, and there are at least as many as are kept.
    """
    cdef Py_ssize_t r, c, k, start, end, width = scores.shape[1], last = values.shape[1] - 1
    cdef const float* row
    cdef float least
    cdef int larger
    assert 0 <= last < width and scores.shape[0] == values.shape[0] == columns.shape[0]
    assert columns.shape[1] == values.shape[1]
    with nogil:
        for r in range(scores.shape[0]):
            row, least = &scores[r, 0], -2
            for k in range(last + 1):
                values[r, k], columns[r, k] = least, 0
            end = 0
            while end < width:
                start, end, larger = end, min(end + STRIDE, width), 0
                for c in range(start, end):
                    larger |= row[c] > least
                for c in range(start, end if larger else start):
                    if row[c] > least:
                        k = last
                        while k and values[r, k - 1] < row[c]:
                            values[r, k], columns[r, k] = values[r, k - 1], columns[r, k - 1]
                            k -= 1
                        values[r, k], columns[r, k] = row[c], c
                        least = values[r, last]


cdef inline void rotate(double* x, double* y, Py_ssize_t count, Py_ssize_t step, double cosine,
                        double sine) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        x[k * step], y[k * step] = (cosine * x[k * step] - sine * y[k * step],
                                    sine * x[k * step] + cosine * y[k * step])


def eigenvectors(matrix):
    """(eigenvalues from the largest down, their vectors as columns), by Jacobi's rotations.

    The matrix is symmetric and positive semidefinite.
    """
    work, axes = np.array(matrix, np.float64, order="C"), np.eye(len(matrix))
    cdef double[:, ::1] a = work, rows = axes
    cdef Py_ssize_t p, q, size = a.shape[0]
    cdef double ratio, tangent, cosine, least = NEGLIGIBLE * work.trace()
    cdef bint is_diagonal
    assert a.shape[1] == size
    with nogil:
        for _ in range(MOST_SWEEPS):
            is_diagonal = True
            for p in range(size):
                for q in range(p + 1, size):
                    if fabs(a[p, q]) > least:
                        ratio, is_diagonal = (a[q, q] - a[p, p]) / (2 * a[p, q]), False
                        tangent = copysign(1, ratio) / (fabs(ratio) + sqrt(ratio * ratio + 1))
                        cosine = 1 / sqrt(tangent * tangent + 1)
                        rotate(&a[p, 0], &a[q, 0], size, 1, cosine, tangent * cosine)
                        rotate(&a[0, p], &a[0, q], size, size, cosine, tangent * cosine)
                        rotate(&rows[p, 0], &rows[q, 0], size, 1, cosine, tangent * cosine)
            if is_diagonal:
                break
    order = np.argsort(-work.diagonal(), kind="stable")
    return work.diagonal()[order], axes[order].T
