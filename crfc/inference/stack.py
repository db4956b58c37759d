"""Decodes a model's layers one after another."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice

import numpy as np

from _crfc.buffer import Buffer
from _crfc.entities.spans import OVERLAPS, fitting, merge, select
from _crfc.features.attributes import join
from _crfc.scores.decoding import Batch
from _crfc.text.cells import pack_strings
from crfc.inference.chain import Chain
from crfc.model.model import Model, Stacking


class Stack:
    def __init__(
        self, model: Model, stacking: Stacking, chains: list[Chain], type_names: Sequence[str]
    ) -> None:
        self._model, self._context, self._chains = model, stacking.context, chains
        self._labels = pack_strings(*(layer.labels for layer in model.layers))
        self._is_nested = stacking.is_nested
        numbers = {name: number for number, name in enumerate(type_names)}
        self._allowed = np.zeros((len(numbers), len(numbers)), np.uint8)
        for first, overlap, second in stacking.overlaps:
            self._allowed[numbers[first], numbers[second]] |= OVERLAPS[overlap]

    def batch(self, first: Batch, inputs: object, earlier: list[Buffer]) -> Batch:
        """The first layer's attributes, and those that the earlier layers' paths add."""
        if not earlier:
            return first
        rows = self._context.rows(inputs, first.offsets, self._labels, earlier)
        model, features = self._model, self._context.features[len(earlier)]
        added = features.look_up(rows, model.state.table, model.edge.table).state
        assert first.state and added
        return Batch(first.offsets, join(first.state, added), first.edge)

    def paths(
        self, first: Batch, inputs: object, forced: Buffer | None, count: int
    ) -> list[Buffer]:
        """Of the first `count` layers."""
        if self._is_nested:
            found = islice(self._nested(first, inputs, forced), count)
            return [self._chains[0].paint(spans, first) for spans in found]
        paths: list[Buffer] = []
        for chain in self._chains[:count]:
            paths.append(chain.path(self.batch(first, inputs, paths)))
        return paths

    def spans(self, first: Batch, inputs: object, forced: Buffer | None) -> Buffer:
        """Of all layers, without repeats: by start, then the longest first, then by type."""
        if self._is_nested:
            return reduce(merge, self._nested(first, inputs, forced))
        return reduce(merge, self._columns(first, inputs))

    def _columns(self, first: Batch, inputs: object) -> Iterator[Buffer]:
        paths: list[Buffer] = []
        for chain in self._chains:
            batch = self.batch(first, inputs, paths)
            if chain.tagset:
                yield chain.spans(batch)
            if chain is not self._chains[-1]:
                paths.append(chain.path(batch))

    def _nested(self, first: Batch, inputs: object, forced: Buffer | None) -> Iterator[Buffer]:
        """Each layer chooses among its own candidates and those that the earlier ones left over.

        As in training, a span of a later layer overlaps one in each earlier layer. Forced spans
        take their places in the first layer, and what they displace is left over likewise.
        """
        chain, *later = self._chains
        pool = chain.candidates(first)
        found = [select(pool, chain.threshold)]
        if forced is not None:
            apart = fitting(found[0], forced, np.zeros_like(self._allowed), True)
            found = [merge(forced, apart)]
        yield found[0]
        paths: list[Buffer] = []
        for chain in later:
            if not memoryview(found[-1]).nbytes:
                yield found[-1]
                continue
            paths.append(chain.paint(found[-1], first))
            pool = merge(pool, chain.candidates(self.batch(first, inputs, paths), found[-1]))
            for spans in found:
                pool = fitting(pool, spans, self._allowed)
            found.append(select(pool, chain.threshold))
            yield found[-1]
