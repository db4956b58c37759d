"""Options as the fields of dataclasses, and the one check of their values.

A field's annotation says what it takes: bool, str, int, float, File, Files or a Literal of words,
perhaps with None. `option` adds the default, the limits and the help. `cli/arguments/flags.py`
makes command-line flags of the same declarations.
"""

import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import field, fields
from functools import cache
from io import IOBase
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin
lazy import difflib

from crfc.errors import Error

COUNT = (int, 1, math.inf)


class File(str):
    """The name of a file, which may be given as any path."""


class Files(tuple[File, ...]):
    """Given as one path or as several, or by repeating a flag."""


class Option(NamedTuple):
    default: Any
    values: Any  # as `checked` takes them
    help: str
    metavar: str | None = None
    default_word: str | None = None  # another way to ask for the default, such as "auto"
    needs: tuple[str, ...] = ()  # another option that must be given, then any values it must have


def option(
    default: Any,
    help: str,
    *,
    low: float = 0,
    high: float = math.inf,
    choices: Iterable[str] = (),
    **more: Any,
) -> Any:
    """A field. `choices` is for words that a table lists, and `more` holds the rest of Option."""
    declared = Option(default, tuple(choices) or (low, high), help, **more)
    return field(default=default, metadata={"option": declared})


@cache
def options_of(cls: type) -> Mapping[str, Option]:
    """The options that a dataclass declares, by name."""
    options = {}
    for each in fields(cls):
        if declared := each.metadata.get("option"):
            kind = get_args(each.type)[0] if get_origin(each.type) is Union else each.type
            if get_origin(kind) is Literal:
                declared = declared._replace(values=get_args(kind))
            elif kind in (int, float):
                declared = declared._replace(values=(kind, *declared.values))
            elif not isinstance(declared.values[0], str):
                declared = declared._replace(values=kind)
            options[each.name] = declared
    return options


def checked_options(options: Mapping[str, Option], given: Mapping[str, Any]) -> dict[str, Any]:
    """The given values in their normal form, without those that ask for the default, like None."""
    for name in given.keys() - options.keys():
        guess = "".join(f"; did you mean {n}?" for n in difflib.get_close_matches(name, options, 1))
        raise Error(f"there is no option {name}{guess}")
    chosen = {
        name: checked(name, value, options[name].values)
        for name, value in given.items()
        if value is not None and str(value).lower() != options[name].default_word
    }
    for name in chosen:
        match options[name].needs:
            case (other,) if other not in chosen:
                raise Error(f"{name} cannot apply without {other}")
            case (other, *values) if values and chosen.get(other) not in values:
                raise Error(f"{name} cannot apply: it is for {other} {', '.join(values)}")
    return chosen


def checked(name: str, value: Any, values: Any) -> Any:
    """`values` is bool, a tuple of words in lower case, or (int or float, lowest, highest).

    Any other type, such as str, takes its instances.
    """
    if values is bool:
        if value not in (True, False):
            raise Error(f"{name} must be True or False, not {value!r}")
        return bool(value)
    if values is File:
        if not (isinstance(value, str | os.PathLike) and value):
            raise Error(f"{name} must be the path of a file, not {value!r:.40}")
        return File(os.fsdecode(value))
    if values is Files:
        is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes | IOBase)
        return Files(checked(name, each, File) for each in (value if is_several else [value]))
    if isinstance(values, type):
        if not isinstance(value, values):
            raise Error(f"{name} must be a {values.__name__}, not {value!r:.40}")
        return value
    if isinstance(values[0], str):
        if not isinstance(value, str) or value.lower() not in values:
            raise Error(f"{name} must be one of {', '.join(values)}, not {value!r}")
        return value.lower()
    number, low, high = values
    fits = isinstance(value, Integral if number is int else Real) and not isinstance(value, bool)
    if not fits or not low <= value <= high:
        limits = f"from {low:,.10g} to {high:,.10g}" if high < math.inf else f"of at least {low:g}"
        raise Error(f"{name} must be a {'whole ' * (number is int)}number {limits}, not {value!r}")
    return number(value)
