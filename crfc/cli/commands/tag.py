"""crfc tag"""

import argparse
import zlib
from collections.abc import Iterator
from importlib.util import find_spec
from itertools import chain
from typing import Any

from crfc import DataError, Error
from crfc._parallel import Threads
from crfc.batch.bad_rows import MAX_LENGTH, outcomes
from crfc.cli import output
from crfc.cli.arguments import data, models
from crfc.cli.tagging.choice import start
from crfc.cli.tagging.job import Job, Piece, is_parquet
from crfc.corpus.text import is_gzip
from crfc.storage.atomic import is_stream
from crfc.tagger import inference_of
lazy from crfc.cli.tagging import parquet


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
        job, blocks = start(options, inference_of(models.load_tagger(options)))
        with output.opened(options.output) as file:
            results = tagged(job, blocks, threads)
            if is_parquet(options.output):
                parquet.write(chain.from_iterable(results), file, job)
            for pieces in results:
                file.writelines(pieces)
                file.flush()
    for note in job.notes():
        output.note(f"{job.source}: {note}")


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
