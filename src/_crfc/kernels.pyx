"""Chooses the instruction set at import. The CRFC_ISA environment variable overrides it."""

import os
from importlib import import_module

from cpython.pycapsule cimport PyCapsule_GetPointer

from _crfc.simd cimport has_avx2, has_avx512

cdef const Kernels* chosen = NULL

# Importing a module built for a newer processor would kill the process, so ask first.
SUPPORTED = ("baseline",) + ("avx2",) * bool(has_avx2()) + ("avx512",) * bool(has_avx512())
ISA = os.environ.get("CRFC_ISA", "").lower() or SUPPORTED[len(SUPPORTED) - 1]
if ISA not in SUPPORTED:
    raise ImportError(f"CRFC_ISA is {ISA!r}, but this machine runs only {', '.join(SUPPORTED)}")
chosen = <Kernels*>PyCapsule_GetPointer(import_module(f"_crfc.isa.{ISA}").KERNELS, "kernels")


cdef const Kernels* active() noexcept nogil:
    return chosen
