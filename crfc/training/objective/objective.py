"""The training objective as a function of one flat vector of weights."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from _crfc.features.attributes import Attributes
from _crfc.kernels import Rule
from _crfc.scores.decoding import Batch, Decoder
from _crfc.scores.weights import SLACK
from _crfc.training.objective import Pass
from _crfc.training.pairs import Pairs
from _crfc.training.residuals import Examples, Output, Residuals
from _crfc.training.updates import Index, Updater
from crfc._arrays import Array, Flags, Floats, Ids, Offsets, ranges
from crfc._parallel import Threads
from crfc.corpus.splits import shuffled
from crfc.errors import DataError
from crfc.model.layer import constraints_of, make_decoder
from crfc.model.weights import Layout, Rows
from crfc.schemes import Constraints
from crfc.training.data.dataset import Dataset
from crfc.training.objective.memory import require_memory
from crfc.training.objective.parameters import Parameters, select_parameters
from crfc.training.objective.scales import weight_scale
from crfc.training.objective.schedule import (
    MAX_BATCH_TOKENS,
    TASK_TOKENS,
    Batches,
    Schedule,
    Transposed,
    windows_of,
)
from crfc.training.objective.sweeps import Sweeps
from crfc.training.settings import Settings

# The calling thread looks for Ctrl-C after about this many multiplications.
WORK_BETWEEN_SIGNALS = 3e8
ROUGH = 0.02  # a tolerance that dual ascent can meet alone, even with L1 or a pull
DUAL_VECTORS = 5
PIECE_TOKENS = 1000  # shorter pieces leave L-BFGS more to repair, and longer ones slow dual ascent


@dataclass(frozen=True)
class WeightBlock:
    """The state or the edge weights, and where they lie in the flat vector."""

    parameters: Parameters
    transposed: Transposed
    span: slice
    width: int  # of a row of residuals
    is_state: bool
    stiffness: Floats | None = None  # adds to each weight's L2 penalty

    @cached_property
    def index(self) -> Index:
        return self.transposed.as_index(self.width, self.is_state)

    def squared(self, scales: Floats | None) -> WeightBlock:
        """With the squares of the feature values, in units of the rows' `scales`."""
        transposed = self.transposed
        if (values := transposed.values) is None:
            return self
        if scales is not None:
            values = values / scales[transposed.attributes].repeat(np.diff(transposed.offsets))
        return replace(self, transposed=transposed._replace(values=np.square(values)))

    def updater(
        self, rule: Rule, sums: Floats, moments: Floats | None = None, **more: Any
    ) -> Updater:
        own_moments = None if moments is None else moments[self.span]
        more |= {"mask": self.parameters.mask, "stiffness": self.stiffness}
        return Updater(self.index, rule, sums=sums[self.span], moments=own_moments, **more)


