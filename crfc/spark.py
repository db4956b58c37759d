"""Adds a column of entities or labels to a Spark DataFrame. Needs `pip install crfc[spark]`."""

from collections.abc import Callable
from functools import partial
from weakref import WeakKeyDictionary

import pyarrow as pa
from pyspark import Broadcast, SparkContext
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.pandas.types import from_arrow_type, to_arrow_type

from crfc.batch import arrow, arrow_inputs
from crfc.batch.bad_rows import MAX_LENGTH, limit
from crfc.batch.flat import Kind
from crfc.errors import DataError, Error
from crfc.inference.engine import Inference
from crfc.tagger import Tagger, inference_of

__all__ = ["with_entities", "with_labels"]

MODELS_KEPT = 8  # by a worker

# Both are by fingerprint: what the driver has sent, and what this worker has loaded.
_sent: WeakKeyDictionary[SparkContext, dict[str, Broadcast[Tagger]]] = WeakKeyDictionary()
_loaded: dict[str, Inference] = {}


def with_entities(
    frame: DataFrame,
    tagger: Tagger,
    *columns: str | Column,
    name: str = "entities",
    errors: str | None = None,
    max_length: int | None = MAX_LENGTH,
) -> DataFrame:
    """The frame with a column of `Tagger.entities_arrow`.

    Parameters
    ----------
    columns
        A column of raw text or of token arrays, or an array column for each of the model's.
    name
        Of the new column.
    errors
        Names a further column. A bad row then has its cause there and null results, and does
        not fail the job.
    """
    return _with_column(frame, tagger, columns, "entities", name, errors, max_length)


def with_labels(
    frame: DataFrame,
    tagger: Tagger,
    *columns: str | Column,
    name: str = "labels",
    errors: str | None = None,
    max_length: int | None = MAX_LENGTH,
    with_tokens: bool = False,
    layer: int = 0,
) -> DataFrame:
    """The frame with a column of `Tagger.tag_arrow`. The arguments are as in `with_entities`."""
    kind: Kind = "tokens" if with_tokens else "labels"
    return _with_column(frame, tagger, columns, kind, name, errors, max_length, layer)


def _with_column(
    frame: DataFrame,
    tagger: Tagger,
    columns: tuple[str | Column, ...],
    kind: Kind,
    name: str,
    errors: str | None,
    max_length: int | None,
    layer: int = 0,
) -> DataFrame:
    inference, fingerprint = inference_of(tagger), tagger.fingerprint
    if not columns or errors == name:
        raise Error("name a column to tag, and give the results and the errors different names")
    source = columns[0] if len(columns) == 1 else functions.struct(*columns)
    arrow_inputs.check_type(inference, to_arrow_type(frame.select(source).schema[0].dataType))
    limit("max_length", max_length)
    type = arrow.type_of(inference, kind, layer)
    if errors:
        type = pa.struct({"results": type, "cause": pa.string()})

    context = frame.sparkSession.sparkContext
    sent = _sent.setdefault(context, {})
    if fingerprint not in sent:
        sent[fingerprint] = context.broadcast(tagger)
    model = sent[fingerprint]

    def crfc_tag(values: pa.Array) -> pa.Array:
        tag = partial(arrow.tag_column, _load(fingerprint, model), values, kind, 1)
        return _with_causes(lambda note: tag(note, max_length, layer), len(values), bool(errors))

    found = functions.arrow_udf(crfc_tag, from_arrow_type(type))(source)  # type: ignore[attr-defined]
    return frame.withColumns(
        {name: found["results"], errors: found["cause"]} if errors else {name: found}
    )


def _load(fingerprint: str, model: Broadcast[Tagger]) -> Inference:
    """Spark drops a worker's copy of a broadcast whenever it runs a task that does not use it."""
    if fingerprint not in _loaded:
        if len(_loaded) == MODELS_KEPT:
            del _loaded[next(iter(_loaded))]
        _loaded[fingerprint] = inference_of(model.value)
    return _loaded[fingerprint]


def _with_causes(
    tag: Callable[[Callable[[DataError], None]], pa.ChunkedArray], rows: int, keep_going: bool
) -> pa.Array:
    causes: list[str | None] = [None] * rows

    def note(error: DataError) -> None:
        # Its number within one of Spark's batches would mean nothing to the user.
        cause = str(error).removeprefix(f"row {error.row}").lstrip(":, ")
        if not keep_going:
            raise DataError(f"a row cannot be tagged, and errors= would show which: {cause}")
        causes[error.row or 0] = cause

    results = tag(note).combine_chunks()
    if not keep_going:
        return results
    return pa.StructArray.from_arrays(
        [results, pa.array(causes, pa.string())], ["results", "cause"]
    )
