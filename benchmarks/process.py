"""Wall time and peak memory of child processes."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_bytes: int
    lines: list[tuple[float, str]]  # standard output, with the time at which each line arrived

    @property
    def output(self) -> str:
        return "".join(line for _, line in self.lines)


def run(
    arguments: Sequence[object],
    stop: Callable[[str], bool] = lambda line: False,
    limit: float | None = None,
) -> Run:
    """Run a command, at most until a line satisfies `stop` or `limit` seconds pass.

    The first argument is a module for this Python to run, or else the Path of a program.
    """
    python = [] if isinstance(arguments[0], Path) else [sys.executable, "-m"]
    command = [*python, *map(str, arguments)]
    print("$", *arguments, file=sys.stderr)
    lines = []
    killed = threading.Event()
    start = time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as child,
    ):

        def kill() -> None:
            # Popen.kill may reap the child, and its resource usage would be lost.
            killed.set()
            os.kill(child.pid, signal.SIGKILL)

        timer = threading.Timer(limit or threading.TIMEOUT_MAX, kill)
        timer.daemon = True
        timer.start()
        for line in child.stdout or ():
            lines.append((time.perf_counter() - start, line))
            if stop(line):
                kill()
        timer.cancel()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        if status and not killed.is_set():
            errors.seek(0)
            output = "".join(line for _, line in lines[-5:])
            raise RuntimeError(f"{arguments[0]} failed:\n{output}{errors.read()}")
    return Run(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), lines)


def median_run(arguments: Sequence[object], repeats: int = 3) -> Run:
    runs = sorted((run(arguments) for _ in range(repeats)), key=lambda each: each.seconds)
    return runs[repeats // 2]


def isolated[T](function: Callable[..., T], *arguments: object) -> T:
    """Call in another process. Children inherit our peak memory, so we must stay small.

    That is why the benchmarks import NumPy, crfc and other large libraries lazily.
    """
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()
