"""crfc eval"""

import argparse

from crfc import evaluate
from crfc.cli import output
from crfc.cli.arguments import data, models
from crfc.storage.atomic import replacing
from crfc.tagger import model_of


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model_arguments(parser)
    parser.add_argument("test", metavar="TEST", help="labelled data")
    parser.add_argument("--json", action="store_true", help="print the scores as one JSON object")
    parser.add_argument("--report", metavar="FILE.html", help="also write a page with the errors")
    parser.add_argument("--train", metavar="FILE", help="score seen and unseen entities apart")
    data.add_data_arguments(parser, "default: the last; in CoNLL-U, the model's own fields")


def run(options: argparse.Namespace) -> None:
    if options.report:
        output.check_output(options.report, options.model, options.test, options.train)
    tagger = models.load_tagger(options)
    model = model_of(tagger)
    options.task = options.task or model.task
    test = data.read_labelled(options, options.test, options.vectors, model.label_fields)
    train = options.train and data.read_labelled(options, options.train, None, model.label_fields)
    result = evaluate(tagger, test, train=train)
    if options.report:
        with replacing(options.report) as file:
            file.write(result.html().encode())
    if options.json:
        output.show_json(result.to_dict())
    else:
        output.show(str(result))
