"""Pretrained vectors, in the text formats of word2vec, GloVe and fastText.

Each line is a word and its numbers. word2vec and fastText put a line before them, with the count
of words and that of dimensions. All three write the most frequent words first.
"""

import re
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from _crfc.representations.vector_lines import read_lines
from _crfc.text.cells import Cells
from crfc._arrays import Floats
from crfc.corpus.text import Path, name_of, read_bytes
from crfc.errors import DataError
from crfc.representations.algebra import leading_axes, product, unit_rows
from crfc.representations.counting import Report
from crfc.representations.lexicon import (
    FIRST_COLUMN,
    Lexicon,
    Spellings,
    check_coverage,
    first_of_each,
)

MOST_WORDS, MOST_NUMBERS = 200_000, 1 << 26  # that are kept; later lines are only checked
MOST_DIMENSIONS, LONGEST_LINE = 4096, 1 << 20
DIMENSIONS = 128  # that are kept, by a PCA
PCA_SAMPLE = 30_000
COMMONEST = 64  # words, whose ranks share a bin
LINES_BETWEEN_REPORTS = 100_000
HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})\s*")
NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII)
CONTROL = re.compile(rb"[\x00-\x08]")


def read(
    path: Path,
    tokens_of: Callable[[list[str]], Cells],
    labelled: Cells,
    longest: int,
    report: Report,
) -> Iterator[Lexicon]:
    """One for each length, up to `longest`, that words have in tokens. `labelled` is normalised."""
    words, vectors = read_vectors(path, report)
    cells = tokens_of(words)
    lengths = np.diff(np.frombuffer(cells.offsets, np.int64)) * vectors.any(axis=1)
    chosen = [np.flatnonzero(lengths == length) for length in range(1, longest + 1)]
    found = [Spellings.of(cells.select(rows, FIRST_COLUMN), n) for n, rows in enumerate(chosen, 1)]
    advice = "the vectors must be for their language, with the most frequent words first"
    check_coverage(found, labelled, f"the embedding file {name_of(path)}", advice)
    for rows, spellings in zip(chosen, found, strict=True):
        if len(rows):
            ranks = rows[first_of_each(spellings.items)]
            bins = {"rank": np.log2(ranks + COMMONEST).astype(np.int32)}
            if spellings.length == 1:
                bins["case"] = spellings.cases()
            yield Lexicon(spellings, reduced(vectors[ranks]), bins)


def reduced(vectors: Floats) -> Floats:
    """`unit_rows`, less their mean, along their principal axes."""
    vectors = unit_rows(vectors)
    vectors -= vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    vectors = unit_rows(vectors)
    if vectors.shape[1] <= DIMENSIONS:
        return vectors
    sample = vectors[:: len(vectors) // PCA_SAMPLE + 1]
    covariance = product(sample.T, sample)
    _, axes = leading_axes(lambda basis: product(covariance, basis), len(covariance), DIMENSIONS)
    return unit_rows(vectors @ unit_rows(axes.T).T)


def read_vectors(path: Path, report: Report) -> tuple[list[str], Floats]:
    """The first words and their vectors. Raises DataError for any damaged line."""
    blocks, name = whole_lines(path), name_of(path)
    line, block = next(((n, block) for n, block in blocks if block.strip()), (1, b""))
    if not block:
        raise DataError(f"{name} has no vectors")
    line, block = line + block.count(b"\n", 0, len(block) - len(block.lstrip())), block.lstrip()
    first, _, rest = block.partition(b"\n")
    promised, width = None, len(first.split()) - 1
    if header := HEADER.fullmatch(first):
        promised, width, line, block = int(header[1]), int(header[2]), line + 1, rest
    if not 0 < width <= MOST_DIMENSIONS:
        check_text(first, f"{name}, line {line}")
        raise DataError(
            f"{name}, line {line - bool(header)}: expected a word with 1 to {MOST_DIMENSIONS:,} "
            f"numbers, separated by spaces, but found {width:,}"
        )

    most, words, parts, total = min(MOST_WORDS, MOST_NUMBERS // width), list[str](), [], 0
    for start, lines in chain([(line, block)] if block else [], blocks):
        new_words, vectors, count = read_block(lines, width, name, start)
        if room := most - len(words):
            words += new_words[:room]
            parts.append(vectors[:room])
        if (total + count) // LINES_BETWEEN_REPORTS > total // LINES_BETWEEN_REPORTS:
            report(f"reading embeddings, {total + count:,} words")
        total, line = total + count, start + lines.count(b"\n")
    if promised not in (None, total):
        raise DataError(
            f"{name}, line {line - 1}: the file ends after {total:,} words, but its first line "
            f"announces {promised:,}; if you changed it on purpose, remove the first line"
        )
    if not words:
        raise DataError(f"{name} has no vectors")
    return words, np.concatenate(parts)


def whole_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Blocks that end with a line break, each with the number of its first line."""
    line, pending = 1, b""
    for piece in read_bytes(path):
        pending += piece
        if cut := pending.rfind(b"\n") + 1:
            block, pending = pending[:cut], pending[cut:]
            yield line, block.removeprefix(b"\xef\xbb\xbf") if line == 1 else block
            line += block.count(b"\n")
        elif len(pending) > LONGEST_LINE:
            check_text(pending[:1000], f"{name_of(path)}, line {line}")
            raise DataError(f"{name_of(path)}, line {line}: this is too long for one vector")
    if pending:
        yield line, pending + b"\n"


def read_block(block: bytes, width: int, name: str, line: int) -> tuple[list[str], Floats, int]:
    """Its words and their vectors; and its count of entries, with those that no token can be."""
    vectors = np.empty((block.count(b"\n"), width), np.float32)
    starts, lengths = read_lines(block, vectors)
    words, skipped = [], 0
    for number, (start, length) in enumerate(zip(starts.tolist(), lengths.tolist(), strict=False)):
        try:
            if length:
                words.append(block[start : start + length].decode())
            elif (text := block[start : starts[number + 1]]).strip():
                check_unusual(text, width, f"{name}, line {line + number}")
                skipped += 1
        except UnicodeError:
            raise DataError(
                f"{name}, line {line + number}: this is not UTF-8; save the vectors as UTF-8 text"
            ) from None
    return words, vectors[lengths > 0], len(words) + skipped


def check_unusual(line: bytes, width: int, place: str) -> None:
    """Real files have a few words that are blank or hold spaces. Anything else is damage."""
    check_text(line, place)
    fields = [field.decode() for field in line.split()]
    after = fields if line[:1].isspace() else fields[1:]
    are_numbers = [bool(NUMBER.fullmatch(each)) and abs(float(each)) < 1e30 for each in after]
    if len(after) >= width and all(are_numbers[-width:]) and not any(are_numbers[:-width]):
        return
    if not all(are_numbers):
        raise DataError(
            f"{place}: expected a word and {width} numbers, but found "
            f"{after[are_numbers.index(False)]!r:.30} in place of a number"
        )
    raise DataError(f"{place}: expected a word and {width} numbers, but found {len(after)} numbers")


def check_text(line: bytes, place: str) -> None:
    if CONTROL.search(line) or line.decode(errors="replace").count("\ufffd") > len(line) / 8:
        raise DataError(
            f"{place}: this is binary data, not text; embeddings must be a UTF-8 text file in the "
            "format of word2vec, GloVe or fastText (.vec or .txt, not .bin or .zip), and a gzipped "
            "one must be named .gz"
        )
