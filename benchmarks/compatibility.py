"""`crfc.pycrfsuite` and `crfc.sklearn` against the packages that they stand in for."""

import random
import time
import timeit
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

lazy import sklearn_crfsuite
lazy import usaddress

from benchmarks import process
from benchmarks.data import Rows, Template, conll2000, read
from benchmarks.table import Figure, row
lazy from crfc.sklearn import CRF

# What sklearn-crfsuite's tutorial passes, and most scripts after it.
TUTORIAL = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "all_possible_transitions": True}


def addresses(count: int) -> list[str]:
    """Made-up US addresses of many shapes, some of them mangled."""
    chance = random.Random(0)
    pick, kinds = chance.choice, sorted(usaddress.STREET_NAMES)
    names = ["Main", "Oak", "Martin Luther King Jr.", "5th", "O'Hare", "El Camino", "Lake Shore"]
    places = ["Chicago, IL", "New York NY", "San José, California", "St. Paul, Minn.", "Waco"]

    def street() -> str:
        side = pick(["", "", "", *sorted(usaddress.DIRECTIONS)]).upper()
        return f"{side} {pick(names)} {pick(kinds).title()}"

    def address() -> str:
        number = chance.randrange(1, 10 ** chance.randrange(1, 6))
        words = " ".join(
            [
                pick(["", "", "", "Attn: Sales,", "Acme Tower", "c/o J. Doe"]),
                pick(
                    [f"{number} {street()}"] * 4 + [f"{street()} & {street()}", f"PO Box {number}"]
                ),
                pick(["", "", f"Apt {number % 99}B,", f"#{number % 999}", "Suite 100", "2nd Fl"]),
                pick(places),
                pick(["", f"{chance.randrange(10**5):05}", f"60601-{number % 9999:04}"]),
            ]
        ).split()
        if chance.random() < 0.2:
            words.insert(chance.randrange(len(words)), words.pop(chance.randrange(len(words))))
        return pick([str, str, str.upper, str.lower])(" ".join(words))

    return [address() for _ in range(count)]


def word_features(rows: Rows) -> list[dict[str, Any]]:
    """The usual features of a word, its POS tag and its neighbours."""
    own = [
        {"lower": w.lower(), "title": w.istitle(), "upper": w.isupper(), "pos": p, "pos2": p[:2]}
        for w, p in rows
    ]
    tokens = [
        {"bias": 1.0, "end3": word[-3:], "end2": word[-2:], "digit": word.isdigit(), **features}
        for (word, _), features in zip(rows, own, strict=True)
    ]
    for t, (before, after) in enumerate(pairwise(own)):
        tokens[t] |= {f"+1:{name}": value for name, value in after.items()}
        tokens[t + 1] |= {f"-1:{name}": value for name, value in before.items()}
    tokens[0]["first"] = tokens[-1]["last"] = True
    return tokens


def _per_call(call: Callable[[Any], object], inputs: list[Any], who: str = "") -> Figure:
    def each() -> None:
        for one in inputs:
            call(one)

    seconds = median(timeit.repeat(each, number=1, repeat=7)) / len(inputs)
    return Figure(seconds, f"{who} {1e6 * seconds:.1f} us")


def _time_calls() -> list[str]:
    inputs = [usaddress.tokens2features(usaddress.tokenize(text)) for text in addresses(1000)]
    us, peer = (kind(model_filename=usaddress.MODEL_PATH) for kind in (CRF, sklearn_crfsuite.CRF))
    work = f"usaddress's model and nested dicts, {sum(map(len, inputs)) / len(inputs):.0f} tokens"
    return [
        row(
            f"`pycrfsuite.Tagger.tag`, {work}",
            _per_call(us.tagger_.tag, inputs),
            [_per_call(peer.tagger_.tag, inputs, "python-crfsuite")],
            5,
        ),
        row(
            "`predict_marginals_single`, the same",
            _per_call(us.predict_marginals_single, inputs),
            [_per_call(peer.predict_marginals_single, inputs, "sklearn-crfsuite")],
            5,
        ),
    ]


def _time_fit(data: Path, features: str, settings: dict[str, Any]) -> str:
    job = conll2000(data)
    sentences, labels = zip(*read(job.train), strict=True)
    if features == "word features":
        dicts = list(map(word_features, sentences))
    else:
        expanded = map(Template(job.template).attributes, sentences)
        dicts = [[dict(name.split(":", 1) for name in row) for row in rows] for rows in expanded]

    def fit(kind: Any) -> tuple[float, float]:
        start = time.perf_counter()
        loss = kind(**settings).fit(dicts, labels).training_log_.last_iteration["loss"]
        return time.perf_counter() - start, loss

    (seconds, loss), (peer_seconds, peer_loss) = (
        sorted(map(fit, [CRF] * 3))[1],
        fit(sklearn_crfsuite.CRF),
    )
    return row(
        f"`CRF.fit`, CoNLL-2000 as dicts of {features}, {settings or 'default settings'}",
        Figure(seconds, f"{seconds:.2f} s (at {loss:.1f})", not loss <= 1.0001 * peer_loss),
        [Figure(peer_seconds, f"sklearn-crfsuite {peer_seconds:.1f} s (at {peer_loss:.1f})")],
        8,
    )


def calls(data: Path, work: Path) -> Iterator[str]:
    yield from process.isolated(_time_calls)


def fit(data: Path, work: Path) -> Iterator[str]:
    """Ours counts only if its objective is at most 0.01% above the peer's."""
    yield process.isolated(_time_fit, data, "word features", TUTORIAL)
    yield process.isolated(_time_fit, data, "the chunking template", {})
