"""The table of formats, and how a file's format is chosen.

A format is a module with some of these functions:

    sniff(source, options) -> bool
        Whether the content is unmistakably in this format.
    read(source, options, diagnostics) -> Iterator[Corpus]
        The data in blocks, so that memory need not grow with the file.
    write(corpora, target) -> None

With those, `crfc tag` can read and write the format too. The following make it faster, and let
it copy records unchanged and go on past bad ones:

    blocks(source, options, tagging, diagnostics) -> Iterator[Block]
    encode(tagged, target) -> chunk
    write_encoded(chunks, target) -> None
"""

import os
from collections.abc import Callable
from enum import Flag, auto
from typing import Any, Literal, NamedTuple

from crfc.corpus.text import Path
lazy from crfc.formats import (
    brat,
    ccks,
    chip,
    columns,
    conllu,
    crfsuite,
    csv_files,
    excel,
    folders,
    frames,
    json_files,
    markup,
    parallel,
    parquet,
    pubtator,
    segmented,
    tagged,
    text_lines,
    word_lines,
)
lazy from crfc.formats.options import ReadOptions
lazy from crfc.formats.sources import Source

FIELDS = ("column", "id_column", "label_column")


class Can(Flag):
    """What a module offers beside `read`, known without importing it."""

    SNIFF = auto()  # whatever the file's name
    WRITE = auto()
    FILL_IN = auto()  # its blocks can be written back as they came, with labels added


class Format(NamedTuple):
    name: str
    load: Callable[[], Any]  # gives the module, which is not imported before
    can: Can = Can(0)
    extensions: tuple[str, ...] = ()
    takes: tuple[str, ...] = ()  # which apply, of FIELDS and "labels"
    kind: Literal["text", "binary", "folder", "object"] = "text"
    clues: str = ""  # its content has one of these characters, or the module need not be loaded


SNIFF, WRITE, FILL_IN = Can
COLUMN_FILES = (".conll", ".tsv", ".bio", ".iob", ".bmes", ".iob2")

# Formats are tried in this order.
TABLE = (
    Format("jsonl", lambda: json_files, SNIFF | WRITE, (".jsonl", ".ndjson"), FIELDS),
    Format("json", lambda: json_files, WRITE, (".json",), FIELDS),
    Format("conllu", lambda: conllu, SNIFF | FILL_IN, (".conllu",), ("label_column",), clues="\t"),
    Format("pubtator", lambda: pubtator, SNIFF, (".pubtator",), clues="|"),
    Format("chip", lambda: chip, SNIFF, clues="|"),
    Format("markup", lambda: markup, SNIFF),
    Format("parallel", lambda: parallel, SNIFF, COLUMN_FILES, ("labels",), clues="\t|"),
    Format("tagged", lambda: tagged, SNIFF, COLUMN_FILES, clues="/|_"),
    Format("tsv", lambda: csv_files, WRITE, (".tsv", ".tab"), FIELDS),
    Format("csv", lambda: csv_files, SNIFF | WRITE, (".csv",), FIELDS),
    Format("excel", lambda: excel, WRITE, (".xlsx", ".xlsm", ".xls", ".ods"), FIELDS, "binary"),
    Format("parquet", lambda: parquet, WRITE, (".parquet", ".pq"), FIELDS, "binary"),
    Format("segmented", lambda: segmented, SNIFF | WRITE),
    Format("words", lambda: word_lines, WRITE),
    Format(
        "columns",
        lambda: columns,
        SNIFF | WRITE | FILL_IN,
        COLUMN_FILES,
        ("column", "label_column"),
    ),
    Format("crfsuite", lambda: crfsuite, FILL_IN),
    Format("text", lambda: text_lines),
    Format("brat", lambda: brat, SNIFF | WRITE, (".ann",), kind="folder"),
    Format("ccks", lambda: ccks, SNIFF, kind="folder"),
    Format("texts", lambda: folders, SNIFF, kind="folder"),
    Format("frame", lambda: frames, takes=FIELDS, kind="object"),
)
FORMATS = frozendict({format.name: format for format in TABLE})
READABLE = tuple(format.name for format in TABLE if format.kind != "object")
WRITABLE = tuple(format.name for format in TABLE if WRITE in format.can)


def extension_of(path: Path) -> str:
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def by_extension(path: Path) -> list[Format]:
    extension = extension_of(path)
    return [format for format in TABLE if extension in format.extensions]


def detect(source: Source, options: ReadOptions) -> Format | None:
    """The format that the user, the name or the content states.

    None for a folder of data files, and for lines that may be columns or raw text.
    """
    if source.path is None:
        return FORMATS["frame"]
    named = FORMATS[options.format] if options.format else None
    if options.labels is not None and not named:
        return FORMATS["parallel"]
    if source.is_folder and named:
        named = FORMATS["texts"] if named.name == "text" else named
        return named if named.kind == "folder" else None
    if named:
        return named
    if not source.is_folder and (candidates := by_extension(source.path)):
        *doubtful, last = candidates
        return next((each for each in doubtful if sniffs(each, source, options)), last)
    kind = "folder" if source.is_folder else "text"
    candidates = [format for format in TABLE if SNIFF in format.can and format.kind == kind]
    return next((each for each in candidates if sniffs(each, source, options)), None)


def sniffs(format: Format, source: Source, options: ReadOptions) -> bool:
    is_possible = not format.clues or any(clue in source.sample for clue in format.clues)
    return is_possible and bool(format.load().sniff(source, options))
