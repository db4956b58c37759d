"""crfc tag"""

import argparse

from crfc import Error
from crfc._options import options_of
from crfc._parallel import Threads
from crfc.batch.bad_rows import MAX_LENGTH, limit
from crfc.batch.files import FileTagger
from crfc.cli import output
from crfc.cli.arguments import data, models
from crfc.cli.arguments.flags import add_flags
from crfc.cli.arguments.vectors import VectorFile
from crfc.formats.options import WriteOptions
from crfc.tagger import inference_of
lazy from crfc.batch.documents import DocumentFileTagger


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model_arguments(parser)
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="*", default=["-"], help="files or folders of any format"
    )
    parser.add_argument(
        "-o",
        "--output",
        default="-",
        help=".jsonl, .csv, .tsv (each also .gz), .xlsx or .parquet; default: standard output",
    )
    add_flags(parser, {"to": options_of(WriteOptions)["to"]})
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="default: 1")
    parser.add_argument(
        "--layer", type=int, metavar="N", help="give only the labels of this layer, counted from 0"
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
    output.check_data_output(options.output, options.inputs)
    if options.vectors and (options.threads != 1 or options.bad_rows == "skip"):
        raise Error("threads and --bad-rows cannot apply with vectors, which are read in order")
    inference = inference_of(models.load_tagger(options))
    tagger = (DocumentFileTagger if inference.reads_documents else FileTagger)(
        inference,
        data.read_options(options, inference.model.label_fields),
        output.note,
        layer=options.layer,
        max_length=limit("--max-length", options.max_length),
        skips_bad_rows=options.bad_rows == "skip",
        counts_unknown=options.stats,
        vectors=VectorFile(options.vectors) if options.vectors else None,
    )
    with Threads(options.threads) as threads, output.stoppable():
        tagger.run(options.inputs, options.output, options.to, threads)
    for note in tagger.notes():
        output.note(f"{data.name_of_all(options.inputs)}: {note}")
