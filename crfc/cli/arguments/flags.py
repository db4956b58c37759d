"""Command-line flags for the options that dataclasses declare."""

import argparse
from collections.abc import Iterable, Mapping
from typing import Any

from crfc._options import Files, Option


def add_flags(group: argparse._ActionsContainer, options: Mapping[str, Option]) -> None:
    """A flag that is not given is None, which stands for the option's default."""
    for name, option in options.items():
        text = option.help.replace("%", "%%")
        if option.default is not None and option.values is not bool:
            text += f" (default: {option.default})"
        group.add_argument(
            f"--{name.replace('_', '-')}", default=None, help=text, **parsing(option)
        )


def parsing(option: Option) -> dict[str, Any]:
    """The arguments of `add_argument` that say how to read the value."""
    values, word = option.values, option.default_word
    if values is bool:
        is_off = option.default is False
        return {"action": "store_true" if is_off else argparse.BooleanOptionalAction}
    if isinstance(values, type):
        return {"metavar": option.metavar, "action": "append" if values is Files else "store"}
    if isinstance(values[0], str):
        return {"type": str.lower, "choices": values, "metavar": option.metavar}
    metavar = option.metavar or ("N" if values[0] is int else "X")
    if word:
        return {"type": lambda s: int(s) if s.isdecimal() else s, "metavar": f"{word}|{metavar}"}
    return {"type": values[0], "metavar": metavar}


def flag_values(parsed: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """The values of those of the flags that the command has, and that were given."""
    return {name: value for name in names if (value := getattr(parsed, name, None)) is not None}
