"""Where data goes: a file, standard output, or a new folder."""

import codecs
import os
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO
lazy from pathlib import Path as FilePath
lazy from tempfile import TemporaryDirectory

from crfc._atomic import check_writable, replacing
from crfc.corpus.corpus import Corpus, given_ids, predictions_of
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.text import Path, is_gzip
from crfc.errors import DataError, Error
from crfc.formats.options import WriteOptions
from crfc.formats.registry import FORMATS, WRITABLE, WRITE, Format, by_extension, extension_of

USE_JSON = "use --to jsonl, which holds anything"
UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")


class Gzipped(bytes):
    """A member of a gzip file. Members may be joined, so each thread can compress its own."""


class Target:
    """What is written appears whole or not at all. "-" is standard output."""

    def __init__(
        self, path: Path, format: Format, options: WriteOptions, diagnostics: Diagnostics
    ) -> None:
        self.path, self.format = os.fspath(path), format
        self.options, self.diagnostics = options, diagnostics
        if options.for_columns and format.name != "columns":
            raise Error(f"--{options.for_columns[0]} applies only with --to columns")
        if is_gzip(path) and format.kind != "text":
            raise Error(f"{format.name} output cannot be gzipped; take .gz off the name {path}")

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        """For bytes as they are to be stored."""
        if self.path != "-":
            with replacing(self.path, may_be_gzip=True) as file:
                yield file
        else:
            sys.stdout.flush()
            yield sys.stdout.buffer

    def packed(self, chunk: Any) -> Any:
        """Ready to be stored."""
        if is_gzip(self.path) and not isinstance(chunk, Gzipped):
            return Gzipped(zlib.compress(chunk, 3, wbits=31))
        return chunk

    def write(self, chunks: Iterable[Any]) -> None:
        """Each chunk of bytes is passed on at once."""
        with self.opened() as file:
            for chunk in chunks:
                file.write(self.packed(chunk))
                file.flush()
            file.write(self.packed(b""))  # even an empty gzip file has a header

    def write_folder(self, files: Iterable[tuple[str, bytes]]) -> None:
        folder = FilePath(self.path).resolve()
        if self.path == "-" or (folder.exists() and (not folder.is_dir() or any(folder.iterdir()))):
            raise Error(
                f"{self.format.name} output needs a new or empty folder, and {self.path} is neither"
            )
        if not folder.exists():
            check_writable(folder)
        with TemporaryDirectory(prefix=".crfc-", dir=folder.parent) as temporary:
            draft = FilePath(temporary, "draft")  # the temporary folder is private to its owner
            draft.mkdir()
            for name, content in files:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)
            os.replace(draft, folder)

    def without_fields(
        self, corpora: Iterable[Corpus], keeps_ids: bool = False
    ) -> Iterator[Corpus]:
        """For a format that holds only sequences and labels: count what it leaves out."""
        for corpus in corpora:
            lost = ["ids"] * (given_ids(corpus) is not None and not keeps_ids)
            lost += ["predictions"] * (predictions_of(corpus) is not None)
            for name in [*lost, *(f"the field {name!r}" for name in corpus.fields)]:
                what = f"sequences written without {name}, which {self.format.name} cannot hold"
                self.diagnostics.tallies[what] += len(corpus)
            yield corpus


def formats_for(path: Path, options: WriteOptions) -> list[Format]:
    """Those that `to` and the extension allow. None if neither says anything."""
    named = by_extension(path)
    named = [format for format in named if WRITE in format.can] or named
    if options.to:
        chosen = FORMATS[options.to]
        if named and chosen not in named and (chosen.name, named[0].name) != ("jsonl", "json"):
            raise Error(
                f"{os.fspath(path)} would hold {chosen.name}, but its extension says "
                f"{named[0].name}; rename it, or leave out --to (to= in Python)"
            )
        return [chosen]
    return named


def check_can_write(path: Path, format: Format) -> None:
    is_old_excel = format.name == "excel" and extension_of(path) in format.extensions[1:]
    is_member = format.kind == "folder" and extension_of(path) in format.extensions
    if WRITE not in format.can or is_old_excel or is_member:
        raise Error(
            f"crfc cannot write this data as a {extension_of(path)} file; choose another "
            f"extension, such as .jsonl, .csv or .xlsx, or --to {'|'.join(WRITABLE)}"
        )


def encoded(text: str, place: str) -> bytes:
    if match := UNWRITABLE.search(text):
        raise DataError(f"{place}: a text file cannot hold {match[0]!r}; {USE_JSON}")
    return text.encode()


def keeping_first_mark(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Readers take a leading U+FEFF for a byte order mark, so data that begins so needs one."""
    rest = filter(None, chunks)
    first = next(rest, b"")
    yield codecs.BOM_UTF8 * first.startswith(codecs.BOM_UTF8) + first
    yield from rest
