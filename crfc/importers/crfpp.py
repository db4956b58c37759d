"""CRF++'s models, binary and text. Both hold the same `Contents`."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from _crfc.importers import trie
from _crfc.importers.foreign import Lines
from crfc._arrays import Array, Floats, Offsets
from crfc.errors import ModelError
from crfc.features.columns import ColumnFeatures
from crfc.features.names import Names
from crfc.features.template import CRFPP, MAX_MACROS, Template
from crfc.importers.assembly import (
    Part,
    assemble,
    cells_of,
    check_weights,
    checked_labels,
    known_attributes,
    names_at,
    raw,
    recoded,
    sparse_rows,
)
from crfc.model.model import Model
from crfc.model.rows import Layout, Rows
from crfc.storage.reading import require

VERSION = 100
# version, type, cost factor, weights, columns, bytes of the trie, bytes of the labels
BINARY_HEADER = struct.Struct("<IidIIII")
TEXT_HEADER = re.compile(
    rb"version:[ \t]*1\d\d\ncost-factor:.*\nmaxid:[ \t]*(?P<weights>\d{1,18})\n"
    rb"xsize:[ \t]*(?P<columns>\d{1,9})\n\n(?P<labels>(?:.+\n)*+)\n(?P<templates>(?:.+\n)*+)\n"
)
WEIGHTS_AT_ONCE = 1 << 16


class Contents(NamedTuple):
    """Strings are in the encoding of the training data, which the file does not record.

    The cost factor is left out: CRF++ always replaces it by that of its own command line.
    """

    columns: int
    labels: list[bytes]
    templates: list[bytes]
    names: Names
    bases: Offsets  # where each name's L or L x L weights start
    weights: Floats

    @classmethod
    def parse(cls, data: memoryview) -> Self:
        is_binary = data[1:4] == bytes(3)
        contents = cls.of_binary(data) if is_binary else cls.of_text(bytes(data))
        check_weights(contents.weights)
        require(np.diff(contents.names.bounds).all(), "an attribute has no name")
        is_state, is_edge = contents.kinds()
        require((is_state | is_edge).all(), "an attribute starts with neither U nor B")
        order, count = np.argsort(contents.bases), len(contents.labels)
        starts = np.append(contents.bases[order], len(contents.weights))
        sizes = np.where(is_state[order], count, count * count)
        require(
            (np.diff(starts) >= sizes).all(), "the weights of its attributes overlap or end early"
        )
        return contents

    @classmethod
    def of_binary(cls, data: memoryview) -> Self:
        require(len(data) >= BINARY_HEADER.size, "it is truncated")
        *_, count, columns, trie_size, label_size = BINARY_HEADER.unpack_from(data)
        label_end = BINARY_HEADER.size + label_size
        trie_start = label_end + 4 + int.from_bytes(data[label_end : label_end + 4], "little")
        if len(data) != (size := trie_start + trie_size + 4 * count):
            raise ModelError(f"the model is damaged: it has {len(data):,} bytes, not {size:,}")
        labels = strings(bytes(data[BINARY_HEADER.size : label_end]), b"\0")
        templates = [*filter(None, strings(bytes(data[label_end + 4 : trie_start]), b"\0"))]
        units = np.frombuffer(data, trie.UNIT, trie_size // trie.UNIT.itemsize, trie_start)
        bases, *names = trie.entries(units)
        weights = np.frombuffer(data, "<f4", count, trie_start + trie_size)
        return cls(columns, labels, templates, Names(*names), bases, weights)  # type: ignore[arg-type]

    @classmethod
    def of_text(cls, data: bytes) -> Self:
        start = data.find(b"version:", 0, 20)
        if data[: data.find(b"\n")].endswith(b"\r"):  # otherwise a CR belongs to a template
            data = data.replace(b"\r\n", b"\n")
        if re.search(rb"\.\d{16}\Z", data[-17:]):  # the last weight is whole, but for its line end
            data += b"\n"
        header = TEXT_HEADER.match(data, max(start, 0))
        require(header, "it does not start with CRF++'s four fields, labels and templates")
        assert header
        lines = Lines(data, header.end())
        bases, starts, lengths = lines.numbered_strings()
        weights = lines.weights(int(header["weights"]))
        lines.finish()
        labels, templates = (strings(header[name], b"\n") for name in ("labels", "templates"))
        names = names_at(data, starts, lengths)
        return cls(int(header["columns"]), labels, templates, names, bases, weights)

    def kinds(self) -> tuple[Array, Array]:
        """Which attributes are of a label, and which of a transition."""
        letters = self.names.text[self.names.bounds[:-1]]
        return letters == ord("U"), letters == ord("B")

    def sorted(self) -> Self:
        names = list(raw(self.names))
        order = np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)
        return self._replace(names=self.names.take(order), bases=self.bases[order])

    def binary(self) -> Iterator[bytes | memoryview]:
        labels, templates = (b"".join(each + b"\0" for each in part) for part in self[1:3])
        templates += bytes(-len(labels + templates) % 4)
        ordered = self.sorted()
        units = trie.build(ordered.bases, ordered.names.bounds, ordered.names.text)
        sizes = len(self.weights), self.columns, units.nbytes, len(labels)
        yield BINARY_HEADER.pack(VERSION, 0, 1.0, *sizes) + labels
        yield len(templates).to_bytes(4, "little") + templates
        yield units.view(np.uint8).data
        yield self.weights.view(np.uint8).data

    def text(self) -> Iterator[bytes]:
        fields = VERSION, len(self.weights), self.columns
        yield b"version: %d\ncost-factor: 1\nmaxid: %d\nxsize: %d\n\n" % fields
        ordered = self.sorted()
        entries = map(
            b"%d %b".__mod__, zip(ordered.bases.tolist(), raw(ordered.names), strict=True)
        )
        for section in (self.labels, self.templates, entries):
            yield b"\n".join([*section, b"\n"])
        for start in range(0, len(self.weights), WEIGHTS_AT_ONCE):
            weights = tuple(self.weights[start : start + WEIGHTS_AT_ONCE].tolist())
            yield b"%.16f\n" * len(weights) % weights


def strings(section: bytes, end: bytes) -> list[bytes]:
    require(section.count(end) <= 2 * MAX_MACROS, "it has too many labels or templates")
    return section.split(end)[:-1]


def read(data: memoryview, encoding: str) -> Model:
    contents = Contents.parse(data)
    labels, names = checked_labels(contents.labels, encoding), recoded(contents.names, encoding)
    names.text.tobytes().decode()  # finds a wrong encoding
    text = b"\n".join(contents.templates).decode(encoding)
    features = ColumnFeatures(Template.parse(text, "its template", CRFPP), contents.columns)

    def part(is_chosen: Array, width: int) -> Part:
        # In the order of first appearance, which keeps the frequent rows together.
        chosen = np.flatnonzero(is_chosen)
        chosen = chosen[np.argsort(contents.bases[chosen])]
        order, rows = rows_at(contents.weights, contents.bases[chosen], width)
        return known_attributes(names.take(chosen[order])), rows

    is_state, is_edge = contents.kinds()
    return assemble(features, labels, part(is_state, len(labels)), part(is_edge, len(labels) ** 2))


def rows_at(weights: Floats, bases: Offsets, width: int) -> tuple[Array, Rows]:
    """Like `sparse_rows`, for blocks of weights. After L1 training, most are zero."""
    rows = Rows.zeros(Layout.whole(len(bases), width))
    matrix = rows.split()[0]
    if len(bases):
        matrix[:] = sliding_window_view(weights, width)[bases]
    if 4 * np.count_nonzero(matrix) > matrix.size:
        return np.arange(len(bases)), rows
    index, columns = np.nonzero(matrix)
    return sparse_rows(cells_of(index, columns, matrix[index, columns]), len(bases), width)
