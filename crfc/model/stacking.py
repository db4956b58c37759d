"""One-layer models to the layers of one."""

from dataclasses import replace

import numpy as np

from crfc._arrays import Ids
from crfc.model.attributes import KnownAttributes
from crfc.model.model import Curve, Model, Stacking
from crfc.model.weights import Rows


def stacked(models: list[Model], stacking: Stacking | None) -> Model:
    """One-layer models as the layers of one, which looks each attribute up once."""
    if len(models) == 1:
        return models[0]
    layers = [model.layers[0] for model in models]
    state, state_rows = shared([m.state for m in models], [layer.state for layer in layers])
    edge, edge_rows = shared([m.edge for m in models], [layer.edge for layer in layers])
    return replace(
        models[0],
        state=state,
        edge=edge,
        layers=tuple(
            replace(layer, state=own_state, edge=own_edge)
            for layer, own_state, own_edge in zip(layers, state_rows, edge_rows, strict=True)
        ),
        history=summed([model.history for model in models]),
        stacking=stacking,
    )


def summed(curves: list[Curve]) -> Curve:
    """The objective of the whole stack, in which a layer stands still while the others train."""
    curves = [curve for curve in curves if curve]
    total, points = sum(curve[0][0] for curve in curves), list[tuple[float, float | None]]()
    for curve in curves:
        points += [(total - curve[0][0] + objective, score) for objective, score in curve]
        total = points[-1][0]
    return tuple(points)


def shared(knowns: list[KnownAttributes], rows: list[Rows]) -> tuple[KnownAttributes, list[Rows]]:
    """One numbering for all: what is whole in any layer comes first, roughly by frequency."""
    keys = np.concatenate([known.table.keys() for known in knowns])
    sizes = [(each.layout.rows, each.layout.dense) for each in rows]
    ranks = np.concatenate([np.arange(n) + len(keys) * (np.arange(n) >= d) for n, d in sizes])
    by_rank = np.argsort(ranks, kind="stable")
    _, firsts, copy_of = np.unique(keys[by_rank], return_index=True, return_inverse=True)
    new_ids = np.empty(len(keys), np.int32)
    new_ids[by_rank] = np.argsort(np.argsort(firsts))[copy_of]
    chosen = by_rank[np.sort(firsts)]

    own_ids = np.split(new_ids, np.cumsum([n for n, _ in sizes])[:-1])
    return KnownAttributes.among(knowns, chosen), [
        renumbered(*pair, len(chosen)) for pair in zip(rows, own_ids, strict=True)
    ]


def renumbered(rows: Rows, new_ids: Ids, count: int) -> Rows:
    """Among `count` rows, of which the others are empty. Whole rows stay whole."""
    old_ids = np.full(count, -1)
    old_ids[new_ids] = np.arange(len(new_ids))
    return rows.take(old_ids, int(new_ids[: rows.layout.dense].max(initial=-1)) + 1)
