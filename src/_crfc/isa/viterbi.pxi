# best[t][j] = state[t][j] + max over i of (best[t-1][i] + transition[i][j])
#
# Only the maxima are kept, in T more rows after `best`. The way back looks for the one term per
# token that equals its maximum, where keeping the argmax would cost L of them.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from _crfc.kernels cimport Chain
from _crfc.simd cimport (
    LANES,
    lowest_bit,
    v_add,
    v_equal_bits,
    v_load,
    v_splat,
    v_store,
    v_sub,
    vec,
)

cdef enum:
    RECENTRE_EVERY = 8  # tokens; otherwise float32 scores of a long sequence lose their digits


cdef void viterbi(Chain* chain) noexcept nogil:
    """Fill `best` for a chain with T >= 1. Each row is right up to a constant."""
    if chain.stride == LANES:
        viterbi_at(chain[0], LANES)
    elif chain.stride == 2 * LANES:
        viterbi_at(chain[0], 2 * LANES)
    else:
        viterbi_at(chain[0], chain.stride)


cdef inline void viterbi_at(Chain chain, Py_ssize_t S) noexcept nogil:
    cdef Py_ssize_t t, v, L = chain.labels
    cdef float* row = chain.best
    cdef float* maxima
    cdef const float* state
    cdef float centre
    memcpy(row, chain.state, S * sizeof(float))
    for t in range(1, chain.length):
        centre = largest_of(row, S) if t % RECENTRE_EVERY == 0 else 0
        if centre == -INFINITY:
            centre = 0
        maxima = chain.best + (chain.length + t) * S
        combine(MAX_PLUS, matrix_rows(chain.transitions.score + t * chain.transitions.step,
                                      chain.transitions.stride, row, 1, L), S, maxima)
        row += S
        state = chain.state + t * S
        for v in range(vectors_in(S)):
            v_store(row + v * LANES, v_add(v_sub(v_load(maxima + v * LANES), v_splat(centre)),
                                           v_load(state + v * LANES)))


cdef inline Py_ssize_t find_sum(const float* a, const float* b, Py_ssize_t size,
                                float total) noexcept nogil:
    """The lowest i for which a[i] + b[i] is `total`, or else 0."""
    cdef Py_ssize_t v, found = 0
    cdef unsigned bits = 0
    for v in reversed(range(vectors_in(size))):  # where it lies is unpredictable, so try all
        bits = bits << LANES | v_equal_bits(
            v_splat(total), v_add(v_load(a + v * LANES), v_load(b + v * LANES)))
        if v * LANES % 32 == 0:
            found += (v * LANES + lowest_bit(bits | 0x80000000U) - found) & -<Py_ssize_t>(bits != 0)
            bits = 0
    return found


cdef void backtrack(const Chain* chain, Py_ssize_t known, int32_t* path) noexcept nogil:
    """Fill path[:known] with the best prefix for path[known]; known = T gives the best path."""
    if chain.stride == LANES:
        backtrack_at(chain[0], LANES, known, path)
    elif chain.stride == 2 * LANES:
        backtrack_at(chain[0], 2 * LANES, known, path)
    else:
        backtrack_at(chain[0], chain.stride, known, path)


cdef inline void backtrack_at(Chain chain, Py_ssize_t S, Py_ssize_t known,
                              int32_t* path) noexcept nogil:
    cdef Py_ssize_t t, L = chain.labels
    cdef float maximum
    cdef const float* best
    cdef const float* column
    cdef Py_ssize_t label = path[known] if known < chain.length else 0
    for t in range(known - 1, -1, -1):
        best = chain.best + t * S
        if t == chain.length - 1:
            label = find_sum(best, best, S, 2 * largest_of(best, S))
        elif chain.transitions.step == 0:
            label = find_sum(best, chain.transitions.score_into + label * S, S,
                             best[(chain.length + 1) * S + label])
        else:
            column = chain.transitions.score + (t + 1) * chain.transitions.step + label
            maximum, label = best[(chain.length + 1) * S + label], 0
            while label < L and best[label] + column[label * L] != maximum:
                label += 1
        label = label if label < L else 0
        path[t] = <int32_t>label
