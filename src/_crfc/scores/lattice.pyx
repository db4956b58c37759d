"""The memory that the kernels work in, and the exact fallback for forward-backward."""

cimport cython
from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from _crfc.buffer cimport new_buffer
from _crfc.kernels cimport HEADROOM, Chain, Kernels, Transitions, active, transition_at
from _crfc.simd cimport flush_denormals, restore_denormals

cdef const Kernels* kernels = active()


cdef Py_ssize_t padded(Py_ssize_t width) noexcept nogil:
    return (width + kernels.lanes - 1) // kernels.lanes * kernels.lanes


cdef float finite_maximum(const float* values, Py_ssize_t step, Py_ssize_t count) noexcept nogil:
    """0 if all are -inf."""
    cdef float top = -INFINITY
    cdef Py_ssize_t k
    for k in range(count):
        top = max(top, values[k * step])
    return top if top > -INFINITY else 0


@cython.final
cdef class Matrix:
    """One transition matrix for every position, in the forms that the kernels read."""

    def __cinit__(self, Py_ssize_t labels):
        cdef Py_ssize_t k, stride = padded(labels), size = labels * stride
        self.labels = labels
        self.memory = new_buffer()
        cdef float* start = <float*>self.memory.extend((4 * size + 2 * stride) * sizeof(float))
        self.transitions = Transitions(start, start + size, start + 2 * size, start + 3 * size,
                                       start + 4 * size, start + 4 * size + stride, stride, 0, 0)
        for k in range(4 * size + 2 * stride):
            start[k] = -INFINITY

    cdef void set(self, const float* scores) noexcept nogil:
        """Balancing keeps the likely transitions near 1, however large an unlikely one is."""
        cdef Py_ssize_t i, j, L = self.labels, S = padded(self.labels)
        cdef Transitions* matrix = &self.transitions
        cdef float shift = finite_maximum(scores, 1, L * L)
        cdef float* balanced = matrix.factor
        for i in range(L):
            memcpy(matrix.score + i * S, scores + i * L, L * sizeof(float))
            matrix.leaving[i] = finite_maximum(scores + i * L, 1, L)
            for j in range(L):
                balanced[i * S + j] = scores[i * L + j] - matrix.leaving[i]
            matrix.leaving[i] -= shift
        for j in range(L):
            matrix.entering[j] = finite_maximum(balanced + j, S, L)
            for i in range(L):
                balanced[i * S + j] -= matrix.entering[j]
                matrix.factor_into[j * S + i] = balanced[i * S + j]
                matrix.score_into[j * S + i] = scores[i * L + j]
            for i in range(L, S):
                balanced[j * S + i] = matrix.factor_into[j * S + i] = -INFINITY
        matrix.shift = shift
        kernels.exponentiate(balanced, matrix.factor, L * S)
        kernels.exponentiate(matrix.factor_into, matrix.factor_into, L * S)


