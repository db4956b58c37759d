"""The loss of labelled sequences, and its derivatives with respect to their scores.

Those derivatives, the residuals, are the expected minus the observed labels and transitions.
"""

cimport cython
from libc.math cimport INFINITY, fabsf, pow
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from _crfc.buffer cimport Buffer
from _crfc.features.attributes cimport Attributes
from _crfc.kernels cimport Chain, Distance, Kernels, Lists, active
from _crfc.scores.decoding cimport Batch, Decoder
from _crfc.scores.lattice cimport Lattice, Matrix, add_row
from _crfc.training.pairs cimport Pairs, SparseMatrix

cdef const Kernels* kernels = active()


@cython.final
cdef class Examples:
    """A training set, without empty sequences.

    A negative gold label -1 - k stands for the set that row k of `allowed` leaves at 0, not -inf.
    Without edge attributes in the batch, the first list of `constant_edges` fires everywhere.
    Edge residuals are kept only for `pairs`, if given. Constant edges must then be one row of them.
    """

    def __init__(self, Batch batch not None, Attributes constant_edges, gold, allowed, weights,
                 Pairs pairs):
        self.batch, self.gold, self.allowed, self.weights = batch, gold, allowed, weights
        self.pairs, self.keep_alive = pairs, constant_edges
        if batch.edge is None:
            self.constant_edges = constant_edges.lists_from(0)


@cython.final
cdef class Workspace:
    """What one thread keeps to itself. `scratch` has room for `size` floats."""

    def __init__(self, Examples examples not None, Py_ssize_t labels, Py_ssize_t size):
        self.lattice, self.memory = Lattice(labels, True), Buffer()
        self.matrix = self.whole = Matrix(labels)
        self.scratch = <float*>self.memory.extend(size * sizeof(float))
        if examples.pairs is not None and examples.pairs.has_blocks:
            self.sparse = SparseMatrix(examples.pairs, labels)


