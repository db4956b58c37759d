"""Finding every bad row of a column or CoNLL-U file, whose parsers stop at the first."""

import re
from collections.abc import Callable

from crfc.corpus.diagnostics import Diagnostics
from crfc.errors import DataError
from crfc.formats.token_lines import SEQUENCE


def salvage(
    text: str, line: int, source: str, parse: Callable[[str, int], object], diagnostics: Diagnostics
) -> tuple[str, list[int]]:
    """Report what `parse(text, first_line)` refuses, and blank the sequences that hold it.

    Returns the rest, and the line on which each of its sequences begins.
    """
    places, position = [], 0

    def fails(rows: str, first_line: int, report: bool) -> bool:
        try:
            parse(rows, first_line)
        except DataError as error:
            if report:
                number, _, cause = str(error).removeprefix(source).partition(": ")
                diagnostics.error("malformed", source + number, cause)
            return True
        return False

    def checked(match: re.Match[str]) -> str:
        nonlocal line, position
        line, position = line + text.count("\n", position, match.start()), match.start()
        if not fails(match[0], line, report=False):
            places.append(line)
            return match[0]
        rows = match[0].split("\n")[:-1]
        if not sum(fails(f"{row}\n", number, True) for number, row in enumerate(rows, line)):
            fails(match[0], line, report=True)
        return "\n" * len(rows)

    return SEQUENCE.sub(checked, text), places
