"""Text with spaces between its words, each written word/TAG. A line is a sequence."""

import re
from collections.abc import Iterator

from crfc.corpus.corpus import Corpus, replaced
from crfc.corpus.diagnostics import Diagnostics
from crfc.formats.options import ReadOptions
from crfc.formats.sources import Source
from crfc.formats.streams import SAMPLE_SIZE, has_sequences_of_rows, sample_rows
lazy from crfc.formats import words

WORD_AND_TAG = re.compile(r".+/[^/\d][^/]*")


def sniff(source: Source, options: ReadOptions) -> bool:
    if "/" not in source.sample[:SAMPLE_SIZE]:
        return False
    rows = sample_rows(source.sample)
    widths = set(map(len, rows))
    tagged = [bool(WORD_AND_TAG.fullmatch(field)) for row in rows for field in row]
    if len(widths) == 1:
        return widths != {1} and all(tagged) and not has_sequences_of_rows(source.sample)
    return 3 * sum(tagged) > 2 * len(tagged)  # a few untagged words are for `read` to report


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    corpus = words.read_tagged(source.text(), source.name, diagnostics, options.task == "segment")
    yield replaced(corpus, labels=None) if options.label_column is None else corpus
