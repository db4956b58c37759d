"""Arrow columns in, and Arrow columns of labels or entities out."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from crfc._parallel import Threads
from crfc.batch import arrow_inputs
from crfc.batch.bad_rows import check_handler, halved, handled, limit, outcomes
from crfc.batch.flat import Kind, find
from crfc.errors import DataError, placed
from crfc.formats.arrow_tables import to_arrow
from crfc.formats.blocks import part_bounds
from crfc.inference.engine import Inference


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
    for start, stop in part_bounds(arrow_inputs.sizes_of(column)):
        yield Slice(start, column[start:stop])


def type_of(inference: Inference, kind: Kind, layer: int | None = None) -> pa.DataType:
    """Refuses a model that has no results of this kind."""
    return to_arrow(find(inference, inference.encode([]), kind, layer), np.zeros(0, bool)).type
