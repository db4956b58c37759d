"""The columns of the tables that CSV and Excel write."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from _crfc.text.cells import Cells, pack_strings
from crfc._arrays import Array
from crfc.corpus.corpus import Corpus
from crfc.formats.blocks import Tagged
from crfc.formats.json_values import cell_of
lazy from crfc.formats import conversion

ENTITY_COLUMNS = ["id", "start", "end", "label", "text", "probability"]


def of_corpora(corpora: Iterable[Corpus]) -> Iterator[tuple[list[str], list[list[Any]]]]:
    """The header and columns of each block, with a row for each sequence. There is at least one."""
    names: dict[str, Any] = {}

    def seen(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
        for record in records:
            names.update(record)
        return records

    for records in conversion.spooled(map(seen, conversion.as_records(corpora))):
        yield list(map(str, names)), [[record.get(name) for record in records] for name in names]
    if not names:
        yield ["text", "entities"], [[], []]


def of_results(tagged: Tagged) -> tuple[list[str], list[Cells | Array]]:
    """A row for each entity or, if the model finds none, for each token."""
    results, rows = tagged.results, np.diff(tagged.results.offsets)
    ids = gathered(pack_strings(list(map(cell_of, tagged.ids))), np.arange(len(rows)).repeat(rows))
    labels = [gathered(results.names, layer) for layer in results.labels]
    assert results.texts is not None
    if results.starts is None or results.ends is None or results.probabilities is None:
        names = ["label", *(f"label{n}" for n in range(1, len(labels)))]
        return ["id", "token", *names], [ids, results.texts, *labels]
    chances = results.probabilities.astype(np.float64).round(4)
    return ENTITY_COLUMNS, [ids, results.starts, results.ends, *labels, results.texts, chances]


def gathered(strings: Cells, indices: Array) -> Cells:
    each_alone = strings.recut(np.arange(strings.tokens + 1))
    return each_alone.select(indices.astype(np.int64), np.zeros(1, np.int64))
