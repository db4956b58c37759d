"""The labels and the attributes' names of other tools' models, in any encoding."""

import codecs
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import numpy as np

from _crfc.features.names import gather
from crfc._arrays import Array
from crfc.features.packed_strings import Names
from crfc.features.stored import require
from crfc.model.attributes import KnownAttributes
from crfc.model.layer import MAX_LABELS
from crfc.storage.checks import distinct_table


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
    if (text := names.text.tobytes()).isascii() and text.decode(old).encode(new) == text:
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


def known_attributes(names: Names, keys: Array | None = None) -> KnownAttributes:
    table = distinct_table(names.keys() if keys is None else keys)
    return KnownAttributes(table, names)
