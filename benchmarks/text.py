"""Raw Chinese text to entities, on cMedQANER."""

import random
import re
import timeit
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from statistics import median

import pycrfsuite

from benchmarks import process
from benchmarks.data import read
from benchmarks.table import Figure, row
lazy import crfc

TERMS = 100_000
CHARACTERS = [(-2,), (-1,), (0,), (1,), (2,), (-1, 0), (0, 1), (-2, -1, 0), (-1, 0, 1), (0, 1, 2)]
SHAPES = [(0,), (-1, 0, 1)]
ENTITY = re.compile("BI*")


@cache
def fold(character: str) -> str:
    return unicodedata.normalize("NFKC", character).lower()


@cache
def shape(character: str) -> str:
    if "\u3400" <= character <= "\u9fff":
        return "N" if character.isnumeric() else "H"
    kinds = {"d": character.isdigit(), "X": character.isupper(), "x": character.islower()}
    return next((kind for kind, holds in kinds.items() if holds), character)


def features(text: str) -> list[tuple[str, ...]]:
    """The template of the character-ner preset, a column at a time. The peer is spared the
    preset's repeated lines and its dictionary matching."""
    columns = [["bias"] * len(text)]
    for function, groups in ((fold, CHARACTERS), (shape, SHAPES)):
        cells = ["_B-2", "_B-1", *map(function, text), "_B+1", "_B+2"]
        for rows in groups:
            pattern = f"{len(columns)}:" + "/".join(["%s"] * len(rows))
            shifted = (cells[2 + row : 2 + row + len(text)] for row in rows)
            columns.append(list(map(pattern.__mod__, zip(*shifted, strict=True))))
    return list(zip(*columns, strict=True))


def peer_entities(tagger: pycrfsuite.Tagger, text: str) -> list[tuple[int, int, str, float]]:
    """CRFsuite has no span probability; its users take the least of the tokens' marginals."""
    labels = tagger.tag(features(text))
    spans = (match.span() for match in ENTITY.finditer("".join(label[0] for label in labels)))
    return [
        (
            start,
            end,
            labels[start][2:],
            min(tagger.marginal(labels[t], t) for t in range(start, end)),
        )
        for start, end in spans
    ]


def texts_of(path: Path) -> tuple[list[str], list[list[str]]]:
    sentences = list(read(path))
    return ["".join(c for (c,) in rows) for rows, _ in sentences], [tags for _, tags in sentences]


def peer_model(folder: Path, work: Path) -> Path:
    model = work / "text.crfsuite"
    if not model.exists():
        parameters = {"c1": 0.05, "c2": 0.1, "max_iterations": 50}
        trainer = pycrfsuite.Trainer(params=parameters, verbose=False)
        for text, tags in zip(*texts_of(folder / "train.txt"), strict=True):
            trainer.append(features(text), tags)
        trainer.train(str(model))
    return model


def _measure(folder: Path, work: Path) -> list[str]:
    texts, _ = texts_of(folder / "train.txt")
    unseen = texts_of(folder / "dev.txt")[0] + texts_of(folder / "test.txt")[0]
    peer = pycrfsuite.Tagger()
    peer.open(str(peer_model(folder, work)))

    # Stretches of the training text, so that the terms have real prefixes and do match.
    chance, whole, terms = random.Random(0), "".join(texts), set[str]()
    while len(terms) < TERMS:
        start = chance.randrange(len(whole) - 10)
        terms.add(whole[start : start + chance.randint(3, 10)])
    plain = crfc.train(folder / "train.txt")
    listed = crfc.train(folder / "train.txt", dictionaries={"terms": sorted(terms)})

    def speed(call: Callable[[], object], who: str = "") -> Figure:
        rate = sum(map(len, unseen)) / median(timeit.repeat(call, number=1, repeat=21))
        return Figure(1 / rate, f"{who} {rate / 1e6:.3g}M characters/s")

    us = speed(lambda: plain.entities_batch(unseen))
    with_terms = speed(lambda: listed.entities_batch(unseen))
    theirs = speed(lambda: [peer_entities(peer, text) for text in unseen], "CRFsuite")
    base = Figure(us.cost, f"ours, without them{us.text}")
    return [
        row("`entities_batch`, from raw text", us, [theirs], 30),
        row(f"- with {TERMS:,} dictionary terms", with_terms, [base], 1.3, ceiling=True),
    ]


def entities(data: Path, work: Path) -> Iterator[str]:
    yield from process.isolated(_measure, data / "cmedqaner", work)
