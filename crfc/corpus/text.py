"""Files to text."""

import codecs
import io
import os
import zlib
from collections.abc import Iterator
from itertools import chain
from typing import cast
lazy import gzip
lazy import select

from crfc.errors import DataError, Error

Path = str | os.PathLike[str]

READ_SIZE = 1 << 17

codecs.register_error("crfc.nul", lambda error: ("\0", cast(UnicodeDecodeError, error).end))


def name_of(path: Path) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def is_gzip(path: Path) -> bool:
    return os.fspath(path).lower().endswith(".gz")


def read_bytes(path: Path) -> Iterator[bytes]:
    """From a pipe, each piece is what has arrived. "-" is standard input."""
    if is_gzip(path):
        try:
            with gzip.open(path) as archive:
                yield from iter(lambda: archive.read(READ_SIZE), b"")
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise DataError(f"{name_of(path)} is not a whole gzip file: {error}") from None
    else:
        # Unbuffered, as a thread that waits in a buffered read would block the interpreter's exit.
        with open(0 if path == "-" else path, "rb", buffering=0, closefd=path != "-") as file:
            yield from iter(lambda: read_patiently(file.fileno()), b"")


def read_patiently(descriptor: int) -> bytes:
    """Wait for data, even if another process has made the pipe non-blocking."""
    while True:
        try:
            return os.read(descriptor, READ_SIZE)
        except BlockingIOError:
            select.select([descriptor], [], [])


def read_leniently(path: Path, encoding: str, translate: bool = True) -> Iterator[str]:
    """`read_pieces` with NUL for the bytes that cannot be decoded. `check_decoded` finds it.

    Without `translate` the line ends are kept, and no piece ends between a CR and its LF.
    """
    try:
        "".encode(encoding)  # unlike codecs.lookup, this refuses codecs that are not for text
    except LookupError:
        raise Error(f"unknown text encoding {encoding!r}") from None
    lenient = codecs.getincrementaldecoder(encoding)("crfc.nul")
    decoder = io.IncrementalNewlineDecoder(lenient, translate)
    started = False
    for data in chain(read_bytes(path), [b""]):
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeError:  # UTF-16 needs a byte order mark
            raise wrong_encoding(path, 1, encoding) from None
        yield text if started else text.removeprefix("\ufeff")
        started = started or bool(text)


def read_pieces(path: Path, encoding: str) -> Iterator[str]:
    """A file's text in pieces, with "\\n" line ends and no byte order mark."""
    line = 1
    for text in read_leniently(path, encoding):
        check_decoded(text, path, line, encoding)
        yield text
        line += text.count("\n")


def read_text(path: Path, encoding: str = "utf-8") -> str:
    return "".join(read_pieces(path, encoding))


def lines_of(text: str) -> list[str]:
    """Unlike str.splitlines, only "\\n" ends one."""
    return text.removesuffix("\n").split("\n") if text else []


def check_decoded(text: str, path: Path, first_line: int, encoding: str) -> None:
    if (at := text.find("\0")) >= 0:  # this also catches UTF-16, which can be valid UTF-8
        raise wrong_encoding(path, first_line + text.count("\n", 0, at), encoding)


def wrong_encoding(path: Path, line: int, encoding: str) -> DataError:
    return DataError(
        f"{name_of(path)}, line {line}: this is not {encoding} text; name the file's encoding "
        "with --encoding (encoding= in Python), for example gb18030, utf-16 or latin-1"
        + ("; gzip, Excel and Parquet are known only by a file's name" if path == "-" else "")
    )


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")
