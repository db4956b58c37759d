"""CRFsuite, through python-crfsuite. Run as a module, it trains from a file to a saved model."""

import json
import re
import sys
from pathlib import Path

import pycrfsuite

from benchmarks import data

NAME = "CRFsuite"
OBJECTIVE = re.compile(r"Loss: ([\d.]+)")


def command(job: data.Job, model: Path, iterations: int, algorithm: str = "lbfgs") -> list[object]:
    parameters: dict[str, float] = {
        "max_iterations": iterations,
        "feature.possible_states": job.pairs == "all",
        "feature.possible_transitions": job.pairs == "all",
    }
    if algorithm in ("lbfgs", "l2sgd"):
        parameters |= {"c2": job.l2 / 2, "delta": 0}  # only the benchmark decides when to stop
    if job.l1:
        parameters["c1"] = job.l1
    return [__name__, job.train, job.template, model, algorithm, json.dumps(parameters)]


def load(model: Path) -> pycrfsuite.Tagger:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(model))
    return tagger


def evaluate(job: data.Job, model: Path) -> dict[str, float]:
    tagger, template = load(model), data.Template(job.template)
    gold, predicted = [], []
    for rows, labels in data.read(job.test):
        gold.append(labels)
        predicted.append(tagger.tag(template.attributes(rows)))
    return data.scores(gold, predicted)


class Trainer(pycrfsuite.BaseTrainer):
    def message(self, message: str) -> None:
        print(message, end="", flush=True)


def main(train: str, template_file: str, model: str, algorithm: str, parameters: str) -> None:
    template = data.Template(Path(template_file))
    trainer = Trainer(algorithm, json.loads(parameters))
    # A sentence at a time, so that Python's strings do not count towards CRFsuite's memory.
    for rows, labels in data.read(Path(train)):
        trainer.append(template.attributes(rows), labels)
    trainer.train(model)


if __name__ == "__main__":
    main(*sys.argv[1:])
