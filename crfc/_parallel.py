"""Python threads over calls that release the GIL.

A pool lives only as long as the job that needs it: one kept at module level would hang a forked
child.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Self
lazy from concurrent.futures import Future, ThreadPoolExecutor
lazy from queue import Queue
lazy from threading import Thread

from crfc._cores import available_cores
from crfc._options import checked

MAX_THREADS = 1024


class Threads:
    """`count` threads, or one per available core for None. A single thread is the caller's."""

    def __init__(self, count: int | None) -> None:
        count = min(available_cores(), MAX_THREADS) if count is None else count
        self.count: int = checked("threads", count, (int, 1, MAX_THREADS))
        if self.count > 1:
            self._pool = ThreadPoolExecutor(self.count, "crfc")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.count > 1:
            self._pool.shutdown(cancel_futures=True)

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Like the built-in: lazy and ordered, errors included. It reads a few items ahead."""
        if self.count == 1:
            yield from map(function, items)
            return
        pending: deque[Future[Result]] = deque()
        for future in self._submitted(function, items):
            pending.append(future)
            if len(pending) > 2 * self.count:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def map_live[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """`map` for items that may stall: another thread waits for them, so no result does."""
        if self.count == 1:
            yield from map(function, items)
            return
        pending: Queue[Future[Result] | None] = Queue(self.count)
        is_wanted = True

        def feed() -> None:
            for future in self._submitted(function, items):
                pending.put(future)
                if not is_wanted:
                    return
            pending.put(None)

        Thread(target=feed, name="crfc-reader", daemon=True).start()
        try:
            while future := pending.get():
                yield future.result()
        finally:
            is_wanted = False
            while not pending.empty():
                pending.get()

    def _submitted[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Future[Result]]:
        """A failure to get an item becomes the last future, so that it waits its turn."""
        try:
            for item in items:
                yield self._pool.submit(function, item)
        except Exception as error:
            failure: Future[Result] = Future()
            failure.set_exception(error)
            yield failure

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
