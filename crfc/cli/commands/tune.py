"""crfc tune"""

import argparse

import crfc
from crfc.cli.arguments.training import (
    add_inputs,
    add_run_arguments,
    add_settings,
    check_paths,
    read_sets,
    shared_arguments,
)
from crfc.cli.trained import train_and_save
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


def run(options: argparse.Namespace) -> int:
    check_paths(options)
    corpus, dev = read_sets(options)
    given = shared_arguments(options)
    given |= {"dev": dev, "folds": options.folds, "threads": options.threads}
    return train_and_save(
        options, corpus, dev, lambda show: crfc.tune(corpus, callback=show, **given)
    )
