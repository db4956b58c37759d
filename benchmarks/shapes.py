"""Tagging on shapes that nothing was tuned to. Each row changes one thing in a base case.

That is CoNLL-2000's test set and chunking template, with a model of the first 2,000 training
sentences. CRFsuite is handed ready features, and CRF++ runs crfc's model, exported.
"""

import os
import timeit
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import chain, islice, product
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pycrfsuite
lazy import pyarrow as pa
lazy import sklearn_crfsuite
lazy from wapiti import Model

from benchmarks import process
from benchmarks.data import Job, Rows, Template, conll2000, read
from benchmarks.peers import crfpp, crfsuite, wapiti
from benchmarks.table import Figure, row
lazy import crfc
lazy from crfc.sklearn import CRF

TARGET, CHUNK = 3, "chunk"
SENTENCES, PASSES = 2000, 10
COPIES = 21
PEER_SECONDS = 0.1  # a slow peer gets only the first sequences
CELLS = [f"%x[{row},{column}]" for row in (0, -1, 1, -2, 2, -3, 3) for column in (0, 1)]
PAIRS = [f"{a}/{b}" for a, b in product(CELLS, repeat=2) if a < b]
REGEXES = [r'%t[{},0,"^\u"]', r'%t[{},0,"\d"]', r'%m[{},0,".?.?.?$"]', r'%m[{},0,"^.?.?"]']


def as_text(sequences: list[Rows]) -> str:
    return "".join("".join(" ".join(row) + "\n" for row in rows) + "\n" for rows in sequences)


class Case:
    """A training job, and each tool's model of it, which is kept in the work folder."""

    def __init__(self, data: Path, work: Path, name: str, labels: int = 0, lines: Any = None):
        """`labels` replaces the chunk labels, and `lines` maps the template's lines to others."""
        job, self.stem = conll2000(data), work / f"shapes-{name}"
        self.job = Job(self.stem.with_suffix(".txt"), self.stem.with_suffix(".template"))
        self.test = [rows for rows, _ in read(job.test)]
        usual = [line for line in job.template.read_text().split("\n") if line.startswith("U")]
        self.job.template.write_text("\n".join([*(lines(usual) if lines else usual), "B\n"]))

        def labelled(row: tuple[str, ...], chunk: str) -> tuple[str, ...]:
            mixed = zlib.crc32(f"{chunk} {row[1]} {row[0][-1]}".encode())
            return *row, f"L{mixed % labels}" if labels else chunk

        train = [
            list(map(labelled, *each, strict=True)) for each in islice(read(job.train), SENTENCES)
        ]
        self.job.train.write_text(as_text(train))

    def model(self, suffix: str, command: Callable[[Path], list[object]]) -> Path:
        if not (model := self.stem.with_suffix(suffix)).exists():
            process.run(command(unfinished := self.stem.with_suffix(".unfinished")))
            unfinished.rename(model)
        return model

    def ours(self, suffix: str = ".crfc", *options: object) -> Path:
        job = ["crfc", "train", self.job.train, "--template", self.job.template, *options]
        return self.model(suffix, lambda out: [*job, "--max-passes", PASSES, "-o", out])

    def exported(self) -> Path:
        convert = ["crfc", "convert", self.ours(), "--to", "crf++", "-o"]
        return self.model(".crfpp", lambda out: [*convert, out])

    def crfsuite(self) -> Path:
        seen = replace(self.job, pairs="seen")
        return self.model(".crfsuite", lambda out: crfsuite.command(seen, out, PASSES))

    def wapiti(self) -> Path:
        sparse = replace(self.job, l1=0.5)
        return self.model(".wapiti", lambda out: wapiti.command(sparse, out, 3))

    def strings(self, sequences: list[Rows]) -> list[Rows]:
        return list(map(Template(self.job.template).attributes, sequences))


def speed(who: str, call: Callable[[Any], object], inputs: Any, sizes: list[Rows]) -> Figure:
    """The best of five calls on all the inputs, which have as many tokens as `sizes`."""
    return rate(who, min(timeit.repeat(lambda: call(inputs), number=1, repeat=5)), sizes)


def rate(who: str, seconds: float, sizes: list[Rows]) -> Figure:
    tokens = sum(map(len, sizes))
    return Figure(seconds / tokens, f"{who} {tokens / seconds / 1e6:.3g}M tokens/s")


