"""The tagging rows, on CoNLL-2000."""

import timeit
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median

import pycrfsuite

from benchmarks import process
from benchmarks.data import Job, Template, conll2000, read
from benchmarks.peers import crfpp, crfsuite
from benchmarks.table import Figure, row
from benchmarks.trained import our_model_for, peer_model_for
lazy import crfc

FILE_TOKENS = 2_000_000


def _speed(tokens: int, seconds: float, who: str = "") -> Figure:
    return Figure(seconds / tokens, f"{who} {tokens / seconds / 1e6:.3g}M tokens/s")


def _time_calls(job: Job, our_model: Path, peer_model: Path) -> list[str]:
    us, peer = crfc.Tagger.load(our_model), crfsuite.load(peer_model)
    template = Template(job.template)
    sentences = [rows for rows, _ in read(job.test)]
    strings = [template.attributes(rows) for rows in sentences]
    items = [pycrfsuite.ItemSequence(sentence) for sentence in strings]

    def speed(call: Callable[[], object], who: str = "") -> Figure:
        seconds = median(timeit.repeat(call, number=1, repeat=15))
        return _speed(sum(map(len, sentences)), seconds, who)

    batch = speed(lambda: us.tag_batch(sentences, threads=1))
    peer_batch = speed(lambda: list(map(peer.tag, items)), "CRFsuite, from `ItemSequence`s,")
    single = speed(lambda: list(map(us.tag, sentences)))
    peer_single = speed(lambda: list(map(peer.tag, strings)), "CRFsuite, from feature strings,")
    return [
        row("`tag_batch`, from raw rows", batch, [peer_batch], 20),
        row("`tag`, one sentence a call", single, [peer_single], 10),
    ]


def tag(data: Path, work: Path) -> Iterator[str]:
    job = conll2000(data)
    # Trained in earnest, since the weights decide how well Viterbi's branches are predicted.
    peer_model = peer_model_for(crfsuite, replace(job, pairs="seen"), work, iterations=100)
    yield from process.isolated(_time_calls, job, our_model_for(job, work), peer_model)


def file(data: Path, work: Path) -> Iterator[str]:
    job, text, output = conll2000(data), work / "long.txt", work / "tagged.txt"
    once = sum(len(rows) for path in (job.train, job.test) for rows, _ in read(path))
    copies = round(FILE_TOKENS / once)
    tokens = copies * once
    text.write_bytes((job.train.read_bytes() + job.test.read_bytes()) * copies)

    def speed(command: list[object], who: str = "") -> Figure:
        output.unlink(missing_ok=True)
        seconds = process.median_run(command).seconds
        with output.open("rb") as lines:
            if sum(not line.isspace() for line in lines) != tokens:
                raise RuntimeError(f"{command[0]} did not tag every token")
        return _speed(tokens, seconds, who)

    us = speed(["crfc", "tag", our_model_for(job, work), text, "-o", output, "--threads", 1])
    # CRF++ stores every weight, so a few iterations give a model of the final size.
    peer = speed(crfpp.tag_command(peer_model_for(crfpp, job, work, 5), text, output), "crf_test")
    yield row(f"`crfc tag`, file to file, {tokens / 1e6:.1f}M tokens", us, [peer], 15)
