"""crfc tune"""

import argparse
from dataclasses import asdict

import crfc
from crfc.cli import output
from crfc.cli.arguments.training import (
    add_inputs,
    add_run_arguments,
    add_settings,
    read_sets,
    shared_arguments,
)
from crfc.cli.progress import progress
from crfc.cli.trained import finish
from crfc.training.options import OPTIONS
from crfc.training.tuning import DEFAULT_FOLDS, DEFAULT_L1, DEFAULT_L2


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_run_arguments(parser, "labelled data to compare the trials on")
    parser.add_argument(
        "--folds", type=int, metavar="K", help=f"without --dev; default: {DEFAULT_FOLDS}"
    )
    for name, default in (("l1", DEFAULT_L1), ("l2", DEFAULT_L2)):
        values = ",".join(f"{value:g}" for value in default)
        parser.add_argument(f"--{name}", type=numbers, metavar="X,Y,...", help=f"default: {values}")
    add_settings(parser, OPTIONS.keys() - {"l1", "l2", "patience"})


def numbers(text: str) -> list[float]:
    return [float(item) for item in text.split(",")]


def run(options: argparse.Namespace) -> None:
    corpus, dev = read_sets(options)
    with progress(options.quiet) as callback:
        result = crfc.tune(
            corpus,
            dev=dev,
            folds=options.folds,
            threads=options.threads,
            callback=callback,
            **shared_arguments(options),
        )
    if not options.json:
        output.show(f"{result}\n")
    trials = [asdict(trial) for trial in result.trials]
    finish(options, result.tagger, options.output, dev, trials=trials)
