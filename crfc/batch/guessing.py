"""Whether lines with no telling name or content are raw text or columns, for a given model."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import chain

import numpy as np

from crfc.errors import DataError
from crfc.formats.options import ReadOptions
from crfc.formats.registry import FORMATS, Format
from crfc.formats.sources import Source
from crfc.formats.streams import has_sequences_of_rows, sample_rows
from crfc.inference.engine import Inference
lazy from crfc.formats.columns import looks_labelled

ENDS_SENTENCE = re.compile(r"\w\w[.!?。！？]$")
FEW_ROWS = 3  # whose equal widths may be chance


def guess_format(
    source: Source,
    inference: Inference,
    options: ReadOptions,
    outputs: list[Format],
    note: Callable[[str], None],
) -> Format:
    """Lines are text unless they are like the rows that the model was trained on."""
    rows, model = sample_rows(source.sample), inference.model
    if options.column:  # which may be JSON whose first lines are bad
        return FORMATS["columns" if "".join(options.column).replace(",", "").isdigit() else "jsonl"]
    if not rows:
        wants_text = inference.takes_text and outputs and FORMATS["columns"] not in outputs
        return FORMATS["text" if wants_text else "columns"]
    if options.label_column not in (None, "auto"):
        return FORMATS["columns"]
    ((width, modal),) = Counter(map(len, rows)).most_common(1)
    is_table, labels = 4 * modal >= 3 * len(rows), set(inference.labels)
    if is_table and width > 1 and 2 * sum(row[-1] in labels for row in rows) >= len(rows):
        return FORMATS["columns"]
    if not inference.takes_text:
        is_prose = inference.needed > 1 and not is_like_rows(source, rows, inference)
        return FORMATS["text" if is_prose else "columns"]
    is_long = len(rows) >= 20 and has_sequences_of_rows(source.sample)
    fits = model.tokeniser != "characters" or 2 * sum(len(row[0]) == 1 for row in rows) > len(rows)
    is_wider = is_long and (model.tokeniser == "characters" or looks_labelled(source.sample))
    if (
        is_table
        and fits
        and ((width == model.features.columns and not is_prose_like(rows)) or is_wider)
    ):
        return FORMATS["columns"]
    if modal == len(rows) > 1 and width > 1:
        note(f"reading {source.name} as text; --format columns would read it as rows")
    return FORMATS["text"]


def is_prose_like(rows: list[list[str]]) -> bool:
    return 2 * sum(len(row) > 1 and bool(ENDS_SENTENCE.search(row[-1])) for row in rows) > len(rows)


def is_like_rows(source: Source, rows: list[list[str]], inference: Inference) -> bool:
    """As opposed to sentences, for a model of several columns."""
    columns = inference.model.features.columns
    ((width, modal),) = Counter(map(len, rows)).most_common(1)
    if "\t" in source.sample or looks_labelled(source.sample):
        return True
    if is_prose_like(rows) or 2 * modal < len(rows):
        return False
    if has_sequences_of_rows(source.sample):
        return True
    if inference.needed <= width <= columns and len(rows) < FEW_ROWS:
        return knows_later_cells(inference, [row for row in rows if len(row) == width])
    return width <= columns or (4 * modal >= 3 * len(rows) > 3 and width <= columns + 2)


def knows_later_cells(inference: Inference, rows: list[list[str]]) -> bool:
    """Whether the cells after the first mean more to the model than made-up ones would."""
    made_up = [[row[0], *["\uffff"] * (len(row) - 1)] for row in rows]
    given, other = (inference.encode([each]).batch.state for each in (rows, made_up))
    return not (given and other) or not np.array_equal(given.arrays()[1], other.arrays()[1])


def check_fits(source: Source, format: Format, inference: Inference, options: ReadOptions) -> None:
    if format.name == "columns" and not options.format:
        inference.model.check_feature_names(chain(*sample_rows(source.sample)))
    if format.name in ("text", "texts") and not inference.takes_text:
        advice = "" if options.format else "; if its lines are such rows, pass --format columns"
        expectation = inference.model.features.expectation
        raise DataError(f"{source.name} is raw text, but {expectation}{advice}")
