"""Features and labels as python-crfsuite takes them."""

from collections.abc import Iterable
from typing import Any

from _crfc import InputError
from _crfc.features.flatten import Flattened
from _crfc.table import Vocabulary
from crfc.errors import DataError, located

Items = Iterable[Any]  # a feature dict or list for each token


class BadItems(DataError, TypeError):
    """Also a TypeError, which is what python-crfsuite's callers catch."""


class ItemSequence(Flattened):
    """A sequence's features, converted once. It is accepted wherever the sequence would be."""

    def __init__(self, pyseq: Items) -> None:
        try:
            super().__init__(pyseq, Vocabulary())
        except InputError as error:
            raise BadItems(str(located(error, None))) from None

    def items(self) -> list[dict[str, float]]:
        """Each token's values by feature name."""
        return list(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.items(),)

    def __repr__(self) -> str:
        return f"<ItemSequence of size {len(self)}>"


def as_label(label: object) -> str:
    if not isinstance(label, str | bytes):
        raise BadItems(f"a label must be a string, not {type(label).__name__} {label!r:.40}")
    return label if isinstance(label, str) else label.decode()


def as_labels(yseq: Iterable[Any], tokens: int) -> tuple[str, ...]:
    # As in python-crfsuite, a string such as "BMES" is a label a letter. "B-PER" never is.
    if isinstance(yseq, str) and yseq and not yseq.isalnum():
        raise BadItems(f"a sequence needs a list of labels, one for each item, not {yseq!r:.40}")
    labels = tuple(yseq)
    if len(labels) != tokens:
        raise DataError(f"the sequence has {tokens} items but {len(labels)} labels")
    return labels if {*map(type, labels)} <= {str} else tuple(map(as_label, labels))
