"""A checksummed file of a JSON header and aligned arrays. docs/model-format.md specifies it."""

import json
import struct
from collections.abc import Mapping
from typing import Any

import numpy as np
import xxhash

from crfc._arrays import Array
from crfc.errors import ModelError
from crfc.storage.checks import check_weights

MAGIC = b"\x89crfc\r\n\x1a"
VERSION = 2
PREFIX = struct.Struct("<8sIIQQ")  # magic, version, header bytes, file bytes, checksum of the rest
ALIGNMENT = 64
MAX_HEADER = 1 << 26
CACHED = 1 << 17  # weights, which are still in the cache for their check after the checksum
DTYPES = ("|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4")


def serialise(
    header: Mapping[str, Any], arrays: Mapping[str, Array], version: int
) -> list[bytes | memoryview]:
    """The file's bytes in pieces, without copying the arrays."""
    listing = [[name, array.dtype.str, array.size] for name, array in arrays.items()]
    text = json.dumps({**header, "arrays": listing}, separators=(",", ":")).encode()
    if len(text) > MAX_HEADER:
        raise ModelError(f"the labels and templates take more than {MAX_HEADER:,} bytes")
    pieces: list[bytes | memoryview] = [text]
    size = PREFIX.size + len(text)
    for array in arrays.values():
        pieces += [bytes(-size % ALIGNMENT), array.reshape(-1).view(np.uint8).data]
        size += -size % ALIGNMENT + array.nbytes
    checksum = xxhash.xxh3_64()
    for piece in pieces:
        checksum.update(piece)
    return [PREFIX.pack(MAGIC, version, len(text), size, checksum.intdigest()), *pieces]


def check_prefix(prefix: bytes, actual_size: int) -> tuple[int, int, int]:
    """Return the version, the size of the header and the checksum."""
    if not prefix or not MAGIC.startswith(prefix[: len(MAGIC)]):
        foreign = "this is not a crfc model, nor one of CRF++, CRFsuite or Wapiti"
        raise ModelError(foreign if prefix else "the file is empty")
    if len(prefix) < PREFIX.size:
        raise ModelError(f"the model is truncated to {len(prefix)} bytes")
    _, version, header_size, size, checksum = PREFIX.unpack(prefix)
    if version > VERSION:
        raise ModelError(
            f"the model has format version {version}, and this release reads up to {VERSION}; "
            "upgrade crfc"
        )
    if actual_size < size:
        raise ModelError(f"the model is truncated: it has {actual_size:,} of {size:,} bytes")
    if actual_size > size or version == 0 or header_size > MAX_HEADER:
        raise ModelError("the model is damaged: its first bytes do not describe the file")
    return version, header_size, checksum


def parse(data: Array) -> tuple[dict[str, Any], dict[str, Array], int]:
    """The header, views of the arrays, and the version. A bad header raises ValueError, say.

    All floats are weights, and are checked here, in one sweep with the checksum.
    """
    version, header_size, checksum = check_prefix(data[: PREFIX.size].tobytes(), len(data))
    digest, hashed, at, arrays = xxhash.xxh3_64(), PREFIX.size, PREFIX.size + header_size, {}
    try:
        header = json.loads(data[PREFIX.size : at].tobytes())
        for name, dtype, count in header["arrays"]:
            if dtype not in DTYPES or type(count) is not int or count < 0:
                raise ValueError(f"array {name!r} has no valid type and size")
            at += -at % ALIGNMENT
            array = arrays[name] = np.frombuffer(data, dtype, count, at)
            for first in range(0, count if dtype == "<f4" else 0, CACHED):
                end = at + 4 * min(first + CACHED, count)
                digest.update(data[hashed:end].data)
                hashed = end
                check_weights(array[first : first + CACHED], name)
            at += array.nbytes
    finally:  # damage explains whatever else was wrong
        digest.update(data[hashed:].data)
        if digest.intdigest() != checksum:
            raise ModelError("the model is damaged: its checksum does not match") from None
    if at != len(data):
        raise ValueError("the arrays do not fill the file")
    return header, arrays, version
