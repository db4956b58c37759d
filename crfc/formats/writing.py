"""`Corpus.write`, and the writing half of `crfc convert`."""

import os
from collections.abc import Iterable
from itertools import chain
from typing import Any

from crfc._options import checked, checked_options, options_of
from crfc.corpus.corpus import Corpus, given_ids, has_texts, predictions_of
from crfc.corpus.diagnostics import BAD_SPANS, Diagnostics
from crfc.corpus.text import Path
from crfc.errors import Error
from crfc.formats import conversion
from crfc.formats.options import WriteOptions
from crfc.formats.registry import FORMATS, WRITABLE, Format, extension_of
from crfc.formats.targets import Target, check_can_write, formats_for


def write_corpus(corpus: Corpus, path: Path, given: dict[str, Any], bad_spans: str) -> list[str]:
    """Returns the notes."""
    options = WriteOptions(**checked_options(options_of(WriteOptions), given))
    diagnostics = Diagnostics(checked("bad_spans", bad_spans, BAD_SPANS))
    write_blocks([corpus], path, options, diagnostics)
    return diagnostics.notes()


def write_blocks(
    corpora: Iterable[Corpus], path: Path, options: WriteOptions, diagnostics: Diagnostics
) -> None:
    formats = candidates(path, options)
    rest = iter(corpora)
    first = next(rest)
    # A .tsv file is a column file, unless that would lose the ids or fields of texts.
    has_more = given_ids(first) is not None or first.fields or predictions_of(first) is not None
    is_table = has_texts(first) and has_more and not options.for_columns
    format = formats[0] if is_table else formats[-1]
    target = Target(path, format, options, diagnostics)
    format.load().write(conversion.in_blocks(chain([first], rest)), target)


def candidates(path: Path, options: WriteOptions) -> list[Format]:
    formats = formats_for(path, options) or [FORMATS["columns"]] * (extension_of(path) == ".txt")
    if not formats:
        raise Error(
            f"say which form {os.fspath(path)} should have: --to {'|'.join(WRITABLE)} (to= in "
            "Python)"
        )
    check_can_write(path, formats[0])
    return formats
