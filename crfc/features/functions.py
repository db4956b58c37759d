"""The functions that a macro can apply to its cell, as in %x[0,0|lower|suffix(3)]."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from _crfc.functions import Deriver, Function
from _crfc.hashing import key_of
from _crfc.regex import Regex
from _crfc.table import Table
from crfc.corpus.text import utf8

STRING = r'"(?:[^"\\]|\\.)*"'
CALL = re.compile(rf"\|\s*(?P<name>\w+)\s*(?:\(\s*(?P<argument>[0-9]{{1,9}}|{STRING})\s*\)\s*)?")
TAKES_NUMBER = (Function.PREFIX, Function.SUFFIX)
TAKES_STRING = (Function.IN, Function.TEST, Function.MATCH)


class Call(NamedTuple):
    function: Function
    argument: str = ""


class Source(NamedTuple):
    """A column, seen through some functions."""

    column: int
    calls: tuple[Call, ...]


def parse_call(name: str, argument: str | None) -> Call:
    """Raises ValueError with the cause."""
    if name.upper() not in Function.__members__:
        known = ", ".join(Function.__members__).lower()
        raise ValueError(f"there is no function {name}; there are {known}")
    function, argument = Function[name.upper()], argument or ""
    if function in TAKES_NUMBER and not argument.isdigit():
        raise ValueError(f"{name} needs a number of characters, as in {name}(3)")
    if function in TAKES_STRING and not argument.startswith('"'):
        raise ValueError(f'{name} needs a quoted argument, as in {name}("...")')
    if argument and function not in TAKES_NUMBER + TAKES_STRING:
        raise ValueError(f"{name} takes no argument")
    call = Call(function, argument[1:-1] if function in TAKES_STRING else argument)
    compile_argument(call)
    return call


def compile_argument(call: Call) -> int | Table | Regex | None:
    if call.function == Function.IN:
        members = {re.sub(r"\\(.)", r"\1", member) for member in call.argument.split()}
        return Table.of(np.array([key_of(utf8(member)) for member in members], np.uint64))
    if call.function in TAKES_STRING:
        return Regex(call.argument)
    return int(call.argument) if call.argument else None


def compile_sources(sources: Iterable[Source]) -> Deriver:
    return Deriver(
        [
            (column, [(call.function, compile_argument(call)) for call in calls])
            for column, calls in sources
        ]
    )
