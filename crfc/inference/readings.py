"""Which reading of a column file a model takes: the tokens first, or the columns as written.

A reader leaves out such things as the numbers of the tokens. A model that was trained with a
template, or by another tool, saw them.
"""

import numpy as np

from _crfc.text.cells import Cells
from crfc.corpus.corpus import Corpus, inputs_of, replaced
from crfc.corpus.inputs import TokenCells, as_inputs
from crfc.inference.engine import Inference

SAMPLE_SEQUENCES = 100


def as_model_reads(inference: Inference, corpus: Corpus) -> Corpus:
    inputs, written = inputs_of(corpus), corpus.written
    if written is None or not len(corpus):
        return corpus
    cleaned = as_inputs(inputs if isinstance(inputs, Cells) else inputs[:SAMPLE_SEQUENCES])
    if isinstance(cleaned, TokenCells) and prefers_written(inference, cleaned.cells, written):
        return replaced(corpus, sequences=written)
    return corpus


def prefers_written(inference: Inference, cleaned: Cells, written: Cells) -> bool:
    """By the model's width if that decides, and otherwise by how many attributes it knows."""
    width = inference.model.features.columns
    if not inference.needed or width <= written.columns - cleaned.columns:
        return False
    if cleaned.columns < inference.needed:
        return True
    return known_attributes(inference, written) > known_attributes(inference, cleaned)


def known_attributes(inference: Inference, cells: Cells) -> int:
    sample = cells.select(
        np.arange(min(cells.sequences, SAMPLE_SEQUENCES)), np.arange(cells.columns)
    )
    state = inference.encode(sample).batch.state
    return len(state.arrays()[1]) if state else 0
