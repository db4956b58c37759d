"""crfc eval"""

import argparse

from crfc import evaluate
from crfc.cli import data, models, output
from crfc.tagger import model_of


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model_arguments(parser)
    parser.add_argument("test", metavar="TEST", help="labelled data")
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    data.add_data_arguments(parser, "default: the last; in CoNLL-U, the model's own fields")


def run(options: argparse.Namespace) -> None:
    tagger = models.load_tagger(options)
    fields = model_of(tagger).label_fields
    result = evaluate(tagger, data.read_labelled(options, options.test, options.vectors, fields))
    if options.json:
        output.show_json(result.to_dict())
    else:
        output.show(str(result))
