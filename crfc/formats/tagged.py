"""A sequence on each line, with each word written word/TAG, word|POS|TAG or word_TAG."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from _crfc.text.cells import pack_rows, pack_strings
from crfc.corpus.corpus import Corpus, replaced
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.labels import Labelling
from crfc.corpus.tokens import UNSPACED
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
from crfc.formats.streams import LINE_END, has_sequences_of_rows, sample_rows
from crfc.formats.token_lines import head_of
from crfc.schemes import outside_label
lazy from crfc.corpus.tagsets import with_plain_scheme
lazy from crfc.formats.label_numbers import with_label_names
lazy from crfc.formats.words import Words, as_text, places_of

# What follows the last separator. After a slash a digit would be that of a date or a fraction.
TAGS = {"/": r"[^/\d][^/]*", "|": r"[^|]+", "_": r"[A-Z][A-Z\d$+-]*|\W+"}
# The People's Daily corpus numbers its paragraphs, and brackets names: [中央/n 电台/n]nt
PARAGRAPH_ID = r"(?m)^\d{8}-\d\d-\d{3}-\d{3}/m(?!\S)"
COMPOUND = r"\[(?!/)((?:[^\[\]\n]|[\[\]]/w\s)*/[A-Za-z]+)\]/?[A-Za-z]+"
UNOPENED_COMPOUND = r"/[A-Za-z]+\]/?[A-Za-z]+(?!\S)"
HIDDEN = "\0"  # stands for a separator inside a word. No text that we read can contain it.


@dataclass(frozen=True)
class Spelling:
    """A word is followed by so many cells, each after the separator. The last is its label."""

    separator: str
    cells: int

    @classmethod
    def of(cls, sample: str) -> Self | None:
        """None unless the text is unmistakably tagged."""
        head = head_of(sample)
        separators = [each for each in TAGS if 3 * head.count(each) > 2 * len(head.split()) > 0]
        rows = sample_rows(sample) if separators else []
        fields, widths = [field for row in rows for field in row][:2000], set(map(len, rows))
        for separator in separators:
            pattern = re.compile(f".+{re.escape(separator)}(?:{TAGS[separator]})")
            tagged = sum(bool(pattern.fullmatch(field)) for field in fields)
            if len(widths) == 1:
                fits = widths != {1} and tagged == len(fields) and not has_sequences_of_rows(sample)
            else:  # a few untagged words are for `read` to report
                fits = 3 * tagged > 2 * len(fields)
            if fits:
                counts = Counter(field.count(separator) for field in fields)
                ((cells, count),) = counts.most_common(1)
                return cls(separator, cells if 10 * count >= 9 * len(fields) else 1)
        return None

    def split(self, text: str, first_line: int, source: str, diagnostics: Diagnostics) -> Words:
        """For each line, the cells of each word in turn."""
        mark, cells = re.escape(self.separator), self.cells
        text = re.sub(rf"{mark}(?=(?:[^\s{mark}]*+{mark}){{{cells}}})", HIDDEN, text)
        sound = re.compile(rf"\s*+(?:[^\s{mark}]++(?:{mark}[^\s{mark}]++){{{cells}}}(?!\S)\s*+)*+")
        lines = {}
        for number, line in enumerate(text.split("\n"), first_line):
            if not sound.fullmatch(line):
                bad = next(field for field in line.split() if not sound.fullmatch(field))
                form = self.separator.join(["word", *["POS"] * (cells - 1), "TAG"])
                message = f"expected {form}, found {shown(bad.replace(HIDDEN, self.separator))}"
                diagnostics.error("malformed", f"{source}, line {number}", message)
            elif parts := line.replace(self.separator, " ").replace(HIDDEN, self.separator).split():
                lines[number] = parts
        return lines


def sniff(source: Source, options: ReadOptions) -> bool:
    return Spelling.of(source.sample) is not None


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    name, outside = source.name, None
    spelling = Spelling.of(source.sample) or Spelling(max(TAGS, key=source.sample.count), 1)
    width = spelling.cells + 1
    for line, text in source.blocks(LINE_END):
        if spelling.separator == "/":
            text = without_markup(text, line, name, diagnostics)
        if not (lines := spelling.split(text, line, name, diagnostics)):
            continue
        words = {number: parts[::width] for number, parts in lines.items()}
        if options.task == "segment":
            corpus = as_text(words, name)
        else:
            tags = Labelling.of_lists([parts[width - 1 :: width] for parts in lines.values()])
            if outside is None and (outside := phrase_outside(words, tags) * (width == 2)):
                diagnostics.decisions.append(f"took each phrase not tagged {outside} for an entity")
            if outside:
                corpus = as_text(words, name, tags, outside)
            else:
                corpus = with_label_names(as_rows(lines, words, tags, width, name), options)
        yield replaced(corpus, labels=None) if options.label_column is None else corpus


def as_rows(lines: Words, words: Words, tags: Labelling, width: int, source: str) -> Corpus:
    if width == 2:
        cells = pack_strings(*words.values())
    else:
        columns = ([parts[k::width] for k in range(width - 1)] for parts in lines.values())
        cells = pack_rows([list(zip(*each, strict=True)) for each in columns], width - 1, True)
    return Corpus(cells, tags, source, places=places_of(words, source))


def phrase_outside(words: Words, tags: Labelling) -> str:
    """The outside tag, if the words are phrases of a text without spaces, as in MSRA. Else ""."""
    outside = outside_label(tags.names)
    if not outside or (len(tags.names) > 1 and with_plain_scheme(tags).plain_scheme != "IO"):
        return ""
    sample = [word for row in list(words.values())[:200] for word in row]
    text = "".join(sample)
    is_unspaced = 2 * len(re.findall(UNSPACED, text)) > len(text)
    return outside if is_unspaced and len(text) > 1.05 * len(sample) else ""


def without_markup(text: str, first_line: int, source: str, diagnostics: Diagnostics) -> str:
    text, removed = re.subn(PARAGRAPH_ID, "", text)
    diagnostics.tallies["paragraph numbers removed"] += removed
    opened = "]" in text
    while opened:  # compounds can nest
        text, opened_now = re.subn(COMPOUND, r"\1", text)
        diagnostics.tallies["bracketed compounds read as their separate words"] += opened_now
        opened = bool(opened_now)
    for match in re.finditer(UNOPENED_COMPOUND, text) if "]" in text else ():
        line = first_line + text.count("\n", 0, match.start())
        message = f"{shown(match[0])} closes a compound that no [ opens"
        diagnostics.error("malformed", f"{source}, line {line}", message)
    return text
