"""Which attributes decided each label."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from _crfc.entities.spans import SPAN
from _crfc.features.attributes import Attributes
from _crfc.scores.decoding import Batch
from crfc._arrays import Floats
from crfc.features.sources.representations import FoldedRepresentations
from crfc.inference.encoding import Encoded
from crfc.inference.engine import Inference
from crfc.inference.stack import RescoredStack
from crfc.model.attributes import KnownAttributes
from crfc.model.weights import Rows
lazy from crfc.inference.rescoring import sigmoid

SHOWN = 5


class Reason(NamedTuple):
    """What one attribute or transition adds to the score of the label and of its rival."""

    name: str
    for_label: float
    for_rival: float


class SpanDecision(NamedTuple):
    """How the second pass judged a candidate. Its tokens are those from `start` up to `end`.

    Each reason is an attribute, with what it adds to the log odds that the span is an entity.
    """

    start: int
    end: int
    label: str
    first_probability: float
    probability: float
    reasons: list[tuple[str, float]]

    def __str__(self) -> str:
        heading = (
            f"  second pass on tokens {self.start} to {self.end - 1} as {self.label}: "
            f"from {self.first_probability:.3f} to {self.probability:.3f}"
        )
        strongest = sorted(self.reasons, key=lambda reason: -abs(reason[1]))[:SHOWN]
        return "\n".join([heading, *(f"    {amount:+8.3f}  {name}" for name, amount in strongest)])


class Decision(NamedTuple):
    """One token's label, against the likeliest other. `str()` lists the main reasons.

    `state` and `rival` are the model's own labels, which may tell more apart than the user's do.
    The reasons come in order of how much they favour `state` over `rival`.
    """

    position: int
    token: str
    label: str
    probability: float
    state: str
    rival: str
    reasons: list[Reason]
    layer: int  # whose weights these are
    spans: tuple[SpanDecision, ...] = ()  # that start here, if the model has a second pass

    def __str__(self) -> str:
        heading = f"{self.position} {self.token}: {self.label} ({self.probability:.3f})"
        heading += f"; {self.state} against {self.rival}"
        heading += f" in layer {self.layer}" * bool(self.layer)
        strongest = sorted(self.reasons, key=lambda reason: -abs(margin(reason)))[:SHOWN]
        lines = (f"  {margin(reason):+8.3f}  {reason.name}" for reason in strongest)
        return "\n".join([heading, *lines, *map(str, self.spans)])


def margin(reason: Reason) -> float:
    return reason.for_label - reason.for_rival


def explain(inference: Inference, sequence: Any, layer: int) -> list[Decision]:
    """An entity that an earlier layer proposed and left over is explained by that layer."""
    model, chain = inference.model, inference.layer(layer)
    encoded = inference.encode([sequence])
    path = np.frombuffer(inference.path(encoded, layer), np.int32)
    tokenised = encoded.tokenised
    rows = tokenised.cells.rows(0) if tokenised else getattr(sequence, "tokens", sequence)
    tokens = (
        [row if isinstance(row, str) else row[0] for row in rows]
        if model.tokeniser
        else [""] * len(path)
    )
    sources = range(layer + 1) if model.is_nested else [layer]
    batches = {source: inference.at(encoded, source).batch for source in sources}
    by_source = {
        source: decisions_of(inference, source, batch, path.tolist(), tokens)
        for source, batch in batches.items()
    }
    decisions = list(by_source[layer])
    if layer and model.is_nested and chain.tagset:
        found = chain.tagset.spans(path, np.frombuffer(encoded.batch.chains, np.int64))
        best = dict.fromkeys(zip(*(column.tolist() for column in found), strict=True), -1.0)
        for source, theirs in by_source.items():
            proposed = np.frombuffer(inference.layers[source].candidates(batches[source]), SPAN)
            for start, end, kind, probability in proposed.tolist():
                if probability > best.get((start, end, kind), 1):
                    best[start, end, kind], decisions[start:end] = probability, theirs[start:end]
    for span in span_decisions(inference, encoded):
        first = decisions[span.start]
        decisions[span.start] = first._replace(spans=(*first.spans, span))
    return decisions


def span_decisions(inference: Inference, encoded: Encoded) -> Iterator[SpanDecision]:
    """Of the candidates that either pass finds likely."""
    stack, rescorer = inference.stack, inference.model.rescorer
    if not (isinstance(stack, RescoredStack) and rescorer):
        return
    candidates = stack.candidates(encoded)
    offsets, ids, values = stack.features(encoded, candidates).arrays()
    assert values is not None
    amounts, threshold = rescorer.weights[ids] * values, inference.layers[0].threshold
    for k, (start, end, kind, first) in enumerate(np.frombuffer(candidates, SPAN).tolist()):
        own = slice(offsets[k], offsets[k + 1])
        if max(first, probability := float(sigmoid(amounts[own].sum()))) > threshold:
            reasons = zip(rescorer.known.names_of(ids[own]), amounts[own].tolist(), strict=True)
            label = inference.type_names[kind]
            yield SpanDecision(start, end, label, first, probability, list(reasons))


def decisions_of(
    inference: Inference, number: int, batch: Batch, path: list[int], tokens: list[str]
) -> list[Decision]:
    model, chain = inference.model, inference.layers[number]
    layer, (_, marginals), count = model.layers[number], chain.infer(batch), len(chain.outer)

    def transitions_into(t: int) -> list[tuple[str, Floats]]:
        matrices = [("B", layer.transitions), *fired(batch.edge, t, model.edge, layer.edge)]
        return [(name, matrix.reshape(count, count)) for name, matrix in matrices if matrix.any()]

    folded = model.pipeline.source(FoldedRepresentations)
    decisions, firsts = [], {*np.frombuffer(batch.chains, np.int64).tolist()}
    for t, state in enumerate(path):
        rival = int(np.argmax(np.where(np.arange(count) == state, -1, marginals[t])))
        scores = fired(batch.state, t, model.state, layer.state)
        scores = [(folded.described(name), row) for name, row in scores] if folded else scores
        scores += [("bias", layer.bias)] if layer.bias[[state, rival]].any() else []
        if t not in firsts:
            before = path[t - 1]
            scores += [
                (f"{name} after {layer.labels[before]}", m[before])
                for name, m in transitions_into(t)
            ]
        if t + 1 not in firsts:
            after = path[t + 1]
            scores += [
                (f"{name} before {layer.labels[after]}", m[:, after])
                for name, m in transitions_into(t + 1)
            ]
        reasons = [Reason(name, float(row[state]), float(row[rival])) for name, row in scores]
        probability = float(marginals[t, chain.outer == chain.outer[state]].sum())
        decisions.append(
            Decision(
                t, tokens[t], layer.spellings[state], probability, layer.labels[state],
                layer.labels[rival], sorted(reasons, key=margin, reverse=True), number,
            )
        )  # fmt: skip
    return decisions


def fired(
    lists: Attributes | None, t: int, known: KnownAttributes, rows: Rows
) -> list[tuple[str, Floats]]:
    """The name of each attribute of token t, and its weights times its value."""
    if lists is None:
        return []
    offsets, ids, values = lists.arrays()
    span = slice(offsets[t], offsets[t + 1])
    weights = rows.to_dense(ids[span]) * (1 if values is None else values[span, None])
    return list(zip(known.names_of(ids[span]), weights, strict=True))
