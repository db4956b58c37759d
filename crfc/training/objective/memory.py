"""Refuses a model that cannot fit, before the system would kill the process for it."""

import os
import sys
from contextlib import suppress
lazy import resource

import numpy as np

from crfc._arrays import Offsets
from crfc.errors import ModelError
from crfc.training.objective.schedule import Batches

FLOATS_PER_ID = 4  # as extracted, by token and by attribute, with a share of the batches' entries
CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """The most that this process could have, whatever else is running now."""
    limits = [float("inf")]  # Windows does not overcommit, so allocation itself refuses
    if sys.platform != "win32":
        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) > 0:
            limits.append(address_space)
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError), open(path) as file:
            limits.append(int(file.read()))
    return min(limits)


def require_memory(
    batches: Batches,
    edge_starts: Offsets,
    labels: int,
    size: int,
    weights: int,
    threads: int,
    ids: int,
    vectors: int,
    more: int = 0,
) -> None:
    """Check for `vectors` of `size` weights after merging, and `more` floats.

    The tokens have `ids` attributes in all. Batch b has edge_starts[b : b + 2] matrices.
    """
    tokens, longest = int(batches.offsets[-1]), int(np.diff(batches.offsets).max())
    matrices_per_thread = 2 * longest if edge_starts[-1] == tokens else 6
    floats = (
        vectors * size
        + FLOATS_PER_ID * ids
        + weights
        + more
        + (tokens + 6 * longest) * labels
        + (int(np.diff(edge_starts).max()) + threads * matrices_per_thread) * labels**2
    )
    if (needed := 4 * floats) > (limit := memory_limit()):
        raise ModelError(
            f"training this model of {weights:,} weights needs about {needed / 1e9:,.1f} GB of "
            f"memory, and the limit here is {limit / 1e9:,.1f} GB; use --pairs seen, drop rare "
            "attributes with --min-count, bound them with --buckets, or use fewer templates (a B "
            "template with a macro costs as much as one U template per label)"
        )
