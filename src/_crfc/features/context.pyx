"""The rows that a later layer reads: the input's columns, then the earlier layers' labels."""

from libc.stdint cimport int32_t, int64_t

from _crfc.buffer cimport Buffer
from _crfc.text.cells cimport Cells, Text, add_shared, cell_at


def with_labels(Cells inputs, Py_ssize_t copied, Py_ssize_t columns, Buffer offsets not None,
                Cells names not None, list paths not None):
    """The first `copied` columns of `inputs`, blanks up to `columns`, and a column for each path.

    Path j has an int32 for each token, which numbers sequence j of `names`.
    """
    cdef Py_ssize_t t, c, width = columns + len(paths)
    cdef Cells cells = Cells(width)
    cdef int64_t* numbers = cells.share(offsets)
    cdef const int64_t* firsts = <int64_t*>names.offsets.data
    cdef Buffer path
    assert copied == 0 or (inputs.columns >= copied and inputs.tokens == cells.tokens)
    for t in range(names.tokens):
        add_shared(cells, cell_at(names, t, 0))
    cdef int64_t blank = add_shared(cells, Text("", 0))
    with nogil:
        for t in range(cells.tokens):
            for c in range(columns):
                numbers[t * width + c] = (
                    add_shared(cells, cell_at(inputs, t, c)) if c < copied else blank)
    for c, path in enumerate(paths):
        assert path.size == cells.tokens * <Py_ssize_t>sizeof(int32_t)
        for t in range(cells.tokens):
            numbers[t * width + columns + c] = firsts[c] + (<int32_t*>path.data)[t]
    return cells
