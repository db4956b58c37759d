# What the kernels in isa/ take and offer. T counts tokens and L labels.
# Kernels work on pointers, and neither allocate nor raise.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t


# List r is ids[offsets[r] : offsets[r + 1]]: a token's attributes, or an attribute's tokens.
cdef struct Lists:
    const int64_t* offsets
    const int32_t* ids
    const float* values  # parallel to ids; NULL when all are 1
    int64_t size  # of `ids`, so that prefetching can run on into the next sequence


# Listed weights in little room. A cell is a signed integer whose bits under `mask` are a column;
# without them, and times `step`, it is the weight.
cdef struct Quantised:
    const uint32_t* offsets  # NULL unless these take the place of the listed weights of Rows
    const void* cells
    bint wide  # int32 cells, not int16
    int32_t mask
    float step


# One row of `width` weights per attribute: L for state attributes, L * L for edge attributes.
# The first `dense` rows are whole. Row dense + r keeps only the columns listed in
# columns[offsets[r] : offsets[r + 1]], and those weights follow the dense rows.
# A vector of finite floats must be readable past the last weight.
cdef struct Rows:
    float* weights
    Py_ssize_t width
    Py_ssize_t dense
    const int64_t* offsets  # NULL when every row is whole
    const uint32_t* columns
    Quantised quantised  # for scoring only


cdef struct Row:
    float* weights
    const uint32_t* columns  # NULL for a whole row
    Py_ssize_t size


cdef inline Row row_at(const Rows* rows, Py_ssize_t attribute) noexcept nogil:
    if attribute < rows.dense:
        return Row(rows.weights + attribute * rows.width, NULL, rows.width)
    cdef const int64_t* bounds = rows.offsets + attribute - rows.dense
    return Row(rows.weights + rows.dense * rows.width + bounds[0], rows.columns + bounds[0],
               bounds[1] - bounds[0])


cdef extern from *:
    const float HEADROOM "1152921504606846976.0f"  # 2^60


# Transition matrices have L rows of `stride` floats: [i][j] is from label i to label j.
# A shared matrix has rows padded with -inf. Those of each position have L floats a row, so a
# vector runs on into the next row, and the padding of the tokens' scores cancels those lanes.
cdef struct Transitions:
    float* score
    float* factor  # HEADROOM * exp(score - largest), so that its products stay normal floats
    float* score_into  # the transposes, when one matrix serves every position
    float* factor_into
    # In that case each row's and then each column's maximum is taken out of `factor` too, and
    # added to the scores of the tokens that a transition leaves and enters.
    float* leaving
    float* entering
    Py_ssize_t stride
    Py_ssize_t step  # floats from the matrix into token t to the one into t + 1; 0 if shared
    double shift  # the largest score of the shared matrix, or the sum of each matrix's


cdef enum:
    BLOCKS_AT_ONCE = 4


# A shared `factor` that is HEADROOM for most transitions. Its columns are cut into strips a vector
# wide, and those of its transpose follow. Strip s keeps blocks offsets[s] to offsets[s + 1], a
# multiple of BLOCKS_AT_ONCE. Block k has, for row rows[k], a vector of factor - HEADROOM.
cdef struct Blocks:
    const int32_t* offsets
    const int32_t* rows
    float* excess
    # Unless NULL, the matrix that `excess` adds to is their outer product, in place of all ones.
    const float* ends
    const float* starts


# One sequence's lattice. Per-token arrays have T rows of `stride` floats.
cdef struct Chain:
    Py_ssize_t length
    Py_ssize_t labels
    Py_ssize_t stride  # L rounded up to whole vectors
    Transitions transitions
    const Blocks* blocks  # or NULL. With them, `add_pairs` leaves out the other transitions.
    float* state  # input scores, padded with -inf
    float* best  # after viterbi: the best score of a prefix that ends in each label
    float* marginal  # after forward_backward
    float* emission
    float* alpha
    float* beta
    float* alpha_sum  # T floats


