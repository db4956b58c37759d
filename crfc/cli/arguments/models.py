"""The arguments that open a model and adjust it."""

import argparse

from crfc import Tagger
from crfc.features.term_lists import read_terms


def named(text: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not name or not value:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, found {text!r}")
    return name, value


def label_and_amount(text: str) -> tuple[str, float]:
    label, _, amount = text.rpartition("=")  # a label may hold an equals sign
    return label, float(amount)


def term_lists(pairs: list[tuple[str, str]] | None) -> dict[str, list[str]]:
    """Files that share a name make one list."""
    lists: dict[str, list[str]] = {}
    for name, path in pairs or ():
        lists.setdefault(name, []).extend(read_terms(name, path))
    return lists


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model-encoding",
        metavar="NAME",
        help="of the data on which another tool trained the model; default: utf-8",
    )


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="of crfc, CRF++, CRFsuite or Wapiti")
    parser.add_argument("--mmap", action="store_true", help="map the model, sharing its memory")
    add_encoding_argument(parser)
    group = parser.add_argument_group("adjustments (all but --threshold may be repeated)")
    group.add_argument(
        "--threshold", type=float, metavar="P", help="return entities this probable; 0: best path"
    )
    for flag, kind, metavar, text in (
        ("--bias", label_and_amount, "LABEL=X", "add X to a label's score at every token"),
        ("--dict", named, "NAME=FILE", "more terms for a dictionary or a mined entity type"),
        ("--force", named, "TYPE=FILE", "terms that are always entities"),
        ("--force-pattern", named, "TYPE=REGEX", "matches that are always entities"),
    ):
        group.add_argument(flag, action="append", type=kind, metavar=metavar, help=text)


def load_tagger(options: argparse.Namespace) -> Tagger:
    tagger = Tagger.load(
        options.model, mmap=options.mmap, encoding=options.model_encoding or "utf-8"
    )
    for name, pattern in options.force_pattern or ():
        tagger = tagger.adjusted(force_patterns={name: pattern})
    return tagger.adjusted(
        bias=dict(options.bias or ()),
        threshold=options.threshold,
        dictionaries=term_lists(options.dict),
        force=term_lists(options.force),
    )