cdef void take_magnitudes(float* values, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        values[i] = fabsf(values[i])


cdef inline void find_best_path(Chain* chain, int32_t* path) noexcept nogil:
    kernels.viterbi(chain)
    kernels.backtrack(chain, chain.length, path)


@cython.final
cdef class Residuals:
    """Computes residuals under the decoder's weights, which may change between batches."""

    def __init__(self, Examples examples not None, Decoder decoder not None, Output output,
                 norms=None, float damping=0, double margin_power=-1):
        self.examples, self.decoder, self.output = examples, decoder, output
        self.norms, self.damping, self.margin_power = norms, damping, margin_power
        self.edge_rows = decoder.edge.rows
        if examples.pairs is not None and examples.batch.edge is None:
            self.edge_rows.width, self.edge_rows.dense = examples.pairs.count, 1

    cdef int load_transitions(self, Workspace space) except -1 nogil:
        """Bring the matrix up to date with the weights of the constant edge attributes."""
        if self.examples.batch.edge is not None:
            return 0
        cdef const Lists* constant = &self.examples.constant_edges
        cdef bint is_sparse = False
        if space.sparse is not None:
            kernels.score_rows(&self.edge_rows, constant, 1, NULL, space.scratch, 0)
            space.sparse.set_scores(space.scratch)
            is_sparse = self.output == MISTAKES or space.sparse.set_factors(space.scratch)
            space.lattice.chain.blocks = &space.sparse.blocks if is_sparse else NULL
            if is_sparse == (space.matrix is space.whole):
                with gil:
                    space.matrix = space.sparse.matrix if is_sparse else space.whole
        if not is_sparse:
            kernels.score_rows(&self.decoder.edge.rows, constant, 1, self.decoder.transitions,
                               space.scratch, 0)
            space.whole.set(space.scratch)
        return 0

    cdef int of_chunk(self, Workspace space, Py_ssize_t first, Py_ssize_t last, Target target,
                      double* totals) except -1 nogil:
        """Write the output for sequences first to last, and set totals to (loss, divergence).

        Each token has a padded row of state residuals. There is a row of edge residuals for each
        token too, or one for the chunk if the edge attributes are constant.
        """
        cdef const Chain* chain = &space.lattice.chain
        cdef Py_ssize_t L = chain.labels, S = chain.stride, s, t, T, k
        cdef Py_ssize_t start = self.examples.batch.starts[first]
        cdef Py_ssize_t tokens = self.examples.batch.starts[last] - start
        cdef Py_ssize_t width = L * L if self.examples.pairs is None else self.examples.pairs.count
        cdef Py_ssize_t edge_step = 0 if self.examples.batch.edge is None else width
        cdef Py_ssize_t edge_size = max(tokens * edge_step, width)
        # The kernels add a chunk's pairs to a whole matrix, from which the listed ones are taken.
        cdef Py_ssize_t listed = 0 if self.examples.pairs is None or edge_step else width
        cdef float* edge = space.scratch if listed else target.edge
        cdef double share, loss = 0, divergence = 0, moved = 0, movement = 0
        cdef Distance distance
        memset(edge, 0, (0 if listed else edge_size) * sizeof(float))
        for k in range(listed):
            edge[self.examples.pairs.columns[k]] = 0
        for s in range(first, last):
            t = self.examples.batch.starts[s] - start
            if self.output == MISTAKES:
                loss += self.of_best_path(space.lattice, space.matrix, s, target.state + t * S,
                                          edge + t * edge_step, target.is_wrong + t)
                continue
            loss += self.of_sequence(space.lattice, space.matrix, s, target.state + t * S,
                                     edge + t * edge_step)
            if not target.stored_state:
                continue
            T = chain.length
            distance = kernels.distance(chain, self.examples.weights[s],
                                        target.state + t * S, target.stored_state + t * L,
                                        &self.norms[start + t])
            divergence += distance.divergence
            if self.output == LOSS:
                continue
            # The maximum of a quadratic model of the dual along the step.
            share = 1 / (1 + self.damping * distance.movement / (distance.divergence + 1e-30))
            kernels.blend(target.state + t * S, S, target.stored_state + t * L, L, T, <float>share)
            kernels.blend(target.edge + t * edge_step, 0, target.stored_edge + t * edge_step,
                          T * edge_step, 1, <float>share)
            moved += share * distance.movement
            movement += distance.movement
        for k in range(listed):
            target.edge[k] = edge[self.examples.pairs.columns[k]]
        if self.output == DUAL_STEP and edge_step == 0:
            kernels.blend(target.edge, 0, target.stored_edge, edge_size, 1,
                          <float>((moved + 1e-30) / (movement + 1e-30)))
        elif self.output == MAGNITUDE:
            take_magnitudes(target.state, tokens * S)
            take_magnitudes(target.edge, edge_size)
        totals[0], totals[1] = loss, divergence
        return 0

    cdef double of_sequence(self, Lattice lattice, Matrix matrix, Py_ssize_t sequence,
                            float* state, float* edge) except? -1 nogil:
        """Set `state`, add to `edge` and return the loss, all times the sequence's weight."""
        self.decoder.fill(lattice, self.examples.batch, sequence, matrix)
        cdef Py_ssize_t j, T = lattice.chain.length, S = lattice.chain.stride
        cdef const int32_t* gold = &self.examples.gold[self.examples.batch.starts[sequence]]
        cdef const float* marginal = lattice.chain.marginal
        cdef float weight = self.examples.weights[sequence]
        cdef double observed, log_z
        if self.restrict(lattice, gold):
            # Partly labelled: what is "observed" is the expectation over the allowed paths.
            observed = self.infer(lattice, -weight, edge)
            memcpy(state, marginal, T * S * sizeof(float))
            self.decoder.fill(lattice, self.examples.batch, sequence, matrix)
            log_z = self.infer(lattice, weight, edge)
            for j in range(T * S):
                state[j] = weight * (marginal[j] - state[j])
            return weight * (log_z - observed)
        cdef float expected_weight = 0 if self.output == OBSERVED else weight
        cdef float observed_weight = 0 if self.output == EXPECTED else weight
        log_z = self.infer(lattice, expected_weight, edge)
        for j in range(T * S):
            state[j] = expected_weight * marginal[j]
        self.add_path(&lattice.chain, gold, -observed_weight, state, edge)
        return -weight * lattice.log_probability(gold, log_z)

    cdef double of_best_path(self, Lattice lattice, Matrix matrix, Py_ssize_t sequence,
                             float* state, float* edge, uint8_t* is_wrong) except? -1 nogil:
        """The same for MISTAKES. The best of the allowed paths stands in for partial labels.

        With d wrong labels, the loss is the best path's lead over the gold one, plus a margin
        of d^margin_power. A negative power asks for the perceptron's loss, d / T.
        """
        self.decoder.fill(lattice, self.examples.batch, sequence, matrix)
        cdef Py_ssize_t t, wrong = 0, T = lattice.chain.length
        cdef const int32_t* gold = &self.examples.gold[self.examples.batch.starts[sequence]]
        cdef float weight = self.examples.weights[sequence]
        cdef int32_t* best = <int32_t*>lattice.chain.marginal  # which Viterbi leaves unused
        find_best_path(&lattice.chain, best)
        cdef double lead = lattice.path_score(best)
        if self.restrict(lattice, gold):
            find_best_path(&lattice.chain, best + T)
            gold = best + T
        memset(state, 0, T * lattice.chain.stride * sizeof(float))
        for t in range(T):
            is_wrong[t] = best[t] != gold[t]
            wrong += is_wrong[t]
        if wrong == 0:
            return 0
        self.add_path(&lattice.chain, best, weight, state, edge)
        self.add_path(&lattice.chain, gold, -weight, state, edge)
        if self.margin_power < 0:
            return weight * <double>wrong / T
        return weight * (max(lead - lattice.path_score(gold), 0) + pow(wrong, self.margin_power))

    cdef double infer(self, Lattice lattice, float weight, float* edge) except? 1e300 nogil:
        """`Lattice.infer`, for only the pairs that are needed."""
        if self.output == LOSS:
            return lattice.infer(weight, NULL)
        if self.examples.pairs is None or lattice.chain.transitions.step == 0:
            return lattice.infer(weight, edge)
        cdef double log_z = lattice.infer(weight, NULL)
        self.examples.pairs.add_marginals(lattice, weight, edge)
        return log_z

    cdef void add_path(self, const Chain* chain, const int32_t* path, float weight, float* state,
                       float* edge) noexcept nogil:
        cdef Py_ssize_t t, pair, L = chain.labels
        for t in range(chain.length):
            state[t * chain.stride + path[t]] += weight
        for t in range(1, chain.length):
            pair = path[t - 1] * L + path[t]
            if chain.transitions.step == 0:
                edge[pair] += weight
            elif self.examples.pairs is None:
                edge[t * L * L + pair] += weight
            elif self.examples.pairs.places[pair] < self.examples.pairs.count:
                edge[t * self.examples.pairs.count + self.examples.pairs.places[pair]] += weight

    cdef bint restrict(self, Lattice lattice, const int32_t* gold) noexcept nogil:
        """Say whether some labels are partial, and if so rule out the paths that do not fit."""
        cdef Py_ssize_t t, j, L = lattice.chain.labels, S = lattice.chain.stride
        cdef int32_t lowest = 0
        for t in range(lattice.chain.length):
            lowest = min(lowest, gold[t])
        for t in range(lattice.chain.length if lowest < 0 else 0):
            if gold[t] < 0:
                add_row(lattice.chain.state + t * S, &self.examples.allowed[-1 - gold[t], 0], L)
            else:
                for j in range(L):
                    if j != gold[t]:
                        lattice.chain.state[t * S + j] = -INFINITY
        return lowest < 0
