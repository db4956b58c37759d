"""crfc crf_learn, which takes CRF++'s flags and writes its models."""

import argparse
import re
import sys
from dataclasses import replace
from pathlib import Path

import crfc
from crfc import Corpus, DataError, Error, importers
from crfc._atomic import replacing
from crfc._options import checked
from crfc.cli import output
from crfc.cli.crfpp import BOM, BYTES, POSITIVE, own_advice, parse
from crfc.corpus.labels import Labelling
from crfc.corpus.text import name_of, read_text
from crfc.features.template import CRFPP, Template
from crfc.formats.streams import FIELD
from crfc.formats.tables import without_column
from crfc.importers.crfpp import Contents
from crfc.importers.to_crfpp import binary_file, contents_of, text_file
from crfc.model.model import Model
from crfc.tagger import model_of
from crfc.training.progress import Step

ALGORITHMS = ("CRF", "CRF-L2", "CRF-L1", "MIRA")
# By its default eta of 0.0001, CRF++ stops about 0.1% from the optimum.
TOLERANCE_PER_ETA = 10
# The loss is the number of wrong tokens, and training ends with the first pass that has none.
MIRA: dict[str, object] = {"algorithm": "pa", "margin": "count", "tolerance": 1e-9}
MIRA_PASSES = 100


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="TEMPLATE TRAIN MODEL; with -C, TEXTMODEL MODEL"
    )
    for short, long, kind, default, text in (
        ("-f", "--freq", int, 1, "drop attributes that occur less often"),
        ("-m", "--maxiter", int, 100_000, "the most passes over the data"),
        ("-c", "--cost", float, 1.0, "the penalty is divided by this"),
        ("-e", "--eta", float, 1e-4, "stop within 10 times this share of the optimum"),
        ("-p", "--thread", int, 0, "0: one per available core"),
        ("-H", "--shrinking-size", int, 20, "has no effect"),
    ):
        parser.add_argument(short, long, type=kind, default=default, help=f"{text} ({default})")
    parser.add_argument("-a", "--algorithm", type=str.upper, choices=ALGORITHMS, default="CRF")
    parser.add_argument("-t", "--textmodel", action="store_true", help="also write MODEL.txt")
    parser.add_argument("-C", "--convert", action="store_true", help="a text model to binary")
    parser.add_argument("-v", "--version", action="version", version=f"crfc {crfc.__version__}")


@own_advice()
def run(options: argparse.Namespace) -> None:
    *inputs, target = options.files
    if len(inputs) != (1 if options.convert else 2):
        raise Error("crf_learn takes TEMPLATE TRAIN MODEL, or -C TEXTMODEL MODEL")
    writers = {target: binary_file}
    if options.textmodel and not options.convert:
        writers[f"{target}.txt"] = text_file
    for path in writers:
        output.check_output(path, *inputs)
    if options.convert:
        with importers.blaming(f"{inputs[0]}: "):
            contents = Contents.parse(memoryview(Path(inputs[0]).read_bytes()))
            contents.in_order()  # checks what CRF++ would trust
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
    text = read_text(path, BYTES).removeprefix(BOM) + "\n"
    first = re.search(r"^[^ \t\n].*", text, re.MULTILINE)
    width = len(FIELD.findall(first[0])) if first else 0
    if width < 2:
        raise DataError(f"{name_of(path)} must start with a token and its label")
    cells, _ = parse(text, width, True, path, 1)
    labels = Labelling.of_column(cells, width - 1)
    return Corpus(without_column(cells, width - 1), labels, name_of(path))
