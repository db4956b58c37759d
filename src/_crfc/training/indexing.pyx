"""Sweeps over a training set's attribute lists, made once before the first pass."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from _crfc.buffer cimport Buffer
from _crfc.features.attributes cimport Attributes
from _crfc.kernels cimport Lists
from _crfc.simd cimport prefetch
from _crfc.table cimport Vocabulary

cdef enum:
    IDS_AHEAD = 48


cdef struct Tally:
    uint64_t signature
    int64_t count
    double sum_of_squares


cdef inline uint64_t scramble(uint64_t x) noexcept nogil:
    x = (x ^ x >> 32) * 0xD6E8FEB86659FD93ULL
    x = (x ^ x >> 32) * 0xD6E8FEB86659FD93ULL
    return x ^ x >> 32


def scrambled(uint64_t start, Py_ssize_t count):
    """Distinct keys that look random, for `count` numbers from `start`."""
    keys = np.empty(count, np.uint64)
    cdef uint64_t[::1] out = keys
    cdef Py_ssize_t n
    for n in range(count):
        out[n] = scramble(start + n)
    return keys


def survey(Attributes attributes not None, const int64_t[::1] tokens, Py_ssize_t size):
    """Group the attributes that have the same values on the same `tokens`.

    Returns each attribute's group (-1 if absent), and each group's number of occurrences and
    sum of squared values. Groups are numbered in order of appearance.
    """
    cdef Lists lists = attributes.lists_from(0)
    cdef Vocabulary signatures = Vocabulary()
    table = np.zeros(size + 1, [("signature", "u8"), ("count", "i8"), ("sum_of_squares", "f8")])
    groups = np.full(size, -1, np.int32)
    members = np.empty(size, np.int32)
    cdef Tally[::1] tallies = table
    cdef int32_t[::1] group = groups, member = members
    cdef Tally* tally
    cdef Py_ssize_t n, k, found = 0
    cdef uint64_t place
    cdef uint32_t bits
    cdef int32_t attribute
    with nogil:
        for n in range(tokens.shape[0]):
            # Without the offset, scramble(2 n) is often 2 scramble(n), which would confuse an
            # attribute that fires twice on one token with one that fires once on another.
            place = scramble(n + 0x9E3779B97F4A7C15ULL)
            for k in range(lists.offsets[tokens[n]], lists.offsets[tokens[n] + 1]):
                prefetch(&tallies[lists.ids[min(k + IDS_AHEAD, lists.size - 1)]])
                tally = &tallies[lists.ids[k]]
                if tally.count == 0:
                    member[found] = lists.ids[k]
                    found += 1
                tally.count += 1
                if lists.values:
                    memcpy(&bits, lists.values + k, sizeof(bits))
                    tally.signature += scramble(place + bits)
                    tally.sum_of_squares += <double>lists.values[k] * lists.values[k]
                else:
                    tally.signature += place
                    tally.sum_of_squares += 1
        for n in range(found):
            attribute = member[n]
            # The table holds keys of 61 bits.
            group[attribute] = signatures.add(tallies[attribute].signature >> 3)
            member[group[attribute]] = attribute
    table = table[members[: signatures.size]]
    return groups, table["count"], table["sum_of_squares"]


def sum_pairs(Attributes attributes not None, const int64_t[::1] tokens,
              const int32_t[::1] new_ids, const int64_t[::1] columns, const float[::1] weights,
              int64_t width):
    """Each new id * width + column that occurs on `tokens`, and its sum of weight * |value|."""
    cdef Lists lists = attributes.lists_from(0)
    cdef Vocabulary pairs = Vocabulary()
    cdef Buffer totals = Buffer()
    cdef Py_ssize_t n, k, pair
    cdef double zero = 0
    with nogil:
        for n in range(tokens.shape[0]):
            for k in range(lists.offsets[tokens[n]], lists.offsets[tokens[n] + 1]):
                if new_ids[lists.ids[k]] < 0:
                    continue
                pair = pairs.add(new_ids[lists.ids[k]] * width + columns[n])
                if pair * <Py_ssize_t>sizeof(double) == totals.size:
                    totals.append(&zero, sizeof(zero))
                (<double*>totals.data)[pair] += weights[n] * (
                    fabs(lists.values[k]) if lists.values else 1)
    return np.frombuffer(pairs.key_buffer, np.int64), np.frombuffer(totals)


def token_norms(Attributes attributes not None, const int64_t[::1] starts,
                const float[::1] gains, float[::1] norms):
    """For the sequences that `starts` bounds, add to each token's norm

        the sum over its attributes of gain * |value| * (the sum of |value| over the sequence).

    By Cauchy-Schwarz, sum(norm * residual^2) then bounds the sequence's squared gradient,
    with each attribute weighted by its gain.
    """
    cdef Lists lists = attributes.lists_from(0)
    cdef float[::1] totals = np.zeros(gains.shape[0], np.float32)
    cdef Py_ssize_t s, t, k
    cdef float norm
    with nogil:
        for s in range(starts.shape[0] - 1):
            for k in range(lists.offsets[starts[s]], lists.offsets[starts[s + 1]]):
                totals[lists.ids[k]] += <float>fabs(lists.values[k]) if lists.values else 1
            for t in range(starts[s], starts[s + 1]):
                norm = 0
                for k in range(lists.offsets[t], lists.offsets[t + 1]):
                    norm += gains[lists.ids[k]] * totals[lists.ids[k]] * (
                        <float>fabs(lists.values[k]) if lists.values else 1)
                norms[t] += norm
            for k in range(lists.offsets[starts[s]], lists.offsets[starts[s + 1]]):
                totals[lists.ids[k]] = 0
