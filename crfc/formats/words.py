"""Text with spaces between its words, which may be written word/TAG. A line is a sequence."""

import re
from itertools import accumulate, repeat

from _crfc.text.cells import pack_strings
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.labels import Labelling
from crfc.spans import WORD, Entity

# The People's Daily corpus numbers its paragraphs, and brackets names: [中央/n 电台/n]nt
PARAGRAPH_ID = re.compile(r"^\d{8}-\d\d-\d{3}-\d{3}/m(?!\S)", re.MULTILINE)
COMPOUND = re.compile(r"\[(?!/)((?:[^\[\]\n]|[\[\]]/w\s)*/[A-Za-z]+)\]/?[A-Za-z]+")
UNOPENED_COMPOUND = re.compile(r"/[A-Za-z]+\]/?[A-Za-z]+(?!\S)")
INNER_SLASH = re.compile(r"/(?=[^\s/]*+/)")
TAGGED_LINE = re.compile(r"\s*+(?:[^\s/]++/[^\s/]++(?!\S)\s*+)*+")
HIDDEN_SLASH = "\0"  # no text that we read can contain it


def read_segmented(text: str, source: str) -> Corpus:
    split = {number: line.split() for number, line in enumerate(text.split("\n"), 1)}
    return segmentation({number: words for number, words in split.items() if words}, source)


def read_tagged(text: str, source: str, diagnostics: Diagnostics, segment: bool) -> Corpus:
    words, tags = {}, []
    text = INNER_SLASH.sub(HIDDEN_SLASH, without_markup(text, source, diagnostics))
    for number, line in enumerate(text.split("\n"), 1):
        if not TAGGED_LINE.fullmatch(line):
            bad = next(field for field in line.split() if not TAGGED_LINE.fullmatch(field))
            message = f"expected word/TAG, found {shown(bad.replace(HIDDEN_SLASH, '/'))}"
            diagnostics.error("malformed", f"{source}, line {number}", message)
        elif parts := line.replace("/", " ").split():
            words[number] = parts[::2]
            if HIDDEN_SLASH in line:
                words[number] = " ".join(parts[::2]).replace(HIDDEN_SLASH, "/").split()
            if not segment:
                tags.append(parts[1::2])
    if segment:
        return segmentation(words, source)
    cells = pack_strings(*words.values())
    return Corpus(cells, Labelling.of_lists(list(tags)), source, places=places_of(words, source))


def without_markup(text: str, source: str, diagnostics: Diagnostics) -> str:
    text, diagnostics.tallies["paragraph numbers removed"] = PARAGRAPH_ID.subn("", text)
    opened = "]" in text
    while opened:  # compounds can nest
        text, opened_now = COMPOUND.subn(r"\1", text)
        diagnostics.tallies["bracketed compounds read as their separate words"] += opened_now
        opened = bool(opened_now)
    for match in UNOPENED_COMPOUND.finditer(text) if "]" in text else ():
        line = text.count("\n", 0, match.start()) + 1
        message = f"{shown(match[0])} closes a compound that no [ opens"
        diagnostics.error("malformed", f"{source}, line {line}", message)
    return text


def segmentation(words: dict[int, list[str]], source: str) -> Corpus:
    texts, entities = map("".join, words.values()), map(word_entities, words.values())
    return Corpus(texts, entities, source, places=places_of(words, source))


def word_entities(words: list[str]) -> list[Entity]:
    edges = list(accumulate(map(len, words), initial=0))
    members = zip(edges, edges[1:], repeat(WORD), words, repeat(1.0))
    # Entity() would run Python code for each of a million words.
    return list(map(tuple.__new__, repeat(Entity), members))


def places_of(words: dict[int, list[str]], source: str) -> list[str]:
    return [f"{source}, line {number}" for number in words]
