"""Results as Python's lists, tuples and dicts."""

from cpython.dict cimport PyDict_Copy, PyDict_SetItem
from cpython.list cimport PyList_New
from cpython.ref cimport Py_XINCREF, PyObject
from libc.math cimport exp
from libc.stdint cimport int32_t, int64_t

from _crfc.borrowed cimport fill_list, tuple_item
from _crfc.buffer cimport Buffer, new_buffer
from _crfc.entities.spans cimport Span, count_of
from _crfc.scores.decoding cimport Batch
from _crfc.text.cells cimport Cells, Text, join_cells, to_str


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void* instance)


cdef list name_path(const int32_t* path, Py_ssize_t length, tuple labels):
    cdef PyObject* label
    cdef Py_ssize_t t
    row = PyList_New(length)
    for t in range(length):
        label = tuple_item(<PyObject*>labels, path[t])
        Py_XINCREF(label)
        fill_list(row, t, label)
    return row


def name_paths(Buffer paths not None, Batch batch not None, tuple labels):
    """Label numbers to one list of labels per sequence."""
    cdef const int64_t* starts = batch.starts
    cdef Py_ssize_t s
    return [name_path(<int32_t*>paths.data + starts[s], starts[s + 1] - starts[s], labels)
            for s in range(batch.sequences)]


def name_ranked(const int32_t[:, ::1] paths, list scores, double log_z, tuple labels):
    """What `best_paths` found, as (labels, probability) pairs."""
    cdef const int32_t* first = NULL
    cdef Py_ssize_t k, T = paths.shape[1]
    if T:
        first = &paths[0, 0]
    return [(name_path(first + k * T, T, labels), exp(min(<double>scores[k] - log_z, 0)))
            for k in range(len(scores))]


def name_marginals(marginals, tuple labels not None):
    """A dict by label for each row of a contiguous float32 matrix."""
    cdef Buffer copy = Buffer.of(marginals)
    cdef const float* value = <float*>copy.data
    blank, named = dict.fromkeys(labels), []
    for _ in range(copy.size // sizeof(float) // max(len(labels), 1)):
        row = PyDict_Copy(blank)  # which, unlike an empty dict, never has to grow
        for label in labels:
            PyDict_SetItem(row, label, value[0])
            value += 1
        named.append(row)
    return named


def name_spans(Buffer spans not None, Batch batch not None, tuple types, texts, Buffer places,
               bytes joiner not None, entity_class):
    """A list of entities for each sequence. `texts` has a str for each, or is Cells or None.

    Word k lies at places[2k : 2k + 2] in its text. Without `places`, offsets count tokens.
    """
    cdef Buffer joined = new_buffer()
    cdef const int64_t* sequence = batch.starts
    cdef const int64_t* place = NULL
    cdef Py_ssize_t k, start, end
    cdef Span span
    if places is not None:
        place = <const int64_t*>places.data
    named = [[] for _ in range(batch.sequences)]
    new = tuple.__new__
    for k in range(count_of(spans)):
        span = (<Span*>spans.data)[k]
        while sequence[1] <= span.start:
            sequence += 1
        start = place[2 * span.start] if place else span.start - sequence[0]
        end = place[2 * span.end - 1] if place else span.end - sequence[0]
        if type(texts) is Cells:
            join_cells(texts, span.start, span.end, Text(joiner, len(joiner)), joined)
            text = to_str(Text(joined.data, joined.size))
        else:
            text = "" if texts is None else texts[sequence - batch.starts][start:end]
        entity = new(entity_class, (start, end, types[span.type], text, span.probability))
        PyObject_GC_UnTrack(<void*>entity)  # as Python does for a plain tuple of numbers and text
        named[sequence - batch.starts].append(entity)
    return named
