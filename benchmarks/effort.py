"""What document context, unlabelled text, embeddings and thorough effort gain, and cost."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

lazy import torch
lazy from transformers import AutoModelForTokenClassification, AutoTokenizer

from benchmarks import process
from benchmarks.table import Figure, fact, row
lazy import crfc

CHINESE = "--unlabelled", "unlabelled/zh-medical.txt.gz"
BIOMEDICAL = "--unlabelled", "unlabelled/en-biomedical.txt.gz"


class Task(NamedTuple):
    title: str
    train: str
    more: tuple[str, ...]  # flags and their files, for thorough effort
    standard: float  # the target F1
    thorough: float
    step: int = 1  # train on every so many sequences


TASKS = [
    Task("cMedQANER", "cmedqaner/train.txt", CHINESE, 83.5, 86),
    Task("cMedQANER, a tenth", "cmedqaner/train.txt", CHINESE, 67.2, 73, 10),
    Task("BC5CDR", "bc5cdr/train.txt", BIOMEDICAL, 83.5, 86),
    Task("Dutch", "dutch/train.txt", ("--embeddings", "vectors/nl.vec"), 82.7, 86),
    Task(
        "WNUT-17",
        "wnut17/train.txt",
        ("--embeddings", "vectors/en.vec", "--dev", "wnut17/dev.txt"),
        22,
        42,
    ),
    Task("GENIA", "genia/train.jsonl", BIOMEDICAL, 73.1, 76),
    Task("CMeEE", "cmeee/train.json", CHINESE, 62.9, 65),
]


def write_part(source: Path, step: int, target: Path) -> None:
    crfc.read(source)[::step].write(target)


def effort(data: Path, work: Path) -> Iterator[str]:
    for number, task in enumerate(TASKS):
        train = data / task.train
        test = train.with_stem("test")
        if task.step > 1:
            process.isolated(write_part, train, task.step, train := work / "part.conll")
        more = [each if each.startswith("--") else data / each for each in task.more]
        runs = {
            "standard": ([], task.standard),
            f"standard, {more[0]}": (more[:2], 0),
            f"thorough, {', '.join(more[::2])}": ([*more, "--effort", "thorough"], task.thorough),
        }
        for kind, (name, (options, target)) in enumerate(runs.items()):
            model = work / f"effort-{number}-{kind}.crfc"
            run = process.run(["crfc", "train", train, "-o", model, *options])
            result = json.loads(process.run(["crfc", "eval", model, test, "--json"]).output)
            f1, size = 100 * result["f1"], model.stat().st_size / 1e6
            ours = (
                f"F1 {f1:.2f}, calibration error {result['calibration_error']:.3f} "
                f"({run.seconds:.1f} s, {run.peak_bytes / 1e9:.2f} GB; model {size:.0f} MB)"
            )
            yield fact(f"{task.title}: {name}", ours, round(f1, 1) >= target, target or "")


def texts_of(path: Path) -> list[str]:
    return [
        each if isinstance(each, str) else "".join(token[0] for token in each)
        for each in crfc.read(path).sequences
    ]


def crfc_rate(model: Path, test: Path) -> float:
    """Characters a second, at the best of five."""
    tagger, texts, times = crfc.Tagger.load(model), texts_of(test), []
    for _ in range(5):
        start = time.perf_counter()
        tagger.entities_batch(texts)
        times.append(time.perf_counter() - start)
    return sum(map(len, texts)) / min(times)


def bert_rate(name: str, test: Path) -> tuple[float, int]:
    """Characters a second, and the weights' bytes. Fine-tuning would change neither."""
    torch.set_num_threads(1)
    tokeniser, texts = AutoTokenizer.from_pretrained(name), texts_of(test)[:12]
    model = AutoModelForTokenClassification.from_pretrained(name, num_labels=9).eval()
    options = {"max_length": 512, "truncation": True, "return_overflowing_tokens": True}
    with torch.inference_mode():
        model(**tokeniser("warm up", return_tensors="pt"))
        start = time.perf_counter()
        for text in texts:
            for ids in tokeniser(text, **options)["input_ids"]:  # one at a time, with no padding
                model(torch.tensor([ids])).logits.argmax(-1)
    seconds = time.perf_counter() - start
    return sum(map(len, texts)) / seconds, sum(each.nbytes for each in model.parameters())


def bert(data: Path, work: Path) -> Iterator[str]:
    """With the models that `effort` has left in the same work folder."""
    for number, name in ((0, "bert-base-multilingual-cased"), (2, "bert-base-cased")):
        test = (data / TASKS[number].train).with_stem("test")
        rate, size = process.isolated(bert_rate, f"google-bert/{name}", test)
        peer = Figure(1 / rate, f"{name} {rate:,.0f} characters/s, {size / 1e6:.0f} MB")
        for kind, title in enumerate(("standard", "standard with unlabelled text", "thorough")):
            rate = process.isolated(crfc_rate, work / f"effort-{number}-{kind}.crfc", test)
            ours = Figure(1 / rate, f"{rate / 1e6:.2f}M characters/s")
            yield row(f"{TASKS[number].title}: {title}", ours, [peer], 1)
