"""Lists of label lists, as the estimator and the metrics take them."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

from crfc.errors import DataError


def flatten(y: Iterable[Iterable[Any]]) -> list[Any]:
    """The labels of all the sequences, as one list."""
    return list(chain.from_iterable(label_lists(y, "y")))


def label_lists(y: Iterable[Iterable[Any]], name: str) -> list[list[Any]]:
    """Refuses a flat list of labels, whose letters would otherwise pass for labels."""
    sequences = []
    for labels in y:
        if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
            raise DataError(
                f"{name} must hold a list of labels for each sequence, but holds {labels!r:.40}; "
                f"for one sequence pass [{name}], and for a string of one-letter labels, list() it"
            )
        sequences.append(list(labels))
    return sequences
