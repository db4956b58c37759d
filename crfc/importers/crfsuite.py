"""CRFsuite's binary model: a list of features, and the strings of labels and attributes."""

import struct

import numpy as np

from _crfc.importers import cqdb, records
from crfc._arrays import Array
from crfc.errors import ModelError
from crfc.features.extraction import DictFeatures
from crfc.features.packed_strings import Names
from crfc.features.stored import require
from crfc.importers.assembly import WeightedAttributes, assemble
from crfc.importers.encodings import checked_labels, is_utf8, known_attributes, raw, recoded
from crfc.importers.rows import from_records
from crfc.model.model import Model

# magic, file size, type, version, (unused), labels, attributes, and the offsets of five chunks
HEADER = struct.Struct("<4sI4s9I")
STATE, TRANSITION = 0, 1


def read(data: memoryview, encoding: str) -> Model:
    if len(data) < HEADER.size:
        raise ModelError(f"the model is truncated to {len(data)} bytes")
    _, size, kind, version, _, label_count, count, *chunks = HEADER.unpack_from(data)
    if len(data) < size:
        raise ModelError(f"the model is truncated: it has {len(data):,} of {size:,} bytes")
    require((kind, version) == (b"FOMC", 100), "it is not a linear chain of CRFsuite's version 100")
    require(12 * (label_count + count) < len(data), "it cannot hold so many strings")
    names, _ = strings(data, chunks[1], label_count, np.arange(label_count, dtype=np.int32))
    labels = checked_labels(raw(names), encoding)

    _, feature_count = chunk(data, chunks[0], b"FEAT", 2)
    features = np.frombuffer(data, records.RECORD, feature_count, chunks[0] + 12)
    # They are sorted by type. Should they not be, one side has a type that is refused.
    state, pairs = np.split(features, [records.leading(features, STATE)])
    require(
        (pairs["kind"] == TRANSITION).all()
        and max(pairs["row"].max(initial=0), pairs["column"].max(initial=0)) < label_count,
        "a transition is out of range",
    )
    transitions = np.zeros((label_count, label_count), np.float32)
    with np.errstate(all="ignore"):  # `assemble` refuses what overflows
        transitions[pairs["row"], pairs["column"]] = pairs["weight"]

    order, rows = from_records(state, count, label_count)
    names, keys = strings(data, chunks[2], count, order)
    known = known_attributes(recoded(names, encoding), keys if is_utf8(encoding) else None)
    return assemble(DictFeatures(), labels, WeightedAttributes(known, rows), None, transitions)


def chunk(data: memoryview, start: int, tag: bytes, fields: int) -> tuple[int, ...]:
    """The numbers that follow the tag of a chunk."""
    is_there = data[start : start + 4] == tag and start + 4 + 4 * fields <= len(data)
    require(is_there, f"its {tag.decode()} chunk is missing")
    return struct.unpack_from(f"<{fields}I", data, start + 4)


def strings(data: memoryview, start: int, count: int, chosen: Array) -> tuple[Names, Array]:
    """The chosen ones of the `count` strings of a CQDB chunk, and their keys."""
    size, _, _, listed, index = chunk(data, start, b"CQDB", 5)
    require(listed == count, "a CQDB chunk has the wrong number of strings")
    bounds, text, keys = cqdb.strings(data, start, size, index, count, chosen)
    return Names(bounds, text), keys
