"""Text with spaces between its words. A line is a sequence."""

from collections import Counter
from collections.abc import Iterable, Iterator

from crfc.corpus.corpus import Corpus, replaced
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.errors import DataError
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
from crfc.formats.streams import (
    LINE_END,
    SAMPLE_SIZE,
    has_sequences_of_rows,
    sample_lines,
    sample_rows,
)
from crfc.schemes import Tagset
from crfc.spans import WORD, Entity
lazy from crfc.corpus.entities import described, place_of
lazy from crfc.formats import conversion, words
lazy from crfc.formats.targets import USE_JSON, Target, encoded, keeping_first_mark


def sniff(source: Source, options: ReadOptions) -> bool:
    is_wanted = options.task == "segment" and options.label_column is not None
    return is_wanted and may_be_segmented(source.sample)


def may_be_segmented(text: str) -> bool:
    """Whether the lines look more like sentences than like rows that end in a label."""
    rows = [row for row in sample_rows(text) if not row[0].startswith("#")]
    last = [row[-1] for row in rows]
    if not rows or max(map(len, rows)) == 1 or Tagset.parse(sorted(set(last))):
        return False
    if 4 * sum(0 < line.count("\t") < 4 for line in sample_lines(text)) >= 3 * len(rows):
        return False  # the cells between the tabs may hold spaces
    ((_, modal),) = Counter(map(len, rows)).most_common(1)
    if modal < len(rows):
        return 4 * modal < 3 * len(rows)
    unspaced_script = not any(field.isascii() for field in last)
    return unspaced_script and "\t" not in text[:SAMPLE_SIZE] and not has_sequences_of_rows(text)


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    for first, text in source.blocks(LINE_END):
        lines = enumerate(map(str.split, text.split("\n")), first)
        corpus = words.as_text({number: row for number, row in lines if row}, source.name)
        yield replaced(corpus, labels=None) if options.label_column is None else corpus


def write(corpora: Iterable[Corpus], target: Target) -> None:
    texts = conversion.as_texts(target.without_fields(corpora), target.diagnostics, WORD)
    target.write(keeping_first_mark(map(lines_of, texts)))


def lines_of(corpus: Corpus) -> bytes:
    return b"".join(line_of(*corpus[n], place_of(corpus, n)) for n in range(len(corpus)))


def line_of(text: str, words: list[Entity], place: str) -> bytes:
    position = 0
    for word in [*words, Entity(len(text), len(text), WORD, "end")]:
        if word.label != WORD or word.start < position or word.text.split() != [word.text]:
            cause = f"{described(word)} is not a separate, unspaced span labelled {WORD!r}"
        elif gap := text[position : word.start].strip():
            cause = f"{shown(gap)} is in no word"
        else:
            position = word.end
            continue
        raise DataError(f"{place}: {cause}, so this is no segmentation; {USE_JSON}")
    return encoded(" ".join(word.text for word in words) + "\n", place)
