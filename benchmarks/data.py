"""Training jobs, and their data as a peer's user would prepare it: without crfc."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

Rows = list[tuple[str, ...]]

MACRO = re.compile(r"%x\[(-?\d+),(\d+)\]")
REACH = 4  # the farthest row that a template may read
BEFORE = tuple(f"_B-{distance}" for distance in range(REACH, 0, -1))
AFTER = tuple(f"_B+{distance}" for distance in range(1, REACH + 1))


@dataclass(frozen=True)
class Job:
    """Minimise `-log likelihood + l1 * sum|w| + l2 / 2 * sum(w^2)` over all or seen pairs."""

    train: Path
    template: Path
    pairs: str = "all"
    l1: float = 0.0
    l2: float = 1.0

    @property
    def test(self) -> Path:
        return self.train.with_stem("test")


def conll2000(data: Path) -> Job:
    return Job(data / "conll2000/train.txt", data / "templates/chunking.template")


def cmedqaner(data: Path) -> Job:
    return Job(data / "cmedqaner/train.txt", data / "templates/window.template")


def read(path: Path) -> Iterator[tuple[Rows, list[str]]]:
    """Yield each sentence's rows and labels. CoNLL-U gives FORM, labelled with UPOS+FEATS."""
    with path.open() as file:
        for blank, lines in groupby(file, "\n".__eq__):
            if blank:
                continue
            if path.suffix == ".conllu":
                fields = (line.split("\t") for line in lines)
                rows = [[f[1], f"{f[3]}+{f[5]}"] for f in fields if f[0].isdigit()]
            else:
                rows = [line.rstrip("\n").split(" ") for line in lines]
            yield [tuple(row[:-1]) for row in rows], [row[-1] for row in rows]


class Template:
    """The U lines of a CRF++ template, expanded a column at a time to keep the loops in C."""

    def __init__(self, path: Path) -> None:
        self.lines = [
            (MACRO.sub("%s", line), [(REACH + int(r), int(c)) for r, c in MACRO.findall(line)])
            for line in path.read_text().splitlines()
            if line.startswith("U")
        ]

    def attributes(self, rows: Rows) -> Rows:
        columns = [BEFORE + column + AFTER for column in zip(*rows, strict=True)]
        expanded = []
        for pattern, macros in self.lines:
            cells = (columns[column][first : first + len(rows)] for first, column in macros)
            expanded.append(map(pattern.__mod__, zip(*cells, strict=True)))
        return list(zip(*expanded, strict=True))


def chunks(labels: list[str]) -> set[tuple[int, int, str]]:
    """BIO chunks as conlleval reads them: a stray `I-` opens one."""
    found, start, kind = set(), 0, ""
    for position, label in enumerate([*labels, "O"]):
        if label != f"I-{kind}":
            if kind:
                found.add((start, position, kind))
            start, kind = position, label[2:]
    return found


def scores(gold: list[list[str]], predicted: list[list[str]]) -> dict[str, float]:
    """Token accuracy and micro-averaged chunk F1."""
    tokens = right = total = shared = 0
    for true, found in zip(gold, predicted, strict=True):
        tokens += len(true)
        right += sum(map(str.__eq__, true, found, strict=True))
        total += len(chunks(true)) + len(chunks(found))
        shared += len(chunks(true) & chunks(found))
    return {"accuracy": right / tokens, "f1": 2 * shared / total}
