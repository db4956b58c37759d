"""The words that a segmentation model finds."""

import numpy as np

from _crfc.buffer import Buffer
from _crfc.entities.words import name_words, word_spans
from crfc._arrays import Offsets
from crfc.errors import Error
from crfc.inference.encoding import Encoded, Sequences
from crfc.inference.engine import Inference
from crfc.schemes import OUTSIDE
from crfc.spans import WORD


def check_segments(inference: Inference) -> None:
    """A segmenter's spans are untyped words, or else have types and leave no token outside."""
    tagset, model = inference.layers[0].tagset, inference.model
    if not (model.tokeniser and model.features.columns):
        raise Error("this model finds no words, as its tokens are features with no text; use tag")
    if tagset and not model.is_nested:
        types = tuple(tagset.type_names)
        are_words = types == (WORD,) or (types == ("",) and model.tokeniser == "characters")
        if are_words or OUTSIDE not in tagset.roles:
            return
    raise Error(
        f"this is no segmentation model: its labels, such as {inference.labels[0]!r}, mark "
        f"{'entities' if inference.type_names else 'single tokens'}; train one on segmented text, "
        'or on word/TAG text with the task "segment"'
    )


def spans_of_words(inference: Inference, encoded: Encoded) -> Buffer:
    """As records of SPAN, for a model that has passed `check_segments`."""
    tokens, continues = inference.tokens(encoded), inference.layers[0].continues.view(np.uint8)
    assert tokens is not None
    return word_spans(inference.path(encoded), encoded.batch, tokens, continues)


def words_of(
    inference: Inference, sequences: Sequences, documents: Offsets | None = None
) -> list[list[str]]:
    encoded = inference.encode(sequences, None, documents)
    spans, tokenised = spans_of_words(inference, encoded), encoded.tokenised
    texts = sequences if tokenised else inference.tokens(encoded)
    places = tokenised.places if tokenised else None
    return name_words(spans, encoded.batch, texts, places, inference.joiner.encode())
