"""crfc gradient"""

import argparse
from dataclasses import asdict

import crfc
from crfc.cli import output
from crfc.cli.arguments import data
from crfc.cli.arguments.training import add_inputs, add_settings, shared_arguments

MODEL_OPTIONS = (
    "preset",
    "kind",
    "partial",
    "tokeniser",
    "mine",
    "min_count",
    "pairs",
    "buckets",
    "constrain",
    "seed",
)


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser)
    add_settings(parser, MODEL_OPTIONS)


def run(options: argparse.Namespace) -> int:
    corpus = data.read_labelled(options, options.train, options.vectors)
    result = crfc.check_gradient(corpus, **shared_arguments(options))
    if options.json:
        output.show_json({"passed": bool(result), **asdict(result)})
    else:
        output.show(
            f"{'passed' if result else 'FAILED'}: over {result.checked} weights the largest error "
            f"is {result.error:.1e}, for {result.attribute!r} with {result.label!r}: analytic "
            f"{result.analytic:.6g}, numerical {result.numerical:.6g}"
        )
    return 0 if result else 1
