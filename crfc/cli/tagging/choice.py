"""Which job suits the input."""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

from crfc import DataError, Error
from crfc.cli import output
from crfc.cli.tagging import objects, records, tables
from crfc.cli.tagging.job import Job, is_parquet
from crfc.corpus.text import name_of, read_leniently
from crfc.formats import registry
from crfc.formats.registry import declared
from crfc.inference.engine import Inference
lazy from crfc.cli.tagging.parquet import Parquet

JOBS: dict[str, type[Job[Any]]] = {
    "columns": tables.Columns,
    "conllu": tables.Conllu,
    "crfsuite": tables.Items,
    "json": objects.Objects,
    "text": records.Lines,
}


def start(options: argparse.Namespace, inference: Inference) -> tuple[Job[Any], Iterator[Any]]:
    """The job that suits the input, and its blocks."""
    source, jobs = name_of(options.input), JOBS
    inference.layer(options.layer or 0)
    pieces = read_leniently(options.input, options.encoding)
    if is_parquet(options.input) and not options.format:
        format, jobs, sample = "parquet", {"parquet": Parquet}, ""
    else:
        sample = ""
        for piece in pieces:
            sample += piece
            if len(sample) >= registry.SAMPLE_SIZE or "\n" in sample.lstrip(" \t\n[{"):
                break
        format = declared(options.input, options.format) or guess(sample, options, inference)
        if format == "columns" and not options.format:
            inference.model.check_feature_names(chain(*registry.sample_rows(sample)))
    if options.output.lower().endswith(".parquet.gz"):
        raise Error("Parquet is compressed already; end the output's name with .parquet")
    if format not in jobs:
        raise Error(f"crfc tag cannot apply to the format {format}")
    has_columns = format in ("columns", "conllu")
    for option, is_misplaced in {
        "--label-column": options.label_column and not has_columns,
        "--vectors": options.vectors and not has_columns,
        "--column": options.column and format not in ("json", "parquet"),
        "Parquet output": is_parquet(options.output)
        and issubclass(jobs[format], tables.TokenLines),
        "JSON output": options.output.lower().removesuffix(".gz").endswith((".json", ".jsonl"))
        and issubclass(jobs[format], tables.TokenLines),
    }.items():
        if is_misplaced:
            raise Error(f"{option} cannot apply to {source}, whose format is {format}")
    if format == "text" and not inference.takes_text:
        raise DataError(f"{source} is raw text, but {inference.model.features.expectation}")
    job = jobs[format](options, inference)
    return job, job.blocks(chain([sample], pieces))


def guess(sample: str, options: argparse.Namespace, inference: Inference) -> str:
    """Lines are text unless they are like the rows that the model was trained on."""
    format, rows = registry.by_content(sample), registry.sample_rows(sample)
    if format in ("json", "conllu"):
        return format
    if options.column or 2 * sum(row[0].startswith('{"') for row in rows) > len(rows):
        return "json"  # though its first line is bad
    if inference.takes_text and is_parquet(options.output) and not rows:
        return "text"
    if not rows or not inference.takes_text or options.label_column:
        return "columns"
    model, labels = inference.model, set(inference.labels)
    ((width, usual),) = Counter(map(len, rows)).most_common(1)
    is_table = 4 * usual >= 3 * len(rows)
    if is_table and width > 1 and 2 * sum(row[-1] in labels for row in rows) >= len(rows):
        return "columns"
    is_long = len(rows) >= 20 and registry.has_sequences_of_rows(sample)
    fits = model.tokeniser != "characters" or 2 * sum(len(row[0]) == 1 for row in rows) > len(rows)
    if is_table and fits and (width == model.features.columns or is_long):
        return "columns"
    if usual == len(rows) > 1 and width > 1:
        source = name_of(options.input)
        output.note(f"reading {source} as text; --format columns would read it as rows")
    return "text"
