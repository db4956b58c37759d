"""Refuses a model that cannot fit, before the system would kill the process for it."""

import os
import sys
from contextlib import suppress

from crfc.errors import ModelError

CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def memory_limit() -> float:
    """The most that this process could have, whatever else is running now."""
    limits = [float("inf")]  # Windows does not overcommit, so allocation itself refuses
    if sys.platform != "win32":
        import resource

        limits.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        if (address_space := resource.getrlimit(resource.RLIMIT_AS)[0]) > 0:
            limits.append(address_space)
    for path in CGROUP_LIMITS:
        with suppress(OSError, ValueError), open(path) as file:
            limits.append(int(file.read()))
    return min(limits)


def require_memory(needed: float, weights: int) -> None:
    if needed > (limit := memory_limit()):
        raise ModelError(
            f"training this model of {weights:,} weights needs about {needed / 1e9:,.1f} GB of "
            f"memory, and the limit here is {limit / 1e9:,.1f} GB; drop rare attributes with "
            "--min-count, or use fewer templates (each B template with a macro costs as much as "
            "one U template per label)"
        )
