"""The one check of an option's value."""

import math
from numbers import Integral, Real
from typing import Any

from crfc.errors import Error

COUNT = (int, 1, math.inf)


def checked(name: str, value: Any, values: Any) -> Any:
    """`values` is bool, a tuple of words in lower case, or (int or float, lowest, highest)."""
    if values is bool:
        if value not in (True, False):
            raise Error(f"{name} must be True or False, not {value!r}")
        return bool(value)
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
