"""A corpus as the bytes of another format."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from crfc._arrays import Offsets, offsets_of
from crfc.corpus.corpus import Corpus, labellings_of
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.entities import entities_of, has_entities, place_of
from crfc.corpus.token_spans import Annotations
from crfc.corpus.tokens import Tokenised, choose_tokeniser, tokenise
from crfc.errors import DataError, Error
from crfc.formats import tag_columns, writing
from crfc.schemes import Tagset
from crfc.spans import WORD, Entity


class Converter:
    """A method for each target."""

    def __init__(self, corpus: Corpus, diagnostics: Diagnostics) -> None:
        self.corpus, self.diagnostics = corpus, diagnostics
        self.places = [place_of(corpus, index) for index in range(len(corpus))]
        self.raw = any(isinstance(sequence, str) for sequence in corpus.sequences)
        self.entities = entities_of(corpus)
        has_tags = corpus.labels and not has_entities(corpus)
        self.given = labellings_of(corpus) if has_tags else ()  # the label columns

    def check_label_columns(self) -> None:
        """Several can become one set of entities, or stay as they are."""
        if len(self.given) > 1 and not all(
            Tagset.parse(column.names) or column.names == ("O",) for column in self.given
        ):
            raise Error(
                f"not every label column of {self.corpus.source} marks entities; name one, or "
                "use --to columns without --scheme"
            )

    @cached_property
    def space(self) -> str:
        """What goes between tokens to make a text: nothing if they are all characters."""
        tokens = (row[0] for rows in self.corpus.sequences for row in rows)
        return "" if all(len(token) == 1 for token in tokens) else " "

    @cached_property
    def width(self) -> int:
        return next((len(rows[0]) for rows in self.corpus.sequences if rows), 1)

    def jsonl(self) -> Iterator[bytes]:
        if self.entities is not None and (self.raw or (self.width == 1 and not self.space)):
            return (writing.json_line(text, spans, True) for text, spans, _ in self.texts())
        labels = self.entities or self.corpus.labels
        return (
            writing.json_line(sequence, labels and labels[index], self.entities is not None)
            for index, sequence in enumerate(self.corpus.sequences)
        )

    def brat(self) -> Iterator[tuple[str, bytes]]:
        for number, (text, entities, place) in enumerate(self.texts(), 1):
            name = f"{number:0{len(str(len(self.corpus)))}}"
            standoff = "".join(writing.standoff_lines(entities, place))
            yield f"{name}.txt", writing.encoded(text, place)
            yield f"{name}.ann", writing.encoded(standoff, place)

    def segmented(self) -> Iterator[bytes]:
        for text, words, place in self.texts():
            if self.entities is None:
                self.diagnostics.tallies["tags left out"] += len(words)
                words = [word._replace(label=WORD) for word in words]
            yield writing.segmented_line(text, words, place)

    def texts(self) -> Iterator[tuple[str, list[Entity], str]]:
        """Raw texts with their entities. A tag that marks no entity makes one of its token."""
        if self.raw and self.entities is None:
            raise DataError(f"{self.corpus.source} has no labels; use --to jsonl or --to columns")
        self.diagnostics.tallies["extra columns left out"] = self.width - 1
        for index, (sequence, tags) in enumerate(self.corpus):
            if self.entities is None:
                entities = [Entity(n, n + 1, tag) for n, tag in enumerate(tags or ())]
            else:
                entities = self.entities[index]
            if not self.raw:
                sequence, entities = writing.as_text(sequence, entities, self.space)
            yield sequence, entities, self.places[index]

    def columns(
        self, scheme: str | None, tokeniser: str | None, overlaps: str | None
    ) -> Iterator[bytes]:
        sequences, tokenised, source = self.corpus.sequences, None, self.corpus.source
        if self.raw:
            tokenised = tokenise(sequences, tokeniser or choose_tokeniser(sequences))
            sequences = list(map(tokenised.cells.rows, range(len(sequences))))
        elif tokeniser:
            raise Error(f"--tokeniser cannot apply: {source} is already in tokens")
        if self.entities is None and scheme:
            raise Error(f"--scheme cannot apply: {source} marks no entities")
        offsets = offsets_of(np.array(list(map(len, sequences)), np.int64))
        if self.entities is not None and (has_entities(self.corpus) or scheme):
            overlaps = overlaps or ("layers" if len(self.given) > 1 else "error")
            labels = self.tags(offsets, tokenised, scheme or "bio", overlaps)
        else:
            labels = [np.array(column.names, object)[column.ids].tolist() for column in self.given]
        for rows, (start, end), place in zip(
            sequences, pairwise(offsets), self.places, strict=True
        ):
            table = [*zip(*rows, strict=True), *(column[start:end] for column in labels)]
            yield writing.column_block(table, place, self.diagnostics)

    def tags(
        self, offsets: Offsets, tokenised: Tokenised | None, scheme: str, overlaps: str
    ) -> list[list[str]]:
        """A column for each layer of the entities."""
        entities = Annotations.of(Corpus(self.corpus.sequences, self.entities, places=self.places))
        layers = tag_columns.layers_of(entities, offsets, tokenised, overlaps, self.diagnostics)
        if len(layers) > 1:
            numbers = ",".join(str(self.width + n) for n in range(len(layers)))
            what = f"label columns written, the outermost first (--label-column {numbers})"
            self.diagnostics.tallies[what] = len(layers)
        names = [name for column in self.given for name in column.names]
        spell = tag_columns.spelling_of(Tagset.parse(names))
        return [
            tag_columns.tags_of(spans, entities.type_names, offsets, scheme, spell)
            for spans in layers
        ]
