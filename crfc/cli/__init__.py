"""The `crfc` command."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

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


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "crfc", description="Sequence labelling with conditional random fields.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"crfc {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in arguments[:1]:
            module = import_module(f"{__name__}.commands.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
            # Only a command's own parser can take options between two file names.
            return command.parse_intermixed_args(arguments[1:])
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(sys.argv[1:] if arguments is None else arguments)
    if sys.stdout is None:
        sys.stdout = open(os.devnull, "w")  # noqa: SIM115
    try:
        status: int | None = options.run(options)
        sys.stdout.flush()
        return status or 0
    except BrokenPipeError:
        # Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        output.note("crfc: interrupted")
        return INTERRUPTED
    except Error as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError as error:
        message = f"out of memory: {error}"
    output.note(f"crfc: error: {message}")
    return 1
