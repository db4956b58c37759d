# Attribute lists to scores.

from libc.stdint cimport int16_t, int32_t, int64_t
from libc.string cimport memset

from _crfc.kernels cimport Lists, Rows
from _crfc.simd cimport LANES, prefetch

cdef enum:
    CACHED = 1 << 18  # floats that are taken to stay near the core
    SORTED_AT_ONCE = 512
    ROUNDS = 4


# What is left to add of a sparse row: its weights from `next` to `end`, times `value`.
cdef struct Listed:
    int64_t next
    int64_t end
    float* out
    float value


cdef inline void prefetch_floats(const float* start, Py_ssize_t count) noexcept nogil:
    """Ask for a short row. The hardware follows a longer one once its start is read."""
    prefetch(start)
    prefetch(start + min(count - 1, CACHE_LINE))
    prefetch(start + min(count - 1, 2 * CACHE_LINE))


cdef inline void add_weight(const Rows* rows, bint is_quantised, Listed row,
                            int64_t n) noexcept nogil:
    cdef int32_t cell
    if is_quantised:
        cell = ((<const int32_t*>rows.quantised.cells)[n] if rows.quantised.wide
                else (<const int16_t*>rows.quantised.cells)[n])
        row.out[cell & rows.quantised.mask] += row.value * (
            rows.quantised.step * (cell & ~rows.quantised.mask))
    else:
        row.out[rows.columns[n]] += row.value * rows.weights[rows.dense * rows.width + n]


cdef inline void add_sparse(Rows rows, bint is_quantised, Lists lists, const int32_t* places,
                            const int32_t* tokens, Py_ssize_t count, float* out,
                            Py_ssize_t stride) noexcept nogil:
    """Add the rows lists.ids[places[k]], each to the token that is the greatest of tokens[:k + 1].

    Most have a few weights, so a round adds one from each row and keeps the rows that have more.
    """
    cdef Listed pending[SORTED_AT_ONCE]
    cdef Listed row
    cdef Py_ssize_t k, r, n, kept = 0
    cdef int32_t token = 0
    for k in range(count):
        r, token = lists.ids[places[k]] - rows.dense, max(token, tokens[k])
        row.out, row.value = out + token * stride, lists.values[places[k]] if lists.values else 1
        if is_quantised:
            row.next, row.end = rows.quantised.offsets[r], rows.quantised.offsets[r + 1]
        else:
            row.next, row.end = rows.offsets[r], rows.offsets[r + 1]
            prefetch(rows.columns + row.next)
            prefetch(rows.weights + rows.dense * rows.width + row.next)
        pending[kept] = row
        kept += row.next < row.end
    for _ in range(ROUNDS):
        count, kept = kept, 0
        for k in range(count):
            row = pending[k]
            add_weight(&rows, is_quantised, row, row.next)
            row.next += 1
            pending[kept] = row
            kept += row.next < row.end
    for k in range(kept):
        for n in range(pending[k].next, pending[k].end):
            add_weight(&rows, is_quantised, pending[k], n)


cdef void score_mixed(Rows rows, Lists lists, Py_ssize_t count, const float* base, float* out,
                      Py_ssize_t stride) noexcept nogil:
    """`score_rows` where some rows are sparse.

    Which kind comes next, and where a list ends, are unpredictable. So a block of attributes is
    sorted by kind without a branch, whichever tokens they belong to.
    """
    cdef int32_t dense_ids[SORTED_AT_ONCE]
    cdef float dense_values[SORTED_AT_ONCE]
    cdef int32_t dense_before[SORTED_AT_ONCE + 1]
    cdef int32_t sparse_places[SORTED_AT_ONCE]
    cdef int32_t sparse_tokens[SORTED_AT_ONCE + 1]  # set at each token's first
    cdef Lists dense = Lists(NULL, &dense_ids[0], NULL, 0)
    cdef Lists block = lists
    cdef int64_t first = lists.offsets[0]
    cdef Py_ssize_t k, size, low, high, kept, first_token, t = 0
    cdef int32_t row
    cdef const float* begun  # a token's sum from the previous block
    if lists.values:
        dense.values = dense_values
    while t < count:
        size, kept, first_token = min(lists.offsets[count] - first, SORTED_AT_ONCE), 0, t
        block.ids = lists.ids + first
        if lists.values:
            block.values = lists.values + first
        for k in range(size):
            row = dense_ids[kept] = block.ids[k]
            if block.values:
                dense_values[kept] = block.values[k]
            dense_before[k], sparse_places[k - kept] = <int32_t>kept, <int32_t>k
            kept += row < rows.dense
        dense_before[size] = <int32_t>kept
        for k in range(kept if rows.dense * rows.width > CACHED else 0):
            prefetch_floats(rows.weights + dense_ids[k] * rows.width, rows.width)
        for k in range(size - kept if rows.offsets else 0):
            prefetch(rows.offsets + block.ids[sparse_places[k]] - rows.dense)
        memset(sparse_tokens, 0, (size - kept) * sizeof(int32_t))
        while t < count:
            low, high = max(lists.offsets[t] - first, 0), min(lists.offsets[t + 1] - first, size)
            sparse_tokens[low - dense_before[low]] = <int32_t>(t - first_token)
            begun = out + t * stride
            combine_listed(rows.weights, rows.width, dense, dense_before[low], dense_before[high],
                           begun if lists.offsets[t] < first else base, rows.width,
                           out + t * stride)
            if lists.offsets[t + 1] > first + size:
                break
            t += 1
        if rows.quantised.offsets:
            add_sparse(rows, True, block, sparse_places, sparse_tokens, size - kept,
                       out + first_token * stride, stride)
        else:
            add_sparse(rows, False, block, sparse_places, sparse_tokens, size - kept,
                       out + first_token * stride, stride)
        first += size


cdef void score_rows(const Rows* rows, const Lists* lists, Py_ssize_t count, const float* base,
                     float* out, Py_ssize_t stride) noexcept nogil:
    """out[t] = base + the sum of value * row over list t, for t below `count`.

    Lanes past the width pick up the next row's weights: `base` masks them with -inf.
    """
    if rows.offsets or rows.quantised.offsets:
        score_mixed(rows[0], lists[0], count, base, out, stride)
        return
    cdef Py_ssize_t t, width = rows.width
    cdef const float* weights = rows.weights
    cdef const int64_t* offsets = lists.offsets
    for t in range(0 if offsets[0] else min(ROWS_AHEAD, lists.size)):
        prefetch_floats(weights + lists.ids[t] * width, width)
    if LANES == CACHE_LINE and 0 < width % LANES <= LANES // 2:
        for t in range(count):
            combine_listed(weights, width, lists[0], offsets[t], offsets[t + 1], base, width,
                           out + t * stride, True, True)
    else:
        for t in range(count):
            combine_listed(weights, width, lists[0], offsets[t], offsets[t + 1], base, width,
                           out + t * stride, True, False)
