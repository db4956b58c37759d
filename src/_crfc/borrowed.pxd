# Python's objects as pointers, so that Cython counts no references.

from cpython.ref cimport PyObject


cdef extern from "Python.h":
    PyObject* Py_True
    PyObject* Py_False
    bint is_str "PyUnicode_Check" (PyObject* item) noexcept
    bint is_plain_str "PyUnicode_CheckExact" (PyObject* item) noexcept
    const char* as_utf8 "PyUnicode_AsUTF8AndSize" (PyObject* string, Py_ssize_t* size) noexcept
    bint is_tuple "PyTuple_CheckExact" (PyObject* item) noexcept
    Py_ssize_t tuple_size "PyTuple_GET_SIZE" (PyObject* items) noexcept
    PyObject* tuple_item "PyTuple_GET_ITEM" (PyObject* items, Py_ssize_t index) noexcept
    PyObject* list_item "PyList_GET_ITEM" (object items, Py_ssize_t index) noexcept
    void fill_list "PyList_SET_ITEM" (object items, Py_ssize_t index, PyObject* stolen) noexcept
