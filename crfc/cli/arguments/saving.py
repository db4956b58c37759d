"""The arguments that say how small to save a model."""

import argparse
import re
from typing import Any

from crfc import Corpus, Error, Tagger
from crfc.cli import output
from crfc.formats.registry import by_extension
lazy from crfc.compaction import Compaction

OPTIONS = ("max_bytes", "prune", "quantise", "no_names")
SIZE = re.compile(r"(\d{1,18}(?:\.\d+)?) ?([kmg]?)b?", re.IGNORECASE)


def size(text: str) -> int:
    if not (match := SIZE.fullmatch(text)) or float(match[1]) == 0:
        raise argparse.ArgumentTypeError(f"expected a size such as 800kB or 1.5MB, found {text!r}")
    return round(float(match[1]) * {"": 1, "k": 1e3, "m": 1e6, "g": 1e9}[match[2].lower()])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("a smaller model")
    group.add_argument(
        "--max-bytes", type=size, metavar="SIZE", help="prune and quantise to fit, say, 1MB"
    )
    group.add_argument("--prune", type=float, default=0, metavar="X", help="drop weights below X")
    group.add_argument("--quantise", "--quantize", action="store_true", help="two bytes a weight")
    group.add_argument("--no-names", action="store_true", help="save no names of attributes")


def refuse(options: argparse.Namespace) -> None:
    for name in (*OPTIONS, "dev"):
        if getattr(options, name):
            raise Error(f"--{name.replace('_', '-')} applies only when saving a crfc model")


def check_path(path: str, *inputs: str | None) -> None:
    """For a model that is to be saved."""
    if path == "-":
        raise Error("the model needs a file name, not -")
    if formats := by_extension(path):
        raise Error(f"{path} would hold a model, not {formats[0].name}; end its name with .crfc")
    output.check_output(path, *inputs)


def save(tagger: Tagger, path: str, options: argparse.Namespace, dev: Corpus | None = None) -> None:
    """Save it, and say so, with what making it smaller cost."""
    report = tagger.save(path, dev=dev, **arguments(options))
    output.show(f"{report}\nsaved {path}" if report else f"saved {path}")


def save_trained(
    tagger: Tagger, path: str, options: argparse.Namespace, dev: Corpus | None
) -> Compaction | None:
    """A size that cannot be met is no reason to lose hours of training."""
    is_smaller = options.max_bytes or options.prune or options.quantise
    try:
        return tagger.save(path, dev=dev if is_smaller else None, **arguments(options))
    except Error as error:
        tagger.save(path, names=not options.no_names)
        raise Error(f"{error}; {path} was saved at its full size") from None


def arguments(options: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(options, name) for name in OPTIONS}
    return {"names": not given.pop("no_names"), **given}
