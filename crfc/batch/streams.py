"""Any number of sequences, a part at a time: in order, in bounded memory, past bad rows."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from time import monotonic
from typing import Any, NamedTuple

from crfc._parallel import Threads
from crfc.batch.bad_rows import (
    check_handler,
    check_length,
    halved,
    handled,
    limit,
    outcomes,
)
from crfc.corpus.corpus import Corpus, Tokens
from crfc.errors import DataError, placed
from crfc.formats.streams import PART_SIZE, ROW_SIZE

PATIENCE = 0.05  # seconds that a row may wait for others to fill its part

type Function[Result] = Callable[[list[Tokens]], list[Result]]  # a result for each sequence


class Part(NamedTuple):
    rows: list[Tokens]
    first: int
    is_late: bool  # the source is slow, so nothing more is read until this is answered


def in_parts[Result, Substitute](
    function: Function[Result],
    sequences: Iterable[Tokens] | Corpus,
    threads: int | None,
    on_error: Callable[[DataError], Substitute] | None = None,
    batch_size: int | None = None,
    max_length: int | None = None,
) -> Iterator[Result | Substitute]:
    """The results of `function`, lazily. What `on_error` returns stands for a bad row's."""
    if isinstance(sequences, str):
        raise DataError("expected a list of sequences, found one str; use tag or entities")
    if isinstance(sequences, dict) or hasattr(sequences, "columns"):  # it would give their names
        raise DataError(
            f"expected a list of sequences, found a {type(sequences).__name__}; pass one column"
        )
    check_handler(on_error)
    longest, keep_going = limit("max_length", max_length), on_error is not None
    pool = Threads(threads)
    rows = sequences.sequences if isinstance(sequences, Corpus) else sequences
    may_stall = not isinstance(rows, list | tuple)
    parts = parts_of(iter(rows), may_stall, limit("batch_size", batch_size), longest)

    def work(part: Part) -> list[list[Result] | DataError]:
        def attempt(rows: range) -> list[Result]:
            check_length(length_of(part.rows[rows[-1]]), longest)  # a long row ends its part
            return function(part.rows[rows.start : rows.stop])

        return [
            placed(outcome, f"sequence {part.first + rows.start}", part.first + rows.start)
            if isinstance(outcome, DataError)
            else outcome
            for rows, outcome in outcomes(attempt, range(len(part.rows)), halved, keep_going)
        ]

    def results() -> Iterator[Result | Substitute]:
        with pool:
            for part in parts:
                for found in pool.map(work, until_late(chain([part], parts))):
                    for outcome in found:
                        if isinstance(outcome, DataError):
                            yield handled(outcome, on_error)
                        else:
                            yield from outcome

    return results()


def parts_of(
    rows: Iterator[Tokens], may_stall: bool, most_rows: int, longest: int
) -> Iterator[Part]:
    """Reads in the caller's thread, to which a source such as a database cursor may be bound."""
    first, budget = 0, min(PART_SIZE, longest)
    while True:
        # The first row goes alone, so that an answer or a misfit shows at once.
        part, size, deadline, is_late = [], 0, monotonic() + (PATIENCE if first else -1), False
        try:
            for row in rows:
                if type(row) is str or type(row) is list:
                    size += len(row) + ROW_SIZE
                else:
                    row = list(row) if isinstance(row, Iterator) else row  # it may be read again
                    size += length_of(row) + ROW_SIZE
                part.append(row)
                is_late = may_stall and monotonic() > deadline
                if is_late or size > budget or len(part) == most_rows:
                    break
        except Exception:
            if part:
                yield Part(part, first, True)
            raise
        if not part:
            return
        yield Part(part, first, is_late)
        first += len(part)


def until_late(parts: Iterator[Part]) -> Iterator[Part]:
    for part in parts:
        yield part
        if part.is_late:
            return


def length_of(row: Any) -> int:
    """In characters for text, and otherwise in tokens. 0 for what is no sequence."""
    try:
        return len(row)
    except TypeError:
        return int(next(iter(getattr(row, "shape", ())), 0))  # sparse matrices refuse len
