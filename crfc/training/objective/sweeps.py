"""Arithmetic on vectors as long as the weights, in shards that threads share."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from _crfc.training.vector import SHARD
from crfc._arrays import Doubles, Floats
from crfc._parallel import Threads

PIECE_SHARDS, CACHED_SHARDS = 32, 4  # for one thread, and for one NumPy call


@dataclass(frozen=True)
class Sweeps:
    size: int
    threads: Threads

    def total(self, function: Callable[[int, int, Doubles], None], results: int) -> Doubles:
        """Run one of `_crfc.training.vector`'s functions on all shards, and add up the results."""
        shards = -(-self.size // SHARD)
        out = np.zeros((shards, results))
        if shards == 1:
            function(0, 1, out)
            return out.ravel()
        pieces = deque(range(0, shards, PIECE_SHARDS))

        def work(_: int) -> None:
            while True:
                try:
                    first = pieces.popleft()
                except IndexError:
                    return
                function(first, min(first + PIECE_SHARDS, shards), out)

        if len(pieces) == 1:
            work(0)
        else:
            self.threads.together(work)
        with np.errstate(invalid="ignore"):
            totals: Doubles = out.sum(axis=0)
        return totals

    def in_cache(self, function: Callable[..., float | None], *vectors: Floats) -> float:
        """Apply NumPy code to a few shards of the vectors at a time, and add up any results."""

        def stretch(first: int, last: int, out: Doubles) -> None:
            for shard in range(first, last, CACHED_SHARDS):
                span = slice(shard * SHARD, min(shard + CACHED_SHARDS, last) * SHARD)
                out[shard] = function(*(each[span] for each in vectors)) or 0

        return float(self.total(stretch, 1)[0])
