"""crfc tag"""

import argparse
import zlib
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import chain
from typing import Any

from crfc import DataError, Error
from crfc._parallel import Threads
from crfc.batch.bad_rows import MAX_LENGTH, outcomes
from crfc.cli import data, models, output
from crfc.cli.tagging import records, tables
from crfc.cli.tagging.job import Job, Piece, is_parquet
from crfc.corpus import formats
from crfc.corpus.reading import declared
from crfc.corpus.text import is_gzip, name_of, read_leniently
from crfc.inference.engine import Inference
from crfc.storage.atomic import is_stream
from crfc.tagger import model_of

JOBS: dict[str, type[Job[Any]]] = {
    "columns": tables.Columns,
    "conllu": tables.Conllu,
    "crfsuite": tables.Items,
    "json": records.Objects,
    "text": records.Lines,
}


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model_arguments(parser)
    parser.add_argument("input", metavar="INPUT", nargs="?", default="-", help="also .gz, .parquet")
    parser.add_argument(
        "-o", "--output", default="-", help="UTF-8, .gz or .parquet; default: standard output"
    )
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument(
        "--layer", type=int, metavar="N", help="give only the labels of this layer, counted from 0"
    )
    parser.add_argument(
        "--column",
        action="append",
        metavar="NAME",
        help="of Parquet or JSON: the text, or the tokens and, repeated, their further columns",
    )
    parser.add_argument(
        "--bad-rows",
        type=str.lower,
        choices=("error", "skip"),
        default="error",
        help="skip reports each and goes on; default: error",
    )
    parser.add_argument(
        "--max-length",
        type=int,
        default=MAX_LENGTH,
        metavar="N",
        help=f"a row with more characters of text, or tokens, is bad; default: {MAX_LENGTH}",
    )
    parser.add_argument(
        "--stats", action="store_true", help="report the rows, tokens and unknown attributes"
    )
    data.add_data_arguments(
        parser,
        "a column of gold labels to pass over; in CoNLL-U, the fields to fill in",
        spans=False,
    )


def run(options: argparse.Namespace) -> None:
    if options.output != "-":
        output.check_output(options.output, options.model, options.input, options.vectors)
    if options.vectors and (options.threads != 1 or options.bad_rows == "skip"):
        raise Error("threads and --bad-rows cannot apply with vectors, which are read in order")
    if any(map(is_parquet, (options.input, options.output))) and not find_spec("pyarrow"):
        raise Error("Parquet needs pyarrow: pip install 'crfc[arrow]'")
    with Threads(options.threads) as threads:
        job, blocks = start(options, Inference(model_of(models.load_tagger(options))))
        with output.opened(options.output) as file:
            results = tagged(job, blocks, threads)
            if is_parquet(options.output):
                from crfc.cli.tagging import parquet

                parquet.write(chain.from_iterable(results), file, job)
            for pieces in results:
                file.writelines(pieces)
                file.flush()
    for note in job.notes():
        output.note(f"{job.source}: {note}")


def start(options: argparse.Namespace, inference: Inference) -> tuple[Job[Any], Iterator[Any]]:
    """The job that suits the input, and its blocks."""
    source, jobs = name_of(options.input), JOBS
    inference.layer(options.layer or 0)
    pieces = read_leniently(options.input, options.encoding)
    if is_parquet(options.input) and not options.format:
        from crfc.cli.tagging.parquet import Parquet

        format, jobs, sample = "parquet", {"parquet": Parquet}, ""
    else:
        sample = ""
        for piece in pieces:
            sample += piece
            if len(sample) >= formats.SAMPLE_SIZE or "\n" in sample.lstrip(" \t\n[{"):
                break
        format = declared(options.input, options.format) or guess(sample, options, inference)
        if format == "columns" and not options.format:
            inference.model.check_feature_names(chain(*formats.sample_rows(sample)))
    if options.output.lower().endswith(".parquet.gz"):
        raise Error("Parquet is compressed already; end the output's name with .parquet")
    if format not in jobs:
        raise Error(f"crfc tag cannot apply to the format {format}")
    has_columns = format in ("columns", "conllu")
    for option, is_misplaced in {
        "--label-column": options.label_column and not has_columns,
        "--vectors": options.vectors and not has_columns,
        "--column": options.column and format not in ("json", "parquet"),
        "Parquet output": is_parquet(options.output) and issubclass(jobs[format], tables.Table),
        "JSON output": options.output.lower().removesuffix(".gz").endswith((".json", ".jsonl"))
        and issubclass(jobs[format], tables.Table),
    }.items():
        if is_misplaced:
            raise Error(f"{option} cannot apply to {source}, whose format is {format}")
    if format == "text" and not inference.takes_text:
        raise DataError(f"{source} is raw text, but {inference.model.features.expectation}")
    job = jobs[format](options, inference)
    return job, job.blocks(chain([sample], pieces))


def guess(sample: str, options: argparse.Namespace, inference: Inference) -> str:
    """Lines are text unless they are like the rows that the model was trained on."""
    format, rows = formats.by_content(sample), formats.sample_rows(sample)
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
    is_long = len(rows) >= 20 and formats.has_sequences_of_rows(sample)
    fits = model.tokeniser != "characters" or 2 * sum(len(row[0]) == 1 for row in rows) > len(rows)
    if is_table and fits and (width == model.features.describe()["columns"] or is_long):
        return "columns"
    if usual == len(rows) > 1 and width > 1:
        source = name_of(options.input)
        output.note(f"reading {source} as text; --format columns would read it as rows")
    return "text"


def tagged(job: Job[Any], blocks: Iterator[Any], threads: Threads) -> Iterator[list[Piece]]:
    """The output of each block in turn. A bad row is raised after the output before it."""
    keep_going = job.options.bad_rows == "skip"

    def encoded(pieces: list[Piece]) -> list[Piece]:
        # Gzip files may be joined, so each thread compresses its own blocks.
        is_packed = is_gzip(job.options.output)
        return [zlib.compress(b"".join(pieces), 3, wbits=31)] if is_packed else pieces

    def work(block: Any) -> tuple[list[Piece], list[DataError]]:
        pieces, errors = [], []
        for rows, outcome in outcomes(job.tag, block, job.halves, keep_going):
            if isinstance(outcome, DataError):
                errors.append(outcome)
                outcome = job.skipped(rows) if keep_going else []
            pieces += outcome
        return encoded(pieces), errors

    may_stall = job.options.input == "-" or is_stream(job.options.input)
    for pieces, errors in (threads.map_live if may_stall else threads.map)(work, blocks):
        yield pieces
        for error in errors:
            if not keep_going:
                raise error
            output.note(f"crfc: skipped: {error}")
        job.tally({"bad rows skipped": len(errors)})
    yield encoded(job.finish())
