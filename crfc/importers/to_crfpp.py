"""Writes a model as CRF++ would hold it."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from _crfc.importers import trie
from crfc._arrays import Flags, Floats, offsets_of
from crfc.corpus.text import utf8
from crfc.errors import ModelError
from crfc.features.columns import ColumnFeatures
from crfc.features.packed_strings import Names
from crfc.features.template import CRFPP_REACH, Pattern
from crfc.importers.crfpp import BINARY_HEADER, Contents
from crfc.importers.encodings import raw, recoded
from crfc.model.layer import constraints_of
from crfc.model.model import Model

VERSION = 100
WEIGHTS_AT_ONCE = 1 << 16
MAX_WEIGHTS = 2**31 - 1
FORBIDDEN = np.float32(-1e4)  # as good as minus infinity, which CRF++ cannot take
SEPARATORS = b" \t\n\0"


def contents_of(model: Model, encoding: str = "utf-8") -> Contents:
    """It gives the same labels and probabilities. Raises ModelError where it could not."""
    if fault := obstacle(model):
        raise ModelError(f"CRF++ cannot express this model: {fault}")
    (layer,), features = model.layers, model.features
    assert isinstance(features, ColumnFeatures)
    lines: list[str] = []
    names, blocks = [named()], [np.zeros((0, 1), np.float32)]
    for letter, patterns, known, rows in (
        ("U", features.template.state, model.state, layer.state),
        ("B", features.template.edge, model.edge, layer.edge),
    ):
        # A line that starts with Wapiti's *, u or b needs CRF++'s letter before it.
        prefix = letter * any(pattern.literals[0][0] != letter for pattern in patterns)
        lines += [prefix + spelt(pattern) for pattern in patterns]
        if known.names:
            ids = np.flatnonzero(can_occur(known.names, patterns))
            names.append(prefixed(known.names.take(ids), prefix))
            blocks.append(rows.to_dense(ids))
    for line, name, weights in constant_parts(model, lines):
        lines += [line] if line else []
        names.append(named(name))
        blocks.append(weights.reshape(1, -1))
    sizes = np.concatenate([np.full(len(block), block.shape[1]) for block in blocks])
    try:
        return Contents(
            features.needed if features.template.macros else features.columns,
            [label.encode(encoding) for label in layer.labels],
            [line.encode(encoding) for line in sorted(lines, key=lambda line: line[0] == "B")],
            recoded(reduce(Names.__add__, names), "utf-8", encoding),
            offsets_of(sizes)[:-1],
            np.concatenate([block.ravel() for block in blocks]),
        )
    except UnicodeError as error:
        raise ModelError(f"the model cannot be written in {encoding}: {error}") from None


def obstacle(model: Model) -> str | None:
    features, layer = model.features, model.layers[0]
    if not isinstance(features, ColumnFeatures):
        return "it takes features or vectors, not columns read through a template"
    macros, parts = features.template.macros, (model.state, model.edge)
    size = sum(rows.layout.rows * rows.layout.width for rows in (layer.state, layer.edge))
    faults = {
        "it has several layers": len(model.layers) > 1,
        "its template uses functions; train with one of %x[ROW,COLUMN] alone": any(
            macro.source.calls for macro in macros
        ),
        "its template reads Wapiti's markers beyond the sequence": any(
            macro.row and macro.source.has_wapiti_markers for macro in macros
        ),
        f"its template reaches beyond {CRFPP_REACH} rows": any(
            abs(macro.row) > CRFPP_REACH for macro in macros
        ),
        **{each.crfpp_obstacle: True for each in model.pipeline.sources if each.crfpp_obstacle},
        "it has a second pass": model.rescores,
        "it has forced entities": model.forcing,
        "it tells apart more labels than it shows": layer.spellings != layer.labels,
        "it decodes by span probability; see crfc adjust --threshold 0": layer.threshold,
        "it has buckets, or was saved without names": any(
            known.table.buckets or (known.table.size and not known.names) for known in parts
        ),
        "a label is empty or has a blank in it": any(
            not label or {*utf8(label)} & {*SEPARATORS} for label in layer.labels
        ),
        f"with its zeros it has {size:,} weights": size + 3 * len(layer.labels) ** 2 > MAX_WEIGHTS,
    }
    return next((fault for fault, holds in faults.items() if holds), None)


def spelt(pattern: Pattern) -> str:
    macros = [f"%x[{macro.row},{macro.source.column}]" for macro in pattern.macros]
    return "".join(map(str.__add__, pattern.literals, [*macros, ""], strict=True))


def can_occur(names: Names, patterns: list[Pattern]) -> Flags:
    """CRF++ reads no token that is a blank or a line end, and its text model could hold none."""
    written = {*utf8("".join(literal for pattern in patterns for literal in pattern.literals))}
    places = np.flatnonzero(np.isin(names.text, [*({*SEPARATORS} - written)]))
    is_possible = np.ones(len(names.bounds) - 1, bool)
    is_possible[np.searchsorted(names.bounds, places, "right") - 1] = False
    return is_possible


def named(*names: str) -> Names:
    encoded = list(map(utf8, names))
    lengths = np.array(list(map(len, encoded)), np.int64)
    return Names(offsets_of(lengths), np.frombuffer(b"".join(encoded), np.uint8))


def prefixed(names: Names, letter: str) -> Names:
    if not letter:
        return names
    text = np.insert(names.text, names.bounds[:-1], ord(letter))
    return Names(names.bounds + np.arange(len(names.bounds)), text)


def constant_parts(model: Model, lines: list[str]) -> list[tuple[str | None, str, Floats]]:
    """What is not in rows, as (the template line to add, its attribute, the weights)."""
    (layer,), parts = model.layers, []
    own = "#" * (1 + max(line.count("#") for line in lines))  # keeps the added lines apart
    added = [(f"U{own}bias", f"U{own}bias", layer.bias)]
    edges = [line for line in lines if line[0] == "B"]
    if edges and model.features.constant_edges:
        parts.append((None, edges[0], layer.transitions / np.float32(edges.count(edges[0]))))
    else:
        added.append((f"B{own}always", f"B{own}always", layer.transitions))
    if legal := constraints_of(layer.labels, layer.scheme):
        added += [
            (f"B{own}scheme", f"B{own}scheme", FORBIDDEN * ~legal.transitions),
            (f"U{own}first:%x[-1,0]", f"U{own}first:_B-1", FORBIDDEN * ~legal.start),
            (f"U{own}last:%x[1,0]", f"U{own}last:_B+1", FORBIDDEN * ~legal.end),
        ]
    return [*parts, *(part for part in added if part[2].any())]


def by_name(contents: Contents) -> Contents:
    names = list(raw(contents.names))
    order = np.array(sorted(range(len(names)), key=names.__getitem__), np.int64)
    return contents._replace(names=contents.names.take(order), bases=contents.bases[order])


def binary_file(contents: Contents) -> Iterator[bytes | memoryview]:
    labels, templates = (b"".join(each + b"\0" for each in part) for part in contents[1:3])
    templates += bytes(-len(labels + templates) % 4)
    ordered = by_name(contents)
    units = trie.build(ordered.bases, ordered.names.bounds, ordered.names.text)
    sizes = len(contents.weights), contents.columns, units.nbytes, len(labels)
    yield BINARY_HEADER.pack(VERSION, 0, 1.0, *sizes) + labels
    yield len(templates).to_bytes(4, "little") + templates
    yield units.view(np.uint8).data
    yield contents.weights.view(np.uint8).data


def text_file(contents: Contents) -> Iterator[bytes]:
    fields = VERSION, len(contents.weights), contents.columns
    yield b"version: %d\ncost-factor: 1\nmaxid: %d\nxsize: %d\n\n" % fields
    ordered = by_name(contents)
    entries = map(b"%d %b".__mod__, zip(ordered.bases.tolist(), raw(ordered.names), strict=True))
    for section in (contents.labels, contents.templates, entries):
        yield b"\n".join([*section, b"\n"])
    for start in range(0, len(contents.weights), WEIGHTS_AT_ONCE):
        weights = tuple(contents.weights[start : start + WEIGHTS_AT_ONCE].tolist())
        yield b"%.16f\n" * len(weights) % weights
