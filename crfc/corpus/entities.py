"""A file's labels as entities, whether it gave spans or a tag per token."""

import numpy as np

from crfc.corpus.annotations.alignment import text_of
from crfc.corpus.annotations.words import WORD
from crfc.corpus.corpus import Corpus, labelling_of
from crfc.spans import Entity, Tagset


def has_spans(corpus: Corpus) -> bool:
    return not any(row and isinstance(row[0], str) for row in corpus.labels or ())


def entities_of(corpus: Corpus) -> list[list[Entity]] | None:
    """None if the labels mark no entities, as with parts of speech."""
    if has_spans(corpus):
        return corpus.labels
    names, ids, offsets, _ = labelling_of(corpus)
    if not (tagset := Tagset.parse(names)):
        return [[] for _ in range(len(corpus))] if names == ("O",) else None
    starts, ends, types = tagset.spans(ids, offsets)
    owners = np.searchsorted(offsets, starts, "right") - 1
    local = np.stack([owners, starts - offsets[owners], ends - offsets[owners], types], axis=1)
    entities: list[list[Entity]] = [[] for _ in range(len(corpus))]
    sequences = corpus.sequences
    for owner, start, end, number in local.tolist():
        label = tagset.type_names[number] or WORD  # bare B, M, E and S mark words
        entities[owner].append(Entity(start, end, label, text_of(sequences[owner], start, end)))
    return entities


def place_of(corpus: Corpus, index: int) -> str:
    return corpus.places[index] if corpus.places else f"{corpus.source}, sequence {index + 1}"
