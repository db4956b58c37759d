"""Arrow columns in, and Arrow columns of labels or entities out."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from _crfc.text.cells import Cells
from crfc._arrays import Flags
from crfc._parallel import Threads
from crfc.batch import arrow_inputs
from crfc.batch.bad_rows import check_handler, halved, handled, limit, outcomes
from crfc.batch.flat import Kind, Results, find
from crfc.batch.streams import PART_SIZE, ROW_SIZE
from crfc.errors import DataError, placed
from crfc.inference.engine import Inference

ARROW_PART_SIZE = 4 * PART_SIZE  # as each of Arrow's calls costs microseconds


class Slice(NamedTuple):
    """Consecutive rows of a column: Arrow's, or a pandas Series that Arrow could not take whole."""

    first: int
    values: Any

    def halves(self) -> list[Slice]:
        values = getattr(self.values, "iloc", self.values)
        return [
            Slice(self.first + half.start, values[half.start : half.stop])
            for half in halved(range(len(self.values)))
        ]


def tag_column(
    inference: Inference,
    values: Any,
    kind: Kind,
    threads: int | None,
    on_error: Callable[[DataError], object] | None,
    max_length: int | None,
    layer: int = 0,
) -> pa.ChunkedArray:
    """A row of results for each row of `values`. Nulls and bad rows give nulls."""
    check_handler(on_error)
    longest, keep_going = limit("max_length", max_length), on_error is not None
    null = pa.nulls(1, type_of(inference, kind, layer))

    def attempt(rows: Slice) -> pa.Array:
        sequences, is_null = arrow_inputs.unpack(
            inference, arrow_inputs.as_column(rows.values), longest
        )
        return to_arrow(find(inference, inference.encode(sequences), kind, layer), is_null)

    def work(part: Slice) -> list[tuple[Slice, Any]]:
        return list(outcomes(attempt, part, Slice.halves, keep_going))

    chunks = []
    with Threads(threads) as pool:
        for done in pool.map(work, parts_of(inference, values)):
            for (row, _), outcome in done:
                if isinstance(outcome, DataError):
                    handled(placed(outcome, f"row {row}", row), on_error)
            arrays = [null if isinstance(outcome, DataError) else outcome for _, outcome in done]
            chunks.append(arrays[0] if len(arrays) == 1 else pa.concat_arrays(arrays))
    return pa.chunked_array(chunks, null.type)


def parts_of(inference: Inference, values: Any) -> Iterator[Slice]:
    try:
        column = arrow_inputs.as_column(values)
    except DataError:  # Python objects, of which some are at fault
        if getattr(values, "ndim", 0) != 1 or not hasattr(values, "iloc"):
            raise
        for start in range(0, len(values), 256):
            yield Slice(start, values.iloc[start : start + 256])
        return
    arrow_inputs.check_type(inference, column.type)
    for start, stop in cuts(column):
        yield Slice(start, column[start:stop])


def cuts(column: pa.ChunkedArray) -> Iterator[tuple[int, int]]:
    """Ranges of rows that each hold about a part's worth of text or tokens."""
    sizes = arrow_inputs.sizes_of(column) + ROW_SIZE
    starts = np.flatnonzero(np.diff((sizes.cumsum() - sizes) // ARROW_PART_SIZE, prepend=-1))
    return pairwise([*starts.tolist(), len(column)])


def to_arrow(found: Results, is_null: Flags) -> pa.Array:
    labels = strings_of(found.names).take(found.labels.T.ravel())
    if (layers := len(found.labels)) > 1:
        labels = pa.ListArray.from_arrays(np.arange(0, len(labels) + 1, layers, dtype="i4"), labels)
    if found.texts is None:
        items = labels
    elif found.starts is None:
        items = pa.StructArray.from_arrays([strings_of(found.texts), labels], ["text", "label"])
    else:
        items = pa.StructArray.from_arrays(
            [found.starts, found.ends, labels, strings_of(found.texts), found.probabilities],
            ["start", "end", "label", "text", "probability"],
        )
    offsets = pa.array(found.offsets, pa.int32())
    return pa.ListArray.from_arrays(offsets, items, mask=pa.array(is_null))


def type_of(inference: Inference, kind: Kind, layer: int | None = None) -> pa.DataType:
    """Refuses a model that has no results of this kind."""
    return to_arrow(find(inference, inference.encode([]), kind, layer), np.zeros(0, bool)).type


def strings_of(cells: Cells) -> pa.Array:
    """Shares the cells' text."""
    strings = pa.LargeStringArray.from_buffers(cells.tokens, *map(pa.py_buffer, cells.buffers()))
    return arrow_inputs.validated(strings).cast(pa.string())
