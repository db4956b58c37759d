"""Files to text."""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from typing import cast

from crfc.errors import DataError, Error

Path = str | os.PathLike[str]

READ_SIZE = 1 << 18
UP_TO_LAST_LINE_END = re.compile(r".*\n", re.DOTALL)
UP_TO_LAST_GAP = re.compile(r".*\n[ \t]*\n", re.DOTALL)


def name_of(path: Path) -> str:
    return "standard input" if path == "-" else os.fspath(path)


def read_text(path: Path, encoding: str) -> Iterator[str]:
    """A file's text in pieces, with "\\n" line ends and no byte order mark. "-" is stdin."""
    try:
        "".encode(encoding)  # unlike codecs.lookup, this refuses codecs that are not for text
    except LookupError:
        raise Error(f"unknown text encoding {encoding!r}") from None
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), True)
    lines, started, data = 0, False, b"?"
    with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
        while data:
            data = cast(io.BufferedReader, file).read1(READ_SIZE)
            try:
                text = decoder.decode(data, final=not data)
            except UnicodeError as error:
                before = data[: getattr(error, "start", 0)].count(b"\n")
                raise wrong_encoding(path, lines + before + 1, encoding) from None
            if "\0" in text:  # UTF-16 without a byte order mark is valid UTF-8
                raise wrong_encoding(
                    path, lines + text.count("\n", 0, text.index("\0")) + 1, encoding
                )
            lines += text.count("\n")
            yield text if started else text.removeprefix("\ufeff")
            started = started or bool(text)


def wrong_encoding(path: Path, line: int, encoding: str) -> DataError:
    return DataError(
        f"{name_of(path)}, line {line}: this is not {encoding} text; name the file's encoding "
        "with --encoding (encoding= in Python), for example gb18030, utf-16 or latin-1"
    )


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def whole_parts(pieces: Iterable[str], up_to_end: re.Pattern[str]) -> Iterator[str]:
    """Regroup pieces of text so that each but the last stops where the pattern does."""
    pending = ["\n"]  # the line end before the pending text
    for piece in filter(None, pieces):
        if (match := up_to_end.match(pending[-1][-1:] + piece)) and (cut := match.end() - 1):
            yield "".join([*pending[1:], piece[:cut]])
            pending, piece = ["\n"], piece[cut:]
        if piece:
            pending.append(piece)
    yield "".join(pending[1:])


def whole_sequences(pieces: Iterable[str]) -> Iterator[str]:
    """Whole lines, cut only at empty ones."""
    for text in whole_parts(pieces, UP_TO_LAST_GAP):
        if text:
            yield text if text.endswith("\n") else text + "\n"


def numbered(texts: Iterable[str]) -> Iterator[tuple[int, str]]:
    """Each text with the number of its first line."""
    line = 1
    for text in texts:
        yield line, text
        line += text.count("\n")
