"""Any number of sequences, a part at a time: in order, in bounded memory, past bad rows."""

from collections.abc import Callable, Container, Iterable, Iterator
from itertools import chain, pairwise
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

from crfc._arrays import Offsets, offsets_of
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
lazy from crfc.corpus.documents import context_offsets

PATIENCE = 0.05  # seconds that a row may wait for others to fill its part

# Once it has freed a block of this size, glibc keeps the memory of one part for the next, which
# would otherwise be faulted in again. The block is never touched.
np.empty(8_000_000, np.uint8)

# A result for each sequence. The second argument is where documents start among them, or None.
type Function[Result] = Callable[[list[Tokens], Offsets | None], list[Result]]


class InputBatch(NamedTuple):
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
    reads_documents: bool = False,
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
    most_rows, documents = limit("batch_size", batch_size), None
    if reads_documents and isinstance(sequences, Corpus):
        documents = context_offsets(sequences)
        parts = parts_of_documents(sequences.sequences, documents)
    else:
        parts = parts_of(iter(rows), may_stall, most_rows, longest)

    def work(part: InputBatch) -> list[list[Result] | DataError]:
        def attempt(rows: range, bad: Container[int] = ()) -> list[Result]:
            chosen, offsets = part.rows[rows.start : rows.stop], None
            if documents is not None:
                chosen = without(chosen, bad) if bad else chosen
                offsets = offsets_within(documents, part.first + rows.start, len(rows))
            # Without documents, a long row ends its part.
            for row in chosen[-1:] if documents is None else chosen:
                check_length(length_of(row), longest)
            return function(chosen, offsets)

        every = range(len(part.rows))
        found = list(outcomes(attempt, every, halved, keep_going or documents is not None))
        if documents is not None and len(found) > 1:  # halving has parted the documents
            bad = {rows.start for rows, outcome in found if isinstance(outcome, DataError)}
            whole = attempt(every, bad)
            found = [
                (rows, outcome if rows.start in bad else whole[rows.start : rows.stop])
                for rows, outcome in found
            ]
        return [
            placed(outcome, f"sequence {part.first + rows.start}", part.first + rows.start)
            if isinstance(outcome, DataError)
            else outcome
            for rows, outcome in found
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
) -> Iterator[InputBatch]:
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
                yield InputBatch(part, first, True)
            raise
        if not part:
            return
        yield InputBatch(part, first, is_late)
        first += len(part)


def parts_of_documents(rows: list[Tokens], documents: Offsets) -> Iterator[InputBatch]:
    sizes = offsets_of(np.fromiter(map(length_of, rows), np.int64) + ROW_SIZE)
    firsts = documents[np.flatnonzero(np.diff(sizes[documents[:-1]] // PART_SIZE, prepend=-1))]
    return (InputBatch(rows[a:b], a, False) for a, b in pairwise([*firsts.tolist(), len(rows)]))


def offsets_within(documents: Offsets, first: int, count: int) -> Offsets:
    """Those of `count` rows from `first`."""
    start, stop = np.searchsorted(documents, [first + 1, first + count])
    return np.concatenate([[0], documents[start:stop] - first, [count]])


def without(rows: list[Tokens], bad: Container[int]) -> list[Tokens]:
    """With empty rows in place of the bad ones, which are then no context for the others."""
    is_text = any(isinstance(row, str) for n, row in enumerate(rows) if n not in bad)
    return [("" if is_text else []) if n in bad else row for n, row in enumerate(rows)]


def until_late(parts: Iterator[InputBatch]) -> Iterator[InputBatch]:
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
