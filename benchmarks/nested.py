"""Nested entities, on GENIA and CMeEE."""

import json
import timeit
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks import process
from benchmarks.table import Figure, fact, row
lazy import crfc

# Title, folder, extension, and the target F1.
CORPORA = [("GENIA", "genia", "jsonl", 73.0), ("CMeEE", "cmeee", "json", 62.0)]
GAIN, SLOWDOWN, SECONDS = 1.5, 1.6, 60


def described(scores: dict[str, Any]) -> str:
    return f"{100 * scores['f1']:.2f} (inner recall {100 * scores['inner']['recall']:.1f})"


def _tagging(title: str, layered: Path, flat: Path, test: Path) -> list[str]:
    sequences, taggers = crfc.read(test).sequences, [crfc.Tagger.load(m) for m in (layered, flat)]
    calls = {
        "`entities_batch`": lambda tagger: tagger.entities_batch(sequences),
        "`entities`": lambda tagger: list(map(tagger.entities, sequences)),
    }
    rows = []
    for name, call in calls.items():
        rounds = [
            [timeit.timeit(lambda f=call, t=tagger: f(t), number=1) for tagger in taggers]
            for _ in range(21)
        ]
        ours, base = (
            Figure(seconds, f"{who} {sum(map(len, sequences)) / seconds / 1e6:.3g}M tokens/s")
            for who, seconds in zip(("", "flat"), map(min, zip(*rounds, strict=True)), strict=True)
        )
        rows.append(row(f"{title}, {name}", ours, [base], SLOWDOWN, ceiling=True))
    return rows


def nested(data: Path, work: Path) -> Iterator[str]:
    """Test scores with no options, beside `--layers 1`."""
    layered, flat = work / "layered.crfc", work / "flat.crfc"
    for title, folder, extension, target in CORPORA:
        train, test = (data / folder / f"{part}.{extension}" for part in ("train", "test"))
        run = process.run(["crfc", "train", train, "-o", layered, "--threads", 2])
        process.run(["crfc", "train", train, "-o", flat, "--threads", 2, "--layers", 1])
        ours, base = (
            json.loads(process.run(["crfc", "eval", model, test, "--json"]).output)
            for model in (layered, flat)
        )
        gain, size = 100 * (ours["f1"] - base["f1"]), layered.stat().st_size / 1e6
        yield fact(f"{title} F1", described(ours), 100 * ours["f1"] >= target, target)
        yield fact("- over flat", f"{gain:+.2f}", gain >= GAIN, GAIN, described(base))
        timing = f"{run.seconds:.1f} s, {size:.0f} MB"
        yield fact("- training, two threads", timing, run.seconds < SECONDS, f"{SECONDS} s")
        yield from process.isolated(_tagging, title, layered, flat, test)


def _stacks(data: Path) -> list[str]:
    def f1(taggers: list[Any], dev: Any) -> str:
        def spans(rows: list[Any]) -> set[Any]:
            return {(n, *entity[:3]) for n, entities in enumerate(rows) for entity in entities}

        gold = spans(dev.labels)
        found = set().union(*(spans(tagger.entities_batch(dev)) for tagger in taggers))
        return f"{200 * len(gold & found) / (len(gold) + len(found)):.2f}"

    texts = list(crfc.read(data / "cmeee/train.json"))
    parts = [each for n, each in enumerate(texts) if n % 4], texts[::4]
    cmeee = [crfc.Corpus(*zip(*part, strict=True)) for part in parts]
    genia = [crfc.read(data / f"genia/{part}.jsonl") for part in ("train", "dev")]
    rows = []
    for title, (train, dev) in (("GENIA", genia), ("CMeEE", cmeee)):
        flat = crfc.train(train, layers=1)
        scores = {"flat": f1([flat], dev)}
        for first in ("outer", "inner"):
            scores[f"{first} first"] = f1([crfc.train(train, first_layer=first)], dev)
        types = sorted({entity.label for entities in train.labels for entity in entities})
        by_type = (
            [[e for e in each if e.label == name] for each in train.labels] for name in types
        )
        options = {"template": flat.training.preset, "layers": 1}
        scores["a model per type"] = f1(
            [crfc.train(train.sequences, labels, **options) for labels in by_type], dev
        )
        rows += [fact(f"{title} dev F1, {name}", score) for name, score in scores.items()]
    return rows


def stacks(data: Path, work: Path) -> Iterator[str]:
    """The other ways to stack, on dev data."""
    yield from process.isolated(_stacks, data)
