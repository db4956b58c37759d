"""The training objective as a function of one flat vector of weights."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from _crfc import vector
from _crfc.decoding import Batch
from _crfc.kernels import Rule
from _crfc.lattice import SLACK
from _crfc.objective import Pass, Updater
from _crfc.residuals import Examples, Output, Residuals
from crfc._arrays import Array, Doubles, Floats, Offsets, ranges
from crfc._parallel import Threads
from crfc.model import NO_ATTRIBUTES, Layer, Layout, Model, Rows, make_decoder
from crfc.training.dataset import Dataset
from crfc.training.memory import require_memory
from crfc.training.parameters import Parameters
from crfc.training.schedule import Batches, Schedule, Transposed, shuffled

# The calling thread looks for Ctrl-C after about this many multiplications.
WORK_BETWEEN_SIGNALS = 3e8


class Part(NamedTuple):
    """The state or the edge weights, and where they lie in the flat vector."""

    parameters: Parameters
    transposed: Transposed
    span: slice
    is_state: bool

    def updater(self, rule: Rule, sums: Floats, squared: bool = False, **more: Array | float) -> Updater:
        index = self.transposed.index(self.parameters.layout.width, self.is_state, squared)
        return Updater(index, rule, sums[self.span], **more)  # type: ignore[arg-type]


class Problem:
    """A dataset arranged for passes, with its sequences in a fixed random order."""

    def __init__(
        self, data: Dataset, threads: Threads, *, min_count: int, bytes_per_weight: int, seed: int
    ) -> None:
        self.data, self.threads, self.seed = data, threads, seed
        self.labels = labels = len(data.gold.names)
        order = np.flatnonzero((data.lengths > 0) & (data.weights > 0))
        order = order[shuffled(len(order), seed)]
        self.batches = batches = Batches.cut(data.lengths[order], labels)
        tokens = ranges(data.gold.offsets[order], data.lengths[order])
        self.tokens = len(tokens)

        state = Parameters.select(data.state, tokens, labels, min_count)
        if data.features.constant_edges:  # their residuals are summed over each chunk
            edge_rows, edge_starts = np.zeros(batches.batches[-1], np.int64), batches.batches
            repeats = (len(tokens) - len(order)) / len(edge_rows)
        else:
            edge_rows, edge_starts, repeats = tokens, batches.token_starts, 1
        edge = Parameters.select(data.edge, edge_rows, labels * labels, min_count, repeats)
        self.weight_count = state.count + edge.count
        split = whole_vectors(state.layout.size + SLACK)
        self.size = split + whole_vectors(edge.layout.size + SLACK)
        self._require_memory(bytes_per_weight, edge_starts)

        by_state = Transposed.of(state.lists, batches.token_starts, threads)
        by_edge = Transposed.of(edge.lists, edge_starts, threads)
        self.state = Part(state, by_state, slice(0, split), True)
        self.edge = Part(edge, by_edge, slice(split, self.size), False)
        self.parts = (self.state, self.edge)
        self._schedule = Schedule(batches, by_state, by_edge, labels)
        self._examples = Examples(
            Batch(batches.offsets, state.lists, None if data.features.constant_edges else edge.lists),
            edge.lists,
            data.gold.ids[tokens],
            np.zeros((0, labels), np.float32),
            data.weights[order],
        )

    def _require_memory(self, bytes_per_weight: int, edge_starts: Offsets) -> None:
        longest, square = int(np.diff(self.batches.offsets).max()), self.labels**2
        edge_rows = int(np.diff(edge_starts).max())
        floats = (self.tokens + 7 * longest) * self.labels + edge_rows * square
        floats += self.threads.count * square * (6 if self.data.features.constant_edges else 2 * longest)
        needed = bytes_per_weight * self.size + 4 * (floats + self.weight_count)
        require_memory(needed, self.weight_count)

    def zeros(self) -> Floats:
        return np.zeros(self.size, np.float32)

    def per_weight(self, per_row: Callable[[Parameters], Floats]) -> Floats:
        """Spread one number per row over the row's weights. The padding gets 1."""
        pieces, sizes = [], []
        for part in self.parts:
            layout = part.parameters.layout
            pieces += [per_row(part.parameters), np.ones(1, np.float32)]
            sizes += [layout.row_sizes(), [part.span.stop - part.span.start - layout.size]]
        return np.repeat(np.concatenate(pieces), np.concatenate(sizes))

    def run(
        self,
        weights: Floats,
        updaters: list[Updater],
        output: Output = Output.GRADIENT,
        *,
        epoch: int | None = None,
        norms: Floats | None = None,
        damping: float = 0,
    ) -> tuple[float, float]:
        """Make one pass, in an order of its own for each epoch. Returns (loss, divergence)."""
        count = len(self.batches)
        order = np.arange(count) if epoch is None else shuffled(count, self.seed * 100_003 + epoch)
        views = [part.parameters.layout.view(weights[part.span]) for part in self.parts]
        decoder = make_decoder(np.zeros((self.labels, self.labels), np.float32), None, *views)
        residuals = Residuals(self._examples, decoder, output, norms, damping)
        chunks = len(self.batches.chunks) - 1
        job = Pass(residuals, *updaters, self._schedule.tasks(order), chunks)
        limit = 1 + int(WORK_BETWEEN_SIGNALS / (self.tokens / chunks * (self.labels + 16) ** 2))

        def work(_: int) -> None:
            while job.work(limit):
                pass

        self.threads.together(work, job.cancel)
        loss, divergence = job.totals.sum(axis=0).tolist()
        return loss, divergence

    def add_gradient(self, weights: Floats, gradient: Floats) -> float:
        """Return the loss, without any penalty, and add its gradient to `gradient`."""
        return self.run(weights, [part.updater(Rule.ACCUMULATE, gradient) for part in self.parts])[0]

    def curvature(self, weights: Floats) -> tuple[float, Floats]:
        """The loss, and an estimate of the diagonal of its Hessian."""
        diagonal = self.zeros()
        updaters = [part.updater(Rule.ACCUMULATE, diagonal, squared=True) for part in self.parts]
        return self.run(weights, updaters, Output.MAGNITUDE)[0], diagonal

    def sweep(self, function: Callable[[int, int, Doubles], None], results: int) -> Doubles:
        """Run one of `_crfc.vector`'s functions over all shards, and add up their results."""
        shards = -(-self.size // vector.SHARD)
        out = np.zeros((shards, results))
        if shards < 8 * self.threads.count:
            function(0, shards, out)
        else:
            bounds = np.linspace(0, shards, self.threads.count + 1).astype(int).tolist()
            self.threads.together(lambda k: function(bounds[k], bounds[k + 1], out))
        totals: Doubles = out.sum(axis=0)
        return totals

    def penalty(self, weights: Floats, ridge: Floats, l1: float, gradient: Floats | None = None) -> float:
        """The penalty. A given `gradient` is set to that of its L2 part."""
        return float(self.sweep(lambda *shards: vector.penalise(weights, ridge, l1, gradient, *shards), 1)[0])

    def export(self, weights: Floats) -> Model:
        labels = self.labels
        state_attributes, state = self.state.parameters.export(weights[self.state.span])
        edge_attributes, edge = self.edge.parameters.export(weights[self.edge.span])
        transitions = np.zeros((labels, labels), np.float32)
        if self.data.features.constant_edges:  # they add up to the plain transition matrix
            offsets, ids, _ = self.edge.parameters.lists.arrays()
            trained = Rows(self.edge.parameters.layout, weights[self.edge.span])
            transitions += trained.to_dense(ids[: offsets[1]]).sum(axis=0).reshape(labels, labels)
            edge_attributes, edge = NO_ATTRIBUTES, Rows.zeros(Layout.whole(0, labels * labels))
        layer = Layer(self.data.gold.names, self.data.scheme, transitions, state, edge)
        return Model(self.data.features, state_attributes, edge_attributes, (layer,))


def whole_vectors(size: int) -> int:
    return -(-size // SLACK) * SLACK
