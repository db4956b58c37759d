"""Decodes a model's layers one after another."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import islice

import numpy as np

from _crfc.buffer import Buffer
from _crfc.entities.spans import OVERLAPS, fitting, merge, select
from _crfc.features.attributes import join
from _crfc.scores.decoding import Batch
from _crfc.text.cells import pack_strings
from crfc.features.spec import SPAN_THRESHOLD
from crfc.inference.chain import Chain
from crfc.inference.encoding import Encoded
from crfc.model.model import Model
from crfc.model.rescorer import LEAST_PROBABILITY
lazy from crfc.inference.rescoring import SpanFeatures, distinct, rescored

# A layer's candidates in a batch, where the layer before it found these spans.
type Proposer = Callable[[Chain, Batch, Buffer], Buffer]


class Stack:
    """Layers that each learnt a label column. There may be just one."""

    def __init__(self, model: Model, chains: list[Chain]) -> None:
        self._model, self._chains = model, chains
        self._labels = pack_strings(*(layer.labels for layer in model.layers))

    def batch(self, encoded: Encoded, earlier: list[Buffer]) -> Batch:
        """The first layer's attributes, and those that the earlier layers' paths add."""
        model, first = self._model, encoded.batch
        if not (earlier and model.stacking):
            return first
        context = model.stacking.context
        rows = context.rows(encoded.tokens.seen, first.chains, self._labels, earlier)
        added = context.features[len(earlier)].look_up(rows, model.state.table, model.edge.table)
        assert first.state and added.state
        return Batch(
            first.offsets, join(first.state, added.state), first.edge, first.chains, first.gaps
        )

    def paths(self, encoded: Encoded, count: int) -> list[Buffer]:
        """Of the first `count` layers."""
        paths: list[Buffer] = []
        for chain in self._chains[:count]:
            paths.append(chain.path(self.batch(encoded, paths)))
        return paths

    def spans(self, encoded: Encoded) -> Buffer:
        """Of all layers, without repeats: by start, then the longest first, then by type."""
        return reduce(merge, self._spans_by_layer(encoded))

    def _spans_by_layer(self, encoded: Encoded) -> Iterator[Buffer]:
        paths: list[Buffer] = []
        for chain in self._chains:
            batch = self.batch(encoded, paths)
            if chain.tagset:
                yield chain.spans(batch)
            if chain is not self._chains[-1]:
                paths.append(chain.path(batch))


class NestedStack(Stack):
    """Layers that share out one set of overlapping entities."""

    def __init__(self, model: Model, chains: list[Chain], type_names: Sequence[str]) -> None:
        super().__init__(model, chains)
        self._thresholds = [chain.threshold for chain in chains]
        numbers = {name: number for number, name in enumerate(type_names)}
        self._allowed = np.zeros((len(numbers), len(numbers)), np.uint8)
        for first, overlap, second in model.stacking.overlaps if model.stacking else ():
            self._allowed[numbers[first], numbers[second]] |= OVERLAPS[overlap]

    def paths(self, encoded: Encoded, count: int) -> list[Buffer]:
        found = islice(self._spans_by_layer(encoded), count)
        return [self._chains[0].paint(spans, encoded.batch) for spans in found]

    def _spans_by_layer(self, encoded: Encoded) -> Iterator[Buffer]:
        pool = self._chains[0].candidates(encoded.batch)
        return self._shared_out(encoded, pool, self._thresholds, Chain.candidates)

    def _shared_out(
        self, encoded: Encoded, pool: Buffer, thresholds: list[float], propose: Proposer | None
    ) -> Iterator[Buffer]:
        """Each layer chooses among what it proposes and what the earlier ones left in the pool.

        As in training, a span of a later layer overlaps one in each earlier layer. Forced spans
        take their places in the first layer, and what they displace is left over likewise.
        """
        found = [select(pool, thresholds[0])]
        if encoded.forced is not None:
            apart = fitting(found[0], encoded.forced, np.zeros_like(self._allowed), True)
            found = [merge(encoded.forced, apart)]
        yield found[0]
        paths: list[Buffer] = []
        for chain, threshold in zip(self._chains[1:], thresholds[1:], strict=True):
            if memoryview(found[-1]).nbytes:
                if propose:
                    paths.append(chain.paint(found[-1], encoded.batch))
                    pool = merge(pool, propose(chain, self.batch(encoded, paths), found[-1]))
                for spans in found:
                    pool = fitting(pool, spans, self._allowed)
                found.append(select(pool, threshold))
            yield found[-1]


class RescoredStack(NestedStack):
    """One layer or nested ones, which only propose candidates. A second pass decides."""

    def __init__(self, model: Model, chains: list[Chain], type_names: Sequence[str]) -> None:
        super().__init__(model, chains, type_names)
        if rescorer := model.rescorer:
            self.features = SpanFeatures(type_names, rescorer.known.table)
            self._weights = rescorer.weights

    def candidates(self, encoded: Encoded) -> Buffer:
        """Of all layers, each with its highest probability."""
        proposed = [self._chains[0].candidates(encoded.batch, None, LEAST_PROBABILITY)]
        if len(self._chains) == 1:
            return proposed[0]

        def propose(chain: Chain, batch: Batch, beside: Buffer) -> Buffer:
            spans = chain.candidates(batch, beside, LEAST_PROBABILITY)
            proposed.append(fitting(spans, beside, self._allowed))
            return spans

        list(self._shared_out(encoded, proposed[0], [SPAN_THRESHOLD] * len(self._chains), propose))
        return distinct(proposed)

    def _spans_by_layer(self, encoded: Encoded) -> Iterator[Buffer]:
        candidates = self.candidates(encoded)
        features = self.features(encoded, candidates)
        pool = rescored(candidates, features, self._weights, min(self._thresholds))
        return self._shared_out(encoded, pool, self._thresholds, None)


def stack_of(model: Model, chains: list[Chain], type_names: Sequence[str]) -> Stack:
    if model.rescores:
        return RescoredStack(model, chains, type_names)
    return NestedStack(model, chains, type_names) if model.is_nested else Stack(model, chains)
