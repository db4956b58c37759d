"""The objects of JSON Lines or of a JSON array."""

import json
from collections.abc import Iterator
from typing import Any

from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.text import lines_of
from crfc.formats.annotations.values import Malformed as Malformed


def values(text: str, source: str, diagnostics: Diagnostics) -> Iterator[tuple[str, Any]]:
    """An array, or an object spread over lines, is parsed whole."""
    remaining, started = iter(lines_of(text)), False
    for number, line in enumerate(remaining, 1):
        line = line.removeprefix("\ufeff")  # left by joining files
        if not (content := line.strip()):
            continue
        if not started and (content[0] == "[" or content == "{"):
            for whole in parsed("\n".join([line, *remaining]), source, number, diagnostics):
                for index, value in enumerate(whole if isinstance(whole, list) else [whole], 1):
                    yield f"{source}, record {index}", value
        else:
            for value in parsed(line, source, number, diagnostics):
                yield f"{source}, line {number}", value
        started = True


def parsed(text: str, source: str, line: int, diagnostics: Diagnostics) -> list[Any]:
    """The one value, or none after an error."""
    try:
        return [json.loads(text)]
    except json.JSONDecodeError as error:
        line += error.lineno - 1
        cause = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    except RecursionError:
        cause = "it is nested too deeply"
    except ValueError:
        cause = "a number has too many digits"
    diagnostics.error(
        "malformed",
        f"{source}, line {line}",
        f"this is not valid JSON: {cause}; write one object a line, or one array of objects",
    )
    return []
