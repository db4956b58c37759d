"""The CRF++ template language, with Wapiti's macros and functions of our own."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from _crfc.features.functions import Function
from crfc.errors import TemplateError
from crfc.features.functions import CALL, Call, Source, parse_call
from crfc.features.regex import STRING

MAX_OFFSET = 100
MAX_MACROS = 10_000
MAX_CALLS = 32
MACRO = re.compile(
    r"%(?P<kind>[xtmXTM])\[\s*+(?P<absolute>@?)\s*+(?P<row>[-+]?[0-9]{0,9})\s*+,"
    rf"\s*+(?P<column>[0-9]{{0,9}})\s*+(?:,\s*+(?P<regex>{STRING})\s*+)?"
)
# As a first line, each of these makes the rest mean exactly what it means to that tool.
CRFPP, WAPITI = "#dialect crf++", "#dialect wapiti"
PRESET = "#preset"  # a line with this and a name brings that preset's settings
CRFPP_REACH = 8
CRFPP_MACRO = re.compile(rf"%x\[-?0*[0-{CRFPP_REACH}]?,[0-9]*\]")


class Macro(NamedTuple):
    row: int
    source: Source
    place: str  # in the template, for messages


class Pattern(NamedTuple):
    """One line. An attribute's name is literals[0], a cell, literals[1], a cell, and so on."""

    literals: list[str]
    macros: list[Macro]


@dataclass(frozen=True)
class Template:
    text: str  # the patterns, one a line, without comments but for a dialect
    state: list[Pattern]  # U lines: attributes of a label
    edge: list[Pattern]  # B lines: attributes of a transition
    preset: str | None = None

    @classmethod
    def load(cls, template: str | os.PathLike[str]) -> Self:
        """Read a file, or take a string with a line break or a macro in it as the text itself."""
        if isinstance(template, str) and ("\n" in template or MACRO.search(template)):
            return cls.parse(template, "the template")
        try:
            with open(os.fspath(template), encoding="utf-8-sig") as file:
                return cls.parse(file.read(), os.fspath(template))
        except UnicodeError:
            raise TemplateError(f"{os.fspath(template)}: save the template as UTF-8") from None

    @classmethod
    def parse(cls, text: str, source: str, dialect: str | None = None) -> Self:
        lines, state, edge, size = [], [], [], 0
        all_lines = text.removeprefix("\ufeff").split("\n")
        if dialect is None and (first := all_lines[0].strip().lower()) in (CRFPP, WAPITI):
            dialect = first
        for number, written in enumerate(all_lines, 1):
            if not (line := pattern_in(written, dialect)):
                continue
            where, indent = f"{source}, line {number}", len(written) - len(written.lstrip(" \t\r"))
            if line[0] not in "UBub*":
                raise TemplateError(
                    f"{where}, column {indent + 1}: a template starts with U or B, and a comment "
                    f"with #, but this line starts with {written[indent]!r}"
                )
            if (size := size + (1 + line.count("%")) * (1 + (line[0] == "*"))) > MAX_MACROS:
                raise TemplateError(f"{source} has more than {MAX_MACROS:,} templates and macros")
            pattern = parse_pattern(line, where, indent, dialect)
            lines.append(line + "\n")
            if line[0] in "Uu*":
                state.append(pattern)
            if line[0] in "Bb*":
                edge.append(pattern)
        if not lines:
            raise TemplateError(f"{source} has no templates; the simplest is U00:%x[0,0]")
        named = re.search(rf"^\s*{PRESET}[ \t]+(\S+)\s*$", "\n".join(all_lines), re.I | re.M)
        text = "".join([f"{dialect}\n", *lines] if dialect else lines)
        return cls(text, state, edge, named and named[1].lower())

    @property
    def macros(self) -> list[Macro]:
        return [macro for pattern in self.state + self.edge for macro in pattern.macros]

    def check_columns(self, columns: int) -> None:
        """Require that every macro reads one of the `columns` beside the label."""
        readable = f"columns 0 to {columns - 1}" if columns > 1 else "column 0"
        for _, (column, *_), place in self.macros:
            if column >= columns:
                fault = "is the label" if column == columns else "does not exist"
                raise TemplateError(
                    f"{place}: column {column} {fault}; a template may read {readable}"
                )


def pattern_in(line: str, dialect: str | None) -> str:
    """What counts of a line. Its first letter is part of each attribute's name."""
    if dialect == CRFPP:
        return line if line.startswith(("U", "B")) else ""
    if dialect == WAPITI:
        line = line.partition("#")[0].strip(" \t\r\v\f")
        return line[:1].lower() + line[1:]
    line = line.strip(" \t\r")
    return "" if line.isspace() or line.startswith("#") else line[:1].upper() + line[1:]


def parse_pattern(line: str, where: str, indent: int, dialect: str | None) -> Pattern:
    pattern, done = Pattern([], []), 0
    while (start := line.find("%", done)) >= 0:
        place = f"{where}, column {indent + start + 1}"
        pattern.literals.append(line[done:start])
        try:
            row, source, done = parse_macro(line, start, dialect)
        except ValueError as error:
            raise TemplateError(f"{place}: {error}") from None
        pattern.macros.append(Macro(row, source, place))
    pattern.literals.append(line[done:])
    return pattern


def parse_macro(line: str, start: int, dialect: str | None) -> tuple[int, Source, int]:
    """The row, the source and where the macro ends. Wapiti's %t, %m and %X are short for calls."""
    malformed = ValueError(f"expected a macro such as %x[-1,0], found {line[start : start + 16]!r}")
    if not (macro := MACRO.match(line, start)) or bool(macro["regex"]) == (macro["kind"] in "xX"):
        raise malformed
    if dialect == CRFPP and not CRFPP_MACRO.match(line, start):
        raise ValueError(f"CRF++ has only %x[ROW,COLUMN], within {CRFPP_REACH} rows")
    row = int(macro["row"]) if macro["row"].strip("-+") else 0
    calls, end, is_wapiti = [], macro.end(), dialect == WAPITI
    if macro["absolute"]:
        calls, row = [Call(Function.AT, str(row))], 0
    if abs(row) > MAX_OFFSET:
        raise ValueError(f"a macro reaches at most {MAX_OFFSET} rows, not {row}")
    if macro["regex"]:
        name = "test" if macro["kind"] in "tT" else "match"
        calls.append(parse_call(name, macro["regex"], is_wapiti))
    if macro["kind"].isupper():
        calls.append(Call(Function.ASCII_LOWER if is_wapiti else Function.LOWER))
    # Bytes that Wapiti's expressions cut from a character must not reach our functions.
    while not is_wapiti and (call := CALL.match(line, end)):
        calls.append(parse_call(call["name"], call["argument"]))
        end = call.end()
    if not line.startswith("]", end):
        raise malformed
    if len(calls) > MAX_CALLS:
        raise ValueError(f"a macro applies at most {MAX_CALLS} functions")
    has_wapiti_markers = is_wapiti or bool(macro["regex"])
    return row, Source(int(macro["column"] or 0), tuple(calls), has_wapiti_markers), end + 1
