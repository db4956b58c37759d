"""Real vectors as features: embeddings, or any dense or sparse matrix with a row per token.

Dimension d is an ordinary attribute, named "vector[d]", whose value is the matrix entry.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from _crfc import InputError
from _crfc.features import flatten
from _crfc.features.attributes import Attributes, join, take
from _crfc.scores.decoding import Batch
from _crfc.table import Table
from _crfc.text.cells import Cells
from crfc._arrays import Floats, Ids, Offsets, offsets_of
from crfc.corpus.inputs import is_matrix
from crfc.errors import DataError
from crfc.features.extraction import Features, Inputs, NamedAttributes, collect_names

MAX_DIMENSIONS = 1 << 24


@dataclass(frozen=True)
class WithVectors:
    """A sequence whose tokens also have a row each in `vectors`, an array or a sparse matrix."""

    tokens: Any
    vectors: Any

    def __len__(self) -> int:
        return len(self.tokens)


def nonzeros(matrix: Any, dimensions: int, sequence: int) -> tuple[Offsets, Ids, Floats]:
    """The number of non-zeros in each row, their columns and their values."""
    if not hasattr(matrix, "tocsr"):
        try:
            matrix = np.asarray(matrix)
        except ValueError:
            raise InputError("the vectors differ in length", sequence, None) from None
        matrix = matrix.reshape(0, dimensions) if matrix.shape == (0,) else matrix
    if not is_matrix(matrix) or matrix.shape[1] != dimensions:
        found = f"{matrix.dtype} of shape {matrix.shape}"
        raise InputError(f"expected {dimensions} numbers per token, found {found}", sequence, None)
    if hasattr(matrix, "tocsr"):
        matrix = matrix.tocsr(copy=True)
        matrix.check_format(full_check=True)
        matrix.sum_duplicates()
        counts, columns, values = np.diff(matrix.indptr), matrix.indices, matrix.data
    else:
        present = matrix != 0
        columns = np.broadcast_to(np.arange(dimensions, dtype=np.int32), matrix.shape)[present]
        counts, values = np.count_nonzero(present, axis=1), matrix[present]
    for k in np.flatnonzero(~(np.abs(values) <= np.float64(flatten.MAX_VALUE)))[:1]:
        token = int(np.searchsorted(np.cumsum(counts), k, "right"))
        cause = f"vector[{columns[k]}] is {values[k]}, not a number within {flatten.MAX_VALUE:g}"
        raise InputError(cause, sequence, token)
    return counts, columns.astype(np.int32, copy=False), values.astype(np.float32, copy=False)


class VectorFeatures:
    """A matrix per sequence, alone or beside the features of its tokens."""

    kind = "vectors"

    def __init__(self, dimensions: int, beside: Features | None) -> None:
        if not 1 <= dimensions <= MAX_DIMENSIONS:
            raise DataError(
                f"vectors must have 1 to {MAX_DIMENSIONS:,} dimensions, not {dimensions:,}"
            )
        self.dimensions, self.beside = dimensions, beside
        self.columns = beside.columns if beside else 0
        self.constant_edges = beside.constant_edges if beside else True
        self.expectation = (
            f"{beside.expectation}, in crfc.WithVectors with {dimensions} numbers each (--vectors)"
            if beside
            else f"this model takes a matrix with {dimensions} columns for each sequence"
        )
        self._ids: tuple[Table, Ids] | None = None

    def describe(self) -> dict[str, Any]:
        beside = self.beside.describe() if self.beside else None
        return {"kind": self.kind, "dimensions": self.dimensions, "beside": beside}

    def collect(self, inputs: Inputs) -> tuple[NamedAttributes, NamedAttributes]:
        tokens, vectors = self._split(inputs)
        own = self._vocabulary()._replace(attributes=vectors)
        if not self.beside:
            return own, collect_names(["B"])
        state, edge = self.beside.collect(tokens)
        extended, new_ids = state.including(own)
        return extended._replace(attributes=joined(state.attributes, vectors, new_ids)), edge

    def look_up(self, inputs: Inputs, state: Table, edge: Table) -> Batch:
        tokens, vectors = self._split(inputs)
        if (cached := self._ids) is None or cached[0] is not state:
            cached = self._ids = state, state.find(self._vocabulary().keys)
        if not self.beside:
            count = len(vectors.arrays()[0]) - 1
            return Batch(vectors.sequence_offsets, take(vectors, np.arange(count), cached[1]))
        batch = self.beside.look_up(tokens, state, edge)
        assert batch.state
        return Batch(batch.offsets, joined(batch.state, vectors, cached[1]), batch.edge)

    def _vocabulary(self) -> NamedAttributes:
        return collect_names(f"vector[{d}]" for d in range(self.dimensions))

    def _split(self, inputs: Inputs) -> tuple[list[Any], Attributes]:
        if isinstance(inputs, Cells):
            raise InputError("the vectors are missing", 0, None)
        tokens, parts = [], []
        for number, sequence in enumerate(inputs):
            if isinstance(sequence, WithVectors):
                tokens.append(sequence.tokens)
                sequence = sequence.vectors
            elif self.beside:
                raise InputError("the vectors are missing", number, None)
            parts.append(nonzeros(sequence, self.dimensions, number))
        lengths = np.array([len(counts) for counts, _, _ in parts], np.int64)
        empty = nonzeros([], self.dimensions, 0)
        counts, columns, values = map(np.concatenate, zip(empty, *parts, strict=True))
        return tokens, Attributes.of(offsets_of(lengths), offsets_of(counts), columns, values)


def joined(features: Attributes, vectors: Attributes, new_ids: Ids) -> Attributes:
    """Each token's features followed by its renumbered dimensions."""
    tokens, rows = (
        np.diff(np.frombuffer(a.sequence_offsets, np.int64)) for a in (features, vectors)
    )
    for s in np.flatnonzero(tokens != rows)[:1]:
        raise InputError(f"there are {tokens[s]} tokens but {rows[s]} vectors", int(s), None)
    return join(features, vectors, new_ids)
