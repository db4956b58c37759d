"""`crfc.read`, and the other ways in which users hand over labelled data."""

import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from _crfc.text import Cells
from crfc.corpus import columns
from crfc.corpus.corpus import Corpus, Labelling, Tokens
from crfc.corpus.text import Path, name_of, read_text
from crfc.errors import DataError, Error

FORMATS = ("columns",)

Data = Corpus | Path | tuple[Iterable[Tokens], Iterable[Any]] | Iterable[Tokens]


def read(
    path: Path,
    *,
    format: str | None = None,
    encoding: str = "utf-8",
    label_column: int | None = -1,
) -> Corpus:
    """Read a data file; "-" is standard input.

    `label_column` counts from 0, or from the end if negative; None means that there are no
    labels. The other columns, in their order, make up the rows of the sequences.
    """
    check_format(format)
    source = name_of(path)
    (block,) = columns.blocks(["".join([*read_text(path, encoding), "\n"])], source)
    cells, _ = block.parse()
    if label_column is None or not cells.tokens:
        return Corpus(cells, None if label_column is None else [], source)
    if cells.columns == 1:
        raise DataError(
            f"{source}, line {block.defining_line}: a row needs a token and a label, separated by "
            "spaces or tabs, but this has one column"
        )
    rest = without_column(cells, label_column, source)
    return Corpus(rest, Labelling.of_column(cells, label_column % cells.columns), source)


def check_format(format: str | None) -> None:
    if format is not None and format.lower() not in FORMATS:
        raise Error(f"unknown format {format!r}; choose from {', '.join(FORMATS)}")


def without_column(cells: Cells, column: int, source: str) -> Cells:
    if not isinstance(column, int) or not -cells.columns <= column < cells.columns:
        raise DataError(
            f"{source} has no label column {column!r}: its columns are 0 to {cells.columns - 1}"
        )
    return cells.select(np.arange(cells.sequences), np.delete(np.arange(cells.columns), column))


def as_corpus(data: Data, labels: Iterable[Sequence[Any]] | None = None) -> Corpus:
    """Accept a Corpus, a path, (sequences, labels), or those two as separate arguments."""
    if isinstance(data, Corpus | str | os.PathLike):
        if labels is not None:
            raise Error("labels go with a list of sequences; a file or a Corpus has its own")
        return data if isinstance(data, Corpus) else read(data)
    if labels is not None:
        return Corpus(data, labels)  # type: ignore[arg-type]
    if isinstance(data, tuple) and len(data) == 2:
        return Corpus(*data)
    raise DataError("expected a Corpus, a path, or sequences together with their labels")
