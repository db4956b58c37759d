"""What the formats have in common."""

import argparse
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from crfc.batch.bad_rows import MAX_LENGTH, limit
from crfc.batch.unknown import count_unknown
from crfc.corpus.text import check_decoded, name_of
from crfc.errors import DataError, placed
from crfc.formats.streams import OVERLONG
from crfc.inference.encoding import Encoded
from crfc.inference.engine import Inference

Piece = Any  # of output: bytes, or an Arrow table for Parquet
ALL, UNKNOWN = "attributes", "unknown attributes"


def is_parquet(path: str) -> bool:
    return path.lower().endswith((".parquet", ".pq"))


class Job[Block](ABC):
    """One thread reads `blocks`, and any may `tag` them."""

    def __init__(self, options: argparse.Namespace, inference: Inference) -> None:
        self.options, self.inference, self.source = options, inference, name_of(options.input)
        self.longest = limit("--max-length", options.max_length)
        self.longest_text = 64 * max(self.longest, MAX_LENGTH)  # of a row with all its fields
        self.counts: Counter[str] = Counter()  # by the words that report them
        self._counting = threading.Lock()

    @abstractmethod
    def blocks(self, pieces: Iterable[str]) -> Iterator[Block]:
        """Whole rows, as soon as their text has arrived."""

    @abstractmethod
    def tag(self, block: Block) -> list[Piece]:
        """If the block is a single row, a DataError names its place."""

    @abstractmethod
    def halves(self, block: Block) -> Sequence[Block]:
        """None for a single row."""

    def skipped(self, row: Block) -> list[Piece]:
        """The output for a bad row."""
        return []

    def finish(self) -> list[Piece]:
        """The last output, after every block."""
        return []

    def check_text(self, line: int, text: str) -> None:
        if text is OVERLONG:
            raise DataError(
                f"{self.source}, line {line}: this row runs on for over {self.longest_text:,} "
                "characters; split it, or raise --max-length"
            )
        check_decoded(text, self.options.input, line, self.options.encoding)

    @contextmanager
    def at(self, place: str) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            raise placed(error, f"{self.source}, {place}") from None

    def count(self, encoded: Encoded) -> None:
        """Call this once nothing can fail, as the rows would then be tagged again."""
        if self.options.stats:
            unknown, attributes = count_unknown(self.inference, encoded)
            rows, tokens = encoded.batch.sequences, encoded.batch.tokens
            self.tally({"rows": rows, "tokens": tokens, ALL: attributes, UNKNOWN: unknown})

    def tally(self, counts: Mapping[str, int]) -> None:
        with self._counting:
            self.counts.update(counts)

    def notes(self) -> list[str]:
        counts = self.counts.copy()
        rate = counts.pop(UNKNOWN, 0) / max(counts.pop(ALL, 0), 1)
        notes = [f"{what}: {count:,}" for what, count in sorted(counts.items()) if count]
        return [*notes, f"{UNKNOWN}: {rate:.1%}"] if self.options.stats else notes
