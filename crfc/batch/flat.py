"""The results for many sequences, as a few flat arrays."""

from typing import Literal

import numpy as np

from _crfc.entities import records
from _crfc.entities.spans import SPAN
from _crfc.text.cells import Cells, pack_strings
from crfc.formats.blocks import Results
from crfc.inference.encoding import Encoded
from crfc.inference.engine import Inference
lazy from crfc.inference.words import spans_of_words

# Tokens are labels with the text that each belongs to.
Kind = Literal["labels", "tokens", "entities", "words"]


def find(inference: Inference, encoded: Encoded, kind: Kind, layer: int | None = None) -> Results:
    """What `entities` or `words` gives, or `tag` in one layer or, for None, in each."""
    batch, tokenised = encoded.batch, encoded.tokenised
    offsets = np.frombuffer(batch.offsets, np.int64)
    if kind in ("labels", "tokens"):
        if layer is None:
            names, labels = inference.columns(encoded)
        else:
            names = list(inference.layer(layer).spellings)
            labels = np.frombuffer(inference.path(encoded, layer), np.int32)[None]
        texts = tokens_of(inference, encoded) if kind == "tokens" else None
        return Results(offsets, pack_strings(names), labels, texts)

    found = spans_of_words(inference, encoded) if kind == "words" else inference.spans(encoded)
    spans = np.frombuffer(found, SPAN)
    starts, ends, types, probabilities = (spans[name].copy() for name in SPAN.names or ())
    bounds = np.searchsorted(starts, offsets)
    if tokenised and tokenised.places is not None:
        starts, ends = tokenised.starts[starts], tokenised.ends[ends - 1]
        texts = records.slice_texts(tokenised.texts, bounds, starts, ends)
    else:
        tokens = tokens_of(inference, encoded)
        joiner = inference.joiner.encode() if inference.model.tokeniser else b""
        texts = records.join_tokens(tokens, starts, ends, joiner)
        shifts = offsets[:-1].repeat(np.diff(bounds))
        starts, ends = starts - shifts, ends - shifts
    return Results(
        bounds, pack_strings(inference.type_names), types[None], texts, starts, ends, probabilities
    )


def tokens_of(inference: Inference, encoded: Encoded) -> Cells:
    """One column, which is empty for features or vectors."""
    if (cells := inference.tokens(encoded)) is None:
        return pack_strings([""] * encoded.batch.tokens)
    if cells.columns == 1:
        return cells
    return cells.select(np.arange(cells.sequences), np.zeros(1, np.int64))
