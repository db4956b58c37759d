from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from _crfc.buffer import Buffer
from _crfc.scores.decoding import Batch
from _crfc.text.cells import Cells

def name_paths(paths: Buffer, batch: Batch, labels: tuple[str, ...]) -> list[list[str]]: ...
def name_ranked(
    paths: NDArray[np.int32], scores: list[float], log_z: float, labels: tuple[str, ...]
) -> list[tuple[list[str], float]]: ...
def name_spans[Entity](
    spans: Buffer,
    batch: Batch,
    types: tuple[str, ...],
    texts: Sequence[str] | Cells | None,
    places: Buffer | None,
    joiner: bytes,
    entity_class: type[Entity],
) -> list[list[Entity]]: ...
def name_marginals(
    marginals: NDArray[np.float32], labels: tuple[str, ...]
) -> list[dict[str, float]]: ...
