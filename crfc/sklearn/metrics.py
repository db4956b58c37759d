"""Scores of lists of label lists. The `flat_` ones are scikit-learn's, token by token."""

from collections.abc import Iterable, Sequence
from typing import Any

from sklearn import metrics  # type: ignore[import-untyped]

from crfc.api import evaluate
from crfc.errors import DataError
from crfc.sklearn.utils import flatten, label_lists

Labels = Iterable[Sequence[str]]


def entity_f1_score(y_true: Labels, y_pred: Labels) -> float:
    """Micro-averaged F1 of whole entities, as `crfc.evaluate` gives it.

    Labels that mark no entities make it the accuracy.
    """
    gold, predicted = _aligned(y_true, y_pred)
    return evaluate(predicted, gold, gold).f1


def sequence_accuracy_score(y_true: Labels, y_pred: Labels) -> float:
    """The share of sequences whose labels are all right."""
    right = [wanted == got for wanted, got in zip(*_aligned(y_true, y_pred), strict=True)]
    return sum(right) / max(len(right), 1)


def flat_accuracy_score(y_true: Labels, y_pred: Labels) -> float:
    return float(metrics.accuracy_score(*_flat(y_true, y_pred)))


def flat_precision_score(y_true: Labels, y_pred: Labels, **options: Any) -> Any:
    return metrics.precision_score(*_flat(y_true, y_pred), **options)


def flat_recall_score(y_true: Labels, y_pred: Labels, **options: Any) -> Any:
    return metrics.recall_score(*_flat(y_true, y_pred), **options)


def flat_f1_score(y_true: Labels, y_pred: Labels, **options: Any) -> Any:
    return metrics.f1_score(*_flat(y_true, y_pred), **options)


def flat_fbeta_score(y_true: Labels, y_pred: Labels, beta: float, **options: Any) -> Any:
    return metrics.fbeta_score(*_flat(y_true, y_pred), beta=beta, **options)


def flat_classification_report(
    y_true: Labels, y_pred: Labels, labels: Sequence[str] | None = None, **options: Any
) -> Any:
    return metrics.classification_report(*_flat(y_true, y_pred), labels=labels, **options)


def _aligned(y_true: Labels, y_pred: Labels) -> tuple[list[list[str]], list[list[str]]]:
    gold, predicted = label_lists(y_true, "y_true"), label_lists(y_pred, "y_pred")
    if len(gold) != len(predicted):
        raise DataError(f"y_true has {len(gold):,} sequences but y_pred has {len(predicted):,}")
    for number, (wanted, got) in enumerate(zip(gold, predicted, strict=True)):
        if len(wanted) != len(got):
            raise DataError(
                f"sequence {number} has {len(wanted):,} labels in y_true but {len(got):,} in y_pred"
            )
    return gold, predicted


def _flat(y_true: Labels, y_pred: Labels) -> list[list[str]]:
    return list(map(flatten, _aligned(y_true, y_pred)))
