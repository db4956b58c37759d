"""How many threads to use when the caller names no number."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
lazy from pathlib import Path, PurePosixPath

# OpenMP takes a positive number for each level of nesting, and ignores any other value.
OMP_NUM_THREADS = r"\s*\+?0*([1-9][0-9]{0,17})\s*(,\s*\+?0*[1-9][0-9]*\s*)*"


def available_cores() -> int:
    """The least of the process's cores, its container's CPU quota and OMP_NUM_THREADS."""
    requested = re.fullmatch(OMP_NUM_THREADS, os.environ.get("OMP_NUM_THREADS", ""))
    limits = os.process_cpu_count() or 1, cpu_quota(), requested and int(requested[1])
    return min(limit for limit in limits if limit)


@cache
def cpu_quota(process: str = "/proc/self") -> int | None:
    """In cores, rounded up: the tightest quota of the process's cgroups and their parents."""
    quotas = []
    with suppress(OSError, ValueError):  # this is not Linux, or /proc is hidden
        for folder in cpu_cgroups(Path(process)):
            for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # v2, then v1
                with suppress(OSError, ValueError):  # no such file, or the quota is "max"
                    text = " ".join((folder / name).read_text() for name in names)
                    quota, period = map(int, text.split())
                    if quota > 0 and period > 0:
                        quotas.append(-(-quota // period))
    return min(quotas, default=None)


def cpu_cgroups(process: Path) -> Iterator[Path]:
    """The folders of the cgroups that can limit the process, as far up as it can see them."""
    own = {}  # by the type of file system
    for line in lines_of(process / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in lines_of(process / "mountinfo"):
        mount, _, file_system = line.partition(" - ")
        kind, *_, options = file_system.split(" ")
        if kind in own and (kind == "cgroup2" or "cpu" in options.split(",")):
            # A container often mounts only its own part of the tree, which starts at `root`.
            root, point = map(unescaped, mount.split(" ")[3:5])
            inside = own[kind].relative_to(root if own[kind].is_relative_to(root) else own[kind])
            if ".." not in inside.parts:
                yield from (Path(point, part) for part in (inside, *inside.parents))


def lines_of(path: Path) -> list[str]:
    return list(map(os.fsdecode, path.read_bytes().splitlines()))


def unescaped(field: str) -> str:
    """mountinfo writes spaces and backslashes in octal."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), field)
