"""brat standoff: NAME.txt holds a text, and NAME.ann its annotations."""

import errno
import os
import re
from collections.abc import Iterator
from itertools import batched, pairwise
from pathlib import Path as FilePath

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.joining import joined
from crfc.corpus.text import Path, lines_of, read_text, wrong_encoding
from crfc.errors import DataError
from crfc.formats.annotations.alignment import Span
from crfc.formats.annotations.exports import options_with
from crfc.formats.annotations.records import read_records
from crfc.formats.annotations.values import Placed

TEXT_BOUND = re.compile(
    r"T\S*\s+(?P<label>\S+) +(?P<ranges>\d{1,18} +\d{1,18}(?: *; *\d{1,18} +\d{1,18})*)"
    r"(?:(?: *\t| )(?P<quote>.*))?",
    re.ASCII,
)
OTHER_ANNOTATION = re.compile(r"(?:[REAMN]\d\S*\s|[#*])")
LINE_BREAK = re.compile(r"\s*[\r\n]\s*")


def read_brat(path: Path, encoding: str, diagnostics: Diagnostics, offsets: str | None) -> Corpus:
    blocks = batched(records(FilePath(path), encoding, diagnostics), 200, strict=False)
    corpora = read_records(blocks, os.fspath(path), options_with(offsets=offsets), diagnostics)
    return joined(corpora, one_file=True)


def records(path: FilePath, encoding: str, diagnostics: Diagnostics) -> Iterator[Placed]:
    """A folder with its subfolders, or either file of one document."""
    for standoff in standoff_files(path, diagnostics):
        text_file = standoff.with_suffix(".txt")
        standoff_lines = lines_of(read_text(standoff, encoding))
        if not text_file.is_file():
            diagnostics.error("malformed", str(standoff), f"its text, {text_file.name}, is missing")
            continue
        text = exact_text(text_file, encoding)
        spans = [
            span
            for number, line in enumerate(standoff_lines, 1)
            if (span := span_of(line, text, f"{standoff}, line {number}", diagnostics))
        ]
        diagnostics.tallies["documents kept with an empty .ann file"] += not any(standoff_lines)
        name = standoff.relative_to(path if path.is_dir() else path.parent).with_suffix("")
        yield str(standoff), {"id": name.as_posix(), "text": text, "entities": spans}


def standoff_files(path: FilePath, diagnostics: Diagnostics) -> list[FilePath]:
    if str(path) == "-":
        raise DataError("brat cannot come from standard input; name its folder or .ann file")
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    if not path.is_dir():
        return [path if path.suffix.lower() == ".ann" else path.with_suffix(".ann")]
    # Hidden files include the "._NAME.ann" that macOS leaves in archives.
    if not (found := sorted(path.rglob("[!.]*.ann"))):
        raise DataError(f"{path} is a folder with no brat .ann files; name a data file")
    for text_file in sorted(path.rglob("[!.]*.txt")):
        if not text_file.with_suffix(".ann").exists():
            diagnostics.warn("unannotated", str(text_file), "there is no .ann file; left out")
    return found


def exact_text(path: FilePath, encoding: str) -> str:
    """With its CRLF and byte order mark, which the offsets count."""
    data = path.read_bytes()
    try:
        return data.decode(encoding)
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise wrong_encoding(path, line, encoding) from None


def span_of(line: str, text: str, place: str, diagnostics: Diagnostics) -> Span | None:
    if not line.strip():
        return None
    if OTHER_ANNOTATION.match(line):
        diagnostics.tallies["relations, events, attributes and comments ignored"] += 1
        return None
    if not (match := TEXT_BOUND.fullmatch(line)):
        cause = f"expected an id, a tab, LABEL START END, a tab and the text, not {shown(line)}"
        diagnostics.bad_span("malformed", place, cause)
        return None
    offsets = list(map(int, re.findall(r"\d+", match["ranges"])))
    # Blanks that an editor left at the end of the line must not pass for an inclusive end.
    quote, size = match["quote"] or "", offsets[-1] - offsets[0]
    quote = quote[: max(len(quote.rstrip()), size if len(offsets) == 2 else 0)]
    span = Span(offsets[0], offsets[-1], match["label"], quote or None, place=place)
    if len(offsets) == 2:
        return span
    # brat itself cuts a span into fragments at each line break.
    parts = [text[start:end] for start, end in pairwise(offsets)]
    if all(map(LINE_BREAK.fullmatch, parts[1::2])):
        confirmed = span.quote == " ".join(parts[::2])
        return span._replace(quote="".join(parts)) if confirmed else span
    cause = f"the span {match['ranges']} {shown(span.label)} is discontinuous"
    diagnostics.bad_span("discontinuous", place, cause)
    return None
