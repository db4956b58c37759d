"""Requests to stop a command that trains. The library itself installs no handler."""

import signal
import threading
from contextlib import ExitStack
from types import FrameType
from typing import Self

DEFAULT_HANDLERS = {
    "SIGINT": signal.default_int_handler,
    "SIGTERM": signal.SIG_DFL,
    "SIGHUP": signal.SIG_DFL,
}


class StopRequests(ExitStack):
    """SIGTERM and SIGHUP interrupt as Ctrl-C does. A signal that is ignored, as by nohup, stays so.

    Once one has come, or after `hold`, only a second Ctrl-C interrupts. So a model that is being
    saved is not lost, although schedulers and shells often send several signals.
    """

    def __enter__(self) -> Self:
        self.received: list[signal.Signals] = []
        self._is_held = False
        for name, handler in DEFAULT_HANDLERS.items():
            number = getattr(signal, name, None)
            is_main = threading.current_thread() is threading.main_thread()
            if number and is_main and signal.getsignal(number) == handler:
                self.callback(signal.signal, number, signal.signal(number, self._handle))
        return self

    def hold(self) -> None:
        self._is_held = True

    def _handle(self, number: int, _: FrameType | None) -> None:
        self.received.append(signal.Signals(number))
        insists = number == signal.SIGINT and self.received.count(signal.SIGINT) > 1
        if insists or not self._is_held:
            self._is_held = True
            raise KeyboardInterrupt

    @property
    def status(self) -> int:
        """As a shell reports the first signal."""
        return 128 + (self.received[0] if self.received else signal.SIGINT)
