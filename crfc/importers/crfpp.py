"""Reads CRF++'s models, binary and text. Both hold the same `Contents`."""

import re
import struct
from typing import NamedTuple, Self

import numpy as np

from _crfc.importers import trie
from _crfc.importers.lines import Lines
from crfc._arrays import Array, Floats, Offsets
from crfc.errors import ModelError
from crfc.features.columns import ColumnFeatures
from crfc.features.packed_strings import Names
from crfc.features.stored import require
from crfc.features.template import CRFPP, MAX_MACROS, Template
from crfc.importers.assembly import WeightedAttributes, assemble
from crfc.importers.encodings import checked_labels, known_attributes, names_at, recoded
from crfc.importers.rows import from_blocks
from crfc.model.model import Model
from crfc.storage.checks import check_weights

# version, type, cost factor, weights, columns, bytes of the trie, bytes of the labels
BINARY_HEADER = struct.Struct("<IidIIII")
TEXT_HEADER = re.compile(
    rb"version:[ \t]*1\d\d\ncost-factor:.*\nmaxid:[ \t]*(?P<weights>\d{1,18})\n"
    rb"xsize:[ \t]*(?P<columns>\d{1,9})\n\n(?P<labels>(?:.+\n)*+)\n(?P<templates>(?:.+\n)*+)\n"
)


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
        check_weights(contents.weights, "a weight")
        require(contents.labels, "it has no labels")
        require(np.diff(contents.names.bounds).all(), "an attribute has no name")
        require(np.logical_or(*contents.kinds()).all(), "an attribute starts with neither U nor B")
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

    def in_order(self) -> Offsets:
        """The attributes by the place of their weights, which must be whole lines of L, unshared.

        That is the order in which training met them, so the frequent ones come early.
        """
        count = len(self.labels)
        lines, heights = len(self.weights) // count, np.where(self.kinds()[0], 1, count)
        firsts, fault = self.bases // count, "the weights of its attributes overlap or end early"
        require((firsts * count == self.bases).all() and firsts.max(initial=-1) < lines, fault)
        owners = np.full(lines, -1)
        owners[firsts] = np.arange(len(firsts))
        taken = np.flatnonzero(owners >= 0)
        order: Offsets = owners[taken]
        is_apart = np.diff(taken, append=lines) >= heights[order]
        require(len(order) == len(firsts) and is_apart.all(), fault)
        return order


def strings(section: bytes, end: bytes) -> list[bytes]:
    require(section.count(end) <= 2 * MAX_MACROS, "it has too many labels or templates")
    return section.split(end)[:-1]


def read(data: memoryview, encoding: str) -> Model:
    contents = Contents.parse(data)
    labels, names = checked_labels(contents.labels, encoding), recoded(contents.names, encoding)
    names.text.tobytes().decode()  # finds a wrong encoding
    text = b"\n".join(contents.templates).decode(encoding)
    features = ColumnFeatures(Template.parse(text, "its template", CRFPP), contents.columns)

    count, order = len(labels), contents.in_order()
    lines = contents.weights[: len(contents.weights) // count * count].reshape(-1, count)

    def weighted(is_chosen: Array, height: int) -> WeightedAttributes:
        chosen = order[is_chosen[order]]
        kept, rows = from_blocks(lines, contents.bases[chosen] // count, height)
        return WeightedAttributes(known_attributes(names.take(chosen[kept])), rows)

    is_state, is_edge = contents.kinds()
    return assemble(features, labels, weighted(is_state, 1), weighted(is_edge, count))
