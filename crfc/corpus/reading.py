"""`crfc.read`, and the other ways in which users hand over labelled data."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from _crfc.text.cells import Cells
from crfc.corpus import columns, conllu, formats, items
from crfc.corpus.annotations import brat, exports, words
from crfc.corpus.annotations.units import OFFSETS
from crfc.corpus.annotations.values import lines
from crfc.corpus.corpus import Corpus, LabelColumns, Tokens, inputs_of
from crfc.corpus.findings import BAD_SPANS, Findings
from crfc.corpus.labels import Labelling
from crfc.corpus.salvage import salvage
from crfc.corpus.text import Path, name_of, read_text, utf8
from crfc.errors import DataError, Error

FORMATS = ("columns", "conllu", "json", "jsonl", "brat", "tagged", "segmented", "text", "crfsuite")
TASKS = ("pos", "segment")
NAME_THE_FORMAT = (
    "pass --format segmented if each line is a sentence with spaces between its words, or "
    "--format columns if each is a token and its label (format= in Python)"
)

Data = Corpus | Path | Iterable[Tokens]
LabelColumn = int | str | Sequence[int | str] | None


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
    findings = Findings(choice("bad_spans", bad_spans, BAD_SPANS))
    corpus = read_with(findings, path, format, encoding, label_column, task, annotator, offsets)
    corpus.notes = findings.notes()
    return corpus


def read_with(
    findings: Findings,
    path: Path,
    format: str | None,
    encoding: str,
    label_column: LabelColumn,
    task: str | None,
    annotator: str | int | None,
    offsets: str | None,
    usual: str | None = None,
) -> Corpus:
    """`read`, reporting to `findings`. `usual` is where a model's training file had labels."""
    segment = task is not None and choice("task", task, TASKS) == "segment"
    offsets = None if offsets is None else choice("offsets", offsets, OFFSETS)
    source, format, labelled = name_of(path), declared(path, format), label_column is not None
    text = "" if format == "brat" else "".join(read_text(path, encoding))
    if format is None:
        format = formats.by_content(text)
        if format == "columns" and labelled and formats.may_be_segmented(text):
            if not segment:
                raise doubt(text, source, label_column)
            format = "segmented"
    if format in ("columns", "conllu"):
        if label_column == "auto" and usual and usual[0].isdigit() == (format == "columns"):
            label_column = usual if format == "conllu" else present(usual, text, source)
        return read_table(text, source, format, label_column, findings)
    if label_column not in ("auto", None):
        raise Error(f"a label column cannot apply to {source}, whose format is {format}")
    if format == "json":
        return exports.read_json(
            text, source, findings, labelled=labelled, annotator=annotator, offsets=offsets
        )
    if format == "text":
        texts = list(lines([text]))
        places = [f"{source}, line {number + 1}" for number in range(len(texts))]
        return Corpus(texts, None, source, places=places)
    if format == "brat":
        corpus = brat.read_brat(path, encoding, findings, offsets)
    elif format == "crfsuite":
        corpus = items.read_items(text, source, findings)
    elif format == "tagged":
        corpus = words.read_tagged(text, source, findings, segment)
    else:
        corpus = words.read_segmented(text, source)
    return corpus if labelled else Corpus(inputs_of(corpus), None, source, places=corpus.places)


def present(numbers: str, text: str, source: str) -> str:
    """Those of a model's label columns that a file has. Its entities may nest less deeply."""
    (block,) = columns.blocks([text + "\n"], source)
    return ",".join(n for n in numbers.split(",") if int(n) < block.columns) or numbers


def doubt(text: str, source: str, label_column: LabelColumn) -> DataError:
    """Names the first bad row if there is one, as this may be a damaged column file."""
    try:
        read_table(text, source, "columns", label_column, Findings())
    except DataError as error:
        return DataError(f"{error}; {NAME_THE_FORMAT}")
    return DataError(f"{source} could be columns or segmented text; {NAME_THE_FORMAT}")


def read_table(
    text: str, source: str, format: str, label_column: LabelColumn, findings: Findings
) -> Corpus:
    text, fields, places = text + "\n", None, None
    if format == "conllu":
        fields = conllu.label_fields("UPOS" if label_column in ("auto", None) else label_column)
    else:
        (block,) = columns.blocks([text], source)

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


def declared(path: Path, format: str | None) -> str | None:
    """The format that the user or the file's name states."""
    if format is None:
        return formats.by_name(path)
    return choice("format", format, FORMATS).replace("jsonl", "json")


def choice(option: str, value: object, choices: Sequence[str]) -> str:
    if str(value).lower() not in choices:
        raise Error(f"unknown {option} {value!r}; choose from {', '.join(choices)}")
    return str(value).lower()


def without_column(cells: Cells, column: int | list[int]) -> Cells:
    return cells.select(np.arange(cells.sequences), np.delete(np.arange(cells.columns), column))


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
        findings = Findings(bad_spans)
        corpus = read_with(findings, data, None, "utf-8", "auto", task, None, None, label_fields)
        corpus.notes = findings.notes()
        return corpus
    if labels is not None:
        return Corpus(data, labels)
    if isinstance(data, tuple) and len(data) == 2:
        return Corpus(*data)
    raise DataError("expected a Corpus, a path, or sequences together with their labels")
