"""A model's contents, as `Tagger.info` and `Tagger.dump` give them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from crfc._arrays import Floats
from crfc.model.model import Model

WEIGHTS_AT_ONCE = 1 << 22

Weights = dict[tuple[str, str], float]


@dataclass(frozen=True, repr=False)
class ParsedDump:
    """Numbers in the first three are strings, and weights have six decimals."""

    header: dict[str, str]
    labels: dict[str, str]  # the number of each
    attributes: dict[str, str]
    transitions: Weights  # by (label, next label)
    state_features: Weights  # by (attribute, label)

    @classmethod
    def of(cls, model: Model, size: int) -> Self:
        (layer,), rows = model.layers, np.arange(model.state.table.size)
        labels, names = layer.labels, model.state.names_of(rows)
        transitions = nonzero(layer.transitions, labels, labels)
        state: Weights = {}
        step = WEIGHTS_AT_ONCE // len(labels)
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            state |= nonzero(layer.state.to_dense(rows[part]), names[part], labels)
        header = {
            "size": size,
            "num_features": len(transitions) + len(state),
            "num_labels": len(labels),
            "num_attrs": len(names),
        }
        header_text = {name: str(number) for name, number in header.items()}
        return cls(header_text, numbered(labels), numbered(names), transitions, state)

    def lines(self) -> Iterator[str]:
        """In the layout of `crfsuite dump`."""
        sections = {
            "FILEHEADER": (f"{name}: {value}" for name, value in self.header.items()),
            "LABELS": (f"{number:>5}: {name}" for name, number in self.labels.items()),
            "ATTRIBUTES": (f"{number:>5}: {name}" for name, number in self.attributes.items()),
            "TRANSITIONS": (f"(1) {a} --> {b}: {w:f}" for (a, b), w in self.transitions.items()),
            "STATE_FEATURES": (
                f"(0) {a} --> {b}: {w:f}" for (a, b), w in self.state_features.items()
            ),
        }
        for title, entries in sections.items():
            yield f"{title} = {{\n"
            yield from (f"  {entry}\n" for entry in entries)
            yield "}\n\n"


def numbered(names: Sequence[str]) -> dict[str, str]:
    return {name: str(number) for number, name in enumerate(names)}


def nonzero(matrix: Floats, row_names: Sequence[str], column_names: Sequence[str]) -> Weights:
    rows, columns = matrix.nonzero()
    pairs = zip(
        np.array(row_names, object)[rows], np.array(column_names, object)[columns], strict=True
    )
    return dict(zip(pairs, matrix[rows, columns].astype(float).round(6).tolist(), strict=True))
