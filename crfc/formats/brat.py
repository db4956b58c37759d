"""brat standoff: NAME.txt holds a text, and NAME.ann its annotations. NAME is the id."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from crfc.corpus.corpus import Corpus, given_ids
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.entities import place_of
from crfc.corpus.text import lines_of, read_text, utf8, wrong_encoding
from crfc.errors import DataError
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
from crfc.spans import Entity
lazy from crfc.formats import conversion
lazy from crfc.formats.annotations.alignment import Span
lazy from crfc.formats.annotations.records import read_own_records
lazy from crfc.formats.annotations.values import Placed
lazy from crfc.formats.targets import USE_JSON, Target, encoded

TEXT_BOUND = re.compile(
    r"T\S*\s+(?P<label>\S+) +(?P<ranges>\d{1,18} +\d{1,18}(?: *; *\d{1,18} +\d{1,18})*)"
    r"(?:(?: *\t| )(?P<quote>.*))?",
    re.ASCII,
)
OTHER_ANNOTATION = re.compile(r"(?:[REAMN]\d\S*\s|[#*])")
LINE_BREAK = re.compile(r"\s*[\r\n]\s*")
LINE = re.compile(r"[^\r\n]+")
# What no part of a path may be, if the folder is to open on any system and read back the same.
UNFIT_NAME = re.compile(
    r'\A\.|[\0-\x1f<>:"\\|?*\ud800-\udfff]|[ .]\Z|\A\Z|\A(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|\Z)',
    re.IGNORECASE,
)
LONGEST_NAME = 200  # bytes


def sniff(source: Source, options: ReadOptions) -> bool:
    return any(Path(source.data).rglob("[!.]*.ann"))


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    found = documents(Path(source.data), source.encoding, diagnostics)
    return read_own_records(found, source.name, options, diagnostics)


def documents(path: Path, encoding: str, diagnostics: Diagnostics) -> Iterator[Placed]:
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


def standoff_files(path: Path, diagnostics: Diagnostics) -> list[Path]:
    if str(path) == "-":
        raise DataError("brat cannot come from standard input; name its folder or .ann file")
    if not path.is_dir():
        return [path if path.suffix.lower() == ".ann" else path.with_suffix(".ann")]
    # Hidden files include the "._NAME.ann" that macOS leaves in archives.
    if not (found := sorted(path.rglob("[!.]*.ann"))):
        raise DataError(f"{path} is a folder with no brat .ann files; name a data file")
    for text_file in sorted(path.rglob("[!.]*.txt")):
        if not text_file.with_suffix(".ann").exists():
            diagnostics.warn("unannotated", str(text_file), "there is no .ann file; left out")
    return found


def exact_text(path: Path, encoding: str) -> str:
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


def write(corpora: Iterable[Corpus], target: Target) -> None:
    texts = conversion.as_texts(target.without_fields(corpora, keeps_ids=True), target.diagnostics)
    target.write_folder(files_of(texts, target.diagnostics))


def files_of(corpora: Iterable[Corpus], diagnostics: Diagnostics) -> Iterator[tuple[str, bytes]]:
    """A document is named by its id. Without one that fits, it is numbered."""
    sizes: list[int] = []  # all known before the first block comes out of the spool

    def counted(corpus: Corpus) -> Corpus:
        sizes.append(len(corpus))
        return corpus

    taken: set[str] = set()
    for corpus in conversion.spooled(map(counted, corpora)):
        ids, digits = given_ids(corpus), len(str(sum(sizes)))
        for index, (text, entities) in enumerate(corpus):
            name = "" if ids is None or ids[index] is None else str(ids[index])
            if name.casefold() in taken or not is_fit_name(name):
                diagnostics.tallies["documents numbered, as their ids cannot name a file"] += bool(
                    name
                )
                name = f"{len(taken) + 1:0{digits}}"
                while name in taken:
                    name += "_"
            taken.add(name.casefold())
            place = place_of(corpus, index)
            yield f"{name}.txt", encoded(text, place)
            yield f"{name}.ann", encoded("".join(standoff_lines(entities, place)), place)


def is_fit_name(name: str) -> bool:
    *folders, _ = parts = name.split("/")
    if any(folder.lower().endswith((".txt", ".ann")) for folder in folders):
        return False
    return len(utf8(name)) <= LONGEST_NAME and not any(map(UNFIT_NAME.search, parts))


def standoff_lines(entities: list[Entity], place: str) -> Iterator[str]:
    for number, entity in enumerate(entities, 1):
        if entity.label.split() != [entity.label]:
            raise DataError(f"{place}: a brat label cannot be {shown(entity.label)}; {USE_JSON}")
        # brat wants a fragment for each line, but fragments cannot show a break at either end.
        if entity.text != entity.text.strip():
            parts = [(0, len(entity.text))]
        else:
            parts = [line.span() for line in LINE.finditer(entity.text)]
        offsets = ";".join(f"{entity.start + start} {entity.start + end}" for start, end in parts)
        quote = re.sub(r"[\r\n]", " ", " ".join(entity.text[start:end] for start, end in parts))
        yield f"T{number}\t{entity.label} {offsets}\t{quote}\n"
