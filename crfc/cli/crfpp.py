"""crfc crf_learn and crfc crf_test, which take CRF++'s flags and make its files and its output.

CRF++ knows only bytes. Reading them as Latin-1 keeps them as they are, in any encoding.
"""

import argparse
import codecs
import math
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import crfc
from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.text.cells import Cells, pack_rows
from _crfc.text.crfpp import format_crf_test, parse_crfpp
from crfc import Corpus, DataError, Error, importers
from crfc._arrays import Doubles, Ids, Offsets
from crfc.cli import output
from crfc.corpus.columns import FIELD
from crfc.corpus.labels import Labelling
from crfc.corpus.reading import without_column
from crfc.corpus.text import name_of, numbered, read_text, utf8, whole_sequences
from crfc.features.columns import ColumnFeatures
from crfc.features.template import CRFPP, Template
from crfc.inference.engine import Inference, ranked_paths
from crfc.model.layer import Layer
from crfc.model.model import Model
from crfc.model.rows import Rows
from crfc.storage.atomic import replacing
from crfc.tagger import model_of
from crfc.training.progress import Step
from crfc.training.settings import checked

BYTES = "latin-1"
BOM = codecs.BOM_UTF8.decode(BYTES)
ALGORITHMS = ("CRF", "CRF-L2", "CRF-L1", "MIRA")
POSITIVE = (float, 1e-9, 1e9)
# By its default eta of 0.0001, CRF++ stops about 0.1% from the optimum.
TOLERANCE_PER_ETA = 10
# The loss is the number of wrong tokens, and training ends with the first pass that has none.
MIRA: dict[str, object] = {"algorithm": "pa", "margin": "count", "tolerance": 1e-9}
MIRA_PASSES = 100


def configure_learn(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = True  # otherwise Python 3.11 does not take -c4.0
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="TEMPLATE TRAIN MODEL; with -C, TEXTMODEL MODEL"
    )
    for short, long, kind, default, text in (
        ("-f", "--freq", int, 1, "drop attributes that occur less often"),
        ("-m", "--maxiter", int, 100_000, "the most passes over the data"),
        ("-c", "--cost", float, 1.0, "the penalty is divided by this"),
        ("-e", "--eta", float, 1e-4, "stop within 10 times this share of the optimum"),
        ("-p", "--thread", int, 0, "0: one per core"),
        ("-H", "--shrinking-size", int, 20, "has no effect"),
    ):
        parser.add_argument(short, long, type=kind, default=default, help=f"{text} ({default})")
    parser.add_argument("-a", "--algorithm", type=str.upper, choices=ALGORITHMS, default="CRF")
    parser.add_argument("-t", "--textmodel", action="store_true", help="also write MODEL.txt")
    parser.add_argument("-C", "--convert", action="store_true", help="a text model to binary")
    parser.add_argument("-v", "--version", action="version", version=f"crfc {crfc.__version__}")


def configure_test(parser: argparse.ArgumentParser) -> None:
    parser.allow_abbrev = True
    parser.add_argument("files", nargs="*", metavar="FILE", help="default: standard input")
    parser.add_argument("-m", "--model", required=True)
    parser.add_argument("-n", "--nbest", type=int, default=0, help="print this many paths")
    parser.add_argument(
        "-v", "--verbose", type=int, default=0, help="1: add probabilities; 2: of every label"
    )
    parser.add_argument("-c", "--cost-factor", type=float, default=1.0, help="multiplies scores")
    parser.add_argument("-o", "--output", default="-", help="default: standard output")
    parser.add_argument("--version", action="version", version=f"crfc {crfc.__version__}")


def run_learn(options: argparse.Namespace) -> None:
    from crfc.importers.crfpp import Contents
    from crfc.importers.to_crfpp import contents_of

    *inputs, target = options.files
    if len(inputs) != (1 if options.convert else 2):
        raise Error("crf_learn takes TEMPLATE TRAIN MODEL, or -C TEXTMODEL MODEL")
    writers = {target: Contents.binary}
    if options.textmodel and not options.convert:
        writers[f"{target}.txt"] = Contents.text
    for path in writers:
        output.check_output(path, *inputs)
    if options.convert:
        with importers.blaming(f"{inputs[0]}: "):
            contents = Contents.parse(memoryview(Path(inputs[0]).read_bytes()))
    else:
        contents = contents_of(learn(options, *inputs), BYTES)
    for path, write in writers.items():
        with replacing(path) as file:
            file.writelines(write(contents))


