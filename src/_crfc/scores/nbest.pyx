"""Exact n-best paths, in O(n T L) time after Viterbi.

Read from the end, any path follows Viterbi's choices except at a few detours, and each detour
costs a known amount. A path's children make one more detour, at an earlier token than its last.
Every path has one parent and scores no more than it, so a heap yields them in order. Only each
path's cheapest untried child needs to be in the heap.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t
from libc.string cimport memcpy

import numpy as np

from _crfc.buffer cimport Buffer, new_buffer
from _crfc.kernels cimport Chain, Kernels, active, transition_at
from _crfc.scores.decoding cimport Batch, Decoder
from _crfc.scores.lattice cimport Lattice

cdef const Kernels* kernels = active()


cdef struct Detour:
    double cost
    Py_ssize_t place  # t * L + label


# A path's cheapest untried child.
cdef struct Offer:
    double score
    double parent_score
    Py_ssize_t parent
    Py_ssize_t limit  # the token of the parent's last detour
    Detour detour


cdef inline float prefix_score(const Chain* chain, const int32_t* path, Py_ssize_t t,
                               Py_ssize_t label) noexcept nogil:
    """What Viterbi compared when it chose token t's label, given the rest of the path."""
    cdef float best = chain.best[t * chain.stride + label]
    if t == chain.length - 1:
        return best
    return best + chain.transitions.score[transition_at(chain, t + 1, label, path[t + 1])]


cdef Detour next_detour(const Chain* chain, const int32_t* path, Py_ssize_t limit,
                        Detour last) noexcept nogil:
    """The cheapest detour before token `limit` that comes after `last` in (cost, place) order."""
    cdef Detour found = Detour(INFINITY, 0)
    cdef Py_ssize_t t, label, place
    cdef double cost, chosen
    for t in range(limit):
        chosen = prefix_score(chain, path, t, path[t])
        for label in range(chain.labels):
            cost, place = chosen - prefix_score(chain, path, t, label), t * chain.labels + label
            if cost < found.cost and label != path[t] and (
                    cost > last.cost or (cost == last.cost and place > last.place)):
                found = Detour(cost, place)
    return found


cdef inline bint precedes(Offer a, Offer b) noexcept nogil:
    return a.score > b.score or (a.score == b.score and a.parent < b.parent)


cdef void sift(Offer* heap, Py_ssize_t size, Py_ssize_t hole, Offer offer) noexcept nogil:
    """Fill a hole at the root or at the end of a binary heap."""
    cdef Py_ssize_t child
    while hole and precedes(offer, heap[(hole - 1) // 2]):
        heap[hole], hole = heap[(hole - 1) // 2], (hole - 1) // 2
    while (child := 2 * hole + 1) < size:
        child += child + 1 < size and precedes(heap[child + 1], heap[child])
        if not precedes(heap[child], offer):
            break
        heap[hole], hole = heap[child], child
    heap[hole] = offer


cdef int push(Buffer heap, const Chain* chain, Buffer paths, Offer last) except -1 nogil:
    """Offer the next child of the same parent, if it has one."""
    last.detour = next_detour(chain, <int32_t*>paths.data + last.parent * chain.length, last.limit,
                              last.detour)
    last.score = last.parent_score - last.detour.cost
    cdef Py_ssize_t size = heap.size // sizeof(Offer)
    if last.detour.cost < INFINITY:
        heap.extend(sizeof(Offer))
        sift(<Offer*>heap.data, size + 1, size, last)
    return 0


def best_paths(Decoder decoder not None, Batch batch not None, Py_ssize_t sequence,
               Py_ssize_t count):
    """Up to `count` paths of one sequence, best first: (a row for each, the scores)."""
    cdef Lattice lattice = Lattice(decoder.labels, False)
    cdef Chain* chain = &lattice.chain
    cdef Buffer paths = new_buffer(), scores = new_buffer(), heap = new_buffer()
    cdef Py_ssize_t T = batch.length(sequence)
    cdef Py_ssize_t left, found = 1, size = T * sizeof(int32_t), limit = T
    cdef int32_t* path = <int32_t*>paths.extend(size)
    cdef Offer offer
    if not decoder.fill(lattice, batch, sequence, decoder.matrix):
        return np.empty((1, 0), np.int32), [0.0]
    with nogil:
        kernels.viterbi(chain)
        kernels.backtrack(chain, T, path)
        offer.score = lattice.path_score(path)
        if offer.score == -INFINITY:
            decoder.no_path(sequence)
        scores.append(&offer.score, sizeof(double))
        while found < count:
            if found > 1:
                push(heap, chain, paths, offer)
            push(heap, chain, paths, Offer(0, offer.score, found - 1, limit, Detour(-INFINITY, 0)))
            if heap.size == 0:
                break
            heap.size -= sizeof(Offer)
            offer, left = (<Offer*>heap.data)[0], heap.size // sizeof(Offer)
            sift(<Offer*>heap.data, left, 0, (<Offer*>heap.data)[left])
            path = <int32_t*>paths.extend(size)
            memcpy(path, paths.data + offer.parent * size, size)
            limit = offer.detour.place // chain.labels
            path[limit] = <int32_t>(offer.detour.place % chain.labels)
            kernels.backtrack(chain, limit, path)
            scores.append(&offer.score, sizeof(double))
            found += 1
    return np.ndarray((found, T), np.int32, paths), np.frombuffer(scores).tolist()