class Objective:
    """A dataset arranged for passes: the sequences numbered in `order`, cut into batches.

    Losses and gradients are in multiples of `unit`, which is 1 for ordinary sequence weights.
    """

    def __init__(
        self,
        data: Dataset,
        settings: Settings,
        threads: Threads,
        order: Offsets | None = None,
        batch_tokens: float | None = None,
        like: Objective | None = None,
    ) -> None:
        """With the weights of an objective that is `like` it, but for where sequences are cut."""
        if batch_tokens and batch_tokens < 2 * TASK_TOKENS:  # threads would only wait their turn
            threads = Threads(1)
        self.data, self.settings, self.threads = data, settings, threads
        # The L2 strength and the arrays of a dual ascent that was cut short, for the next.
        self.left_over: tuple[float, list[Floats]] | None = None
        self.labels = labels = len(data.gold.names)
        self.order = order = random_order(data, settings.seed) if order is None else order
        self.batches = batches = Batches.cut(data.lengths[order], labels, batch_tokens)
        self.unit = weight_scale(data.weights[order])
        self.sequence_weights = data.weights[order] / np.float32(self.unit)
        tokens = self.token_order()
        self.tokens, constant = len(tokens), data.features.constant_edges

        self._constraints = constraints_of(
            data.gold.names, data.layer_data.targets.scheme if data.layer_data.constrain else None
        )
        self.pairs: str
        state, edge, self.pairs = (
            like.parameters_on(tokens, batches)
            if like
            else select_parameters(data, settings, batches, tokens, self._constraints)
        )
        self.weight_count = state.count + edge.count
        split = whole_vectors(state.layout.size + SLACK)
        self.size = split + whole_vectors(edge.layout.size + SLACK)
        self.sweeps = Sweeps(self.size, threads)
        self._examples_have_scores = False
        self.bias = np.zeros(labels, np.float32)  # added to every token's scores
        self._transitions = np.zeros((labels, labels), np.float32)
        self._pairs = pairs = listed_pairs(edge.layout, constant, self._constraints)
        width = len(pairs) or labels**2
        edge_starts = batches.batches if constant else batches.token_starts
        # Raises ModelError unless so many vectors, and so many more floats, fit.
        self.require_room = partial(
            require_memory,
            batches,
            edge_starts,
            labels,
            self.size,
            self.weight_count,
            threads.count,
            len(state.lists.arrays()[1]),
        )
        self.require_room(self.vectors)

        by_state = Transposed.of(state.lists, batches.token_starts, threads)
        by_edge = Transposed.of(edge.lists, edge_starts, threads)
        self.state = WeightBlock(state, by_state, slice(0, split), labels, True)
        self.edge = WeightBlock(edge, by_edge, slice(split, self.size), width, False)
        self.batch = Batch(batches.offsets, state.lists, None if constant else edge.lists)
        measuring = settings.traits.measures_steps
        self._schedule = Schedule(batches, by_state, by_edge, (labels, width), measuring)
        self._examples = self._examples_of(self.batch, constant)
        if (
            data.layer_data.constrain
            and data.gold.choices
            and not math.isfinite(self.loss(self.zeros()))
        ):
            raise DataError("the tag scheme allows no labelling that fits some partial labels")

    def _examples_of(self, batch: Batch, in_blocks: bool) -> Examples:
        """Listed transitions can be multiplied `in_blocks` only if the others have no scores."""
        pairs, scheme = None, self._constraints
        if len(self._pairs):
            if in_blocks and scheme and lists_all_exceptions(self._pairs, scheme):
                pairs = Pairs(self._pairs, self.labels, True, scheme.end, scheme.start)
            else:
                pairs = Pairs(self._pairs, self.labels, in_blocks and not scheme)
        self.has_blocks = bool(pairs and pairs.has_blocks)
        return Examples(
            batch,
            self.edge.parameters.lists,
            self.data.gold.ids[self.token_order()],
            self.data.allowed(),
            self.sequence_weights,
            pairs,
        )

    @property
    def tolerance(self) -> float:
        """The user's, or else the preset's, or else the trainer's."""
        given, traits = self.settings.tolerance, self.settings.traits
        preset = self.data.layer_data.spec.tolerance if traits.takes_preset_tolerance else None
        return (preset or traits.tolerance) if given is None else given

    @property
    def vectors(self) -> int:
        """How many arrays as long as the weights the trainer is expected to need."""
        traits = self.settings.traits
        is_rough = traits.takes_preset_tolerance and self.tolerance >= ROUGH
        return DUAL_VECTORS if is_rough else traits.vectors_per_weight

    @property
    def blocks(self) -> tuple[WeightBlock, WeightBlock]:
        return self.state, self.edge

    def token_order(self) -> Offsets:
        return ranges(self.data.gold.offsets[self.order], self.data.lengths[self.order])

    def in_pieces(self) -> Objective | None:
        """Nearly the same function of the same weights, if most tokens are in very long sequences.

        Those are cut, which loses one transition a piece. Dual ascent needs many sequences.
        """
        data, lengths = self.data, self.data.lengths[self.order]
        is_plain = not (self._constraints or self._examples_have_scores or self.batch.edge)
        if not (is_plain and lengths[lengths > MAX_BATCH_TOKENS].sum() > self.tokens / 2):
            return None
        offsets = windows_of(data.gold.offsets, PIECE_TOKENS)
        weights = data.weights.repeat(-(-data.lengths // PIECE_TOKENS))
        targets = replace(data.layer_data.targets, gold=data.gold._replace(offsets=offsets))
        data = replace(data, layer_data=replace(data.layer_data, targets=targets), weights=weights)
        pieces = Objective(data, self.settings, self.threads, like=self)
        pieces.bias = self.bias
        return pieces if pieces.unit == self.unit else None

    def parameters_on(
        self, tokens: Offsets, batches: Batches
    ) -> tuple[Parameters, Parameters, str]:
        """Its own, for its tokens in another order and other batches. Edges must be constant."""
        places = np.empty(len(self.data.gold.ids), np.int64)
        places[self.token_order()] = np.arange(self.tokens)
        chunks = np.zeros(batches.batches[-1], np.int64)
        state, edge = (block.parameters for block in self.blocks)
        return state.on(places[tokens]), edge.on(chunks), self.pairs

    def release_inputs(self) -> None:
        """Let go of the dataset's lists of attributes, of which passes read only a copy."""
        offsets = np.zeros(1, np.int64)
        empty = Attributes.of(offsets, offsets, np.zeros(0, np.int32), None)
        collected = self.data.state._replace(attributes=empty)
        self.data = replace(self.data, state=collected)
        parameters = replace(self.state.parameters, collected=collected)
        self.state = replace(self.state, parameters=parameters)

    def add_scores(self, state: Floats, edge: Floats | None, transitions: Floats) -> None:
        """From now on, the weights add to these scores, which are in `token_order`."""
        batch = Batch(self.batches.offsets, self.batch.state, self.batch.edge)
        batch.add_scores(self.labels, state, edge)
        self._examples_have_scores = True
        self._examples, self._transitions = self._examples_of(batch, False), transitions

    def stiffen(self, stiffness: Floats) -> None:
        """Add to the L2 penalty of each weight."""
        self.state, self.edge = (replace(b, stiffness=stiffness[b.span]) for b in self.blocks)

    def is_right_at_zero(self) -> Flags:
        """For each token, whether the added scores alone give it a label that the data allow."""
        path = np.frombuffer(self.decoder(self.zeros()).viterbi(self._examples.batch), np.int32)
        gold = self.data.gold.ids[self.token_order()]
        is_right: Flags = path == gold
        is_right[gold < 0] = self.data.allowed()[-1 - gold[gold < 0], path[gold < 0]] == 0
        return is_right

    @property
    def weighted_tokens(self) -> float:
        return float((self.data.lengths * self.data.weights).sum()) / self.unit

    def zeros(self) -> Floats:
        return np.zeros(self.size, np.float32)

    def masked(self, weights: Floats) -> Floats:
        """Clear, in place, what lies in the vector but is no weight of the model."""
        if (mask := self.state.parameters.mask) is not None:
            weights[: len(mask)] *= mask
        return weights

    def per_weight(self, per_row: Callable[[WeightBlock], Floats]) -> Floats:
        """Spread one number per row over the row's weights. The padding gets 1."""
        pieces, sizes = [], []
        for block in self.blocks:
            layout = block.parameters.layout
            pieces += [per_row(block), np.ones(1, np.float32)]
            sizes += [
                layout.row_sizes(),
                np.array([block.span.stop - block.span.start - layout.size]),
            ]
        return np.repeat(np.concatenate(pieces), np.concatenate(sizes))

    def decoder(self, weights: Floats, transitions: Floats | None = None) -> Decoder:
        """Reads `weights` in place. Constant edge attributes count only as `transitions`."""
        state, edge = (block.parameters.layout.view(weights[block.span]) for block in self.blocks)
        base = self._transitions if transitions is None else transitions
        return make_decoder(base, self.bias, self._constraints, state, edge)

    def run(
        self,
        decoder: Decoder,
        updaters: list[Updater],
        output: Output = Output.GRADIENT,
        *,
        epoch: int | None = None,
        clip: float = math.inf,
        **more: Any,
    ) -> tuple[float, float]:
        """Make one pass, in an order of its own for each epoch. Returns (loss, divergence)."""
        residuals = Residuals(self._examples, decoder, output, **more)
        if output == Output.LOSS:
            tasks = self._schedule.residual_tasks()
        else:
            tasks = self._schedule.tasks(self.settings.seed, epoch)
        chunks = self.batches.chunks
        task_tokens = max(self.tokens / len(chunks), TASK_TOKENS)
        patience = 1 + int(WORK_BETWEEN_SIGNALS / (task_tokens * (self.labels + 16) ** 2))
        state, edge = updaters
        job = Pass(residuals, state, edge, tasks, chunks, clip, self.threads.count, patience)
        self.threads.together(job.work, job.cancel)
        return job.totals()

    def loss(self, weights: Floats) -> float:
        """The negative log-likelihood."""
        idle = [block.updater(Rule.ACCUMULATE, weights[:0]) for block in self.blocks]
        return self.run(self.decoder(weights), idle, Output.LOSS)[0]

    def accumulate(self, weights: Floats, sums: Floats, output: Output = Output.GRADIENT) -> float:
        """Return the loss, and add its gradient, or another output, to `sums`."""
        updaters = [block.updater(Rule.ACCUMULATE, sums) for block in self.blocks]
        return self.run(self.decoder(weights), updaters, output)[0]

    def constant_rows(self) -> Ids:
        """The edge rows that fire at every position, as often as they do."""
        offsets, ids, _ = self.edge.parameters.lists.arrays()
        return ids[: offsets[1] * self.data.features.constant_edges]

    def transitions(self, weights: Floats) -> Floats:
        """The sum of those rows."""
        rows = Rows(self.edge.parameters.layout, weights[self.edge.span])
        matrix: Floats = rows.to_dense(self.constant_rows()).sum(axis=0)
        return matrix.reshape(self.labels, self.labels)


def listed_pairs(edge: Layout, constant: bool, constraints: Constraints | None) -> Array:
    """The pairs of labels that need residuals, if that is far from all. Otherwise none."""
    if constant:  # the one row of seen transitions then reads them in place
        return edge.columns[: None if edge.rows == 1 else 0]
    is_needed = np.bincount(edge.columns, minlength=edge.width) + edge.dense > 0
    if constraints:
        is_needed &= constraints.transitions.ravel()
    return np.flatnonzero(is_needed & (is_needed.mean() < 0.5))


def lists_all_exceptions(pairs: Array, scheme: Constraints) -> bool:
    """Whether the scheme allows just `pairs`, and any label that can end before any first one."""
    is_allowed = np.outer(scheme.end, scheme.start).ravel()
    is_allowed[pairs] = True
    return np.array_equal(is_allowed, scheme.transitions.ravel())


def random_order(data: Dataset, seed: int) -> Offsets:
    """The sequences that have something to teach."""
    useful = np.flatnonzero((data.lengths > 0) & (data.weights > 0))
    if not len(useful):
        raise DataError("there is nothing to train on: every sequence is empty or has weight 0")
    return useful[shuffled(len(useful), seed)]


def whole_vectors(size: int) -> int:
    return -(-size // SLACK) * SLACK
