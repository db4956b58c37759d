"""python-crfsuite's `Tagger`, which has a current sequence."""

import math
import os
import sys
import threading
from collections.abc import Iterable
from contextlib import closing
from typing import Any, Self

import numpy as np

from _crfc.entities.objects import name_marginals, name_paths
from _crfc.scores.decoding import Batch
from crfc import tagger
from crfc._arrays import Floats
from crfc._atomic import replacing
from crfc.errors import DataError, ModelError
from crfc.inference.engine import Inference
from crfc.pycrfsuite.dump import ParsedDump
from crfc.pycrfsuite.items import BadItems, Items, as_label, as_labels

Path = str | bytes | os.PathLike[str]


class Current(threading.local):
    """An open model, and each thread's own current sequence."""

    def __init__(self, inference: Inference, numbers: LabelNumbers) -> None:
        self.inference, self.numbers = inference, numbers
        self.batch: Batch | None = None
        self.marginals: list[list[float]] | None = None


class Tagger:
    """Opens CRFsuite's models and crfc's. Threads may share it, and it can be pickled.

    `native` is the open model as a `crfc.Tagger`, which also has n-best paths, batches and `save`.
    """

    native: tagger.Tagger | None = None
    _current: Current | None = None
    _size: int | None = None  # of the file

    def open(self, name: Path) -> closing[Self]:
        """Open a model file. The result is for `with`."""
        return self._use(tagger.Tagger.load(os.fsdecode(name)), os.path.getsize(name))

    def open_inmemory(self, value: bytes) -> closing[Self]:
        """Open a model file's bytes."""
        return self._use(tagger.Tagger.load(memoryview(value)), len(value))

    def close(self) -> None:
        self.native = self._current = None

    def labels(self) -> list[str]:
        """In order of appearance in the training data."""
        return list((self._current or not_open()).inference.labels)

    def set(self, xseq: Items) -> None:
        """Make this the calling thread's current sequence."""
        make_current(self._current or not_open(), xseq)

    def tag(self, xseq: Items | None = None) -> list[str]:
        """The best labels for `xseq`, which becomes the current sequence, or else for that one."""
        current = self._current or not_open()
        batch = batch_of(current) if xseq is None else make_current(current, xseq)
        inference = current.inference
        return name_paths(inference.layers[0].path(batch), batch, inference.labels)[0]

    def probability(self, yseq: Iterable[str]) -> float:
        """Of these labels for the current sequence."""
        current = self._current or not_open()
        batch, decoder = batch_of(current), current.inference.layers[0].decoder
        path = [current.numbers[label] for label in as_labels(yseq, batch.tokens)]
        score = decoder.path_scores(batch, np.array(path, np.int32))[0]
        return math.exp(min(score - decoder.marginals(batch)[0][0], 0))

    def marginal(self, y: str, pos: int) -> float:
        """The probability of label `y` at position `pos` of the current sequence."""
        current = self._current or not_open()
        if (rows := current.marginals) is None:
            rows = current.marginals = marginals_of(current).tolist()
        if not 0 <= pos < len(rows):
            raise DataError(f"position {pos} is outside the current sequence of {len(rows)} items")
        return rows[pos][current.numbers[y]]

    def marginals(self, xseq: Items) -> list[dict[str, float]]:
        """Each token's probabilities by label. `xseq` becomes the current sequence."""
        current = self._current or not_open()
        make_current(current, xseq)
        return name_marginals(marginals_of(current), current.inference.labels)

    def info(self) -> ParsedDump:
        """The labels, attributes and weights."""
        if self.native is None:
            raise RuntimeError("the tagger has no open model")
        return ParsedDump.of(
            tagger.model_of(self.native), self._size or len(self.native.to_bytes())
        )

    def dump(self, filename: Path | None = None) -> None:
        """Write `info` as text, to a file or to standard output."""
        lines = self.info().lines()
        if filename is None:
            sys.stdout.writelines(lines)
        else:
            with replacing(os.fsdecode(filename)) as file:
                file.writelines(map(str.encode, lines))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_current"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if self.native:
            self._use(self.native, self._size)

    def _use(self, native: tagger.Tagger, size: int | None = None) -> closing[Self]:
        inference = tagger.inference_of(native)
        if [layer.labels for layer in inference.model.layers] != [inference.labels]:
            raise ModelError("this model finds entities in its own way; open it with crfc.Tagger")
        numbers = LabelNumbers((label, n) for n, label in enumerate(inference.labels))
        self.native, self._size, self._current = native, size, Current(inference, numbers)
        return closing(self)


class LabelNumbers(dict[str, int]):
    def __missing__(self, label: object) -> int:
        if (name := as_label(label)) not in self:
            raise RuntimeError(f"the model has no label {name!r}")
        return self[name]


def not_open() -> Current:
    raise ModelError("the tagger has no open model; call open first")


def make_current(current: Current, xseq: Items) -> Batch:
    try:
        current.batch = batch = current.inference.encode((xseq,)).batch
    except DataError as error:
        raise BadItems(str(error)) from None
    current.marginals = None
    return batch


def batch_of(current: Current) -> Batch:
    return current.batch or make_current(current, [])


def marginals_of(current: Current) -> Floats:
    return current.inference.layers[0].decoder.marginals(batch_of(current))[1]
