"""`crfc.read`, and the other ways in which users hand over labelled data."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from _crfc.text import Cells
from crfc.corpus import columns, conllu
from crfc.corpus.corpus import Corpus, Tokens
from crfc.corpus.labels import Labelling
from crfc.corpus.text import Path, name_of, read_text, utf8
from crfc.errors import DataError, Error

FORMATS = ("columns", "conllu")

Data = Corpus | Path | Iterable[Tokens]
LabelColumn = int | str | Sequence[int | str] | None


def read(
    path: Path,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    label_column: LabelColumn = "auto",
) -> Corpus:
    """Read a data file; "-" is standard input.

    `format` is "columns" or "conllu", by default according to the file's extension.

    In a column file the label is the last column, or the one that `label_column` numbers from 0.
    The others, in their order, make up the rows of the sequences. In CoNLL-U the label is UPOS,
    or the fields that `label_column` names, such as "UPOS+FEATS". None means no labels.
    """
    source, format = name_of(path), format_of(path, format)
    text, fields = "".join([*read_text(path, encoding), "\n"]), None
    if format == "conllu":
        fields = conllu.label_fields("UPOS" if label_column in ("auto", None) else label_column)
        cells, column = conllu.Block(utf8(text), source, 1, fields).parse(), 1
        if label_column is None:
            return Corpus(without_column(cells, column), None, source)
    else:
        (block,) = columns.blocks([text], source)
        cells, _ = block.parse()
        if label_column is None or not cells.tokens:
            return Corpus(cells, None if label_column is None else [], source)
        column = block.label_index(-1 if label_column == "auto" else label_column)
    labels = Labelling.of_column(cells, column)
    return Corpus(without_column(cells, column), labels, source, fields)


def format_of(path: Path, format: str | None) -> str:
    if format is None:
        return "conllu" if os.fspath(path).lower().endswith(".conllu") else "columns"
    if str(format).lower() not in FORMATS:
        raise Error(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")
    return format.lower()


def without_column(cells: Cells, column: int) -> Cells:
    return cells.select(np.arange(cells.sequences), np.delete(np.arange(cells.columns), column))


def as_corpus(
    data: Data, labels: Iterable[Sequence[Any]] | None = None, label_fields: str | None = None
) -> Corpus:
    """Accept a Corpus, a path, (sequences, labels), or those two as separate arguments."""
    if isinstance(data, Corpus | str | os.PathLike):
        if labels is not None:
            raise Error("labels go with a list of sequences; a file or a Corpus has its own")
        if isinstance(data, Corpus):
            return data
        return read(data, label_column=usual_label_column(data, None, label_fields))
    if labels is not None:
        return Corpus(data, labels)
    if isinstance(data, tuple) and len(data) == 2:
        return Corpus(*data)
    raise DataError("expected a Corpus, a path, or sequences together with their labels")


def usual_label_column(path: Path, format: str | None, label_fields: str | None) -> str:
    """In a CoNLL-U file, look for labels in the fields that the model was trained on."""
    return label_fields if label_fields and format_of(path, format) == "conllu" else "auto"
