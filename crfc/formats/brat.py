"""brat standoff folders."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from crfc.corpus.corpus import Corpus, replaced
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.entities import place_of
from crfc.corpus.joining import joined
from crfc.errors import DataError
from crfc.formats import conversion
from crfc.formats.annotations.brat import read_brat
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
from crfc.formats.targets import USE_JSON, Target, encoded
from crfc.spans import Entity

LINE = re.compile(r"[^\r\n]+")


def sniff(source: Source, options: ReadOptions) -> bool:
    return any(Path(source.data).rglob("[!.]*.ann"))


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    corpus = read_brat(source.data, source.encoding, diagnostics, options.offsets)
    yield replaced(corpus, labels=None) if options.label_column is None else corpus


def write(corpora: Iterable[Corpus], target: Target) -> None:
    texts = conversion.as_texts(target.without_fields(corpora), target.diagnostics)
    target.write_folder(files_of(joined(texts)))


def files_of(corpus: Corpus) -> Iterator[tuple[str, bytes]]:
    for index, (text, entities) in enumerate(corpus):
        name, place = f"{index + 1:0{len(str(len(corpus)))}}", place_of(corpus, index)
        yield f"{name}.txt", encoded(text, place)
        yield f"{name}.ann", encoded("".join(standoff_lines(entities, place)), place)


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
