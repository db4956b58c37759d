"""Python values as JSON that any parser reads."""

import json
import re
from contextlib import suppress
from typing import Any
lazy import base64
lazy from decimal import Decimal

STRING_OR_CONSTANT = re.compile(r'("(?:[^"\\]|\\.)*+")|NaN|-?Infinity')


def plain(value: Any) -> Any:
    """What JSON has no type for becomes a string: a decimal's digits, base64, or a date."""
    if isinstance(value, bytes | bytearray):
        return base64.b64encode(value).decode()
    if hasattr(value, "tolist"):  # of NumPy
        return value.tolist()
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return format(value, "f") if isinstance(value, Decimal) else str(value)


encode = json.JSONEncoder(ensure_ascii=False, default=plain, check_circular=False).encode


def dumps(value: Any) -> str:
    return without_constants(encode(value))


def without_constants(text: str) -> str:
    """NaN and the infinities, which Python writes and JSON forbids, become null."""
    if "NaN" not in text and "Infinity" not in text:
        return text
    return STRING_OR_CONSTANT.sub(lambda match: match[1] or "null", text)


def head_of(record: dict[str, Any]) -> str:
    """The object, left open for one more member."""
    return f"{dumps(record)[:-1]}, " if record else "{"


def cell_of(value: Any) -> str:
    """For a table's cell, in which a string needs no quotes and null is nothing."""
    if isinstance(value, str):
        return value
    text = dumps(value)
    return "" if text == "null" else json.loads(text) if text[0] == '"' else text


def value_of(cell: Any) -> Any:
    """The list or object that `cell_of` wrote. Any other cell stays as it is."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return value if dumps(value := json.loads(cell)) == cell else cell
    return cell
