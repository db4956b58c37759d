"""The arguments that open a model."""

import argparse

from crfc import Tagger


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--mmap", action="store_true", help="map the model, sharing its memory")
    parser.add_argument(
        "--bias",
        action="append",
        type=label_and_amount,
        metavar="LABEL=X",
        help="add X to a label's score at every token; may be repeated",
    )


def label_and_amount(text: str) -> tuple[str, float]:
    label, _, amount = text.rpartition("=")
    return label, float(amount)


def load_tagger(options: argparse.Namespace) -> Tagger:
    tagger = Tagger.load(options.model, mmap=options.mmap)
    return tagger.with_bias(dict(options.bias)) if options.bias else tagger
