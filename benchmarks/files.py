"""Large files through the commands: the memory of reading them, and tagging CSV."""

import csv
import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks import ours, process
from benchmarks.batch import chinese, kept
from benchmarks.data import conll2000
from benchmarks.table import Figure, duration, row

FILE_BYTES, MEMORY_TARGET = 500_000_000, 5
SMALL, TIMED, LARGE = 1_000_000, 20_000_000, 100_000_000  # characters to tag


def _fill(blocks: Iterable[str], path: Path) -> None:
    with path.open("wb") as file:
        for block in blocks:
            file.write(block.encode())
            if file.tell() >= FILE_BYTES:
                return


def _span_records(data: Path) -> Iterator[str]:
    """CMeEE over and over. A number at the end of each text makes it unlike the others."""
    for number, record in enumerate(cycle(json.loads((data / "cmeee/train.json").read_text()))):
        spans = [
            {"start": each["start_idx"], "end": each["end_idx"] + 1, "label": each["type"]}
            for each in record["entities"]
        ]
        copy = {"id": number, "text": f"{record['text']} {number}", "entities": spans}
        yield json.dumps(copy, ensure_ascii=False) + "\n"


def _sentences(train: Path) -> Iterator[str]:
    """The same for CoNLL-2000."""
    for number, sentence in enumerate(cycle(train.read_text().strip().split("\n\n"))):
        yield f"{sentence}\n{number} CD O\n\n"


def memory(data: Path, work: Path) -> Iterator[str]:
    job, output = conll2000(data), work / "converted.jsonl"
    chunker = kept(work / "chunks.crfc", lambda to: process.run(ours.command(job, to)))
    for what, name, blocks, model in (
        ("JSON Lines with spans", "spans.jsonl", _span_records(data), chinese(data, work)[0]),
        ("a column file", "columns.txt", _sentences(job.train), chunker),
    ):
        source = kept(work / f"{FILE_BYTES}-{name}", partial(_fill, blocks))
        size = Figure(source.stat().st_size, f"a file of {source.stat().st_size / 1e6:.0f} MB")
        for command in (
            ["convert", source, "-o", output],
            ["check", source],
            ["eval", model, source],
        ):
            run = process.run(["crfc", *command])
            peak = Figure(run.peak_bytes, f"{run.peak_bytes / 1e6:.0f} MB ({run.seconds:.1f} s)")
            title = f"`crfc {command[0]}`, {what}: peak memory"
            yield row(title, peak, [size], MEMORY_TARGET, ceiling=True)
        output.unlink()


def _write_notes(texts: Iterable[str], path: Path) -> None:
    with path.open("w", newline="") as file:
        records = ({"id": number, "text": text} for number, text in enumerate(texts))
        if path.suffix == ".csv":
            writer = csv.DictWriter(file, ["id", "text"])
            writer.writeheader()
            writer.writerows(records)
        else:
            file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def tables(data: Path, work: Path) -> Iterator[str]:
    model, texts = chinese(data, work)

    def command(characters: int, suffix: str) -> list[object]:
        notes = islice(cycle(texts), characters * len(texts) // sum(map(len, texts)))
        source = kept(work / f"notes-{characters}{suffix}", partial(_write_notes, notes))
        return ["crfc", "tag", model, source, "-o", work / f"tagged{suffix}", "--threads", 1]

    def peak(characters: int) -> Figure:
        used = process.run(command(characters, ".csv")).peak_bytes
        return Figure(used, f"{used / 1e6:.1f} MB for {characters / 1e6:.3g}M characters")

    yield row("`crfc tag`, CSV to CSV: peak memory", peak(LARGE), [peak(SMALL)], 1.1, ceiling=True)
    table, lines = (process.median_run(command(TIMED, each)).seconds for each in (".csv", ".jsonl"))
    with (work / "tagged.csv").open(newline="") as rows, (work / "tagged.jsonl").open() as records:
        in_table = sum(bool(each.get("label")) for each in csv.DictReader(rows))
        if in_table != sum(len(json.loads(line)["predicted"]) for line in records):
            raise RuntimeError("the two outputs have different numbers of entities")
    title = f"`crfc tag`, CSV to CSV: {TIMED / 1e6:.3g}M characters"
    yield row(title, duration(table), [duration(lines, "JSON Lines")], 1.3, ceiling=True)
