"""The CCKS clinical tasks' folders: NAME.txtoriginal.txt holds a text, and NAME.txt its entities.

Ends are inclusive in the data of 2017 but not in those of 2018, as the quoted texts show.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.errors import DataError
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
lazy from crfc.formats.annotations.alignment import Span
lazy from crfc.formats.annotations.records import read_own_records
lazy from crfc.formats.annotations.values import Placed

TEXT_SUFFIX = ".txtoriginal.txt"
ENTITY = re.compile(r"(.+?)(?:\t| +)(\d{1,18})[ \t]+(\d{1,18})[ \t]+([^\t]*[^\s\d][^\t]*?)\s*")


def sniff(source: Source, options: ReadOptions) -> bool:
    return any(Path(source.data).rglob(f"[!.]*{TEXT_SUFFIX}"))


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    return read_own_records(documents(source, diagnostics), source.name, options, diagnostics)


def documents(source: Source, diagnostics: Diagnostics) -> Iterator[Placed]:
    folder = Path(source.data)
    if not (text_files := sorted(folder.rglob(f"[!.]*{TEXT_SUFFIX}"))):
        raise DataError(f"{source.name} is not a folder with files named NAME{TEXT_SUFFIX}")
    for path in sorted(folder.rglob("[!.]*.txt")):
        is_lone = not path.name.endswith(TEXT_SUFFIX) and not Path(f"{path}original.txt").exists()
        if is_lone and ENTITY.fullmatch(Source(path, source.encoding).sample.partition("\n")[0]):
            diagnostics.error(
                "malformed", str(path), f"its text, {path.stem}{TEXT_SUFFIX}, is missing"
            )
    for text_file in text_files:
        name = text_file.relative_to(folder).as_posix().removesuffix(TEXT_SUFFIX)
        entity_file = folder / f"{name}.txt"
        text = "".join(Source(text_file, source.encoding).checked_pieces("exact"))
        if entity_file.exists():
            spans = list(spans_in(Source(entity_file, source.encoding), diagnostics))
            yield str(entity_file), {"id": name, "text": text, "entities": spans}
        else:
            yield str(text_file), {"id": name, "text": text}


def spans_in(file: Source, diagnostics: Diagnostics) -> Iterator[Span]:
    for number, line in enumerate(file.lines(), 1):
        place = f"{file.name}, line {number}"
        if match := ENTITY.fullmatch(line):
            yield Span(int(match[2]), int(match[3]), match[4].strip(), match[1], place=place)
        elif line.strip():
            cause = f"expected the text, a start, an end and a type, not {shown(line)}"
            diagnostics.bad_span("malformed", place, cause)
