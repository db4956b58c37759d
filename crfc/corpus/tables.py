"""Column files and CoNLL-U to a Corpus: which cells are labels, and which are input."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from _crfc.text.cells import Cells
from crfc.corpus import columns, conllu
from crfc.corpus.corpus import Corpus, LabelColumns
from crfc.corpus.findings import Findings
from crfc.corpus.labels import Labelling
from crfc.corpus.salvage import salvage
from crfc.corpus.text import utf8
from crfc.errors import DataError

LabelColumn = int | str | Sequence[int | str] | None


def present(numbers: str, text: str, source: str) -> str:
    """Those of a model's label columns that a file has. Its entities may nest less deeply."""
    block = columns.block_of(text, source)
    return ",".join(n for n in numbers.split(",") if int(n) < block.columns) or numbers


def read_table(
    text: str, source: str, format: str, label_column: LabelColumn, findings: Findings
) -> Corpus:
    text, fields, places = text + "\n", None, None
    if format == "conllu":
        fields = conllu.label_fields("UPOS" if label_column in ("auto", None) else label_column)
    else:
        block = columns.block_of(text, source)

    def parse(rows: str, first_line: int) -> Cells:
        if fields:
            return conllu.Block(utf8(rows), source, first_line, fields).parse()
        return replace(block, text=rows, first_line=first_line).parse()[0]

    if findings.keep_going:
        text, places = salvage(text, source, parse, findings)
    cells = parse(text, 1)
    if places and len(places) != cells.sequences:  # a CoNLL-U sentence can be all comments
        places = None
    if fields:
        chosen = [1]
        if label_column is None:
            return Corpus(without_column(cells, chosen), None, source)
    else:
        if label_column is None or not cells.tokens:
            return Corpus(cells, None if label_column is None else [], source)
        chosen = label_indices(block, -1 if label_column == "auto" else label_column)
        fields = None if chosen == [cells.columns - 1] else ",".join(map(str, chosen))
    labels = LabelColumns(tuple(Labelling.of_column(cells, column) for column in chosen))
    return Corpus(without_column(cells, chosen), labels, source, fields, places)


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
