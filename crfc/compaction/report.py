"""What making a model smaller cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from crfc.evaluation.testset import TestSet
from crfc.formats.reading import Data, as_corpus
from crfc.model.model import Model
from crfc.storage.writing import size_of


@dataclass(frozen=True)
class Compaction:
    """What making a model smaller cost. Each pair is (before, after). `str()` gives a table."""

    bytes: tuple[int, int]
    attributes: tuple[int, int]
    weights: tuple[int, int]  # that are not zero
    f1: tuple[float, float] | None  # on `dev`; for labels that mark no entities, the accuracy

    @classmethod
    def of(cls, before: Model, after: Model, dev: Data | None) -> Self:
        def figures(model: Model) -> tuple[int, int, int]:
            rows = (each for layer in model.layers for each in (layer.state, layer.edge))
            weights = sum(int(np.count_nonzero(each.weights)) for each in rows)
            return size_of(model), model.state.table.size + model.edge.table.size, weights

        f1 = None
        if dev is not None:
            test = TestSet(as_corpus(dev, None, before.label_fields, task=before.task))
            f1 = test.f1(before), test.f1(after)
        size, attributes, weights = zip(figures(before), figures(after), strict=True)
        return cls(size, attributes, weights, f1)

    def __str__(self) -> str:
        lines = [f"{'':10}{'before':>15}{'after':>15}{'change':>9}"]
        for name in ("bytes", "attributes", "weights"):
            before, after = getattr(self, name)
            lines.append(
                f"{name:10}{before:15,}{after:15,}{(after - before) / (before or 1):+9.1%}"
            )
        if self.f1:
            before, after = (100 * score for score in self.f1)
            lines.append(f"{'dev score':10}{before:15.2f}{after:15.2f}{after - before:+9.2f}")
        return "\n".join(lines)
