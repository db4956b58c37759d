# Forward-backward's matrix products, where most transitions score 0; `Blocks` has the layout.

from libc.stdint cimport int32_t

from _crfc.kernels cimport BLOCKS_AT_ONCE, HEADROOM, Blocks, Chain
from _crfc.simd cimport (
    LANES,
    v_add,
    v_fma,
    v_load,
    v_load_first,
    v_mul,
    v_splat,
    v_store,
    v_store_first,
    v_sum,
    vec,
)


cdef void multiply_blocks(const Blocks* matrix, bint backwards, const float* row, float row_sum,
                          Py_ssize_t size, float* out) noexcept nogil:
    """out = row M, or M row if `backwards`."""
    cdef Blocks blocks = matrix[0]
    cdef Py_ssize_t v, k, n, vectors = vectors_in(size)
    cdef const int32_t* offsets = blocks.offsets + backwards * vectors
    cdef const float* sources = blocks.starts if backwards else blocks.ends
    cdef const float* targets = blocks.ends if backwards else blocks.starts
    cdef vec sums[BLOCKS_AT_ONCE]
    cdef vec base = v_splat(0)
    if sources:
        for v in range(vectors):
            base = v_fma(v_load(row + v * LANES), v_load(sources + v * LANES), base)
        row_sum = v_sum(base)
    for v in range(vectors):
        sums[0] = sums[1] = sums[2] = sums[3] = v_splat(0)
        k = offsets[v]
        while k < offsets[v + 1]:
            for n in range(BLOCKS_AT_ONCE):
                sums[n] = v_fma(v_splat(row[blocks.rows[k + n]]),
                                v_load(blocks.excess + (k + n) * LANES), sums[n])
            k += BLOCKS_AT_ONCE
        base = v_splat(row_sum)
        if targets:
            base = v_mul(base, v_load(targets + v * LANES))
        v_store(out + v * LANES, v_fma(base, v_splat(HEADROOM),
                                       v_add(v_add(sums[0], sums[1]), v_add(sums[2], sums[3]))))


cdef void add_pairs_in_blocks(const Chain* chain, float weight, float* pairs) noexcept nogil:
    """`add_pairs` for the transitions that lie in blocks."""
    cdef Blocks blocks = chain.blocks[0]
    cdef Py_ssize_t v, k, n, t, L = chain.labels, S = chain.stride
    cdef const int32_t* rows
    cdef vec sums[BLOCKS_AT_ONCE]
    cdef vec beta, factor
    cdef float* out
    cdef int lanes
    for v in range(vectors_in(L)):
        k, lanes = blocks.offsets[v], lanes_in(L, v)
        while k < blocks.offsets[v + 1]:
            rows = blocks.rows + k
            sums[0] = sums[1] = sums[2] = sums[3] = v_splat(0)
            for t in range(1, chain.length):
                beta = v_load(chain.beta + t * S + v * LANES)
                for n in range(BLOCKS_AT_ONCE):
                    sums[n] = v_fma(v_splat(chain.alpha[(t - 1) * S + rows[n]]), beta, sums[n])
            for n in range(BLOCKS_AT_ONCE):
                factor = v_splat(weight)
                if blocks.ends:
                    factor = v_mul(v_splat(weight * blocks.ends[rows[n]]),
                                   v_load(blocks.starts + v * LANES))
                factor = v_fma(v_load(blocks.excess + (k + n) * LANES), v_splat(weight / HEADROOM),
                               factor)
                out = pairs + rows[n] * L + v * LANES
                v_store_first(out, v_fma(factor, sums[n], v_load_first(out, lanes)), lanes)
            k += BLOCKS_AT_ONCE
