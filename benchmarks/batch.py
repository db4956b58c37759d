"""Batch jobs: 100M tokens through `crfc tag`, and a Spark job. Inputs stay in the work folder."""

import json
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

import pycrfsuite
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq
lazy from pyspark.sql import SparkSession, functions

from benchmarks import ours, process, text
from benchmarks.data import conll2000
from benchmarks.table import Figure, row
lazy import crfc
lazy from crfc.spark import with_entities

SMALL, LARGE, IN_SPARK = 1_000_000, 100_000_000, 20_000_000
CORES = 2
SPARK = {
    "spark.master": f"local[{CORES}]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
ENTITIES = "array<struct<start: long, end: long, label: string, text: string, probability: float>>"


def kept(path: Path, make: Callable[[Path], object]) -> Path:
    if not path.exists():
        make(unfinished := path.with_name(f"unfinished{path.suffix}"))
        unfinished.rename(path)
    return path


def chinese(data: Path, work: Path) -> tuple[Path, list[str]]:
    """A model of cMedQANER, and other medical text than it has seen."""
    train = data / "cmedqaner/train.txt"
    model = kept(work / "text.crfc", lambda to: process.run(["crfc", "train", train, "-o", to]))
    records = json.loads((data / "cmeee/train.json").read_text())
    return model, [" ".join(record["text"].splitlines()) for record in records]


def _through_the_command(
    what: str, model: Path, content: bytes, tokens: int, format: str, work: Path
) -> Iterator[str]:
    def measure(size: int, threads: int) -> tuple[Figure, Figure]:
        copies, output = round(size / tokens), work / "tagged"

        def write(path: Path) -> None:
            with path.open("wb") as file:
                file.writelines([content] * copies)

        source = kept(work / f"{format}.{size}", write)
        options = ["-o", output, "--format", format, "--threads", threads]
        run = process.run(["crfc", "tag", model, source, *options])
        per_copy.add(output.stat().st_size / copies)
        output.unlink()
        if len(per_copy) != 1:
            raise RuntimeError("the output differs between runs")
        total = copies * tokens
        return (
            Figure(run.seconds, f"{total / run.seconds / 1e6:.3g}M tokens/s ({run.seconds:.1f} s)"),
            Figure(run.peak_bytes, f"{run.peak_bytes / 1e6:.1f} MB for {total / 1e6:.3g}M tokens"),
        )

    per_copy: set[float] = set()
    speeds = []
    for threads in (1, CORES):
        (_, small), (speed, large) = measure(SMALL, threads), measure(LARGE, threads)
        speeds.append(speed)
        yield row(f"`crfc tag`, {what}: peak memory, threads={threads}", large, [small], 1.1, True)
    yield row(f"`crfc tag`, {what}: {CORES} threads against one", speeds[1], speeds[:1], 1.7)


def large(data: Path, work: Path) -> Iterator[str]:
    job = conll2000(data)
    model = kept(work / "chunks.crfc", lambda to: process.run(ours.command(job, to)))
    content = job.train.read_bytes() + job.test.read_bytes()
    tokens = content.count(b"\n") - content.count(b"\n\n")
    yield from _through_the_command("CoNLL-2000's columns", model, content, tokens, "columns", work)


def lines(data: Path, work: Path) -> Iterator[str]:
    model, texts = chinese(data, work)
    content, tokens = "".join(f"{each}\n" for each in texts).encode(), sum(map(len, texts))
    yield from _through_the_command("Chinese text to JSON", model, content, tokens, "text", work)


def _write_parquet(path: Path, texts: list[str], copies: int) -> None:
    """With pyarrow's defaults, so in row groups of a million rows."""
    numbered = [f"{copy} {each}" for copy in range(copies) for each in texts]  # no two are alike
    pq.write_table(pa.table({"id": range(len(numbered)), "text": numbered}), path)


def parquet(data: Path, work: Path) -> Iterator[str]:
    model, texts = chinese(data, work)
    tokens, output = sum(map(len, texts)), work / "tagged.parquet"

    def peak(size: int, threads: int) -> Figure:
        copies = round(size / tokens)
        source = kept(
            work / f"{size}.parquet", lambda to: process.isolated(_write_parquet, to, texts, copies)
        )
        used = process.run(["crfc", "tag", model, source, "-o", output, "--threads", threads])
        text = f"{used.peak_bytes / 1e6:.1f} MB for {copies * tokens / 1e6:.3g}M tokens"
        return Figure(used.peak_bytes, f"{text} ({used.seconds:.1f} s)")

    for threads in (1, CORES):
        title = f"`crfc tag`, Parquet to Parquet: peak memory, threads={threads}"
        yield row(title, peak(LARGE, threads), [peak(SMALL, threads)], 1.1, True)


@cache
def _peer_tagger(model: bytes) -> pycrfsuite.Tagger:
    tagger = pycrfsuite.Tagger()
    tagger.open_inmemory(model)  # the cache keeps the bytes alive
    return tagger


def _in_spark(data: Path, work: Path) -> str:
    model, texts = chinese(data, work)
    peer_model = text.peer_model(data / "cmedqaner", work)
    copies = 2 * CORES * round(IN_SPARK / sum(map(len, texts)) / (2 * CORES))
    source, target, sample = work / "notes", str(work / "entities"), work / "sample.parquet"
    shutil.rmtree(source, ignore_errors=True)
    source.mkdir()
    for copy in range(copies):
        table = pa.table({"id": range(copy * len(texts), (copy + 1) * len(texts)), "text": texts})
        pq.write_table(table, source / f"{copy}.parquet")
    pq.write_table(table[:1000], sample)

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    session = SparkSession.builder.config(map=SPARK).getOrCreate()
    tagger, sent = crfc.Tagger.load(model), session.sparkContext.broadcast(peer_model.read_bytes())

    @functions.pandas_udf(ENTITIES)
    def peer_entities(column: pd.Series) -> pd.Series:
        peer = _peer_tagger(sent.value)
        return column.map(
            lambda note: [
                {"start": a, "end": b, "label": label, "text": note[a:b], "probability": p}
                for a, b, label, p in text.peer_entities(peer, note)
            ]
        )

    def speed(add: Callable[[Any], Any], repeats: int, who: str = "") -> Figure:
        seconds = []
        for paths in [[sample] * CORES] + [[source]] * repeats:  # the first starts the workers
            start = time.perf_counter()
            add(session.read.parquet(*map(str, paths))).write.parquet(target, "overwrite")
            seconds.append(time.perf_counter() - start)
        found = pq.read_table(target)["entities"]
        if len(found) != copies * len(texts) or found.null_count:
            raise RuntimeError("a row was not tagged")
        print(who, [round(each, 2) for each in seconds], file=sys.stderr)
        middle, count = median(seconds[1:]), sum(len(chunk.flatten()) for chunk in found.chunks)
        return Figure(middle, f"{who} {middle:.3g} s ({count / 1e6:.2f}M entities)")

    with session:
        us = speed(lambda notes: with_entities(notes, tagger, "text"), 3)
        theirs = speed(
            lambda notes: notes.withColumn("entities", peer_entities("text")),
            1,
            "python-crfsuite in a pandas UDF,",
        )
    size = copies * sum(map(len, texts)) / 1e6
    return row(f"Spark, Parquet to Parquet, entities of {size:.0f}M characters", us, [theirs], 10)


def spark(data: Path, work: Path) -> Iterator[str]:
    yield process.isolated(_in_spark, data, work)
