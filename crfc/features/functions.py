"""The functions that a macro can apply to its cell, as in %x[0,0|lower|suffix(3)]."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from _crfc.features.derive import Deriver
from _crfc.features.functions import WAPITI_MARKERS, Function
from _crfc.features.regex import Regex
from _crfc.hashing import key_of
from _crfc.table import Table
from _crfc.text.cells import pack_strings
from crfc.corpus.text import utf8
from crfc.features.regex import STRING, compile_expression

CALL = re.compile(rf"\|\s*(?P<name>\w+)\s*(?:\(\s*(?P<argument>[0-9]{{1,9}}|{STRING})\s*\)\s*)?")
TAKES_NUMBER = (Function.PREFIX, Function.SUFFIX)
TAKES_STRING = (Function.IN, Function.TEST, Function.MATCH)
# The others are spelt by Wapiti's macros alone.
NAMED = {f.name.lower(): f for f in Function if f not in (Function.ASCII_LOWER, Function.AT)}


class Call(NamedTuple):
    function: Function
    argument: str = ""
    is_wapitis: bool = False  # whether a regular expression is read as Wapiti reads it


class Source(NamedTuple):
    """A column, seen through some functions."""

    column: int
    calls: tuple[Call, ...]
    has_wapiti_markers: bool = False  # beyond the sequence; the calls apply to them too


def parse_call(name: str, argument: str | None, is_wapitis: bool = False) -> Call:
    """Raises ValueError with the cause."""
    if name.lower() not in NAMED:
        raise ValueError(f"there is no function {name}; there are {', '.join(NAMED)}")
    function, argument = NAMED[name.lower()], argument or ""
    if function in TAKES_NUMBER and not argument.isdigit():
        raise ValueError(f"{name} needs a number of characters, as in {name}(3)")
    if function in TAKES_STRING and not argument.startswith('"'):
        raise ValueError(f'{name} needs a quoted argument, as in {name}("...")')
    if argument and function not in TAKES_NUMBER + TAKES_STRING:
        raise ValueError(f"{name} takes no argument")
    call = Call(function, argument[1:-1] if function in TAKES_STRING else argument, is_wapitis)
    compile_argument(call)
    return call


def compile_argument(call: Call) -> int | Table | Regex | None:
    if call.function == Function.IN:
        members = {re.sub(r"\\(.)", r"\1", member) for member in call.argument.split()}
        return Table.of(np.array([key_of(utf8(member)) for member in members], np.uint64))
    if call.function in TAKES_STRING:
        return compile_expression(call.argument, call.is_wapitis)
    return int(call.argument) if call.argument else None


def compile_sources(sources: Iterable[Source]) -> Deriver:
    """A source goes on from the longest earlier one with which it begins."""
    compiled, numbers = [], dict[tuple[int, tuple[Call, ...]], int]()
    for number, (column, calls, _) in enumerate(sources):
        done = max((n for n in range(len(calls)) if (column, calls[:n]) in numbers), default=0)
        rest = [(call.function, compile_argument(call)) for call in calls[done:]]
        compiled.append((column, numbers.get((column, calls[:done]), -1), rest))
        numbers[column, calls] = number
    return Deriver(compiled)


def own_markers(columns: Mapping[Source, int]) -> dict[int, list[bytes]]:
    """For the extractor: what stands beyond the sequence in the columns that follow Wapiti."""
    sources = [source for source in columns if source.has_wapiti_markers]
    if not sources:
        return {}
    deriver = compile_sources(source._replace(column=0) for source in sources)
    rows = deriver.derive(pack_strings(WAPITI_MARKERS)).rows(0)
    return {columns[source]: [utf8(row[k]) for row in rows] for k, source in enumerate(sources)}
