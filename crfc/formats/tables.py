"""Column files and CoNLL-U to a Corpus: which cells are labels, and which are input."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from _crfc.text.cells import Cells
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.labels import LabelColumns, Labelling
from crfc.corpus.text import utf8
from crfc.errors import DataError
from crfc.formats import columns, conllu
from crfc.formats.salvage import salvage

LabelColumn = int | str | Sequence[int | str] | None


def read_columns(
    text: str,
    source: str,
    label_column: LabelColumn,
    diagnostics: Diagnostics,
    usual: str | None = None,
) -> Corpus:
    """`usual` has a model's label columns. A file that nests less deeply lacks the last."""
    block = columns.block_of(text, source)
    cells, starts, places = parsed(
        block.text,
        source,
        lambda rows, line: replace(block, text=rows, first_line=line).parse(),
        diagnostics,
    )
    documents = dict.fromkeys(start for start, _ in starts)
    if label_column is None or not cells.tokens:
        return Corpus(cells, None if label_column is None else [], source, documents=documents)
    if label_column == "auto":
        label_column = -1
        if usual and usual[0].isdigit():
            label_column = [n for n in usual.split(",") if int(n) < block.columns] or usual
    chosen = label_indices(block, label_column)
    fields = None if chosen == [cells.columns - 1] else ",".join(map(str, chosen))
    labels = LabelColumns(tuple(Labelling.of_column(cells, column) for column in chosen))
    return Corpus(
        without_column(cells, chosen), labels, source, fields, places, documents=documents
    )


def read_conllu(
    text: str, source: str, label_column: LabelColumn, diagnostics: Diagnostics, usual: str | None
) -> Corpus:
    usual = usual if usual and not usual[0].isdigit() else "UPOS"
    fields = conllu.label_fields(usual if label_column in ("auto", None) else label_column)
    cells, starts, places = parsed(
        text + "\n",
        source,
        lambda rows, line: conllu.Block(utf8(rows), source, line, fields).parse_documents(),
        diagnostics,
    )
    forms, documents = without_column(cells, 1), {start: id or None for start, id in starts}
    if label_column is None:
        return Corpus(forms, None, source, documents=documents)
    return Corpus(forms, Labelling.of_column(cells, 1), source, fields, places, documents=documents)


def parsed(
    text: str,
    source: str,
    parse: Callable[[str, int], tuple[Cells, list[tuple[int, str]]]],
    diagnostics: Diagnostics,
) -> tuple[Cells, list[tuple[int, str]], list[str] | None]:
    """The rows and documents. When every fault is to be listed, also where each sequence begins."""
    if not diagnostics.keep_going:
        return *parse(text, 1), None
    text, places = salvage(text, source, parse, diagnostics)
    cells, starts = parse(text, 1)
    # A CoNLL-U sentence can be all comments.
    return cells, starts, places if len(places) == cells.sequences else None


def label_indices(block: columns.Block, choice: LabelColumn) -> list[int]:
    """From a number, a list of them, or text such as "2,3"."""
    items = choice if isinstance(choice, list | tuple | range) else [choice]
    items = choice.replace(" ", "").split(",") if isinstance(choice, str) else items
    chosen = [block.label_index(item) for item in items]
    if not 0 < len(set(chosen)) == len(chosen) < block.columns:
        raise DataError(
            f"{block.source} cannot have the label columns {choice!r}: name each once, and leave "
            "a column for the tokens"
        )
    return chosen


def without_column(cells: Cells, column: int | list[int]) -> Cells:
    return cells.select(np.arange(cells.sequences), np.delete(np.arange(cells.columns), column))
