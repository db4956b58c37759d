"""Training with no options, as whole processes, beside release 0.1.0.

CRFC_BASELINE names the `crfc` command of an environment that has that release.
"""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from zlib import crc32

from benchmarks import process
from benchmarks.data import conll2000, read
from benchmarks.table import duration, fact, memory, row

# Title, training file and the options that describe the data.
CORPORA = [
    ("cMedQANER", "cmedqaner/train.txt", []),
    ("People's Daily segmentation", "peoples-daily/train.txt", ["--task", "segment"]),
    ("People's Daily POS", "peoples-daily/train.txt", ["--task", "pos"]),
    ("GENIA", "genia/train.jsonl", []),
    ("CMeEE", "cmeee/train.json", []),
]


def train(
    command: str | Path, path: Path, work: Path, threads: int = 2, options: Sequence[object] = ()
) -> process.Run:
    model = work / "default.crfc"
    return process.run([command, "train", path, "-o", model, "--threads", threads, *options])


def f1(command: str | Path, path: Path, work: Path, options: Sequence[object]) -> float:
    arguments = ["eval", work / "default.crfc", path.with_stem("test"), "--json", *options]
    return float(100 * json.loads(process.run([command, *arguments]).output)["f1"])


def no_options(data: Path, work: Path) -> Iterator[str]:
    baseline = os.environ.get("CRFC_BASELINE")
    for title, name, options in CORPORA:
        path, model = data / name, work / "default.crfc"
        alone, checksum = train("crfc", path, work, 1, options), crc32(model.read_bytes())
        new = train("crfc", path, work, 2, options)
        is_same = crc32(model.read_bytes()) == checksum
        yield row(
            f"{title}, two threads", duration(new.seconds), [duration(alone.seconds, "one")], 1.7
        )
        yield fact(f"{title}, the same bytes", "yes" if is_same else "no", is_same)
        if not baseline:
            yield fact(f"{title}, memory", memory(new.peak_bytes).text.strip())
            continue
        score = f1("crfc", path, work, options)
        old = train(Path(baseline), path, work, 2, options)
        before = f1(Path(baseline), path, work, options)
        yield row(
            f"{title}, time", duration(new.seconds), [duration(old.seconds, "0.1.0")], 0.4, True
        )
        yield row(
            f"{title}, memory", memory(new.peak_bytes), [memory(old.peak_bytes, "0.1.0")], 0.4, True
        )
        yield fact(
            f"{title}, F1",
            f"{score:.2f}",
            score > before - 0.3,
            "0.3 less at worst",
            f"0.1.0 {before:.2f}",
        )


def no_blank_lines(data: Path, work: Path) -> Iterator[str]:
    job, joined = conll2000(data), work / "joined.txt"
    joined.write_text(job.train.read_text().replace("\n\n", "\n"))
    for title, options in (("no options", []), ("a template", ["--template", job.template])):
        one, many = (train("crfc", path, work, 2, options).seconds for path in (joined, job.train))
        yield row(f"No blank line, {title}", duration(one), [duration(many, "with them")], 2, True)


def many_types(data: Path, work: Path) -> Iterator[str]:
    """cMedQANER, where an entity's first character decides its type."""
    path, runs = work / "types.txt", {}
    for types in (10, 200):
        with path.open("w") as file:
            for rows, labels in read(data / "cmedqaner/train.txt"):
                kind = 0
                for (token, *_), label in zip(rows, labels, strict=True):
                    kind = crc32(token.encode()) % types if label[0] == "B" else kind
                    print(token, label if label == "O" else f"{label[0]}-{kind}", file=file)
                print(file=file)
        runs[types] = train("crfc", path, work)
    few, many = runs[10], runs[200]
    yield row("200 types", duration(many.seconds), [duration(few.seconds, "10 types")], 10, True)
    size = many.peak_bytes
    yield fact("200 types, memory", memory(size).text.strip(), size < 2e9, "under 2 GB")


def many_tokens(data: Path, work: Path) -> Iterator[str]:
    """cMedQANER over and over. Real text would have more attributes."""
    path, runs = work / "repeated.txt", {}
    sentences = (data / "cmedqaner/train.txt").read_text().strip().split("\n\n")
    length = sum(each.count("\n") + 1 for each in sentences) / len(sentences)
    for millions in (1, 10):
        with path.open("w") as file:
            chosen = islice(cycle(sentences), round(millions * 1e6 / length))
            file.writelines(f"{each}\n\n" for each in chosen)
        runs[millions] = train("crfc", path, work)
    one, ten = runs[1], runs[10]
    yield row("10M tokens", duration(ten.seconds), [duration(one.seconds, "1M")], 10, True)
    size = ten.peak_bytes
    yield fact("10M tokens, memory", memory(size).text.strip(), size < 4e9, "under 4 GB")