def each(call: Callable[[Any], object]) -> Callable[[Any], object]:
    return lambda inputs: list(map(call, inputs))


def peer_speed(
    who: str, call: Callable[[Any], object], prepare: Callable[[Rows], object], test: list[Rows]
) -> Figure:
    inputs, spent = [], 0.0
    while spent < PEER_SECONDS and len(inputs) < len(test):
        inputs.append(prepare(test[len(inputs)]))
        spent += timeit.timeit(lambda: call(inputs[-1]), number=1)
    return speed(who, each(call), inputs, test[: len(inputs)])


def by_crfsuite(case: Case, test: list[Rows], call: Any = pycrfsuite.Tagger.tag) -> Figure:
    tagger, template = crfsuite.load(case.crfsuite()), Template(case.job.template)

    def items(rows: Rows) -> object:
        return pycrfsuite.ItemSequence(template.attributes(rows))

    return peer_speed("CRFsuite", partial(call, tagger), items, test)


def by_crfpp(case: Case, test: list[Rows], flags: str = "") -> Figure:
    (texts := case.stem.with_suffix(".test")).write_text(as_text(test))
    command = crfpp.timing_command(f"-m {case.exported()} {flags}", texts, PEER_SECONDS)
    count, seconds = process.run(command).output.split()
    return rate("CRF++", float(seconds), test[: int(count)])


def by_wapiti(case: Case, test: list[Rows]) -> Figure:
    model = Model(model=str(case.wapiti()), nthread=1)  # it would overwrite bytes, so it gets str
    return peer_speed("Wapiti", model.label_sequence, lambda rows: as_text([rows]), test)


def load(model: Path) -> Any:
    return crfc.Tagger.load(model)


def numbered(letter: str, macros: list[str]) -> list[str]:
    return [f"{letter}x{number}:{macro}" for number, macro in enumerate(macros)]


def _models(data: Path, work: Path) -> list[str]:
    def compare(title: str, case: Case, *peers: Any, length: int = 0) -> None:
        tokens = list(chain.from_iterable(case.test))
        cut = [tokens[t : t + length] for t in range(0, len(tokens), length or len(tokens))]
        test, tagger = cut if length else case.test, load(case.ours())
        figures = [peer(case, test) for peer in peers or (by_crfsuite, by_crfpp)]
        single = speed("", each(tagger.tag), test, test)
        rows.append(row(title, speed("", tagger.tag_batch, test, test), figures, TARGET))
        rows.append(row("- one sequence a call", single, figures, TARGET))

    rows: list[str] = []
    case = cache(partial(Case, data, work))
    compare("`tag_batch`: chunk labels, 19 templates, 24 tokens a sentence", case("base"))
    for count in (2, 4, 50, 300):
        compare(f"{count} labels", case(f"{count}-labels", count))
    for length in (3, 5000):
        compare(f"Sequences of {length:,} tokens", case("base"), length=length)
    for count in (3, 100):
        lines = numbered("U", (CELLS + PAIRS)[:count])
        compare(f"{count} templates", case(f"{count}-templates", 0, lambda _, new=lines: new))
    for count in (0, 50):
        macros = case(f"b-{count}", count, lambda usual: [*usual, *numbered("B", CELLS[1:4:2])])
        compare(f"Two `B` macros, {count or CHUNK} labels", macros, by_crfpp, by_wapiti)
    regexes = numbered("U", [regex.format(row) for regex in REGEXES for row in (-1, 0, 1)])
    compare("12 regular expressions", case("regex", 0, lambda usual: usual + regexes), by_wapiti)
    return rows


