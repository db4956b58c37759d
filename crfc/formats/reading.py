"""`crfc.read`, and the other ways in which users hand over labelled data."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

from crfc._options import checked
from crfc.corpus.corpus import Corpus, Tokens, inputs_of
from crfc.corpus.diagnostics import BAD_SPANS, Diagnostics
from crfc.corpus.text import Path, lines_of, name_of, read_text
from crfc.errors import DataError, Error
from crfc.formats import crfsuite, registry, words
from crfc.formats.annotations import exports
from crfc.formats.annotations.units import OFFSETS
from crfc.formats.registry import TASKS, declared
from crfc.formats.tables import LabelColumn, read_columns, read_conllu
lazy from crfc.formats.annotations.brat import read_brat

NAME_THE_FORMAT = (
    "pass --format segmented if each line is a sentence with spaces between its words, or "
    "--format columns if each is a token and its label (format= in Python)"
)

Data = Corpus | Path | Iterable[Tokens]


def read(
    path: Path,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    label_column: LabelColumn = "auto",
    task: str | None = None,
    bad_spans: str = "error",
    annotator: str | int | None = None,
    offsets: str | None = None,
) -> Corpus:
    """Read a data file or a brat folder; "-" is standard input.

    With spans, a sequence is a raw text or token rows, and its labels are a list of `Entity`.
    The corpus's `notes` count whatever was merged, skipped or moved.

    Parameters
    ----------
    format
        "columns", "conllu", "json" (JSON Lines too), "brat", "tagged" (word/TAG), "segmented",
        "text" or "crfsuite". The last three must be named; the others are recognised.
    label_column
        In a column file the label is the last column, or the one that this numbers from 0. The
        others, in their order, make up the rows of the sequences. Several, as in [1, 2], are the
        layers of a model, in that order. In CoNLL-U the label is UPOS,
        or the fields named, such as "UPOS+FEATS". In any format, None means no labels.
    task
        "segment" takes the words of word/TAG text as the entities, and drops the tags.
    bad_spans
        For a malformed or misaligned span: "error", "skip", or "snap" it to its quoted text.
    annotator
        Whose Label Studio annotations to take, by id or address.
    offsets
        "code-points" or "utf-16", where no quoted text shows what the offsets count.
    """
    diagnostics = Diagnostics(checked("bad_spans", bad_spans, BAD_SPANS))
    corpus = read_with(diagnostics, path, format, encoding, label_column, task, annotator, offsets)
    corpus.notes = diagnostics.notes()
    return corpus


def read_with(
    diagnostics: Diagnostics,
    path: Path,
    format: str | None = None,
    encoding: str = "utf-8",
    label_column: LabelColumn = "auto",
    task: str | None = None,
    annotator: str | int | None = None,
    offsets: str | None = None,
    usual: str | None = None,
) -> Corpus:
    """`read`, reporting to `diagnostics`. `usual` is where a model's training file had labels."""
    segment = task is not None and checked("task", task, TASKS) == "segment"
    offsets = None if offsets is None else checked("offsets", offsets, OFFSETS)
    source, format, labelled = name_of(path), declared(path, format), label_column is not None
    text = "" if format == "brat" else read_text(path, encoding)
    if format is None:
        format = registry.by_content(text)
        if format == "columns" and labelled and registry.may_be_segmented(text):
            if not segment:
                raise doubt(text, source, label_column)
            format = "segmented"
    if format == "columns":
        return read_columns(text, source, label_column, diagnostics, usual)
    if format == "conllu":
        return read_conllu(text, source, label_column, diagnostics, usual)
    if label_column not in ("auto", None):
        raise Error(f"a label column cannot apply to {source}, whose format is {format}")
    if format == "json":
        return exports.read_json(
            text, source, diagnostics, labelled=labelled, annotator=annotator, offsets=offsets
        )
    if format == "text":
        texts = lines_of(text)
        places = [f"{source}, line {number + 1}" for number in range(len(texts))]
        return Corpus(texts, None, source, places=places)
    if format == "brat":
        corpus = read_brat(path, encoding, diagnostics, offsets)
    elif format == "crfsuite":
        corpus = crfsuite.read_items(text, source, diagnostics)
    elif format == "tagged":
        corpus = words.read_tagged(text, source, diagnostics, segment)
    else:
        corpus = words.read_segmented(text, source)
    return corpus if labelled else Corpus(inputs_of(corpus), None, source, places=corpus.places)


def doubt(text: str, source: str, label_column: LabelColumn) -> DataError:
    """Names the first bad row if there is one, as this may be a damaged column file."""
    try:
        read_columns(text, source, label_column, Diagnostics())
    except DataError as error:
        return DataError(f"{error}; {NAME_THE_FORMAT}")
    return DataError(f"{source} could be columns or segmented text; {NAME_THE_FORMAT}")


def as_corpus(
    data: Data,
    labels: Iterable[Sequence[Any]] | None = None,
    label_fields: str | None = None,
    bad_spans: str = "error",
    task: str | None = None,
) -> Corpus:
    """Accept a Corpus, a path, (sequences, labels), or those two as separate arguments."""
    if isinstance(data, Corpus | str | os.PathLike):
        if labels is not None:
            raise Error("labels go with a list of sequences; a file or a Corpus has its own")
        if isinstance(data, Corpus):
            return data
        diagnostics = Diagnostics(bad_spans)
        corpus = read_with(diagnostics, data, task=task, usual=label_fields)
        corpus.notes = diagnostics.notes()
        return corpus
    if labels is not None:
        return Corpus(data, labels)
    if isinstance(data, tuple) and len(data) == 2:
        return Corpus(*data)
    raise DataError("expected a Corpus, a path, or sequences together with their labels")
