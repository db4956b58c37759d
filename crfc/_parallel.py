"""Python threads over calls that release the GIL.

A pool lives only as long as the job that needs it: one kept at module level would hang a forked
child.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from numbers import Integral
from typing import TYPE_CHECKING, Self, TypeVar

from crfc.errors import Error

if TYPE_CHECKING:
    from concurrent.futures import Future

MAX_THREADS = 1024

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Threads:
    """`count` threads, or one per core for None. A single thread is the caller's own."""

    def __init__(self, count: int | None) -> None:
        if count is not None and not (isinstance(count, Integral) and 1 <= count <= MAX_THREADS):
            raise Error(f"threads must be a whole number from 1 to {MAX_THREADS}, not {count!r}")
        self.count = available_cores() if count is None else int(count)
        if self.count > 1:
            from concurrent.futures import ThreadPoolExecutor  # 10 ms that one thread can save

            self._pool = ThreadPoolExecutor(self.count, "crfc")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.count > 1:
            self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Like the built-in: lazy and ordered. It reads only a few items ahead."""
        if self.count == 1:
            yield from map(function, items)
            return
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(self._pool.submit(function, item))
            if len(pending) > 2 * self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def together(
        self, work: Callable[[int], None], cancel: Callable[[], None] | None = None
    ) -> None:
        """Run work(0) here and work(1), work(2), ... on the other threads, and wait for all.

        If one fails or is interrupted, `cancel` must make the others return.
        """

        def guarded(number: int) -> None:
            try:
                work(number)
            except BaseException:
                if cancel:
                    cancel()
                raise

        others = [self._pool.submit(guarded, number) for number in range(1, self.count)]
        try:
            guarded(0)
        finally:
            for other in others:
                other.result()
