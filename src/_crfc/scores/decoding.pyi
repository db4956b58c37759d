from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.features.attributes import Attributes
from _crfc.scores.weights import Weights

class Batch:
    offsets: Buffer
    chains: Buffer
    gaps: Buffer | None
    chain_count: int
    state: Attributes | None
    edge: Attributes | None
    sequences: int
    tokens: int
    def __init__(
        self,
        offsets: Buffer | NDArray[np.int64],
        state: Attributes | None = None,
        edge: Attributes | None = None,
        chains: Buffer | None = None,
        gaps: Buffer | None = None,
    ) -> None: ...
    def length(self, chain: int) -> int: ...
    def add_scores(
        self,
        labels: int,
        scores: NDArray[np.float32],
        edge_scores: NDArray[np.float32] | None = None,
        rows: NDArray[np.int32] | None = None,
    ) -> None: ...

class Decoder:
    window: int
    labels: int
    reword: Callable[[InputError], Exception] | None
    def __init__(
        self,
        transitions: NDArray[np.float32],
        start: NDArray[np.float32],
        end: NDArray[np.float32],
        bias: NDArray[np.float32],
        state: Weights | None = None,
        edge: Weights | None = None,
        gap: NDArray[np.float32] | None = None,
    ) -> None: ...
    def viterbi(self, batch: Batch) -> Buffer: ...
    def marginals(
        self, batch: Batch, with_pairs: bool = False
    ) -> tuple[NDArray[np.float64], NDArray[np.float32], NDArray[np.float32] | None]: ...
    def path_scores(self, batch: Batch, paths: NDArray[np.int32]) -> NDArray[np.float64]: ...
