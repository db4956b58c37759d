"""crfc train"""

import argparse

import crfc
from crfc import Tagger
from crfc.cli.arguments import models
from crfc.cli.arguments.training import (
    add_inputs,
    add_run_arguments,
    add_settings,
    check_paths,
    read_sets,
    shared_arguments,
)
from crfc.cli.trained import train_and_save
from crfc.tagger import model_of
from crfc.training.options import OPTIONS


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_run_arguments(parser, "labelled data for early stopping")
    parser.add_argument("--init", metavar="MODEL", help="a model to update, or to go on from")
    models.add_encoding_argument(parser)
    add_settings(parser, OPTIONS)


def run(options: argparse.Namespace) -> int:
    check_paths(options, options.init)
    encoding = options.model_encoding or "utf-8"
    init = Tagger.load(options.init, encoding=encoding) if options.init else None
    options.task = options.task or (model_of(init).task if init else None)
    corpus, dev = read_sets(options, model_of(init).label_fields if init else None)
    given = shared_arguments(options)
    given |= {"dev": dev, "init": init, "threads": options.threads}
    return train_and_save(
        options, corpus, dev, lambda show: crfc.train(corpus, callback=show, **given)
    )
