"""Names and weights, as other tools list them, to the parts of a model."""

import codecs
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import numpy as np

from _crfc.features.functions import WAPITI_MARKERS, Function
from _crfc.features.names import gather, keys_of
from _crfc.hashing import key_of
from _crfc.importers import foreign
from _crfc.table import SLOT, Table
from _crfc.text.cells import pack_strings
from crfc._arrays import Array, Floats
from crfc.corpus.text import utf8
from crfc.corpus.tokens import SAMPLE, tokeniser_of
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import Features
from crfc.features.names import Names
from crfc.features.template import Template
from crfc.model.attributes import NO_ATTRIBUTES, KnownAttributes
from crfc.model.layer import MAX_LABELS, Layer
from crfc.model.model import Model
from crfc.model.rows import MAX_WEIGHT, Layout, Rows
from crfc.storage.reading import require

Part = tuple[KnownAttributes, Rows]


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def names_at(data: bytes, starts: Array, lengths: Array) -> Names:
    require(lengths.sum(dtype=float) <= len(data), "its strings overlap")
    return Names(*gather(data, starts, lengths))


def raw(names: Names) -> Iterator[bytes]:
    text = names.text.tobytes()
    return (text[start:end] for start, end in pairwise(names.bounds.tolist()))


def recoded(names: Names, old: str, new: str = "utf-8") -> Names:
    """The names in another encoding. Those of these tools never hold a zero byte."""
    if is_utf8(old) and is_utf8(new):
        return names
    data = np.insert(names.text, names.bounds[1:], 0).tobytes().decode(old).encode(new)
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == 0)
    require(len(ends) == len(names.bounds) - 1, "a name has a zero byte in it")
    lengths = np.diff(ends, prepend=-1) - 1
    return names_at(data, ends - lengths, lengths)


def checked_labels(labels: Iterable[bytes], encoding: str) -> tuple[str, ...]:
    decoded = tuple(label.decode(encoding) for label in islice(labels, MAX_LABELS + 1))
    require(
        0 < len({*decoded}) == len(decoded) <= MAX_LABELS,
        f"it needs 1 to {MAX_LABELS} distinct labels",
    )
    return decoded


def check_weights(weights: Array) -> None:
    require(
        weights.min(initial=0) >= -MAX_WEIGHT and weights.max(initial=0) <= MAX_WEIGHT,
        "a weight is not finite",
    )


def known_attributes(names: Names, keys: Array | None = None) -> KnownAttributes:
    table = Table.of(keys_of(names.bounds, names.text) if keys is None else keys)
    distinct = np.count_nonzero(table.data.view(SLOT)["id"] >= 0)
    require(distinct == table.size, "it lists an attribute twice")
    return KnownAttributes(table, names)


def no_part(width: int) -> Part:
    return NO_ATTRIBUTES, Rows.zeros(Layout.whole(0, width))


def cells_of(rows: Array, columns: Array, weights: Array) -> Array:
    cells = np.zeros(len(rows), foreign.CELL)
    cells["row"], cells["column"], cells["weight"] = rows, columns, weights
    return cells


def sparse_rows(cells: Array, count: int, width: int) -> tuple[Array, Rows]:
    """Lay out records of foreign.CELL. Also returns which of the `count` rows each new one is."""
    order, dense, offsets = foreign.lay_out(cells, count, width, MAX_WEIGHT)
    rows = Rows.zeros(Layout(width, dense, offsets, np.empty(offsets[-1], np.uint32)))
    foreign.place_cells(cells, order, width, dense, rows.layout.columns, rows.weights)
    return order, rows


def assemble(
    features: Features,
    labels: tuple[str, ...],
    state: Part,
    edge: Part | None = None,
    transitions: Floats | None = None,
) -> Model:
    """A model without constraints, as the other tools have none."""
    count, tokeniser = len(labels), None
    if isinstance(features, ColumnFeatures):
        tokeniser = tokeniser_for(known_tokens(features.template, state[0]))
        if edge and features.constant_edges:
            transitions, edge = constant_transitions(features.template, edge), None
    if transitions is None:
        transitions = np.zeros(count * count, np.float32)
    check_weights(transitions)
    edge, bias = edge or no_part(count * count), np.zeros(count, np.float32)
    layer = Layer(
        labels, labels, None, 0.0, transitions.reshape(count, -1), bias, state[1], edge[1]
    )
    return Model(features, state[0], edge[0], (layer,), None, tokeniser, None, None)


def constant_transitions(template: Template, edge: Part) -> Floats:
    """The sum of the matrices of lines without macros."""
    (known, rows), copies = edge, Counter(pattern.literals[0] for pattern in template.edge)
    ids = known.table.find(np.array([key_of(utf8(name)) for name in copies], np.uint64))
    index, columns, places = rows.layout.cells(ids[ids >= 0])
    weights = rows.weights[places] * np.array([*copies.values()])[ids >= 0][index]
    return np.bincount(columns, weights, rows.layout.width).astype(np.float32)


def known_tokens(template: Template, known: KnownAttributes) -> Names:
    """The training tokens, as shown by the attributes of a line such as U2:%x[0,0]."""
    patterns = sorted(template.state, key=lambda pattern: pattern.literals[0])
    prefixes = [utf8(pattern.literals[0]) for pattern in patterns]
    assert known.names
    bounds, text = known.names.bounds, known.names.text
    for k, (literals, macros) in enumerate(patterns):
        if len(macros) != 1 or macros[0].source.column:
            continue
        if any(call.function != Function.ASCII_LOWER for call in macros[0].source.calls):
            continue
        # Lines that share a prefix, such as U1 and U10, cannot be told apart.
        if any(other.startswith(prefixes[k]) for other in prefixes[k + 1 : k + 2]):
            continue
        starts, ends = bounds[:-1] + len(prefixes[k]), bounds[1:] - len(utf8(literals[1]))
        chosen = np.flatnonzero(starts < ends)
        for place, byte in enumerate(prefixes[k][:64]):
            chosen = chosen[text[bounds[chosen] + place] == byte]
        return Names(*gather(text, starts[chosen], ends[chosen] - starts[chosen]))
    return known.names.take(np.zeros(0, int))


def tokeniser_for(known: Names) -> str:
    count = len(known.bounds) - 1
    sample = known.take(np.arange(0, count, count // SAMPLE + 1))
    tokens = [token for token in sample if token[:2] != "_B" and token not in WAPITI_MARKERS]
    if not tokens:
        return "words"
    if 2 * sum(len(token) == 1 for token in tokens) > len(tokens):
        return "characters"
    return tokeniser_of(pack_strings(tokens))
