"""The user's arrays and labels, checked and in the types that the kernels take."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from _crfc.training.padded import MAX_SCORE, settle
from crfc._arrays import Array, Flags, Floats
from crfc.errors import DataError
from crfc.schemes import Tagset


@lru_cache(16)
def entity_tagset(labels: tuple[str, ...]) -> Tagset:
    if not all(isinstance(label, str) for label in labels) or len(set(labels)) < len(labels):
        raise DataError("labels must be distinct strings")
    if not (tagset := Tagset.parse(labels)):
        raise DataError(f"labels such as {labels[-1]!r} mark no entities, as B-X and I-X do")
    return tagset


def token_mask(lengths: ArrayLike | None, mask: ArrayLike | None, shape: tuple[int, ...]) -> Flags:
    if lengths is None and mask is None:
        return np.ones(shape, bool)
    if mask is None:
        *leading, steps = shape
        given, sequences = np.atleast_1d(numbers("lengths", lengths)), (leading or [1])[0]
        if given.shape != (sequences,) or not np.isin(given, np.arange(steps + 1)).all():
            raise DataError(f"lengths must be {sequences} whole numbers from 0 to {steps}")
        return np.arange(steps) < given[:, None]
    if lengths is not None:
        raise DataError("give lengths or mask, not both")
    given = numbers("mask", mask)
    if given.shape != shape:
        raise DataError(f"mask must have shape {shape} to match scores, not {given.shape}")
    present = given.astype(bool, "C")
    if given.dtype != bool and (present != given).any():
        raise DataError("mask must hold booleans, or 1 for a token and 0 for padding")
    return present


def numbers(name: str, values: Any) -> Array:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise DataError(f"{name} is not an array: {error}") from None
    if array.dtype.kind not in "fiub":
        raise DataError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def floats(name: str, values: ArrayLike) -> Floats:
    array = numbers(name, values)
    if array.dtype == np.float32:
        return array
    with np.errstate(over="ignore"):  # `finite` judges what becomes infinite
        return array.astype(np.float32)


def finite(name: str, values: Floats) -> Floats:
    """In place. Anything below -MAX_SCORE, such as a type's lowest value, becomes -inf."""
    if not settle(values):
        raise DataError(f"{name} has NaN, +inf or a value above {MAX_SCORE:g}")
    return values


def shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Floats:
    array = floats(name, values)
    if array.shape != shape:
        raise DataError(f"{name} must have shape {shape} to match scores, not {array.shape}")
    return finite(name, array.flatten()).reshape(shape)
