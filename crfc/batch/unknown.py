"""How much of some input a model has never seen."""

from collections.abc import Iterable

from crfc.batch.streams import in_parts
from crfc.corpus.corpus import Corpus, Tokens
from crfc.inference.engine import Inference


def unknown_rate(inference: Inference, sequences: Iterable[Tokens] | Corpus) -> float:
    def count(part: list[Tokens], _: object) -> list[tuple[int, int]]:
        return [inference.count_unknown(inference.encode(part))]

    unknown = total = 0
    for lacking, found in in_parts(count, sequences, 1):
        unknown, total = unknown + lacking, total + found
    return unknown / max(total, 1)
