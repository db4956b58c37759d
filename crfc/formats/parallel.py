"""A line of words and a line of their labels: in two files, or side by side in one."""

import re
from collections import Counter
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
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
from crfc.formats.streams import FIELD, has_sequences_of_rows, sample_lines
from crfc.formats.token_lines import head_of
lazy from crfc.formats.label_numbers import with_label_names

BLOCK_LINES, MOST_CELLS = 5000, 6
PADDLE_SEPARATOR = "\x02"  # between the tokens, and the labels, in PaddleNLP's data sets
DIVIDERS = ("\t", " ||| ")
SEVERAL_LABELS = re.compile(r"(?:\t| \|\|\| )[^\t\n \x02]+[ \x02]+\S")
TITLES = r"(?i)(?:text(?:_a)?|words?|tokens?|sentence)\t(?:labels?|tags?|ner_tags)"


class Line(NamedTuple):
    number: int
    words: str
    labels: str
    others: dict[str, str]  # its further cells, by name


@dataclass(frozen=True)
class Sides:
    """How a line divides into cells, and which of them have its words and their labels."""

    divider: str = "\t"
    width: int = 2
    words: int = 0
    labels: int = 1
    has_titles: bool = False

    @classmethod
    def of(cls, sample: str) -> Self | None:
        """None unless most lines have several words, and as many labels."""
        if not SEVERAL_LABELS.search(head_of(sample)):
            return None
        lines = [line.rstrip(" \t") for line in sample_lines(sample)[:200]]
        has_titles = bool(re.fullmatch(TITLES, lines[0].strip()))
        for divider in DIVIDERS:
            rows = [line.split(divider) for line in lines[has_titles:]]
            ((width, _),) = Counter(map(len, rows)).most_common(1) or [(0, 0)]
            # A wider file whose first line has no sequence is a table with a header.
            if width > 2 and (width > MOST_CELLS or max(map(len, map(cells_of, rows[0]))) == 1):
                continue
            for first in range(width):
                for second in reversed(range(first + 1, width)):
                    pairs = [(row[first], row[second]) for row in rows if len(row) == width]
                    if are_labels_first(pairs, len(rows)):
                        return cls(divider, width, second, first, has_titles)
                    if are_labelled(pairs, len(rows)):
                        return cls(divider, width, first, second, has_titles)
        return None


def are_labelled(pairs: list[tuple[str, str]], lines: int) -> bool:
    """Whether the second text of each pair has a label for each word of the first."""
    sides = [(text, cells_of(labels)) for text, labels in pairs]
    sound = [row for text, row in sides if len(words_of(text, len(row))) == len(row) > 1]
    found = Counter(label for row in sound for label in row)
    prefixed = sum(
        count for label, count in found.items() if label[:2] in ("B-", "I-", "M-", "E-", "S-")
    )
    if prefixed:  # "left knee<tab>B-Body Part" is one token
        is_tagset = 4 * (prefixed + found["O"]) >= 3 * found.total() or 2 * found["O"] > len(sound)
    else:
        is_tagset = 2 * len(found) <= found.total() or "O" in found
    return 2 * len(sound) > lines and is_tagset


def are_labels_first(pairs: list[tuple[str, str]], lines: int) -> bool:
    """Words repeat too, so labels are known from them by having far fewer values."""
    first, second = ({cell for pair in pairs for cell in cells_of(pair[k])} for k in (0, 1))
    return 2 * len(first) <= len(second) and are_labelled([pair[::-1] for pair in pairs], lines)


def sniff(source: Source, options: ReadOptions) -> bool:
    return Sides.of(source.sample) is not None


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    if options.labels is None:
        other, lines = source, side_by_side(source, diagnostics)
    else:
        other = Source(options.labels, options.encoding)
        lines = in_step(source, other)
    for block in batched(lines, BLOCK_LINES, strict=False):
        words, labels, kept = [], [], []
        for line in block:
            number, text, tags, others = line
            found = cells_of(tags)
            tokens = words_of(text, len(found))
            if len(tokens) != len(found):
                where = "" if other is source else f" in {other.name}"
                cause = f"there are {len(tokens):,} words, but {len(found):,} labels{where}"
                diagnostics.error("malformed", f"{source.name}, line {number}", cause)
            elif tokens:
                if tokens[0] == "BOS" and tokens[-1] == "EOS":  # as in ATIS
                    tokens, found, others["intent"] = tokens[1:-1], found[1:-1], found[-1]
                    diagnostics.tallies["lines whose BOS and EOS were removed"] += 1
                words.append(tokens)
                labels.append(found)
                kept.append(line)
        if words:
            names = dict.fromkeys(name for line in kept for name in line.others)
            fields = {name: [line.others.get(name) for line in kept] for name in names}
            corpus = Corpus(
                pack_strings(*words),
                None if options.label_column is None else Labelling.of_lists(list(labels)),
                source.name,
                places=Places.numbered(other.name, "line", [line.number for line in kept]),
                ids=fields.pop("column0", None),
                fields=fields,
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
    sides = Sides.of(source.sample) or Sides()
    lines = (each for each in enumerate(source.lines("any"), 1) if each[1].strip())
    if sides.has_titles:
        diagnostics.decisions.append(f"took line {next(lines)[0]} for a header")
    diagnostics.decisions.append("took each line for a sequence's words, beside their labels")
    unused = [k for k in range(sides.width) if k not in (sides.words, sides.labels)]
    for number, line in lines:
        cells = line.rstrip(" \t").split(sides.divider)
        if len(cells) != sides.width:
            cause = f"expected {sides.width} parts, with words and their labels, found {len(cells)}"
            diagnostics.error("malformed", f"{source.name}, line {number}", cause)
            continue
        others = {f"column{k}": cells[k] for k in unused}
        yield Line(number, cells[sides.words], cells[sides.labels].strip(" \t"), others)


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
        yield Line(ours[0], ours[1], theirs[1], {})


def sequences_in(lines: Iterable[str], by_token: bool) -> Iterator[tuple[int, str]]:
    """Each with the number of its first line."""
    for is_empty, group in groupby(enumerate(lines, 1), lambda each: not each[1].strip(" \t")):
        if by_token and not is_empty:
            rows = list(group)
            yield rows[0][0], PADDLE_SEPARATOR.join(text.strip(" \t") for _, text in rows)
        elif not is_empty:
            yield from group
