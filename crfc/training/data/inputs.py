"""What kind of sequences a corpus holds."""

from typing import Any

from _crfc.text.cells import Cells, pack_rows
from crfc.corpus.corpus import Corpus, inputs_of
from crfc.corpus.entities import has_entities
from crfc.corpus.tokens import Tokenised, choose_tokeniser, tokenise, tokeniser_of
from crfc.errors import DataError, Error
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import Features, ReadyFeatures
from crfc.features.template import Template
from crfc.features.vectors import VectorFeatures, WithVectors, is_matrix
from crfc.model.model import Model
from crfc.training.settings import Settings


def read_tokens(
    corpus: Corpus, settings: Settings, init: Model | None
) -> tuple[Cells | list[Any], Tokenised | None, str | None]:
    """Rows of strings are packed, and raw text is tokenised."""
    inputs, tokeniser = inputs_of(corpus), settings.tokeniser or (init and init.tokeniser) or None
    if not isinstance(inputs, Cells) and isinstance(first_sequence(inputs), str):
        tokeniser = tokeniser or (
            choose_tokeniser(inputs) if has_entities(corpus) else "characters"
        )
        tokenised = tokenise(inputs, tokeniser)
        return tokenised.cells, tokenised, tokeniser
    takes_features = init is not None and isinstance(init.features, ReadyFeatures)
    if takes_features or (columns := columns_of(inputs, settings.kind)) is None:
        if settings.tokeniser:
            raise Error("tokeniser cannot apply: the tokens are features or vectors")
        return inputs, None, None
    if isinstance(inputs, Cells):
        cells = inputs
    elif isinstance(first_sequence(inputs), WithVectors):
        cells = pack_rows([getattr(each, "tokens", each) for each in inputs], columns, True)
    else:
        inputs = cells = pack_rows(inputs, columns, True)
    return inputs, None, tokeniser or (tokeniser_of(cells) if columns else "words")


def columns_of(inputs: Cells | list[Any], kind: str | None) -> int | None:
    """The width of the rows; None for features. Only dicts are features, unless `kind` says so."""
    if kind == "features":
        return None
    if isinstance(inputs, Cells):
        return inputs.columns
    sequence = first_sequence(inputs)
    if is_matrix(sequence):
        return None
    token = next(iter(getattr(sequence, "tokens", sequence)), "")
    if kind is None and hasattr(token, "keys"):
        return None
    return 1 if isinstance(token, str) or not hasattr(token, "__len__") else len(token)


def features_for(
    inputs: Cells | list[Any], template: Template | None, columns: int | None
) -> Features:
    features = ColumnFeatures(template, columns or 0) if template else ReadyFeatures()
    sequence = None if isinstance(inputs, Cells) else first_sequence(inputs)
    if not isinstance(sequence, WithVectors):
        return (
            VectorFeatures(sequence.shape[1], None)
            if sequence is not None and is_matrix(sequence)
            else features
        )
    try:
        vectors = sequence.vectors
        dimensions = int(vectors.shape[1] if hasattr(vectors, "shape") else len(vectors[0]))
    except TypeError, IndexError:
        raise DataError("vectors must be a matrix with a row for each token") from None
    return VectorFeatures(dimensions, features)


def first_sequence(sequences: list[Any]) -> Any:
    """The first that is not empty."""
    return next((each for n, each in enumerate(sequences) if length_of(each, n)), [])


def length_of(sequence: Any, number: int) -> int:
    try:
        return int(sequence.shape[0] if is_matrix(sequence) else len(sequence))
    except TypeError:
        found = type(sequence).__name__
        raise DataError(f"sequence {number}: expected a list of tokens, found {found}") from None
