"""A line of words and a line of their labels: in two files, or side by side in one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import batched, groupby, zip_longest
from typing import NamedTuple, Self

from _crfc.text.cells import pack_strings
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.labels import Labelling
from crfc.corpus.places import Places
from crfc.errors import DataError
from crfc.formats.column_shape import head_of
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
from crfc.formats.streams import FIELD, has_sequences_of_rows, sample_lines
lazy from crfc.formats.label_numbers import with_label_names

BLOCK_LINES = 5000
PADDLE_SEPARATOR = "\x02"  # between the tokens, and the labels, in PaddleNLP's data sets
DIVIDERS = ("\t", " ||| ")
SEVERAL_LABELS = re.compile(r"(?:\t| \|\|\| )[^\t\n \x02]+[ \x02]+\S")
TITLES = re.compile(r"(?:text(?:_a)?|words?|tokens?|sentence)\t(?:labels?|tags?|ner_tags)", re.I)


class Line(NamedTuple):
    number: int
    words: str
    labels: str


@dataclass(frozen=True)
class Sides:
    """How a line divides into its words and their labels."""

    divider: str
    has_titles: bool

    @classmethod
    def of(cls, sample: str) -> Self | None:
        """None unless most lines have several words, and as many labels."""
        if not SEVERAL_LABELS.search(head_of(sample)):
            return None
        lines = sample_lines(sample)[:200]
        has_titles = bool(lines and TITLES.fullmatch(lines[0].strip()))
        lines = lines[has_titles:]
        for divider in DIVIDERS:
            pairs = [x.rstrip("\t").split(divider) for x in lines if divider in x]
            labels = [(pair[0], cells_of(pair[1])) for pair in pairs if len(pair) == 2]
            sound = [row for text, row in labels if len(words_of(text, len(row))) == len(row) > 1]
            found = [label for row in sound for label in row]
            is_tagset = 2 * len({*found}) <= len(found) or "O" in found
            if 2 * len(sound) > len(lines) and is_tagset:
                return cls(divider, has_titles)
        return None


def sniff(source: Source, options: ReadOptions) -> bool:
    return options.labels is not None or Sides.of(source.sample) is not None


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    if options.labels is None:
        other, lines = source, side_by_side(source, diagnostics)
    else:
        other = Source(options.labels, options.encoding)
        lines = in_step(source, other)
    for block in batched(lines, BLOCK_LINES, strict=False):
        words, labels, numbers, intents = [], [], [], []
        for number, text, tags in block:
            found = cells_of(tags)
            tokens, intent = words_of(text, len(found)), None
            if len(tokens) != len(found):
                where = "" if other is source else f" in {other.name}"
                cause = f"there are {len(tokens):,} words, but {len(found):,} labels{where}"
                diagnostics.error("malformed", f"{source.name}, line {number}", cause)
            elif tokens:
                if tokens[0] == "BOS" and tokens[-1] == "EOS":  # as in ATIS
                    tokens, found, intent = tokens[1:-1], found[1:-1], found[-1]
                    diagnostics.tallies["lines whose BOS and EOS were removed"] += 1
                words.append(tokens)
                labels.append(found)
                numbers.append(number)
                intents.append(intent)
        if words:
            corpus = Corpus(
                pack_strings(*words),
                None if options.label_column is None else Labelling.of_lists(list(labels)),
                source.name,
                places=Places.numbered(other.name, "line", numbers),
                fields={"intent": intents} if any(intents) else None,
            )
            yield corpus if options.label_column is None else with_label_names(corpus, options)


def cells_of(text: str) -> list[str]:
    return text.split(PADDLE_SEPARATOR) if PADDLE_SEPARATOR in text else FIELD.findall(text)


def words_of(text: str, count: int) -> list[str]:
    """Its characters, if the text is in a script without spaces and has one for each label."""
    words = cells_of(text)
    if len(words) < count and not text.isascii():
        return next((list(each) for each in (text, text.strip()) if len(each) == count), words)
    return words


def side_by_side(source: Source, diagnostics: Diagnostics) -> Iterator[Line]:
    sides = Sides.of(source.sample) or Sides("\t", False)
    lines = (each for each in enumerate(source.lines("any"), 1) if each[1].strip())
    if sides.has_titles:
        diagnostics.decisions.append(f"took line {next(lines)[0]} for a header")
    diagnostics.decisions.append("took each line for a sequence's words, and then their labels")
    for number, line in lines:
        words, _, labels = line.rstrip(" \t").partition(sides.divider)
        yield Line(number, words, labels.strip(" \t"))


def in_step(words: Source, labels: Source) -> Iterator[Line]:
    """Empty lines count for nothing, unless each file has a token on each line."""
    by_token = has_sequences_of_rows(labels.sample) and all(
        len(cells_of(line)) == 1 for line in sample_lines(labels.sample)
    )
    sides = (sequences_in(each.lines("any"), by_token) for each in (words, labels))
    for ours, theirs in zip_longest(*sides):
        if ours is None or theirs is None:
            longer, shorter = (labels, words) if ours is None else (words, labels)
            number, _ = ours or theirs
            raise DataError(
                f"{longer.name}, line {number}: {shorter.name} has no line for this one"
            )
        yield Line(ours[0], ours[1], theirs[1])


def sequences_in(lines: Iterable[str], by_token: bool) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line."""
    for is_empty, group in groupby(enumerate(lines, 1), lambda each: not each[1].strip(" \t")):
        if by_token and not is_empty:
            rows = list(group)
            yield rows[0][0], PADDLE_SEPARATOR.join(text.strip(" \t") for _, text in rows)
        elif not is_empty:
            yield from group
