"""crfc inspect and crfc expand"""

import argparse
from typing import Any

import numpy as np

from crfc import DataError
from crfc.cli import data, models, output
from crfc.features.columns import ColumnFeatures
from crfc.features.dictionary import MINED
from crfc.model.model import Model
from crfc.tagger import model_of
from crfc.training.data.recipe import Recipe
from crfc.training.settings import Settings, checked


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model_arguments(parser)
    parser.add_argument("--top", type=int, default=5, metavar="N", help="of each kind; default: 5")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parser.add_argument("--layer", type=int, default=0, metavar="N", help="from 0; default: 0")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--template", action="store_true", help="print only the template")
    choice.add_argument("--explain", metavar="TEXT", help="show what decides each label of a text")


def run(options: argparse.Namespace) -> None:
    tagger = models.load_tagger(options)
    if options.explain is not None:
        decisions = tagger.explain(options.explain, layer=options.layer)
        facts: dict[str, Any] = {"decisions": [decision._asdict() for decision in decisions]}
        text = "\n".join(map(str, decisions))
    else:
        layer = checked("layer", options.layer, (int, 0, tagger.layers - 1))
        facts = summary(model_of(tagger), layer, checked("top", options.top, (int, 1, 10**9)))
        text = facts["template"].rstrip() if options.template else described(facts)
    if options.json:
        output.show_json(facts)
    else:
        output.show(text)


def summary(model: Model, number: int, top: int) -> dict[str, Any]:
    """The labels here are the model's own, which may tell more apart than the user's do."""
    layer, inputs, stacking = model.layers[number], model.features.describe(), model.stacking
    whole, listed = layer.state.split()
    layout, strongest = layer.state.layout, {}
    listed_rows = layout.dense + np.arange(layout.rows - layout.dense).repeat(
        np.diff(layout.offsets)
    )
    for column, label in enumerate(layer.labels):
        rows = np.append(np.arange(layout.dense), listed_rows[layout.columns == column])
        weights = np.append(whole[:, column], listed[layout.columns == column])
        best = largest(weights, top)
        strongest[label] = list(
            zip(model.state.names_of(rows[best]), weights[best].tolist(), strict=True)
        )

    def transitions(sign: int) -> list[tuple[str, str, float]]:
        pairs = (
            divmod(k, len(layer.labels)) for k in largest(sign * layer.transitions.ravel(), 2 * top)
        )
        return [
            (layer.labels[i], layer.labels[j], float(layer.transitions[i, j])) for i, j in pairs
        ]

    sizes = model.dictionary.sizes() if model.dictionary else {}
    return {
        "input": inputs["kind"],
        "tokeniser": model.tokeniser,
        "preset": model.preset,
        "layers": len(model.layers),
        "first_layer": stacking and stacking.first,
        "overlaps": [f"({' '.join(each)})" for each in stacking.overlaps] if stacking else [],
        "labels": sorted(set(layer.spellings)),
        "scheme": layer.scheme,
        "threshold": layer.threshold,
        "attributes": model.state.table.size + model.edge.table.size,
        "dictionaries": {name: size for name, size in sizes.items() if not name.startswith(MINED)},
        "mined_terms": sum(size for name, size in sizes.items() if name.startswith(MINED)),
        "forced_types": sorted(model.forcing.type_names) if model.forcing else [],
        "template": (inputs.get("beside") or inputs).get("template", "")
        + (stacking.context.template.text if stacking else ""),
        "strongest_transitions": transitions(1),
        "weakest_transitions": transitions(-1),
        "strongest_attributes": strongest,
    }


def largest(weights: Any, count: int) -> Any:
    """The places of the largest positive weights, in order."""
    best = (
        np.argpartition(-weights, count)[:count]
        if count < len(weights)
        else np.arange(len(weights))
    )
    best = best[np.argsort(-weights[best], kind="stable")]
    return best[weights[best] > 0]


def described(facts: dict[str, Any]) -> str:
    lines = []
    for name, value in facts.items():
        title = name.replace("_", " ")
        if name.endswith("transitions"):
            lines += ["", title, *(f"  {weight:+8.3f}  {i} -> {j}" for i, j, weight in value)]
        elif name == "strongest_attributes":
            for label, pairs in value.items():
                lines += ["", f"{title} for {label}", *(f"  {w:+8.3f}  {a}" for a, w in pairs)]
        elif value and name != "template":
            lines.append(f"{title}: {' '.join(value) if isinstance(value, list) else value}")
    return "\n".join(lines)


def configure_expand(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="labelled data")
    parser.add_argument("--template", metavar="FILE|PRESET", help="default: the preset that suits")
    parser.add_argument(
        "--token", type=int, default=0, metavar="N", help="counted from 0 through the file"
    )
    data.add_data_arguments(parser, "default: the last", vectors=False)


def run_expand(options: argparse.Namespace) -> None:
    corpus = data.read_labelled(options, options.data, None)
    recipe = Recipe.choose(
        corpus, options.template, Settings.of({"bad_spans": options.bad_spans}), None
    )
    features, gold, token = recipe.features, recipe.targets.gold, options.token
    if not isinstance(features, ColumnFeatures):
        raise DataError(f"{corpus.source} holds features already, so no template applies")
    if not 0 <= token < len(gold.ids):
        raise DataError(f"{corpus.source} has tokens 0 to {len(gold.ids) - 1}, not {token}")
    sequence = int(np.searchsorted(gold.offsets, token, "right")) - 1
    rows, position = features.pack(recipe.inputs).rows(sequence), token - gold.offsets[sequence]
    lines = [f"{' '.join(rows[position])}, labelled {gold.names[gold.ids[token]]}"]
    state, edge = features.collect([rows])
    places = [(state, position), (edge, 0 if features.constant_edges else position)]
    for collected, at in places if position else places[:1]:
        offsets, ids, _ = collected.attributes.arrays()
        assert collected.names
        lines += [f"  {name}" for name in collected.names.take(ids[offsets[at] : offsets[at + 1]])]
    output.show("\n".join(lines))
