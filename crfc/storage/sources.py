"""Whatever a model can be loaded from, as bytes that stay as they are."""

import mmap
import os
from io import BufferedReader
from typing import Any, BinaryIO, Protocol

import numpy as np

HUGE_PAGE = 1 << 21


class Resource(Protocol):
    """What `importlib.resources.files(package) / name` gives, even inside a zip file."""

    def read_bytes(self) -> bytes: ...


Path = str | os.PathLike[str]
ModelSource = Path | bytes | bytearray | memoryview | mmap.mmap | BinaryIO | Resource


def bytes_of(source: Any) -> memoryview:
    """A read-only buffer is used in place and kept alive. A writable one is copied."""
    if hasattr(source, "read_bytes"):
        source = source.read_bytes()
    elif hasattr(source, "read") and not isinstance(source, mmap.mmap):
        source = source.read()
    try:
        view = memoryview(source)
    except TypeError:
        raise TypeError(
            "a model is loaded from a path, bytes, a package resource or a file opened with 'rb', "
            f"not {type(source).__name__}"
        ) from None
    if view.readonly and view.c_contiguous and np.frombuffer(view, np.uint8).ctypes.data % 8 == 0:
        return view.cast("B")
    return memoryview(view.tobytes())


def read_whole(file: BufferedReader, mapped: bool) -> memoryview:
    if mapped:
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    # NumPy asks for huge pages, which are quicker to fill and to tag from, if it can start on one.
    size = file.seek(0, os.SEEK_END)
    alignment = HUGE_PAGE if size > HUGE_PAGE else 64
    memory = np.empty(size + alignment, np.uint8)
    room = memory[-memory.ctypes.data % alignment :][:size].data
    file.seek(0)
    return room[: file.readinto(room)].toreadonly()
