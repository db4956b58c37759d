"""crfc expand"""

import argparse

import numpy as np

from _crfc.text.cells import pack_rows
from crfc import DataError
from crfc._options import options_of
from crfc.cli import output
from crfc.cli.arguments import data
from crfc.cli.arguments.flags import add_flags
from crfc.features.columns import ColumnFeatures
from crfc.training.data.layer_data import LayerData
from crfc.training.settings import Settings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="labelled data")
    parser.add_argument("--template", metavar="FILE|PRESET", help="default: the preset that suits")
    parser.add_argument(
        "--token", type=int, default=0, metavar="N", help="counted from 0 through the file"
    )
    add_flags(parser, {name: options_of(Settings)[name] for name in ("preset", "tokeniser")})
    data.add_data_arguments(parser, "default: the last", vectors=False)


def run(options: argparse.Namespace) -> None:
    corpus = data.read_labelled(options, options.data, None)
    settings = Settings(
        bad_spans=options.bad_spans or "error", tokeniser=options.tokeniser, preset=options.preset
    )
    layer_data = LayerData.choose(corpus, options.template, settings, None)
    features, gold, token = layer_data.features, layer_data.targets.gold, options.token
    if not isinstance(features, ColumnFeatures):
        raise DataError(f"{corpus.source} holds features already, so no template applies")
    if not 0 <= token < len(gold.ids):
        raise DataError(f"{corpus.source} has tokens 0 to {len(gold.ids) - 1}, not {token}")
    sequence = int(np.searchsorted(gold.offsets, token, "right")) - 1
    rows = pack_rows(layer_data.seen, features.needed, False).rows(sequence)
    position = token - gold.offsets[sequence]
    lines = [f"{' '.join(rows[position])}, labelled {gold.names[gold.ids[token]]}"]
    state, edge = features.collect([rows])
    places = [(state, position), (edge, 0 if features.constant_edges else position)]
    for collected, at in places if position else places[:1]:
        offsets, ids, _ = collected.attributes.arrays()
        assert collected.names
        start, end = offsets[at : at + 2].tolist()
        lines += [f"  {name}" for name in collected.names.take(ids[start:end])]
    output.show("\n".join(lines))
