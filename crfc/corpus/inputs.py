"""The kinds of sequences, and the one place that tells them apart."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from _crfc.text.cells import Cells, pack_rows
from crfc.errors import DataError


class RawTexts(NamedTuple):
    """A string for each sequence, still to be tokenised."""

    texts: Sequence[str]


class TokenCells(NamedTuple):
    """A row of strings for each token."""

    cells: Cells


class FeatureDicts(NamedTuple):
    """A dict, or a list, of features for each token."""

    sequences: Sequence[Any] | Cells


class Vectors(NamedTuple):
    """A matrix for each sequence, alone or in a `WithVectors` beside its tokens."""

    sequences: Sequence[Any]
    dimensions: int
    beside: TokenCells | FeatureDicts | None


type Inputs = RawTexts | TokenCells | FeatureDicts | Vectors


def as_inputs(sequences: Sequence[Any] | Cells, kind: str | None = None) -> Inputs:
    """The first sequence that is not empty decides. A row of another width raises InputError.

    Only dicts are features, unless `kind` is "features". With "columns", nothing is.
    """
    first: Any = [] if isinstance(sequences, Cells) else first_sequence(sequences)
    if isinstance(sequences, Cells) or not (isinstance(first, str) or has_vectors(first)):
        return as_tokens(sequences, first, kind)
    if isinstance(first, str):
        return RawTexts(sequences)
    if is_matrix(first):
        return Vectors(sequences, first.shape[1], None)
    try:
        vectors = first.vectors
        dimensions = int(vectors.shape[1] if hasattr(vectors, "shape") else len(vectors[0]))
    except TypeError, IndexError:
        raise DataError("vectors must be a matrix with a row for each token") from None
    tokens = [getattr(each, "tokens", each) for each in sequences]
    return Vectors(sequences, dimensions, as_tokens(tokens, first.tokens, kind))


def as_tokens(
    sequences: Sequence[Any] | Cells, first: Any, kind: str | None
) -> TokenCells | FeatureDicts:
    token = next(iter(first), "")
    if kind == "features" or (kind is None and hasattr(token, "keys")):
        return FeatureDicts(sequences)
    width = 1 if isinstance(token, str) or not hasattr(token, "__len__") else len(token)
    return TokenCells(pack_rows(sequences, width, True))


def are_texts(sequences: Sequence[Any] | Cells) -> bool:
    """Whether `as_inputs` gives RawTexts, found without packing anything."""
    return not isinstance(sequences, Cells) and isinstance(first_sequence(sequences), str)


def is_matrix(sequence: object) -> bool:
    """Whether a sequence is a NumPy array of numbers or a SciPy sparse matrix."""
    return (
        getattr(sequence, "ndim", 0) == 2
        and getattr(sequence, "dtype", np.dtype("O")).kind in "fiub"
    )


def has_vectors(sequence: object) -> bool:
    return is_matrix(sequence) or (hasattr(sequence, "tokens") and hasattr(sequence, "vectors"))


def first_sequence(sequences: Sequence[Any]) -> Any:
    """The first that is not empty. Failing that, an empty text or an empty list."""
    empty: Any = "" if len(sequences) and isinstance(sequences[0], str) else []
    return next((each for n, each in enumerate(sequences) if length_of(each, n)), empty)


def length_of(sequence: Any, number: int) -> int:
    try:
        return int(sequence.shape[0] if is_matrix(sequence) else len(sequence))
    except TypeError:
        found = type(sequence).__name__
        raise DataError(f"sequence {number}: expected a list of tokens, found {found}") from None
