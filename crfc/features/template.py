"""The CRF++ template language."""

import os
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from crfc.errors import TemplateError

MAX_OFFSET = 100
MAX_MACROS = 10_000
MACRO = re.compile(r"%x\[\s*([-+]?[0-9]{0,9})\s*,\s*([0-9]{0,9})\s*\]")


class Macro(NamedTuple):
    row: int
    column: int
    place: str  # in the template, for messages


class Pattern(NamedTuple):
    """One line. An attribute's name is literals[0], a cell, literals[1], a cell, and so on."""

    literals: list[str]
    macros: list[Macro]


@dataclass(frozen=True)
class Template:
    text: str  # the patterns, one a line, without comments
    state: list[Pattern]  # U lines: attributes of a label
    edge: list[Pattern]  # B lines: attributes of a transition

    @classmethod
    def load(cls, template: str | os.PathLike[str] | None) -> Self | None:
        """Read a file, or take a string with a line break or a macro in it as the text itself."""
        if template is None:
            return None
        if isinstance(template, str) and ("\n" in template or "%x[" in template):
            return cls.parse(template, "the template")
        try:
            with open(os.fspath(template), encoding="utf-8-sig") as file:
                return cls.parse(file.read(), os.fspath(template))
        except UnicodeError:
            raise TemplateError(f"{os.fspath(template)}: save the template as UTF-8") from None

    @classmethod
    def parse(cls, text: str, source: str) -> Self:
        lines, state, edge = [], [], []
        for number, written in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
            line = written.strip(" \t\r")
            if not line.strip() or line.startswith("#"):
                continue
            where, indent = f"{source}, line {number}", written.index(line[0])
            line = line[0].upper() + line[1:]
            if line[0] not in "UB*":
                raise TemplateError(
                    f"{where}, column {indent + 1}: a template starts with U or B, and a comment "
                    f"with #, but this line starts with {written[indent]!r}"
                )
            pattern = parse_pattern(line, where, indent)
            lines.append(line + "\n")
            if line[0] in "U*":
                state.append(pattern)
            if line[0] in "B*":
                edge.append(pattern)
        if not lines:
            raise TemplateError(f"{source} has no templates; the simplest is U00:%x[0,0]")
        if sum(len(pattern.macros) + 1 for pattern in state + edge) > MAX_MACROS:
            raise TemplateError(f"{source} has more than {MAX_MACROS:,} templates and macros")
        return cls("".join(lines), state, edge)

    @property
    def macros(self) -> list[Macro]:
        return [macro for pattern in self.state + self.edge for macro in pattern.macros]

    def check_columns(self, columns: int) -> None:
        """Require that every macro reads one of the `columns` beside the label."""
        for macro in self.macros:
            if macro.column >= columns:
                raise TemplateError(
                    f"{macro.place}: column {macro.column} "
                    f"{'is the label' if macro.column == columns else 'does not exist'}; a "
                    f"template may read {f'columns 0 to {columns - 1}' if columns > 1 else 'column 0'}"
                )


def parse_pattern(line: str, where: str, indent: int) -> Pattern:
    pattern, done = Pattern([], []), 0
    while (start := line.find("%", done)) >= 0:
        place = f"{where}, column {indent + start + 1}"
        if not (match := MACRO.match(line, start)):
            raise TemplateError(
                f"{place}: expected a macro such as %x[-1,0], found {line[start : start + 12]!r}"
            )
        row = int(match[1]) if match[1].strip("-+") else 0
        if abs(row) > MAX_OFFSET:
            raise TemplateError(f"{place}: a macro reaches at most {MAX_OFFSET} rows, not {row}")
        pattern.literals.append(line[done:start])
        pattern.macros.append(Macro(row, int(match[2] or 0), place))
        done = match.end()
    pattern.literals.append(line[done:])
    return pattern


def window_template(columns: int) -> Template:
    """The default: each column's values and adjacent pairs, two rows either way, and B."""
    groups = [(row,) for row in range(-2, 3)] + [(row, row + 1) for row in range(-2, 2)]
    lines = [
        f"U{column}.{number}:" + "/".join(f"%x[{row},{column}]" for row in rows)
        for column in range(columns)
        for number, rows in enumerate(groups)
    ]
    return Template.parse("\n".join(["U", *lines, "B"]), "the default template")