def _calls(data: Path, work: Path) -> list[str]:
    def some_marginals(tagger: pycrfsuite.Tagger, items: pycrfsuite.ItemSequence) -> object:
        """Of one label alone, which spares CRFsuite a call for each of the others."""
        tagger.set(items)
        return [tagger.marginal(label, t) for t in range(len(items))]

    rows = []
    for count in (2, 300, 0):
        case = Case(data, work, f"{count}-labels" if count else "base", count)
        us, test, labels = load(case.ours()), case.test, f"{count or CHUNK} labels"
        label, strings = us.labels[0], case.strings(test)
        marginals = by_crfsuite(case, test, some_marginals)
        ours = speed("", each(us.marginals), test, test)
        rows.append(row(f"`marginals`, {labels}", ours, [marginals], TARGET))
        ours = speed("", each(partial(us.nbest, n=10)), test[:300], test[:300])
        rows.append(row(f"`nbest` of 10, {labels}", ours, [by_crfpp(case, test, "-n10")], TARGET))
        sides = [kind(model_filename=str(case.crfsuite())) for kind in (CRF, sklearn_crfsuite.CRF)]
        ours = speed("", each(sides[0].tagger_.tag), strings, test)
        peer = peer_speed(
            "CRFsuite", sides[1].tagger_.tag, lambda r, c=case: c.strings([r])[0], test
        )
        rows.append(row(f"`crfc.pycrfsuite`, `tag` of strings, {labels}", ours, [peer], TARGET))

    dicts = [[dict(name.split(":", 1) for name in row) for row in rows] for rows in strings[:500]]
    for method in ("predict", "predict_marginals"):
        ours, peer = (
            speed(who, getattr(side, method), dicts, test[:500])
            for who, side in zip(("", "sklearn-crfsuite"), sides, strict=True)
        )
        rows.append(row(f"`crfc.sklearn`, `{method}`", ours, [peer], TARGET))
    plain = by_crfsuite(case, test)
    words = [[word for word, _ in rows] for rows in test]
    terms = {" ".join(each[t : t + 2]) for each in words for t in range(0, len(each), 5)}
    (listed := work / "shapes-terms.txt").write_text("\n".join(sorted(terms)))
    with_terms = load(case.ours(".terms", "--dict", f"terms={listed}"))
    for title, call, inputs, peer in (
        ("`tag_arrow`", us.tag_arrow, pa.array(test), plain),
        ("`entities_batch`", us.entities_batch, test, marginals),
        ("`entities`", each(us.entities), test, marginals),
        ("`entities_arrow`", us.entities_arrow, pa.array(test), marginals),
        (f"{len(terms):,} dictionary terms, the peer none", with_terms.tag_batch, test, plain),
    ):
        rows.append(row(title, speed("", call, inputs, test), [peer], TARGET))
    return rows


def _with_avx2(data: Path, work: Path) -> list[str]:
    rows = []
    for count in (0, 300):
        case = Case(data, work, f"{count}-labels" if count else "base", count)
        ours = speed("", load(case.ours()).tag_batch, case.test, case.test)
        rows.append(
            row(f"AVX2, {count or CHUNK} labels", ours, [by_crfsuite(case, case.test)], TARGET)
        )
    return rows


def _commands(data: Path, work: Path) -> Iterator[str]:
    """Whole processes. crf_test gets one copy of what the large file repeats, less its start."""
    case, output = Case(data, work, "base"), work / "tagged.txt"
    small, medium, large = (work / f"shapes-{name}.input" for name in ("small", "medium", "large"))
    small.write_text(as_text(case.test[:100]))
    medium.write_text(as_text(case.test) * 10)
    large.write_text(medium.read_text() * COPIES)
    commands = {
        "": lambda text: ["crfc", "tag", case.ours(), text, "-o", output],
        "crf_test": lambda text: crfpp.tag_command(case.exported(), text, output),
    }
    starts = {
        who: process.median_run(command(small), 7).seconds for who, command in commands.items()
    }
    ours, *peers = (Figure(s, f"{who} {1e3 * s:.0f} ms") for who, s in starts.items())
    yield row("`crfc tag`, 100 sentences", ours, peers, TARGET)
    us = process.run(commands[""](large)).seconds
    peer = COPIES * (process.run(commands["crf_test"](medium)).seconds - starts["crf_test"])
    ours, *peers = Figure(us, f"{us:.2f} s"), Figure(peer, f"crf_test at a rate of {peer:.0f} s")
    yield row(f"- {10 * COPIES * sum(map(len, case.test)) / 1e6:.1f}M tokens", ours, peers, TARGET)


def shapes(data: Path, work: Path) -> Iterator[str]:
    yield from process.isolated(_models, data, work)
    yield from process.isolated(_calls, data, work)
    with patch.dict(os.environ, CRFC_ISA="avx2"):
        yield from process.isolated(_with_avx2, data, work)
    yield from _commands(data, work)