def learn(options: argparse.Namespace, template_path: str, train: str) -> Model:
    text = Path(template_path).read_bytes().decode(BYTES).removeprefix(BOM)
    # A CR before a line end stays in the attributes, as it does in CRF++.
    template = Template.parse(re.sub(r"\r(?!\r*\n)", "\n", text), template_path, CRFPP)
    cost, eta = (
        checked("cost", options.cost, POSITIVE),
        checked("eta", options.eta, (float, 0, 1e9)),
    )
    settings: dict[str, object] = {"max_passes": options.maxiter}
    if options.algorithm == "MIRA":
        settings = MIRA | {"aggressiveness": cost, "max_passes": min(options.maxiter, MIRA_PASSES)}
    else:
        l1, l2 = (1 / cost, 0) if options.algorithm == "CRF-L1" else (0, 1 / cost)
        settings |= {"l1": l1, "l2": l2, "tolerance": min(TOLERANCE_PER_ETA * eta, 1)}
    corpus = read_training_set(train)
    template.check_columns(len(corpus[:1].sequences[0][0]))  # while it knows its file and lines
    output.show(f"Number of sentences: {len(corpus)}")
    objectives: list[float] = []

    def log(step: Step) -> None:
        diff = abs(1 - step.objective / objectives[-1]) if objectives and objectives[-1] else 1
        output.show(f"iter={len(objectives)} obj={step.objective:.5f} diff={diff:.5f}")
        sys.stdout.flush()
        objectives.append(step.objective)

    tagger = crfc.train(
        corpus,
        template=template.text,
        min_count=max(options.freq, 1),
        threads=options.thread or None,
        callback=log,
        **settings,  # type: ignore[arg-type]
    )
    assert tagger.training
    output.show(f"Number of features:  {tagger.training.weights}")
    output.show(f"\nDone!{tagger.training.seconds:.2f} s\n")
    model = model_of(tagger)
    return replace(model, layers=(replace(model.layers[0], scheme=None),))


def read_training_set(path: str) -> Corpus:
    text = "".join(read_text(path, BYTES)).removeprefix(BOM) + "\n"
    first = re.search(r"^[^ \t\n].*", text, re.MULTILINE)
    width = len(FIELD.findall(first[0])) if first else 0
    if width < 2:
        raise DataError(f"{name_of(path)} must start with a token and its label")
    cells, _ = parse(text, width, True, path, 1)
    labels = Labelling.of_column(cells, width - 1)
    return Corpus(without_column(cells, width - 1), labels, name_of(path))


def parse(text: str, width: int, exact: bool, path: str, line: int) -> tuple[Cells, Cells]:
    try:
        cells, rows, passed_over = parse_crfpp(utf8(text), width, exact)
    except InputError as error:
        raise DataError(f"{name_of(path)}, line {line + error.args[1]}: {error.args[0]}") from None
    if passed_over:
        output.note(
            f"{name_of(path)}, line {line + passed_over[0]}: as in CRF++, a line that starts with "
            f"a blank only ends the sentence ({len(passed_over):,} such lines hereabouts)"
        )
    return cells, rows


def run_test(options: argparse.Namespace) -> None:
    if options.output != "-":
        output.check_output(options.output, options.model, *options.files)
    data = Path(options.model).read_bytes()
    encoding = BYTES if importers.tool_of(data) == "crfpp" else "utf-8"
    with importers.blaming(f"{options.model}: "):
        tester = Tester(importers.load(data, False, encoding), options)
    del data
    with output.opened(options.output) as file:
        for path in options.files or ["-"]:
            for line, text in numbered(whole_sequences(read_text(path, encoding))):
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
        self.labels = pack_rows([layer.labels], 1, True)
        self.count = checked("nbest", options.nbest, (int, 0, math.inf))
        self.verbosity = checked("verbose", min(options.verbose, 2), (int, 0, 2))

    def tagged(self, cells: Cells, rows: Cells) -> Buffer:
        decoder, batch = self.inference.layers[0].decoder, self.inference.encode(cells).batch
        sequences, marginals, probabilities = np.arange(cells.sequences), None, None
        if self.count and cells.sequences:
            sequences, paths, scores = self.ranked(cells)
        else:
            paths = np.frombuffer(decoder.viterbi(batch), np.int32)
            scores = decoder.path_scores(batch, paths) if self.verbosity else np.zeros(0)
        if self.count or self.verbosity:
            log_z, marginals, _ = decoder.marginals(batch)
            probabilities = np.exp(np.minimum(scores - log_z[sequences], 0))
        return format_crf_test(
            rows, self.labels, sequences, paths, probabilities, self.count > 0, marginals,
            self.verbosity,
        )  # fmt: skip

    def ranked(self, cells: Cells) -> tuple[Offsets, Ids, Doubles]:
        found, every_column = [], np.arange(cells.columns)
        for s in np.arange(cells.sequences)[:, None]:
            batch = self.inference.encode(cells.select(s, every_column)).batch
            ranked = ranked_paths(self.inference.layers[0].decoder, batch, self.count)
            found += [(s[0], *each) for each in zip(*ranked, strict=True)]
        sequences, paths, scores = zip(*found, strict=True)
        return np.array(sequences), np.concatenate(paths), np.array(scores)


def scaled(layer: Layer, factor: np.float32) -> Layer:
    state, edge = (Rows(rows.layout, rows.weights * factor) for rows in (layer.state, layer.edge))
    transitions, bias = layer.transitions * factor, layer.bias * factor
    return replace(layer, transitions=transitions, bias=bias, state=state, edge=edge)
