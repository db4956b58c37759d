"""CRF++'s dictionary of attributes: a trie in a double array.

A node is known by its base b, which unit 0 holds for the root. Its child by byte c is unit
b + c + 1, if that unit's check is b. A string ends there if the check of unit b itself is b,
and the value is then -1 - that unit's base.
"""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t
from libc.string cimport memset

import numpy as np

from _crfc.buffer cimport Buffer

cdef enum:
    CODES = 257
    # Bytes of strings for each unit. Real models have about 3, and a crafted one any number.
    MAX_EXPANSION = 256


cdef packed struct Unit:
    int32_t base
    uint32_t check


cdef struct Node:
    Py_ssize_t unit
    Py_ssize_t depth
    Py_ssize_t first  # of the strings below it
    Py_ssize_t last


UNIT = np.dtype([("base", "<i4"), ("check", "<u4")])


def entries(const Unit[::1] units):
    """(values, bounds, text) of all the strings. No unit is visited twice."""
    cdef Py_ssize_t unit, count = units.shape[0], top = 0, depth = 0, found = 0
    links = np.zeros((4, count + 1), np.int32)
    cdef int32_t[::1] last_child = links[0], sibling = links[1], stack = links[2], depths = links[3]
    cdef unsigned char[::1] path = np.empty(count + 1, np.uint8)
    cdef int64_t base
    for unit in range(1, count):
        base = units[unit].check
        if 0 < base and 0 <= unit - base < CODES:
            sibling[unit], last_child[base] = last_child[base], <int32_t>unit
            found += unit == base
    results = np.zeros((2, found + 1), np.int64)
    cdef int64_t[::1] values = results[0], bounds = results[1]
    cdef Buffer text = Buffer()
    # Down the first children to the end of a string. The other children wait on the stack.
    unit, found = 0, 0
    while count:
        base = units[unit].base
        if not 0 < base < count or (unit and not last_child[base]):
            raise ValueError("its dictionary has a branch that leads nowhere, or back")
        unit, last_child[base], depth = last_child[base], 0, depth + 1
        while sibling[unit]:
            stack[top], depths[top] = <int32_t>unit, <int32_t>depth
            unit, top = sibling[unit], top + 1
        if unit == base:
            if units[unit].base >= 0 or text.size > MAX_EXPANSION * count:
                raise ValueError("its dictionary has a string without a value, or too long")
            text.append(&path[1], depth - 1)
            values[found], bounds[found + 1] = -1 - <int64_t>units[unit].base, text.size
            found += 1
        if unit == base or not unit:
            if not top:
                break
            top -= 1
            unit, depth = stack[top], depths[top]
        path[depth] = <unsigned char>(unit - units[unit].check - 1)
    return results[0, :found], results[1, :found + 1], np.frombuffer(text, np.uint8)


cdef inline bint fits(const Unit* units, const char* is_base, Py_ssize_t base, const int* codes,
                      int count) noexcept nogil:
    cdef int k
    for k in range(count):
        if units[base + codes[k]].check:
            return False
    return not is_base[base]


def build(const int64_t[::1] values, const int64_t[::1] bounds, const unsigned char[::1] text):
    """The units for distinct strings in byte order."""
    cdef Buffer memory = Buffer(), taken = Buffer(), stack = Buffer()
    cdef Node node = Node(0, 0, 0, values.shape[0])
    cdef int codes[CODES]
    cdef Py_ssize_t firsts[CODES + 1]
    cdef Py_ssize_t k, base, more, free = 1, highest = 0
    cdef int code, count
    cdef Unit* units
    stack.append(&node, sizeof(node))
    while stack.size:
        stack.size -= sizeof(Node)
        node, count = (<Node*>(stack.data + stack.size))[0], 0
        for k in range(node.first, node.last):
            code = text[bounds[k] + node.depth] + 1 if bounds[k] + node.depth < bounds[k + 1] else 0
            if count == 0 or code > codes[count - 1]:
                codes[count], firsts[count] = code, k
                count += 1
        firsts[count] = node.last

        more = highest + 2 * CODES + 1 - taken.size  # any base past highest + CODES fits
        if more > 0:
            memset(memory.extend(more * sizeof(Unit)), 0, more * sizeof(Unit))
            memset(taken.extend(more), 0, more)
        units = <Unit*>memory.data
        base = max(free - (codes[0] if count else 0), highest - 4 * CODES, 1)
        while not fits(units, taken.data, base, codes, count):
            base += 1
        if count == 1:  # holes that even a single child passes over are given up
            free = max(free, base + codes[0] - 16)
        highest = max(highest, base)
        if highest > INT32_MAX // sizeof(Unit):
            raise OverflowError("too many attributes")
        units[node.unit].base, taken.data[base] = <int32_t>base, True
        for code in range(count):
            units[base + codes[code]] = Unit(<int32_t>(-1 - values[firsts[code]]), <uint32_t>base)
            if codes[code]:
                (<Node*>stack.extend(sizeof(Node)))[0] = Node(
                    base + codes[code], node.depth + 1, firsts[code], firsts[code + 1])
    # CRF++ looks at any child of a node without checking that the array is that long.
    return np.frombuffer(memory, UNIT)[:highest + CODES]