@cython.final
@cython.no_gc
cdef class Lattice:
    """Scratch for one sequence at a time. Only a `summing` one can `infer`."""

    def __cinit__(self, Py_ssize_t labels, bint summing):
        self.chain.labels, self.chain.stride, self.summing = labels, padded(labels), summing
        self.token_memory, self.edge_memory = new_buffer(), new_buffer()
        self.log_memory = new_buffer() if summing else None

    cdef int resize(self, Py_ssize_t length, Matrix shared) except -1 nogil:
        """Begin a sequence. Without a `shared` matrix, score each t >= 1 and `finish_edges`."""
        cdef Chain* chain = &self.chain
        cdef Py_ssize_t last, size = length * chain.stride
        cdef Py_ssize_t step = padded(chain.labels * chain.labels)
        cdef float* start = <float*>self.token_memory.reserve(
            (5 * size + length if self.summing else 3 * size) * sizeof(float))
        chain.length, chain.state, chain.best = length, start, start + size
        if self.summing:
            chain.alpha, chain.beta = start + size, start + 2 * size
            chain.emission, chain.marginal = start + 3 * size, start + 4 * size
            chain.alpha_sum = start + 5 * size
        if shared is not None:
            chain.transitions = shared.transitions
        else:
            start = <float*>self.edge_memory.reserve(
                ((1 + self.summing) * length * step + kernels.lanes) * sizeof(float))
            chain.transitions = Transitions(start, start + length * step, NULL, NULL, NULL, NULL,
                                            chain.labels, step, 0)
            for last in range(1, 2 + self.summing):  # what the last rows run on into
                memset(start + last * length * step, 0, kernels.lanes * sizeof(float))
        return 0

    cdef float* messages(self, Py_ssize_t count) except NULL nogil:
        """Room for `count` rows of scores, which outlasts `resize`."""
        if self.message_memory is None:
            with gil:
                self.message_memory = new_buffer()
        return <float*>self.message_memory.reserve(count * self.chain.stride * sizeof(float))

    cdef void finish_edges(self) noexcept nogil:
        cdef Transitions* edges = &self.chain.transitions
        cdef Py_ssize_t t, k
        for t in range(1, self.chain.length):
            for k in range(edges.stride * edges.stride, edges.step):
                edges.score[t * edges.step + k] = -INFINITY
            if self.summing:
                edges.shift += kernels.exponentiate(
                    edges.score + t * edges.step, edges.factor + t * edges.step, edges.step)

    cdef double infer(self, float weight, float* pairs) except? 1e300 nogil:
        """Set the marginals, add to `pairs` (unless NULL) as `add_pairs` does, and return log Z.

        That is -inf, and nothing else is defined, if every path is forbidden.
        """
        cdef double log_z
        cdef unsigned mode = flush_denormals()
        cdef bint trusted = kernels.forward_backward(&self.chain, &log_z)
        if trusted and pairs:
            kernels.add_pairs(&self.chain, weight, pairs)
        restore_denormals(mode)
        self.log_alpha = NULL
        if trusted:
            return log_z
        cdef double* scratch = <double*>self.log_memory.reserve(
            (2 * self.chain.length + 1) * self.chain.labels * sizeof(double))
        self.log_alpha = scratch
        self.log_z = infer_with_logarithms(&self.chain, weight, pairs, scratch)
        return self.log_z

    cdef float pair(self, Py_ssize_t t, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
        """After `infer`: P(y[t-1] = i, y[t] = j)."""
        cdef const Chain* chain = &self.chain
        cdef Py_ssize_t L = chain.labels, S = chain.stride
        cdef Py_ssize_t at = transition_at(chain, t, i, j)
        if self.log_alpha:
            return <float>exp(self.log_alpha[(t - 1) * L + i] + chain.transitions.score[at]
                              + self.log_alpha[(chain.length + t) * L + j] - self.log_z)
        return <float>(<double>chain.alpha[(t - 1) * S + i] * chain.transitions.factor[at]
                       * chain.beta[t * S + j] / HEADROOM)

    cdef double log_probability(self, const int32_t* path, double log_z) noexcept nogil:
        """After `infer`: the score of a path less log Z.

        Every token shares the rounding of the transitions, so over a million tokens that
        difference is too noisy for a line search. Dividing the same rounded factors is not.
        """
        cdef const Chain* chain = &self.chain
        cdef Py_ssize_t t, at, S = chain.stride
        cdef double rough = self.path_score(path) - log_z
        if self.log_alpha or rough < -30:  # a factor may have been raised to the floor
            return rough
        cdef double p = <double>chain.alpha[path[0]] / chain.alpha_sum[0]
        for t in range(1, chain.length):
            at = transition_at(chain, t, path[t - 1], path[t])
            p *= (<double>chain.emission[t * S + path[t]] * chain.transitions.factor[at]
                  / (<double>HEADROOM * chain.alpha_sum[t]))
        return log(p)

    cdef double path_score(self, const int32_t* path) noexcept nogil:
        cdef const Chain* chain = &self.chain
        cdef Py_ssize_t t, S = chain.stride
        cdef double score = chain.state[path[0]]
        for t in range(1, chain.length):
            score += <double>chain.state[t * S + path[t]] + chain.transitions.score[
                transition_at(chain, t, path[t - 1], path[t])]
        return score


cdef double log_sum_exp(const double* a, const float* b, Py_ssize_t b_step,
                        Py_ssize_t count) noexcept nogil:
    """log of the sum over i of exp(a[i] + b[i * b_step])."""
    cdef double total = 0, top = -INFINITY
    cdef Py_ssize_t i
    for i in range(count):
        top = max(top, a[i] + b[i * b_step])
    for i in range(count):
        if a[i] + b[i * b_step] > top - 40:
            total += exp(a[i] + b[i * b_step] - top)
    return top + log(total)


cdef double infer_with_logarithms(Chain* chain, float weight, float* pairs,
                                  double* scratch) noexcept nogil:
    """Forward-backward in float64 log space: slow, but right for scores of any size."""
    cdef Py_ssize_t t, i, j, T = chain.length, L = chain.labels, S = chain.stride
    cdef Py_ssize_t step = chain.transitions.step, stride = chain.transitions.stride
    cdef double* alpha = scratch
    cdef double* ahead = scratch + 2 * T * L  # the score of all that follows token t
    cdef double* beta  # the same with token t's own score, kept for every t
    cdef const float* matrix
    cdef double log_z, log_p
    cdef float zero = 0
    for t in range(T):
        matrix = chain.transitions.score + t * step
        for j in range(L):
            alpha[t * L + j] = chain.state[t * S + j] + (
                log_sum_exp(alpha + (t - 1) * L, matrix + j, stride, L) if t else 0)
    log_z = log_sum_exp(alpha + (T - 1) * L, &zero, 0, L)
    if log_z == -INFINITY:
        return log_z
    for j in range(L):
        ahead[j] = 0
    for t in range(T - 1, -1, -1):
        for j in range(S):
            chain.marginal[t * S + j] = exp(alpha[t * L + j] + ahead[j] - log_z) if j < L else 0
        if t == 0:
            break
        matrix, beta = chain.transitions.score + t * step, scratch + (T + t) * L
        for j in range(L):
            beta[j] = ahead[j] + chain.state[t * S + j]
        for i in range(L):
            ahead[i] = log_sum_exp(beta, matrix + i * stride, 1, L)
            if pairs and alpha[(t - 1) * L + i] + ahead[i] - log_z > -40:
                for j in range(L):
                    log_p = alpha[(t - 1) * L + i] + matrix[i * stride + j] + beta[j] - log_z
                    pairs[((t * L if step else 0) + i) * L + j] += weight * exp(log_p)
    return log_z
