"""Runs that look for races, leaks and torn files: short in the tests, long in the benchmarks."""

import multiprocessing
import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier
from pathlib import Path
from typing import Any

import crfc

THREADS = 8
PATIENCE = 600  # seconds


def wrong_results(tagger: crfc.Tagger, sequences: Sequence[Any], calls: int) -> int:
    """How many calls from eight threads differ from the same call made alone."""
    methods = (
        *(tagger.tag, tagger.entities),
        *(lambda each: tagger.marginals(each).tobytes(), lambda each: tagger.nbest(each, 2)),
    )
    cases = [(method, each, method(each)) for each in sequences for method in methods]

    def work(thread: int) -> int:
        mine = (cases[(n * 7919 + thread) % len(cases)] for n in range(calls // THREADS))
        return sum(method(each) != serial for method, each, serial in mine)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return sum(pool.map(work, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


def held(field: str) -> int:
    """Bytes of Rss, or of Pss, which divides each page among the processes that map it."""
    return 1024 * int(Path("/proc/self/smaps_rollup").read_text().split(f"{field}:")[1].split()[0])


def growth(path: Path, sequence: Any, loads: int) -> tuple[int, int]:
    """Bytes and open files gained by loading, using and releasing: read, mapped and from bytes."""
    data = path.read_bytes()

    def after(count: int) -> tuple[int, int]:
        for n in range(count):
            crfc.Tagger.load(data if n % 3 == 2 else path, mmap=n % 3 == 1).tag(sequence)
        return held("Rss"), len(os.listdir("/proc/self/fd"))

    (memory, files), (later_memory, later_files) = after(99), after(loads)
    return later_memory - memory, later_files - files


def _hold(path: Path, sequence: Any, mapped: bool, step: Barrier, out: Queue[int]) -> None:
    load = crfc.Tagger.load  # imports modules, whose memory is not the model's
    step.wait(PATIENCE)
    before = held("Pss")
    step.wait(PATIENCE)
    tagger = load(path, mmap=mapped)  # whose checksum touches every page
    tagger.tag(sequence)
    step.wait(PATIENCE)
    out.put(held("Pss") - before)
    step.wait(PATIENCE)


def copies_held(path: Path, sequence: Any, workers: int, mapped: bool) -> float:
    """The memory that loading adds to these workers together, over the size of the file."""
    context = multiprocessing.get_context("spawn")
    out, step = context.Queue(), context.Barrier(workers)
    arguments = (path, sequence, mapped, step, out)
    processes = [context.Process(target=_hold, args=arguments) for _ in range(workers)]
    for process in processes:
        process.start()
    total = sum(out.get(timeout=PATIENCE) for _ in processes)
    for process in processes:
        process.join()
    return total / path.stat().st_size


def killed_saves(path: Path, kills: int) -> Counter[str]:
    """SIGKILL saves at moments spread over their course, and count what is then at the path."""
    old = crfc.Tagger.load(path)
    new = old.adjusted(bias={old.labels[0]: 1})
    names = {old.to_bytes(): "old", new.to_bytes(): "new"}
    context, outcomes = multiprocessing.get_context("fork"), Counter[str]()

    def saving() -> Any:
        old.save(path)
        (process := context.Process(target=new.save, args=(path,))).start()
        return process

    process, start = saving(), time.perf_counter()
    process.join()
    seconds = time.perf_counter() - start
    for n in range(kills):
        process = saving()
        time.sleep(1.2 * seconds * n / kills)
        process.kill()
        process.join()
        outcomes[names.get(path.read_bytes(), "damaged")] += 1
        for draft in path.parent.glob(".crfc-*.tmp"):
            outcomes["while writing"] += 1
            draft.unlink()
    old.save(path)
    return outcomes


def survives_full_disk(path: Path, trials: int) -> bool:
    """Whether saves that run out of room, up to the last byte, raise and leave no trace."""
    import resource

    data, files = path.read_bytes(), sorted(path.parent.iterdir())
    old = crfc.Tagger.load(data)
    new, limits = old.adjusted(bias={old.labels[0]: 1}), resource.getrlimit(resource.RLIMIT_FSIZE)
    for n in range(trials):
        resource.setrlimit(resource.RLIMIT_FSIZE, ((len(data) - 1) * n // (trials - 1), limits[1]))
        try:
            new.save(path)
        except OSError:
            continue
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        return False
    return path.read_bytes() == data and sorted(path.parent.iterdir()) == files
