"""Wapiti's model: patterns, labels, observations and the non-zero weights, as text."""

import re

import numpy as np

from _crfc.features.functions import Function
from _crfc.importers.lines import Lines
from _crfc.importers.records import RECORD
from crfc._arrays import Array, offsets_of
from crfc.errors import ModelError
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import DictFeatures, Features
from crfc.features.observations import Observations
from crfc.features.stored import require
from crfc.features.template import WAPITI, Template
from crfc.importers.assembly import WeightedAttributes, assemble
from crfc.importers.encodings import (
    checked_labels,
    is_utf8,
    known_attributes,
    names_at,
    raw,
    recoded,
)
from crfc.importers.rows import from_records
from crfc.importers.tokens import known_tokens
from crfc.model.attributes import KnownAttributes
from crfc.model.model import Model

# Older files have neither the type nor the last field, which is 1 after training with --me.
HEADER = re.compile(
    rb"#mdl#(?:(?P<type>[012])#)?(?P<weights>\d{1,18})\r?\n"
    rb"#rdr#(?P<patterns>\d{1,5})/\d+(?:/(?P<me>[01]))?\r?\n"
)
MEMM = b"1"  # Wapiti decodes its other types, maxent and crf, alike


def read(view: memoryview, encoding: str) -> Model:
    data = bytes(view)
    header = HEADER.search(data, 0, 100)
    require(header, "its first two lines are not Wapiti's")
    assert header
    lines, by_line = Lines(data, header.end()), header["me"] == b"1"
    patterns = b"\n".join(raw(names_at(data, *lines.counted_strings(int(header["patterns"])))))
    labels = checked_labels(raw(names_at(data, *lines.string_table())), encoding)
    starts, lengths = lines.string_table()
    indices, weights = lines.indexed_weights(int(header["weights"]))
    lines.finish()

    # An observation has a block of L weights if it starts with u, L x L if b, and both if *.
    count, kinds = len(labels), np.frombuffer(data, np.uint8)[starts]
    require(np.isin(kinds, [*(b"u" if by_line else b"ub*")]).all(), "an observation has no type")
    state_sizes = count * (kinds != ord("b"))
    blocks = offsets_of(state_sizes + count * count * (kinds != ord("u")))
    require(indices.max(initial=-1) < blocks[-1], "a weight belongs to no observation")
    owners = np.searchsorted(blocks, indices, "right") - 1
    columns = indices - blocks[owners]
    is_edge = columns >= state_sizes[owners]
    columns -= is_edge * state_sizes[owners]
    if header["type"] == MEMM and is_edge.any():
        raise ModelError(
            "this is a MEMM, which normalises each token's scores and so is no CRF; retrain it "
            f"from its patterns, with the first line {WAPITI}"
        )

    def weighted(chosen: Array, width: int) -> WeightedAttributes:
        listed = np.zeros(np.count_nonzero(chosen), RECORD)
        for field, values in (("row", owners), ("column", columns), ("weight", weights)):
            listed[field] = values[chosen]
        order, rows = from_records(listed, len(starts), width)
        # With --me, Wapiti puts a u of its own before every observation.
        names = names_at(data, starts[order] + by_line, lengths[order] - by_line)
        return WeightedAttributes(known_attributes(recoded(names, encoding)), rows)

    state, edge = weighted(~is_edge, count), weighted(is_edge, count * count)
    features: Features = DictFeatures() if by_line else Observations()
    if patterns:
        template = Template.parse(patterns.decode(encoding), "its patterns", WAPITI)
        check_template(template, state.known, encoding, by_line)
        columns_read = max((macro.source.column + 1 for macro in template.macros), default=1)
        features = ColumnFeatures(template, columns_read)
    return assemble(features, labels, state, edge)


def check_template(
    template: Template, state: KnownAttributes, encoding: str, by_line: bool
) -> None:
    functions = {call.function for macro in template.macros for call in macro.source.calls}
    if by_line and (Function.AT in functions or any(macro.row for macro in template.macros)):
        raise ModelError("its patterns read other lines, though with --me each line stands alone")
    if functions - {Function.AT} and not is_utf8(encoding):
        raise ModelError("its %t, %m or %X work on bytes, which crfc can follow only in UTF-8")
    # Finds a wrong encoding. What %m cuts from a token need not be whole characters.
    names = known_tokens(template, state) if Function.MATCH in functions else state.names
    assert names
    names.text.tobytes().decode()
