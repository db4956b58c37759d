"""The trained model, as users call it."""

import math
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, partial
from pickle import PickleBuffer
from typing import Any, Self, SupportsIndex

from _crfc.entities.objects import name_ranked
from crfc import importers
from crfc._arrays import Floats
from crfc._atomic import replacing
from crfc.batch.bad_rows import MAX_LENGTH
from crfc.corpus.corpus import Corpus, Tokens
from crfc.corpus.tokens import places_inside
from crfc.errors import DataError, Error, ModelError
from crfc.features.term_lists import TermLists
from crfc.inference.chain import ranked_labellings
from crfc.inference.encoding import Encoded
from crfc.inference.engine import Allowed, Inference
from crfc.model.model import Model
from crfc.spans import Entity
from crfc.storage.sources import ModelSource
lazy from crfc.batch.arrow import tag_column
lazy from crfc.batch.streams import in_parts
lazy from crfc.batch.unknown import unknown_rate
lazy from crfc.compaction import Compaction, compact
lazy from crfc.formats.reading import Data
lazy from crfc.inference.explanation import Decision, explain
lazy from crfc.inference.readings import as_model_reads
lazy from crfc.inference.words import check_segments, words_of
lazy from crfc.model import adjusting
lazy from crfc.storage import writing
lazy from crfc.training.progress import Training


