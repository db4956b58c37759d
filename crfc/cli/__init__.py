"""The `crfc` command."""

import argparse
import errno
import re
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any, NoReturn

from crfc import Error, __version__
from crfc.cli import output

# Each has a module in commands/, which is imported only if needed.
COMMANDS = {
    "train": "train a model",
    "tag": "label a file",
    "eval": "score a model on labelled data",
    "tune": "search for l1 and l2, and train with the best",
    "gradient": "check the gradient numerically",
    "adjust": "add terms, rules or a bias to a model",
    "inspect": "show a model's settings and strongest weights",
    "expand": "show a template's output at a token",
    "check": "count what labelled data holds, and list its problems",
    "convert": "write data or a model in another form",
    "crf_learn": "train with CRF++'s flags and files",
    "crf_test": "tag with CRF++'s flags and output",
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports SIGINT and SIGPIPE
OUTPUTS = ("output", "report")  # the arguments that name a file to be written
FLAG = re.compile(r"(?<![^\s(])--[a-z][a-z-]+")


class Parser(argparse.ArgumentParser):
    """It asks for the terminal's width only to show help, since that loads several libraries."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options.setdefault("formatter_class", partial(argparse.HelpFormatter, width=80))
        super().__init__(*arguments, **options)

    def format_help(self, *arguments: Any, **options: Any) -> str:
        self.formatter_class = argparse.HelpFormatter
        return super().format_help(*arguments, **options)

    def error(self, message: str) -> NoReturn:
        super().error(output.escaped(message))


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = Parser(
        "crfc", description="Sequence labelling with conditional random fields.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"crfc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in arguments[:1]:
            module = import_module(f"{__name__}.commands.{name}")
            module.configure(command)
            command.set_defaults(run=module.run, usage=command.format_usage)
            # Only a command's own parser can take options between two file names.
            return command.parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with output.standard_streams():
            return reported(parse(sys.argv[1:] if arguments is None else arguments))
    except OSError:  # there is nowhere left to say so
        return 1


def reported(options: argparse.Namespace) -> int:
    """Run the command, and turn its failure into a message and a status."""
    try:
        for name in OUTPUTS:
            if (path := getattr(options, name, None)) not in (None, "-"):
                output.protect(path)
        status: int | None = options.run(options)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        return PIPE_CLOSED
    except KeyboardInterrupt:
        output.note("crfc: interrupted")
        return INTERRUPTED
    except Error as error:
        message = with_usable_advice(str(error), options.usage())
    except OSError as error:
        name = error.filename or getattr(options, "output", None) or "-"
        is_named = error.filename or error.errno in (errno.ENOSPC, errno.EFBIG, errno.EBADF)
        name = "standard output" if name == "-" else name
        message = f"{name}: {error.strerror}" if is_named else str(error)
    except MemoryError as error:
        message = f"out of memory: {error}"
    output.note(f"crfc: error: {message}")
    return 1


def with_usable_advice(message: str, usage: str) -> str:
    """Leave out the advice, after a semicolon, that names a flag which this command lacks."""
    offered = set(re.findall(r"--[a-z][a-z-]+", usage))
    cause, *advice = message.split("; ")
    for clause in advice:
        ways = [way for way in clause.split(", or ") if offered.issuperset(FLAG.findall(way))]
        cause += f"; {', or '.join(ways)}" if ways else ""
    return cause
