"""The numbers and choices that steer training, checked once."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from crfc.errors import Error


@dataclass(frozen=True)
class Settings:
    algorithm: str
    l1: float
    l2: float
    min_count: int
    tolerance: float
    max_passes: int
    seed: int

    def __post_init__(self) -> None:
        check_number("l1", self.l1, 0, 1e9)
        check_number("l2", self.l2, 0, 1e9)
        check_number("tolerance", self.tolerance, 0, 1)
        check_number("min_count", self.min_count, 1, math.inf, whole=True)
        check_number("max_passes", self.max_passes, 1, math.inf, whole=True)
        check_number("seed", self.seed, 0, math.inf, whole=True)


def check_number(name: str, value: object, low: float, high: float, whole: bool = False) -> None:
    fits = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not fits or not low <= value <= high:  # type: ignore[operator]
        limits = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
        raise Error(f"{name} must be a {'whole ' * whole}number {limits}, not {value!r}")
