"""crfc train"""

import argparse
import os
from itertools import count

import crfc
from crfc import Tagger
from crfc.cli.arguments import models
from crfc.cli.arguments.training import (
    add_inputs,
    add_run_arguments,
    add_settings,
    read_sets,
    shared_arguments,
)
from crfc.cli.progress import progress
from crfc.cli.trained import finish
from crfc.tagger import model_of
from crfc.training.options import OPTIONS


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_run_arguments(parser, "labelled data for early stopping")
    parser.add_argument("--init", metavar="MODEL", help="a model to start from")
    models.add_encoding_argument(parser)
    add_settings(parser, OPTIONS)


def run(options: argparse.Namespace) -> None:
    encoding = options.model_encoding or "utf-8"
    init = Tagger.load(options.init, encoding=encoding) if options.init else None
    options.task = options.task or (model_of(init).task if init else None)
    corpus, dev = read_sets(options, model_of(init).label_fields if init else None)
    try:
        with progress(options.quiet) as callback:
            tagger = crfc.train(
                corpus,
                dev=dev,
                init=init,
                threads=options.threads,
                callback=callback,
                **shared_arguments(options),
            )
    except crfc.Interrupted as interrupted:
        finish(options, interrupted.tagger, unused_name(options.output), dev)
        raise
    finish(options, tagger, options.output, dev)


def unused_name(path: str) -> str:
    """An unfinished model must not replace a finished one."""
    stem, extension = os.path.splitext(path)
    names = (
        f"{stem}.interrupted{f'-{n}' if n > 1 else ''}{extension}" if n else path for n in count()
    )
    return next(name for name in names if not os.path.isfile(name))