class Tagger:
    """Labels sequences. Get one from `crfc.train` or `Tagger.load`.

    It is immutable, so threads may share it, and it pickles as the bytes of its model.

    A sequence is raw text, or a list of tokens of the kind that the model was trained on:
    strings, rows of strings, or feature dicts or lists. `allowed` restricts its labels: give one
    item per token, or a dict by position. An item is a label, a collection of labels, or None.

    A model of nested entities has several `layers`. `entities` covers them all. The calls about
    labels take a `layer`, and are conditioned on what the earlier layers decide by themselves.
    """

    __slots__ = ("_file", "_fingerprint", "_inference", "_training")

    def __init__(self, model: Model, training: Training | None = None) -> None:
        if not isinstance(model, Model):
            raise TypeError("use crfc.Tagger.load(path) or crfc.train(data) to make a Tagger")
        self._inference = Inference(model)
        self._training = training
        self._fingerprint = ""
        self._file: tuple[str, str] | None = None  # the path and encoding to pickle instead

    @classmethod
    def load(
        cls,
        source: ModelSource,
        *,
        mmap: bool = False,
        encoding: str = "utf-8",
        pickle_path: bool = False,
    ) -> Self:
        """Open a model of crfc, CRF++, CRFsuite or Wapiti.

        Parameters
        ----------
        source
            A path, a package resource, a binary file, or bytes. A read-only buffer is used in
            place, and must not change while the tagger lives.
        mmap
            Let processes share one copy of the file, which must not be rewritten in place while
            in use. `save` never does that.
        encoding
            That of the data on which another tool trained the model.
        pickle_path
            Pickle as the path and the fingerprint, not as the bytes. A process that unpickles
            it maps the file, once.
        """
        tagger = cls(importers.load(source, mmap, encoding))
        if pickle_path:
            if not (isinstance(source, str | os.PathLike) and os.path.isfile(source)):
                raise Error(f"pickle_path needs the path of a file, not {source!r:.80}")
            tagger._file = os.path.realpath(source), encoding
        return tagger

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        names: bool = True,
        max_bytes: int | None = None,
        prune: float = 0,
        quantise: bool = False,
        dev: Data | None = None,
    ) -> Compaction | None:
        """Write the model atomically. This tagger stays as it is.

        With any option but `names`, it returns how the size and the score changed.

        Parameters
        ----------
        names
            False leaves out the attributes' names.
        max_bytes
            Keep the weights that matter most, quantised, in a file of at most this size.
        prune
            Drop the weights of smaller magnitude, except those of the most frequent attributes.
        quantise
            Round those weights to two bytes each.
        dev
            Labelled data on which to score the model before and after.
        """
        model, report = self._inference.model, None
        saved = model if names else model.without_names()
        if prune or quantise or max_bytes is not None or dev is not None:
            saved = compact(saved, prune, quantise, max_bytes)
            report = Compaction.of(model, saved, dev)
        with replacing(path) as file:
            file.writelines(writing.serialise(saved))
        return report

    def to_bytes(self, *, names: bool = True) -> bytes:
        """What `save` would write."""
        model = self._inference.model
        return b"".join(writing.serialise(model if names else model.without_names()))

    @property
    def labels(self) -> list[str]:
        return list(self._inference.labels)

    @property
    def layers(self) -> int:
        return len(self._inference.layers)

    @property
    def fingerprint(self) -> str:
        """The SHA-256, in hex, of what `save` writes. It survives saving and pickling."""
        self._fingerprint = self._fingerprint or writing.fingerprint(self._inference.model)
        return self._fingerprint

    @property
    def training(self) -> Training | None:
        """The record of the run that made this tagger; None if it was loaded."""
        return self._training

    def tag(self, sequence: Tokens, *, allowed: Allowed | None = None, layer: int = 0) -> list[str]:
        """A label for each token. With `allowed`, always those of the most probable labelling."""
        if allowed is None:
            return self._inference.tag(layer, (sequence,))[0]
        return self.nbest(sequence, 1, allowed=allowed, layer=layer)[0][0]

    def tag_batch(
        self, sequences: Iterable[Tokens] | Corpus, threads: int | None = 1, *, layer: int = 0
    ) -> list[list[str]]:
        """`tag` for many sequences. `threads=None` uses every core.

        A Corpus is tagged with its documents. In a list, each sequence stands alone.
        """
        return list(self.tag_stream(sequences, threads, max_length=None, layer=layer))

    def tag_stream[Substitute](
        self,
        sequences: Iterable[Tokens] | Corpus,
        threads: int | None = 1,
        *,
        on_error: Callable[[DataError], Substitute] | None = None,
        batch_size: int | None = None,
        max_length: int | None = MAX_LENGTH,
        layer: int = 0,
    ) -> Iterator[list[str] | Substitute]:
        """`tag` for any number of sequences: lazily, in order, and in bounded memory.

        Parameters
        ----------
        on_error
            Takes the DataError of each bad row, which is otherwise raised in that row's turn.
            What it returns stands for the row's result.
        batch_size
            The most rows to take at once. With 1, one thread answers each before reading on.
        max_length
            A row with more characters of text, or more tokens, is a bad row.
        """
        tag, rows = partial(self._inference.tag, layer), self._rows(sequences)
        reads = self._inference.reads_documents
        return in_parts(tag, rows, threads, on_error, batch_size, max_length, reads)

    def entities(self, sequence: Tokens, *, words: Iterable[str] | None = None) -> list[Entity]:
        """The entities that `tag` marks in any layer, each with its exact probability.

        They come by start, then the longest first, then by label.

        `words` is a segmentation of raw text: an entity that cuts one of them is left out.
        """
        found = self._inference.entities([sequence])[0]
        if words is None:
            return found
        inner = places_inside(sequence, words)
        return [entity for entity in found if not (inner[entity.start] or inner[entity.end])]

    def entities_batch(
        self, sequences: Iterable[Tokens] | Corpus, threads: int | None = 1
    ) -> list[list[Entity]]:
        """`entities` for many sequences, as `tag_batch` gives labels."""
        return list(self.entities_stream(sequences, threads, max_length=None))

    def entities_stream[Substitute](
        self,
        sequences: Iterable[Tokens] | Corpus,
        threads: int | None = 1,
        *,
        on_error: Callable[[DataError], Substitute] | None = None,
        batch_size: int | None = None,
        max_length: int | None = MAX_LENGTH,
    ) -> Iterator[list[Entity] | Substitute]:
        """`entities` for any number of sequences, as `tag_stream` gives labels."""
        entities, rows = self._inference.entities, self._rows(sequences)
        reads = self._inference.reads_documents
        return in_parts(entities, rows, threads, on_error, batch_size, max_length, reads)

    def words(self, text: Tokens) -> list[str]:
        """The words of a text, from a segmentation model. Spaces and line breaks are no words."""
        check_segments(self._inference)
        return words_of(self._inference, [text])[0]

    def words_batch(
        self, texts: Iterable[Tokens] | Corpus, threads: int | None = 1
    ) -> list[list[str]]:
        """`words` for many texts, as `tag_batch` gives labels."""
        check_segments(self._inference)
        words, reads = partial(words_of, self._inference), self._inference.reads_documents
        return list(in_parts(words, self._rows(texts), threads, reads_documents=reads))

    def tag_arrow(
        self,
        column: Any,
        threads: int | None = 1,
        *,
        on_error: Callable[[DataError], object] | None = None,
        max_length: int | None = MAX_LENGTH,
        with_tokens: bool = False,
        layer: int = 0,
    ) -> Any:
        """`tag` for each row of an Arrow, pandas or Polars column, as a pyarrow.ChunkedArray.

        A null gives a null, as does a bad row if there is `on_error` (see `tag_stream`).
        `with_tokens` makes each label a struct of its token's text and the label.
        """
        kind: Any = "tokens" if with_tokens else "labels"
        return tag_column(self._inference, column, kind, threads, on_error, max_length, layer)

    def entities_arrow(
        self,
        column: Any,
        threads: int | None = 1,
        *,
        on_error: Callable[[DataError], object] | None = None,
        max_length: int | None = MAX_LENGTH,
    ) -> Any:
        """`entities` for each row, as `tag_arrow` gives labels. An entity is a struct."""
        return tag_column(self._inference, column, "entities", threads, on_error, max_length)

    def unknown_rate(self, sequences: Iterable[Tokens] | Corpus) -> float:
        """The share of these sequences' attributes that the model lacks. Compare with dev data."""
        return unknown_rate(self._inference, sequences)

    def tokenise(self, text: str) -> list[str]:
        """The tokens that `tag` and `marginals` refer to."""
        tokenised = self._inference.encode([text]).tokenised
        if tokenised is None:
            raise DataError(f"expected raw text, found {type(text).__name__}")
        return [token for (token,) in tokenised.cells.rows(0)]

    def marginals(
        self, sequence: Tokens, *, allowed: Allowed | None = None, layer: int = 0
    ) -> Floats:
        """P(label) at each token: shape (tokens, labels), with columns in `labels` order."""
        labels, chain = self._inference.labels, self._inference.layer(layer)
        _, marginals = chain.infer(self._encode(sequence, allowed, layer).batch)
        return marginals if labels == chain.spellings else chain.summed(marginals, len(labels))

    def probability(self, sequence: Tokens, labels: Allowed, *, layer: int = 0) -> float:
        """The probability of this labelling, or of all that fit it if it leaves choices."""
        encoded, chain = self._encode(sequence, None, layer), self._inference.layer(layer)
        log_z, _ = chain.infer(encoded.batch)
        self._inference.restrict(encoded, labels, layer)
        try:
            return min(math.exp(chain.infer(encoded.batch)[0] - log_z), 1.0)
        except DataError:  # the tag scheme forbids it
            return 0.0

    def nbest(
        self, sequence: Tokens, n: int, *, allowed: Allowed | None = None, layer: int = 0
    ) -> list[tuple[list[str], float]]:
        """The n most probable labellings, best first, with their probabilities."""
        batch, chain = self._encode(sequence, allowed, layer).batch, self._inference.layer(layer)
        log_z, _ = chain.infer(batch)
        return name_ranked(*ranked_labellings(chain.decoder, batch, n), log_z, chain.spellings)

    def explain(self, sequence: Tokens, *, layer: int = 0) -> list[Decision]:
        """For each token, what every attribute and transition adds to its label's score."""
        return explain(self._inference, sequence, layer)

    def adjusted(
        self,
        *,
        bias: Mapping[str, float] | None = None,
        threshold: float | None = None,
        dictionaries: TermLists | None = None,
        force: TermLists | None = None,
        force_patterns: Mapping[str, str] | None = None,
    ) -> Self:
        """A changed copy, without retraining. `save` keeps the changes.

        Parameters
        ----------
        bias
            Amounts to add to the scores of labels at every token.
        threshold
            Return the entities that are this probable; 0 returns those of the best path.
        dictionaries
            More terms for the model's dictionaries, or for the entity types that it mined.
        force, force_patterns
            Term lists and regular expressions, by entity type, whose matches are always entities.
        """
        model = self._inference.model
        if force or force_patterns:
            model = adjusting.with_forcing(model, force, force_patterns or {})
        if dictionaries:
            model = adjusting.with_terms(model, dictionaries)
        if threshold is not None:
            model = adjusting.with_threshold(model, threshold)
        if bias:
            model = adjusting.with_bias(model, bias)
        return self if model is self._inference.model else type(self)(model)

    def weights(self, attribute: str, *, layer: int = 0) -> dict[Any, float]:
        """The non-zero weights of an attribute such as "U02:the", by label.

        For a `B` attribute the keys are (previous label, label), and "B" itself gives the plain
        transition matrix.
        """
        self._inference.layer(layer)
        model = self._inference.model
        return model.weights_of(attribute, model.layers[layer])

    def attributes(self) -> list[str]:
        """The names of the attributes that have weights, roughly by frequency in training."""
        model = self._inference.model
        if any(known.names is None and known.table.size for known in (model.state, model.edge)):
            raise ModelError("this model was saved without the names of its attributes")
        return [name for known in (model.state, model.edge) for name in known.names or ()]

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        if self._file:
            return load_once, (*self._file, self.fingerprint)
        data = self.to_bytes()  # which protocol 5 can send out of band, with no further copy
        return type(self).load, (PickleBuffer(data) if int(protocol) >= 5 else data,)

    def __repr__(self) -> str:
        model = self._inference.model
        attributes = model.state.table.size + model.edge.table.size
        layers = f"{self.layers} layers, " * (self.layers > 1)
        return (
            f"<crfc.Tagger with {layers}{len(self.labels):,} labels and {attributes:,} attributes>"
        )

    def _rows(self, sequences: Iterable[Tokens] | Corpus) -> Iterable[Tokens] | Corpus:
        if isinstance(sequences, Corpus):
            return as_model_reads(self._inference, sequences)
        return sequences

    def _encode(self, sequence: Tokens, allowed: Allowed | None, layer: int) -> Encoded:
        encoded = self._inference.at(self._inference.encode((sequence,)), layer)
        if allowed is not None:
            self._inference.restrict(encoded, allowed, layer)
        return encoded


@lru_cache(8)
def load_once(path: str, encoding: str, fingerprint: str) -> Tagger:
    tagger = Tagger.load(path, mmap=True, encoding=encoding, pickle_path=True)
    if tagger.fingerprint != fingerprint:
        raise ModelError(f"{path} is no longer the model that was pickled")
    return tagger


def inference_of(tagger: Tagger) -> Inference:
    if not isinstance(tagger, Tagger):
        raise TypeError(f"expected a crfc.Tagger, found {type(tagger).__name__}")
    return tagger._inference


def model_of(tagger: Tagger) -> Model:
    return inference_of(tagger).model
