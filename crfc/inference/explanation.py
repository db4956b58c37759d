"""Which attributes decided each label."""

from typing import Any, NamedTuple

import numpy as np

from _crfc.entities.spans import SPAN
from _crfc.features.attributes import Attributes
from _crfc.scores.decoding import Batch
from crfc._arrays import Floats
from crfc.features.sources.representations import FoldedRepresentations
from crfc.inference.engine import Inference
from crfc.model.attributes import KnownAttributes
from crfc.model.rows import Rows

SHOWN = 5


class Reason(NamedTuple):
    """What one attribute or transition adds to the score of the label and of its rival."""

    name: str
    for_label: float
    for_rival: float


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

    def __str__(self) -> str:
        heading = f"{self.position} {self.token}: {self.label} ({self.probability:.3f})"
        heading += f"; {self.state} against {self.rival}"
        heading += f" in layer {self.layer}" * bool(self.layer)
        strongest = sorted(self.reasons, key=lambda reason: -abs(margin(reason)))[:SHOWN]
        return "\n".join(
            [heading, *(f"  {margin(reason):+8.3f}  {reason.name}" for reason in strongest)]
        )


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
    return decisions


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
