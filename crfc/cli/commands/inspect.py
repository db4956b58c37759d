"""crfc inspect"""

import argparse
from typing import Any

import numpy as np

from crfc._options import checked
from crfc.cli import output
from crfc.cli.arguments import models
from crfc.features.dictionary import MINED
from crfc.features.sources.representations import FoldedRepresentations
from crfc.features.template import PRESET
from crfc.model.model import Model
from crfc.model.rescorer import Rescorer
from crfc.tagger import model_of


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
        output.show(text, is_data=options.template)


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

    folded = model.pipeline.source(FoldedRepresentations)
    sizes = model.dictionary.term_counts() if model.dictionary else {}
    return {
        "input": inputs["kind"],
        "tokeniser": model.tokeniser,
        "entities_end_at": model.pipeline.tokeniser and model.pipeline.tokeniser.breaks,
        "preset": model.preset,
        "layers": len(model.layers),
        "first_layer": stacking and stacking.first,
        "overlaps": [f"({' '.join(each)})" for each in stacking.overlaps] if stacking else [],
        "labels": sorted(set(layer.spellings)),
        "scheme": layer.scheme,
        "threshold": layer.threshold,
        "temperature": layer.temperature if layer.temperature != 1 else None,
        "features_beside_the_template": [source.kind for source in model.pipeline.sources],
        "attributes": model.state.table.size + model.edge.table.size,
        "dictionaries": {name: size for name, size in sizes.items() if not name.startswith(MINED)},
        "mined_terms": sum(size for name, size in sizes.items() if name.startswith(MINED)),
        "also_learnt_from": ", ".join(folded.inputs) if folded else None,
        "lines_with_those_weights": list(folded.lines) if folded else [],
        "forced_types": sorted(model.forcing.type_names) if model.forcing else [],
        "template": f"{PRESET} {model.preset}\n" * bool(model.preset)
        + (inputs.get("beside") or inputs).get("template", "")
        + (stacking.context.template.text if stacking else ""),
        "strongest_transitions": transitions(1),
        "weakest_transitions": transitions(-1),
        "strongest_attributes": strongest,
        "second_pass": extremes(model.rescorer, 2 * top) if model.rescorer else None,
    }


def extremes(rescorer: Rescorer, count: int) -> list[tuple[str, float]]:
    """The attributes that speak most for an entity, and most against one."""
    weights = rescorer.weights
    chosen = np.append(largest(weights, count), largest(-weights, count)[::-1])
    return list(zip(rescorer.known.names_of(chosen), weights[chosen].tolist(), strict=True))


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
        elif name == "second_pass" and value:
            lines += ["", title, *(f"  {weight:+8.3f}  {text}" for text, weight in value)]
        elif value and name != "template":
            lines.append(f"{title}: {' '.join(value) if isinstance(value, list) else value}")
    return "\n".join(lines)
