"""Logistic regression on lists of attributes with values."""

from libc.math cimport exp
from libc.stdint cimport int64_t, uint8_t

import numpy as np

from _crfc.features.attributes cimport Attributes
from _crfc.kernels cimport Lists


cdef inline double score_of(Lists lists, Py_ssize_t item, const float* weights) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t k
    for k in range(lists.offsets[item], lists.offsets[item + 1]):
        total += weights[lists.ids[k]] * lists.values[k]
    return total


cdef inline double sigmoid(double score) noexcept nogil:
    return 1 / (1 + exp(-score))


def scores(Attributes attributes not None, const float[::1] weights):
    """The log odds of each item."""
    cdef Lists lists = attributes.lists_from(0)
    result = np.empty(attributes.offsets.size // sizeof(int64_t) - 1, np.float32)
    cdef float[::1] out = result
    cdef Py_ssize_t item
    with nogil:
        for item in range(out.shape[0]):
            out[item] = score_of(lists, item, &weights[0])
    return result


def ascend(Attributes attributes not None, const int64_t[::1] items, const uint8_t[::1] answers,
           const float[::1] variances, float[::1] weights, float[::1] residuals):
    """One pass of dual coordinate ascent over `items`, under a normal prior on each weight.

    The weights stay at the prior's mean + variance * (sum of residual * value over the items).
    Each step solves residual = answer - probability for one item, by bisection.
    """
    cdef Lists lists = attributes.lists_from(0)
    cdef Py_ssize_t n, k, item
    cdef double score, curvature, low, high, step
    with nogil:
        for n in range(items.shape[0]):
            item, curvature = items[n], 0
            score = score_of(lists, item, &weights[0])
            for k in range(lists.offsets[item], lists.offsets[item + 1]):
                curvature += variances[lists.ids[k]] * lists.values[k] * lists.values[k]
            # The step lies between none and the one that would be right if the score stood still.
            low, high = 0, answers[item] - sigmoid(score) - residuals[item]
            for _ in range(8):
                step = (low + high) / 2
                if (answers[item] - sigmoid(score + curvature * step) - residuals[item]
                        - step) * high > 0:
                    low = step
                else:
                    high = step
            step = (low + high) / 2
            residuals[item] += step
            for k in range(lists.offsets[item], lists.offsets[item + 1]):
                weights[lists.ids[k]] += variances[lists.ids[k]] * lists.values[k] * step
