"""crfc crf_test, which takes CRF++'s flags and prints its output."""

import argparse
import math
from dataclasses import replace

import numpy as np

import crfc
from _crfc.buffer import Buffer
from _crfc.scores.decoding import Batch
from _crfc.text.cells import Cells, pack_strings
from _crfc.text.crfpp import format_crf_test
from crfc import Error, importers
from crfc._arrays import Doubles, Ids, Offsets
from crfc._options import checked
from crfc.cli import output
from crfc.cli.crfpp import BOM, BYTES, POSITIVE, own_advice, parse
from crfc.corpus.text import read_pieces
from crfc.features.columns import ColumnFeatures
from crfc.formats.streams import GAP, whole_rows
from crfc.inference.chain import ranked_paths
from crfc.inference.engine import Inference
from crfc.model.layer import Layer
from crfc.model.model import Model
from crfc.model.weights import Rows


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("-n", "--nbest", type=int, default=0, help="print this many paths")
    parser.add_argument(
        "-v", "--verbose", type=int, default=0, help="1: add probabilities; 2: of every label"
    )
    parser.add_argument("-c", "--cost-factor", type=float, default=1.0, help="multiplies scores")
    parser.add_argument("-o", "--output", default="-", help="default: standard output")
    parser.add_argument("--version", action="version", version=f"crfc {crfc.__version__}")


@own_advice()
def run(options: argparse.Namespace) -> None:
    paths = options.files or ["-"]
    output.check_data_output(options.output, [options.model, *paths])
    # Once it has freed a block this large, glibc reuses the pages of smaller ones. That saves a
    # tenth of the time on a small file, most of which goes to converting the model.
    np.empty(30 << 20, np.uint8)
    data = importers.read_file(options.model, True)
    encoding = BYTES if importers.tool_of(data) == "crfpp" else "utf-8"
    with importers.blaming(f"{options.model}: "):
        tester = Tester(importers.load(data, False, encoding), options)
    del data
    with output.opened(options.output) as file:
        for path in paths:
            for line, text in whole_rows(read_pieces(path, encoding), GAP):
                if text := text.removeprefix(BOM) if line == 1 else text:
                    result = tester.tagged(*parse(text, tester.width, False, path, line))
                    file.write(str(result, "utf-8").encode(encoding))
                    file.flush()


class Tester:
    def __init__(self, model: Model, options: argparse.Namespace) -> None:
        layer, features = model.layers[0], model.features
        is_plain = len(model.layers) == 1 and layer.spellings == layer.labels
        if not isinstance(features, ColumnFeatures) or not is_plain or layer.threshold:
            raise Error(f"{options.model} is not the kind of model that CRF++ has; use crfc tag")
        if (factor := checked("cost-factor", options.cost_factor, POSITIVE)) != 1:
            model = replace(model, layers=(scaled(layer, np.float32(factor)),))
        self.inference, self.width = Inference(model), features.needed
        self.labels = pack_strings(layer.labels)
        self.count = checked("nbest", options.nbest, (int, 0, math.inf))
        self.verbosity = checked("verbose", min(options.verbose, 2), (int, 0, 2))

    def tagged(self, cells: Cells, rows: Cells) -> Buffer:
        decoder, batch = self.inference.layers[0].decoder, self.inference.encode(cells).batch
        sequences, marginals, probabilities = np.arange(cells.sequences), None, None
        if self.count and cells.sequences:
            sequences, paths, scores = self.ranked(batch)
        else:
            paths = np.frombuffer(decoder.viterbi(batch), np.int32)
            scores = decoder.path_scores(batch, paths) if self.verbosity else np.zeros(0)
        if self.count or self.verbosity:
            log_z, marginals, _ = decoder.marginals(batch)
            probabilities = np.exp((scores - log_z[sequences]).clip(max=0))
        return format_crf_test(
            rows, self.labels, sequences, paths, probabilities, self.count > 0, marginals,
            self.verbosity,
        )  # fmt: skip

    def ranked(self, batch: Batch) -> tuple[Offsets, Ids, Doubles]:
        decoder, found = self.inference.layers[0].decoder, []
        for s in range(batch.sequences):
            ranked = ranked_paths(decoder, batch, s, self.count)
            found += [(s, *each) for each in zip(*ranked, strict=True)]
        sequences, paths, scores = zip(*found, strict=True)
        return np.array(sequences), np.concatenate(paths), np.array(scores)


def scaled(layer: Layer, factor: np.float32) -> Layer:
    state, edge = (Rows(rows.layout, rows.weights * factor) for rows in (layer.state, layer.edge))
    transitions, bias = layer.transitions * factor, layer.bias * factor
    return replace(layer, transitions=transitions, bias=bias, state=state, edge=edge)
