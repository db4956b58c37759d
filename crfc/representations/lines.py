"""The lines of a template whose attribute is a whole token, or a few in a row."""

from collections import Counter
from dataclasses import dataclass

from _crfc.features.functions import Function
from _crfc.text.cells import Cells
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import NamedAttributes
from crfc.features.template import Macro, Pattern, Template

KEEPS_THE_TOKEN = {Function.NORM, Function.LOWER, Function.ASCII_LOWER, Function.NOSPACE}


@dataclass(frozen=True)
class NgramLine:
    pattern: Pattern
    first: int  # row
    length: int
    repeats: int  # in the template

    def attributes(self, cells: Cells, shift: int = 0) -> NamedAttributes:
        """One for each token, as if the line's rows were greater by `shift`."""
        macros = [macro._replace(row=macro.row + shift) for macro in self.pattern.macros]
        template = Template("", [self.pattern._replace(macros=macros)], [])
        return ColumnFeatures(template, 1).collect(cells)[0]


def ngram_lines(template: Template) -> list[NgramLine]:
    """For each run of rows that has any, the line that tells the fewest spellings apart."""
    copies = Counter(map(identity, template.state))
    # Lines that start alike share their attributes, so neither can be given weights of its own.
    starts = Counter(literals[0] for literals, _ in copies)
    lines = dict[tuple[int, int], NgramLine]()
    for pattern in sorted(template.state, key=lambda each: -sum(map(calls_of, each.macros))):
        rows = sorted(macro.row for macro in pattern.macros)
        is_ngram = rows and rows == [*range(rows[0], rows[-1] + 1)]
        if is_ngram and all(map(reads_token, pattern.macros)) and starts[pattern.literals[0]] == 1:
            line = NgramLine(pattern, rows[0], len(rows), copies[identity(pattern)])
            lines.setdefault((line.length, line.first), line)
    return [lines[place] for place in sorted(lines)]


def identity(pattern: Pattern) -> tuple[tuple[str, ...], tuple[Macro, ...]]:
    return tuple(pattern.literals), tuple(macro._replace(place="") for macro in pattern.macros)


def calls_of(macro: Macro) -> int:
    return len(macro.source.calls)


def reads_token(macro: Macro) -> bool:
    column, calls, _ = macro.source
    return column == 0 and all(call.function in KEEPS_THE_TOKEN for call in calls)
