"""crfc eval"""

import argparse
from collections.abc import Iterator

from crfc.cli import output
from crfc.cli.arguments import data, models
from crfc.cli.arguments.vectors import VectorFile
from crfc.corpus.corpus import Corpus, replaced
from crfc.errors import Error
from crfc.evaluation.testset import summarise
from crfc.formats.registry import by_extension
from crfc.tagger import model_of
lazy from crfc.evaluation.report.excerpts import ErrorSample
lazy from crfc.evaluation.report.page import page


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model_arguments(parser)
    parser.add_argument("test", metavar="TEST", nargs="+", help="labelled data, scored together")
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with the errors")
    parser.add_argument(
        "--train",
        metavar="FILE",
        action="append",
        help="score seen and unseen entities apart, and report overlap; repeatable",
    )
    data.add_data_arguments(parser, "default: as in the model's training data")


def run(options: argparse.Namespace) -> None:
    if options.report:
        if formats := by_extension(options.report):
            cause = f"{options.report} would hold HTML, not {formats[0].name}"
            raise Error(f"{cause}; end its name with .html")
        inputs = (options.model, *options.test, *(options.train or ()))
        output.check_output(options.report, *inputs, may_be_gzip=True)
    model = model_of(models.load_tagger(options))
    options.task = options.task or model.task
    test = blocks_of(options, options.test, model.label_fields)
    if options.vectors:
        test = with_vectors(test, VectorFile(options.vectors))
    train = options.train and blocks_of(options, options.train, model.label_fields)
    sample = ErrorSample() if options.report else None
    summary = summarise(model, test, train, sample)
    if sample:
        with output.opened(options.report) as file:
            file.write(page(summary, sample, model.history).encode())
    if options.json:
        output.show_json(summary.to_dict())
    else:
        output.show(str(summary))


def blocks_of(
    options: argparse.Namespace, paths: list[str], label_fields: str | None
) -> Iterator[Corpus]:
    diagnostics = data.diagnostics_for(options)
    yield from data.data_blocks(options, paths, diagnostics, label_fields)
    data.show_notes(paths, diagnostics)


def with_vectors(blocks: Iterator[Corpus], rows: VectorFile) -> Iterator[Corpus]:
    for block in blocks:
        yield replaced(block, sequences=rows.attach(block.sequences))
    rows.check_used_up()
