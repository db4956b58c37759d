"""Results go to standard output, and notes to standard error. No output replaces an input."""

import errno
import io
import json
import os
import re
import signal
import stat
import sys
import threading
from collections.abc import Buffer, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO, TextIO, cast
lazy import gzip
lazy import select

from crfc import Error
from crfc._atomic import check_writable, replacing
from crfc.corpus.text import is_gzip, name_of, utf8
lazy from crfc.formats.json_values import without_constants

# Controls other than the tab and the line end, what reorders text, and lone surrogates.
CONTROL = re.compile(
    r"[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)

_outputs: dict[tuple[int, ...], str] = {}  # the names of the existing files that are to be written
_is_watching = False


def identity(file: str | bytes | int) -> tuple[int, ...] | None:
    """The same for every link to a regular file."""
    with suppress(OSError, ValueError):
        found = os.stat(file)
        if stat.S_ISREG(found.st_mode):
            return found.st_dev, found.st_ino, found.st_mtime_ns
    return None


def protect(path: str) -> None:
    """From now on, opening this file to read it is an error, whichever code does so."""
    global _is_watching
    if key := identity(path):
        _outputs[key] = path
        if not _is_watching:
            sys.addaudithook(watch)
            _is_watching = True


def watch(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _outputs and not arguments[2] & (os.O_WRONLY | os.O_RDWR):
        check_not_output(arguments[0])


def check_not_output(file: str | bytes | int) -> None:
    if path := _outputs.get(identity(file) or ()):
        name = "on standard input" if isinstance(file, int) else os.fsdecode(file)
        raise Error(f"the output {path} would replace the input {name}")


def check_output(path: str, *inputs: str | None, may_be_gzip: bool = False) -> None:
    """Find a bad output path before the work. `protect` would find the inputs too, but later."""
    check_writable(path, may_be_gzip)
    protect(path)
    for other in filter(None, inputs):
        check_not_output(0 if other == "-" else other)


def check_data_output(path: str, inputs: Sequence[str]) -> None:
    """A command that streams would never reach the end of a file that it appends to."""
    if path != "-":
        if not os.path.isdir(path):  # some formats are written to a folder
            check_output(path.rstrip("/") or path, *inputs, may_be_gzip=True)
        return
    with suppress(OSError, ValueError):
        own = identity(sys.stdout.fileno())
        for other in inputs:
            if own and identity(0 if other == "-" else other) == own:
                raise Error(f"standard output would be written into the input {name_of(other)}")


class PatientFile(io.RawIOBase):
    """A descriptor that takes all it is given, even if it is a full, non-blocking pipe."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self.failure: OSError | None = None

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def isatty(self) -> bool:
        return os.isatty(self._descriptor)

    def write(self, data: Buffer) -> int:
        rest = whole = memoryview(data).cast("B")
        while rest and not self.failure:  # after a failure, so that closing raises no second one
            try:
                rest = rest[os.write(self._descriptor, rest) :]
            except BlockingIOError:
                select.select([], [self._descriptor], [])
            except OSError as error:
                self.failure = error
                if self._descriptor != 2:  # a lost note is no reason to lose hours of training
                    raise
        return len(whole)


@contextmanager
def standard_streams() -> Iterator[None]:
    """While a command runs, every byte that anything prints is written, or this raises."""
    files: dict[str, PatientFile] = {}
    with ExitStack() as stack:
        stack.callback(_outputs.clear)
        for descriptor, name in enumerate(("stdout", "stderr"), 1):
            old = getattr(sys, name)
            if old is None or old is getattr(sys, f"__{name}__"):
                old and old.flush()
                files[name] = PatientFile(descriptor if old else -1)
                setattr(sys, name, text_stream(files[name], old))
                stack.callback(setattr, sys, name, old)
        yield
        sys.stdout.flush()
    for file in files.values():
        if file.failure and file.failure.errno not in (errno.EPIPE, errno.EBADF):
            raise file.failure


def text_stream(file: PatientFile, old: TextIO | None) -> TextIO:
    encoding = old.encoding if old else "utf-8"
    return io.TextIOWrapper(cast(BinaryIO, file), encoding, "backslashreplace", write_through=True)


@contextmanager
def stoppable() -> Iterator[None]:
    """A request to stop unwinds the stack, so that it leaves no temporary file."""
    with ExitStack() as stack:
        for number in (
            signal.Signals if threading.current_thread() is threading.main_thread() else ()
        ):
            if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda number, _: sys.exit(128 + number))
                stack.callback(signal.signal, number, signal.SIG_DFL)
        yield


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    """Standard output for "-", or else a file, which is compressed if its name ends in .gz."""
    if path == "-":
        yield sys.stdout.buffer
        return
    with stoppable(), replacing(path, may_be_gzip=True) as file:
        if is_gzip(path):
            with gzip.GzipFile("", "wb", 3, file, mtime=0) as archive:
                yield cast(BinaryIO, archive)
        else:
            yield file


def escaped(text: str) -> str:
    """So that data cannot move the cursor, or recolour or clear the terminal."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def show(text: str, is_data: bool = False) -> None:
    """Results are UTF-8, whatever the locale. Data that goes to a file or a pipe is exact."""
    is_exact = is_data and not sys.stdout.isatty()
    sys.stdout.buffer.write(utf8((text if is_exact else escaped(text)) + "\n"))


def show_json(result: dict[str, Any]) -> None:
    show(without_constants(json.dumps(result)))


def note(text: str) -> None:
    if sys.stderr:
        with suppress(OSError):
            sys.stderr.write(f"{escaped(text)}\n")
