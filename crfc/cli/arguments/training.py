"""The arguments of crfc train, crfc tune and crfc gradient."""

import argparse
from collections.abc import Collection
from typing import Any

from crfc import Corpus, DataError, Error
from crfc.cli.arguments import data, models, saving
from crfc.cli.arguments.flags import add_flags, flag_values
from crfc.corpus.text import name_of, read_text
from crfc.training.options import OPTIONS


def add_inputs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("train", nargs="+", metavar="TRAIN", help="labelled files or folders")
    parser.add_argument(
        "--template",
        metavar="FILE",
        help="a CRF++ template, or a preset's name (default: the preset's)",
    )
    parser.add_argument(
        "--dict",
        action="append",
        type=models.named,
        metavar="NAME=FILE",
        help="a list of terms, one a line; may be repeated",
    )
    parser.add_argument("--weights", metavar="FILE", help="a line with a number for each sequence")
    parser.add_argument("--json", action="store_true", help="print the result as one JSON object")
    data.add_data_arguments(
        parser,
        "a number from 0 (default: the last), or one for each layer, as in 1,2; in CoNLL-U, "
        "fields such as UPOS+FEATS",
    )


def add_run_arguments(parser: argparse.ArgumentParser, dev_help: str) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="MODEL")
    parser.add_argument(
        "--dev", action="append", metavar="FILE", help=f"{dev_help}; may be repeated"
    )
    parser.add_argument("--dev-labels", metavar="FILE", help="like --labels, for --dev")
    parser.add_argument("--dev-vectors", metavar="FILE", help="like --vectors, for --dev")
    parser.add_argument(
        "--threads",
        type=int,
        metavar="N",
        help="default: one per available core, within OMP_NUM_THREADS",
    )
    saving.add_arguments(parser)
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def add_settings(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    """--bad-spans is among the flags for data."""
    chosen = {name: OPTIONS[name] for name in OPTIONS if name in names and name != "bad_spans"}
    add_flags(parser.add_argument_group("settings"), chosen)


def shared_arguments(options: argparse.Namespace) -> dict[str, Any]:
    """What all three commands pass on."""
    weights = read_weights(options.weights) if options.weights else None
    return {
        **flag_values(options, OPTIONS),
        "template": options.template,
        "weights": weights,
        "dictionaries": models.term_lists(options.dict),
    }


def read_weights(path: str) -> list[float]:
    weights = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            weights += [float(line)] if line.strip() else []
        except ValueError:
            raise DataError(
                f"{name_of(path)}, line {number}: expected a number, found {line!r:.40}"
            ) from None
    return weights


def check_paths(options: argparse.Namespace, init: str | None = None) -> None:
    """Before anything is read. Not even --init may be replaced: an update cannot be undone."""
    if options.output == "-":
        raise Error("the model needs a file name, not -")
    for name in ("vectors", "labels"):
        if getattr(options, f"dev_{name}") and not options.dev:
            raise Error(f"--dev-{name} cannot apply without --dev")
    flags = ("template", "weights", "vectors", "labels", "dev_vectors", "dev_labels")
    learnt_from = [options.embeddings, *(options.unlabelled or ())]
    inputs = [*options.train, *(options.dev or ()), init, *flag_values(options, flags).values()]
    lists = [path for _, path in options.dict or ()]
    saving.check_path(options.output, *inputs, *lists, *learnt_from)


def read_sets(
    options: argparse.Namespace, fields: str | None = None
) -> tuple[Corpus, Corpus | None]:
    """The dev data are read as the training data are, but have their own file of labels."""
    if options.dev and options.labels and not options.dev_labels:
        raise Error("--labels is for the training data; give those of --dev with --dev-labels")
    corpus = data.read_labelled(options, options.train, options.vectors, fields)
    if not options.dev:
        return corpus, None
    for_dev = argparse.Namespace(**vars(options) | {"labels": options.dev_labels})
    if "," in (corpus.label_fields or ""):  # as for a model: they apply as far as dev has them
        for_dev.label_column = None
    return corpus, data.read_labelled(
        for_dev, options.dev, options.dev_vectors, corpus.label_fields
    )
