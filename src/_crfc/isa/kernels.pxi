# Every kernel, compiled once per instruction set and exported as one table of pointers.

from cpython.pycapsule cimport PyCapsule_New

from _crfc.kernels cimport Kernels
from _crfc.simd cimport LANES

include "combine.pxi"
include "scores.pxi"
include "blocks.pxi"
include "forward_backward.pxi"
include "viterbi.pxi"
include "dual.pxi"
include "entries.pxi"
include "scaling.pxi"
include "update.pxi"
include "quasi_newton.pxi"

cdef Kernels table = Kernels(
    lanes=LANES,
    score_rows=score_rows,
    exponentiate=exponentiate,
    forward_backward=forward_backward,
    add_pairs=add_pairs,
    viterbi=viterbi,
    backtrack=backtrack,
    distance=distance,
    blend=blend,
    update_rows=update_rows,
    penalise=penalise,
    measure=measure,
    advance=advance,
)
KERNELS = PyCapsule_New(&table, "kernels", NULL)
