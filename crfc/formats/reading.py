"""`crfc.read`, and the other ways in which users hand over labelled data."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

from crfc.corpus.corpus import Corpus, Tokens, given_labels
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.text import Path
from crfc.errors import DataError, Error
from crfc.formats.options import BadSpans, LabelColumn, ReadOptions
from crfc.formats.registry import FIELDS, FORMATS, Format, detect
from crfc.formats.sources import Source
lazy from crfc.corpus.joining import joined
lazy from crfc.corpus.stray_labels import check_labels, checked_blocks
lazy from crfc.formats import folders, frames

Data = Corpus | Path | Iterable[Tokens]


def read(
    path: Any,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    column: str | Sequence[str] | None = None,
    label_column: LabelColumn = "auto",
    id_column: str | None = None,
    labels: Path | None = None,
    label_names: Sequence[str] | None = None,
    task: Literal["pos", "segment"] | None = None,
    bad_spans: BadSpans = "error",
    empty: Literal["keep", "skip"] | None = None,
    annotator: str | int | None = None,
    offsets: Literal["code-points", "utf-16"] | None = None,
) -> Corpus:
    """Read a file, a folder, a list of records or a data frame, or a list of any of those.

    "-" is standard input. With spans, a sequence is a raw text or token rows, and its labels are
    a list of `Entity`. The corpus's `notes` count whatever was merged, skipped or moved.

    Parameters
    ----------
    format
        Such as "columns", "conllu", "json", "csv", "excel", "parquet", "brat" or "tagged"
        (word/TAG). Those are recognised, whereas "segmented", "text" and "crfsuite" must be named.
    column, id_column
        The fields of a record that hold its text or tokens, and its id. Several columns make up
        the rows of the tokens.
    label_column
        The field of a record that holds its spans or tags. In a column file the label is the last
        column, or the one that this numbers from 0, and the others make up the rows. Several, as
        in [1, 2], are the layers of a model, in that order. In CoNLL-U the label is UPOS, or the
        fields named, such as "UPOS+FEATS". In any format, None means no labels.
    labels
        A file with a line of labels for each line of words.
    label_names
        The names of labels that are given as numbers, from that of 0 on.
    task
        "segment" takes the words of word/TAG text as the entities, and drops the tags.
    bad_spans
        For a malformed or misaligned span: "error", "skip", or "snap" it to its quoted text.
    empty
        "keep" a record with an empty list of spans as a text with no entities, or "skip" it.
    annotator
        Whose annotations to take, by id or address, or "first".
    offsets
        "code-points" or "utf-16", where no quoted text shows what the offsets count.
    """
    given = dict(locals())
    return read_corpus(given.pop("path"), ReadOptions.of(given))


def read_corpus(data: Any, options: ReadOptions, diagnostics: Diagnostics | None = None) -> Corpus:
    diagnostics = diagnostics or Diagnostics(options.bad_spans)
    corpus = joined(joined(blocks, one_file=True) for blocks in files(data, options, diagnostics))
    corpus.notes = diagnostics.notes()
    return corpus


def read_blocks(data: Any, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    """What `read` gives, a megabyte or so at a time. Checks of a whole file come at its end.

    There is at least one block. A block may continue the last document of the one before, if
    they have the same `source`.
    """
    for blocks in files(data, options, diagnostics):
        yield from blocks


def files(data: Any, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Iterator[Corpus]]:
    for source, format in detected(data, options, diagnostics):
        yield blocks_of(source, format or FORMATS["columns"], options, diagnostics)


def blocks_of(
    source: Source, format: Format, options: ReadOptions, diagnostics: Diagnostics
) -> Iterator[Corpus]:
    corpus, corpora = None, format.load().read(source, options, diagnostics)
    if options.label_column is not None and format.name != "crfsuite":
        corpora = checked_blocks(corpora, diagnostics, token_lines=format.name == "columns")
    for corpus in corpora:
        yield corpus
    if corpus is None:
        yield Corpus([], None if options.label_column is None else [], source.name)


def detected(
    data: Any, options: ReadOptions, diagnostics: Diagnostics, is_live: bool = False
) -> Iterator[tuple[Source, Format | None]]:
    """Each file or object with its format, if that is known. A folder of data files is opened."""
    items = list(data) if is_several(data) else [data]
    if options.labels is not None and len(items) > 1:
        raise Error("a file of labels goes with one file of words; read the others apart")
    for item in items:
        if isinstance(item, str | os.PathLike) and item != "-":
            os.stat(item)  # a missing file is to be found before any work
    pending = items[::-1]
    while pending:
        source = Source(pending.pop(), options.encoding, is_live)
        format = detect(source, options)
        if format is None and source.is_folder:
            pending += reversed(folders.data_files(source, options, diagnostics))
            continue
        if format and len(items) == 1:
            check_options(source, format, options)
        yield source, format


def is_several(data: Any) -> bool:
    """Whether a list holds sources, and not records."""
    if not isinstance(data, list | tuple) or not data:
        return False
    first = data[0]
    is_records = isinstance(first, list) and all(isinstance(each, Mapping) for each in first)
    return isinstance(first, str | os.PathLike) or is_records or frames.is_frame(first)


def check_options(source: Source, format: Format, options: ReadOptions) -> None:
    for name in (*FIELDS, "labels"):
        if name not in format.takes and getattr(options, name) not in (None, "auto"):
            raise Error(
                f"--{name.replace('_', '-')} ({name}= in Python) cannot apply to {source.name}, "
                f"whose format is {format.name}"
            )


def as_corpus(
    data: Data,
    labels: Iterable[Sequence[Any]] | None = None,
    label_fields: str | None = None,
    bad_spans: str = "error",
    task: str | None = None,
) -> Corpus:
    """Accept a Corpus, a path, records, a frame, (sequences, labels), or those two apart."""
    if labels is not None:
        if isinstance(data, Corpus | str | os.PathLike):
            raise Error("labels go with a list of sequences; a file or a Corpus has its own")
        return with_checked_labels(Corpus(data, labels))
    if isinstance(data, Corpus):
        return with_checked_labels(data)
    if isinstance(data, tuple) and len(data) == 2:
        return with_checked_labels(Corpus(*data))
    if isinstance(data, str | os.PathLike) or frames.is_frame(data) or frames.is_records(data):
        given = {"bad_spans": bad_spans, "task": task, "default_label_column": label_fields}
        return read_corpus(data, ReadOptions.of(given))
    raise DataError(
        "expected a Corpus, a path, records, a data frame, or sequences together with their "
        "labels; crfc.read takes several paths"
    )


def with_checked_labels(corpus: Corpus) -> Corpus:
    """A reader has checked the labels that it packed."""
    if isinstance(given_labels(corpus), list):
        check_labels(corpus)
    return corpus
