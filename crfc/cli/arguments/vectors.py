"""The file of --vectors."""

from itertools import pairwise
from typing import Any, cast

import numpy as np
lazy from scipy.sparse import load_npz

from crfc import DataError, WithVectors
from crfc.corpus.inputs import is_matrix


class VectorFile:
    """Hands out the rows of a saved matrix to consecutive sequences."""

    def __init__(self, path: str) -> None:
        self._path, self._used = path, 0
        try:
            if path.lower().endswith(".npz"):
                self._matrix = cast(Any, load_npz(path)).tocsr()
            else:
                self._matrix = np.load(path, mmap_mode="r")
        except OSError:
            raise
        except Exception as error:  # the two libraries raise many kinds for a bad file
            raise DataError(
                f"{path} is not a .npy array or a sparse .npz matrix: {error}"
            ) from None
        if not is_matrix(self._matrix):
            raise DataError(f"{path} must hold a matrix of numbers with a row per token")

    def attach(self, sequences: list[Any]) -> list[WithVectors]:
        bounds = np.cumsum([self._used, *map(len, sequences)]).tolist()
        self._used = bounds[-1]
        if self._used > self._matrix.shape[0]:
            raise DataError(
                f"{self._path} has {self._matrix.shape[0]:,} rows, fewer than the tokens"
            )
        return [
            WithVectors(sequence, self._matrix[start:end])
            for sequence, (start, end) in zip(sequences, pairwise(bounds), strict=True)
        ]

    def check_used_up(self) -> None:
        if self._used < (rows := self._matrix.shape[0]):
            raise DataError(f"{self._path} has {rows:,} rows for {self._used:,} tokens")
