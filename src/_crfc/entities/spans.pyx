"""Lists of Spans in order of their starts: choosing, merging, filtering and painting them."""

from libc.stdint cimport int32_t, int64_t, uint8_t

import numpy as np

from _crfc.buffer cimport Buffer, new_buffer

cdef enum:  # how one span overlaps another
    CONTAINS = 1
    COINCIDES = 2
    CROSSES = 4

SPAN = np.dtype([("start", np.int64), ("end", np.int64), ("type", np.int32),
                 ("probability", np.float32)])
OVERLAPS = {"contains": CONTAINS, "coincides": COINCIDES, "crosses": CROSSES}


cdef struct Choice:
    double gain  # the best total of this span and the later ones
    Py_ssize_t next  # the first span clear of this one if it is taken, else 0


def select(Buffer candidates not None, float threshold):
    """The Spans that do not overlap and have the largest sum of probability - threshold."""
    cdef Buffer chosen = new_buffer(), scratch = new_buffer()
    cdef const Span* spans = <Span*>candidates.data
    cdef Py_ssize_t last, reach, first = 0, count = count_of(candidates)
    with nogil:
        # Each run of overlapping spans is a problem of its own.
        while first < count:
            last, reach = first + 1, spans[first].end
            while last < count and spans[last].start < reach:
                last, reach = last + 1, max(reach, spans[last].end)
            schedule(spans + first, last - first, threshold, chosen,
                     <Choice*>scratch.reserve((last - first + 1) * sizeof(Choice)))
            first = last
    return chosen


cdef int schedule(const Span* spans, Py_ssize_t count, float threshold, Buffer chosen,
                  Choice* choices) except -1 nogil:
    """Weighted interval scheduling, from the right."""
    cdef Py_ssize_t k, low, high
    cdef double gain
    choices[count].gain = 0
    for k in reversed(range(count)):
        low, high = k + 1, count
        while low < high:
            if spans[(low + high) >> 1].start < spans[k].end:
                low = ((low + high) >> 1) + 1
            else:
                high = (low + high) >> 1
        gain = choices[low].gain + spans[k].probability - threshold
        choices[k] = (Choice(gain, low) if gain >= choices[k + 1].gain
                      else Choice(choices[k + 1].gain, 0))
    k = 0
    while k < count:
        if choices[k].next:
            add_span(chosen, spans[k])
        k = choices[k].next or k + 1
    return 0


def merge(Buffer first not None, Buffer second not None):
    """Both lists as one. At one start the longest come first, then the lowest types.

    Lists that are in that order stay so, and then a span in both is kept once.
    """
    cdef Buffer merged = new_buffer()
    cdef const Span* a = <Span*>first.data
    cdef const Span* b = <Span*>second.data
    cdef const Span* a_end = a + count_of(first)
    cdef const Span* b_end = b + count_of(second)
    cdef Py_ssize_t order
    with nogil:
        while a < a_end or b < b_end:
            order = (-1 if b == b_end else 1 if a == a_end
                     else a.start - b.start or b.end - a.end or a.type - b.type)
            add_span(merged, a[0] if order < 0 or (order == 0 and a.probability > b.probability)
                     else b[0])
            a += order <= 0
            b += order >= 0
    return merged


def fitting(Buffer candidates not None, Buffer layer not None, const uint8_t[:, ::1] allowed,
            bint or_apart=False):
    """The candidates that overlap the layer's Spans, and only in the ways allowed.

    allowed[a, b] has the bits of OVERLAPS for a span of type a against one of type b. With
    `or_apart`, those that overlap none are kept too.
    """
    cdef Buffer kept = new_buffer()
    cdef const Span* low = <Span*>layer.data
    cdef const Span* end = low + count_of(layer)
    cdef const Span* other
    cdef Span span
    cdef Py_ssize_t k
    cdef bint fits
    with nogil:
        for k in range(count_of(candidates)):
            span = (<Span*>candidates.data)[k]
            while low < end and low.end <= span.start:
                low += 1
            other, fits = low, True
            while fits and other < end and other.start < span.end:
                if span.start == other.start and span.end == other.end:
                    fits = allowed[span.type, other.type] & COINCIDES and span.type != other.type
                elif span.start <= other.start and other.end <= span.end:
                    fits = allowed[span.type, other.type] & CONTAINS
                elif other.start <= span.start and span.end <= other.end:
                    fits = allowed[other.type, span.type] & CONTAINS
                else:
                    fits = allowed[span.type, other.type] & CROSSES
                other += 1
            if fits and (or_apart or other > low):
                add_span(kept, span)
    return kept


def paint(Buffer spans not None, Buffer offsets not None, const int32_t[:, ::1] spellings,
          int32_t outside):
    """Ordered Spans that do not overlap, as an int32 label for each token.

    Row k of `spellings` has type k's labels for a single token, the first, an inner and the last
    token, and the label that opens an entity straight after one of its type (-1: as usual).
    """
    cdef const int64_t* sequence = <int64_t*>offsets.data
    cdef Py_ssize_t k, t, tokens = sequence[offsets.size // sizeof(int64_t) - 1]
    cdef Buffer path = new_buffer()
    cdef int32_t* labels = <int32_t*>path.extend(tokens * sizeof(int32_t))
    cdef Span span, previous = Span(0, 0, -1, 0)
    for t in range(tokens):
        labels[t] = outside
    for k in range(count_of(spans)):
        span = (<Span*>spans.data)[k]
        while sequence[1] <= span.start:
            sequence += 1
        for t in range(span.start, span.end):
            labels[t] = spellings[span.type, 2 + (t == span.end - 1)]
        labels[span.start] = spellings[span.type, span.end - span.start > 1]
        if (previous.end == span.start > sequence[0] and previous.type == span.type
                and spellings[span.type, 4] >= 0):
            labels[span.start] = spellings[span.type, 4]
        previous = span
    return path