cdef inline Py_ssize_t transition_at(const Chain* chain, Py_ssize_t t, Py_ssize_t i,
                                     Py_ssize_t j) noexcept nogil:
    """The place in `score` and `factor` of label i followed by label j at token t."""
    return t * chain.transitions.step + i * chain.transitions.stride + j


cpdef enum Rule:
    ACCUMULATE
    SQUARED_NORM
    DUAL
    ADAGRAD
    MOMENTUM
    ITERATIVE_SCALING
    CORRECTION
    CORRECTION_NORM


# What a batch's gradient does; update.pxi and scaling.pxi say how each rule uses the fields.
cdef struct Update:
    Rule rule
    float* sums  # per weight
    float* moments  # per weight
    const float* mask  # multiplies the gradient of the whole rows, unless it is NULL
    const float* ridge  # per attribute: the strength of the L2 penalty
    const float* stiffness  # per weight: adds to the ridge, unless it is NULL
    const float* pace  # per attribute
    const float* scales  # per attribute: the size of its values; NULL if all are ordinary
    const float* totals  # per row of residuals
    Py_ssize_t groups  # how many distinct totals there are
    float l1
    float rate
    float momentum
    float softness
    float confidence
    float gain  # multiplies the gradient
    float lateness


# A batch seen from the other side: entry e is one attribute, and list e its tokens.
cdef struct Entries:
    const int32_t* attributes
    Lists tokens
    Py_ssize_t count


# Entries first to last of a batch, and the batch's residuals.
cdef struct Work:
    Rows rows
    Entries entries
    Py_ssize_t first
    Py_ssize_t last
    const float* residuals
    Py_ssize_t stride
    const uint8_t* is_wrong  # unless NULL, the rows of residuals that a mistake left other than 0
    const int32_t* places  # unless NULL, each column's place in a row of residuals, or `stride`
    float* spare  # with `places`: a padded row, and one more float
    float* scratch  # a padded row; for iterative scaling, one and a float per distinct total


# Where a sequence's new residuals stand against its stored ones.
cdef struct Distance:
    double divergence
    double movement


# A stretch of the L-BFGS state, a whole number of vectors long.
cdef struct Iterate:
    Py_ssize_t size
    float* weights
    float* gradient  # of the smooth part
    float* other_weights  # the previous point, or the trial point
    float* other_gradient
    const float* scale  # the diagonal preconditioner
    const float* ridge  # per weight
    float l1
    uint16_t* history  # bfloat16; slot k has s at 2k * spacing and y at (2k + 1) * spacing
    Py_ssize_t spacing


cdef struct Kernels:
    int lanes
    void (*score_rows)(const Rows* rows, const Lists* lists, Py_ssize_t count,
                       const float* base, float* out, Py_ssize_t stride) noexcept nogil
    float (*exponentiate)(const float* score, float* factor, Py_ssize_t size) noexcept nogil
    bint (*forward_backward)(Chain* chain, double* log_z) noexcept nogil
    void (*add_pairs)(Chain* chain, float weight, float* pairs) noexcept nogil
    void (*viterbi)(Chain* chain) noexcept nogil
    void (*backtrack)(const Chain* chain, Py_ssize_t known, int32_t* path) noexcept nogil
    Distance (*distance)(const Chain* chain, float weight, const float* residuals,
                         const float* stored, const float* norms) noexcept nogil
    void (*blend)(float* residuals, Py_ssize_t stride, float* stored, Py_ssize_t width,
                  Py_ssize_t count, float share) noexcept nogil
    double (*update_rows)(const Work* work, const Update* update) noexcept nogil
    double (*penalise)(const float* weights, const float* ridge, float l1, float* gradient,
                       Py_ssize_t size) noexcept nogil
    void (*measure)(const Iterate* iterate, int slots, int newest, double* out) noexcept nogil
    double (*advance)(const Iterate* iterate, int slots, const float* mix) noexcept nogil


cdef const Kernels* active() noexcept nogil
