# The per-sequence half of the dual ascent; trainers/dual.py explains the method.

from libc.math cimport fabsf

from _crfc.kernels cimport Chain, Distance
from _crfc.simd cimport (
    LANES,
    prefetch_to_write,
    v_add,
    v_div,
    v_fma,
    v_load,
    v_load_first,
    v_max,
    v_mul,
    v_splat,
    v_sqrt,
    v_store_first,
    v_sub,
    v_sum,
    vec,
)

cdef enum:
    STORED_AHEAD = 1024  # floats


cdef Distance distance(const Chain* chain, float weight, const float* residuals,
                       const float* stored, const float* norms) noexcept nogil:
    """Compare the marginals p with the q that the stored residuals imply.

    `divergence` estimates KL(p, q) + KL(q, p) over whole labellings, and `movement` the squared
    length of the change in the weights if q became p. Both include the sequence's weight.
    """
    cdef Py_ssize_t t, v, L = chain.labels, S = chain.stride
    cdef Distance total = Distance(0, 0)
    cdef float divergence, previous = 0
    cdef vec p, q, change, square, divergences, squares, tiny = v_splat(1e-7 * weight)
    cdef vec movement = v_splat(0)
    for t in range(chain.length):
        divergences = squares = v_splat(0)
        for v in range(vectors_in(L)):
            change = v_sub(v_load(residuals + t * S + v * LANES),
                           v_load_first(stored + t * L + v * LANES, lanes_in(L, v)))
            p = v_fma(v_load(chain.marginal + t * S + v * LANES), v_splat(weight), tiny)
            q = v_max(v_sub(p, change), tiny)
            square = v_mul(change, change)
            # (p - q) / (log p - log q) is close to (p + q + 4 sqrt(pq)) / 6.
            divergences = v_add(divergences, v_div(
                square, v_fma(v_splat(4), v_sqrt(v_mul(p, q)), v_add(p, q))))
            squares = v_add(squares, square)
        # The tokens of one entity change together, so a run of equal divergences counts once,
        # and a tenth more for each further token.
        divergence = 6 * v_sum(divergences)
        total.divergence += (divergence - previous + fabsf(divergence - previous)) / 2  # no branch
        movement = v_fma(v_splat(norms[t]), squares, movement)
        previous = <float>0.9 * divergence
    total.movement = v_sum(movement)
    return total


cdef void blend(float* residuals, Py_ssize_t stride, float* stored, Py_ssize_t width,
                Py_ssize_t count, float share) noexcept nogil:
    """Move `stored` by `share` of the way to `residuals`, and leave that move in `residuals`.

    Rows that one vector spans take different turns, or each load would wait for the last store.
    """
    cdef Py_ssize_t turn, t, v, turns = 2 + LANES // max(width, 1)
    cdef vec old, move
    cdef int lanes
    cdef float* new
    cdef float* kept
    for turn in range(turns):
        t = turn
        while t < count:
            for v in range(vectors_in(width)):
                lanes = lanes_in(width, v)
                new, kept = residuals + t * stride + v * LANES, stored + t * width + v * LANES
                prefetch_to_write(kept + STORED_AHEAD)
                old = v_load_first(kept, lanes)
                move = v_mul(v_splat(share), v_sub(v_load_first(new, lanes), old))
                v_store_first(kept, v_add(old, move), lanes)
                v_store_first(new, move, lanes)
            t += turns
