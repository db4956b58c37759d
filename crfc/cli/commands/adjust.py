"""crfc adjust"""

import argparse

from crfc.cli.arguments import saving
from crfc.cli.arguments.models import add_model_arguments, load_tagger


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_arguments(parser)
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    saving.add_arguments(parser)


def run(options: argparse.Namespace) -> None:
    saving.check_path(options.output)
    saving.save(load_tagger(options), options.output, options)
