"""Where data comes from: a file, a pipe, a folder, or a Python object."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any, BinaryIO, Literal
lazy from importlib.util import find_spec
lazy from tempfile import TemporaryFile

from crfc._atomic import is_stream
from crfc.corpus.text import Path, check_decoded, is_gzip, name_of, read_bytes, read_leniently
from crfc.errors import DataError, Error
from crfc.formats.streams import OVERLONG, SAMPLE_SIZE, whole_rows

BLOCK_SIZE = 1 << 20  # characters that a reader parses at once

# Which line ends become "\n": all, CRLF but not a stray CR, or none.
type Newlines = Literal["any", "crlf", "exact"]


class Source:
    """Its text can be read once. `sample` may be looked at first.

    With `is_live`, a pipe's sample is its first line, so that the line can be answered at once.
    """

    def __init__(self, given: Any, encoding: str = "utf-8", is_live: bool = False) -> None:
        is_path = isinstance(given, str | os.PathLike)
        self.path: Path | None = given if is_path else None
        self.data = given
        self.name = name_of(given) if is_path else f"the {type(given).__name__}"
        self.encoding = encoding
        self.is_folder = is_path and given != "-" and os.path.isdir(given)
        self.may_stall = is_path and not self.is_folder and (given == "-" or is_stream(given))
        self._is_live = is_live and self.may_stall
        self._rest = read_leniently(given, encoding, translate=False)

    @cached_property
    def exact_sample(self) -> str:
        sample = ""
        for piece in self._rest:
            sample += piece
            if len(sample) >= SAMPLE_SIZE or (self._is_live and "\n" in sample.lstrip(" \t\r\n[{")):
                break
        return sample

    @cached_property
    def sample(self) -> str:
        """The start of the text, with "\\n" line ends. Its last line may be cut short."""
        return translated(self.exact_sample, "any")

    def pieces(self, newlines: Newlines = "any") -> Iterator[str]:
        """The text as it arrives, with NUL for bytes that cannot be decoded: see `check`."""
        if newlines == "crlf" and "\n" not in self.exact_sample and "\r" in self.exact_sample:
            newlines = "any"  # as Excel for Mac can save
        return (translated(piece, newlines) for piece in chain([self.exact_sample], self._rest))

    def checked_pieces(self, newlines: Newlines = "any") -> Iterator[str]:
        line = 1
        for piece in self.pieces(newlines):
            self.check(line, piece)
            yield piece
            line += piece.count("\n")

    def blocks(self, end: re.Pattern[str], newlines: Newlines = "any") -> Iterator[tuple[int, str]]:
        """About BLOCK_SIZE characters at a time, cut after `end`, each with its first line."""
        first, held = 1, ""
        for line, text in whole_rows(gathered(self.checked_pieces(newlines)), end):
            if held and len(held) + len(text) > 3 * BLOCK_SIZE // 2:  # or else a short tail joins
                yield first, held
                first, held = line, ""
            held += text
        if held:
            yield first, held

    def lines(self, newlines: Newlines = "crlf") -> Iterator[str]:
        """Without their ends."""
        blocks = self.blocks(re.compile("\n"), newlines)
        return chain.from_iterable(text[:-1].split("\n") for _, text in blocks)

    def text(self) -> str:
        return "".join(self.checked_pieces())

    def opened(self, format: str) -> BinaryIO:
        """A file of a binary format, whose reader must be able to seek."""
        if self.may_stall:
            raise DataError(f"{format} cannot be read from a pipe, as {self.name} is; name a file")
        if not is_gzip(self.data):
            return open(self.data, "rb")
        copy = TemporaryFile()  # noqa: SIM115
        copy.writelines(read_bytes(self.data))
        copy.seek(0)
        return copy

    def check(self, line: int, text: str, longest: int = sys.maxsize) -> None:
        """Refuse what `pieces` could not decode, and what `whole_rows` found too long."""
        if text is OVERLONG:
            raise DataError(
                f"{self.name}, line {line}: this row runs on for over {longest:,} characters; "
                "split it, or raise --max-length"
            )
        check_decoded(text, self.data, line, self.encoding)


def require(module: str, what: str, extra: str) -> None:
    if not find_spec(module):
        raise Error(f"{what} needs {module.replace('_', '-')}: pip install 'crfc[{extra}]'")


def translated(text: str, newlines: Newlines) -> str:
    if newlines == "exact" or "\r" not in text:
        return text
    text = text.replace("\r\n", "\n")
    return text.replace("\r", "\n") if newlines == "any" else text


def gathered(pieces: Iterable[str]) -> Iterator[str]:
    held: list[str] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece)) >= BLOCK_SIZE:
            yield "".join(held)
            held, size = [], 0
    yield "".join(held)
