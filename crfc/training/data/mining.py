"""A dictionary of the training entities, with features that do not give the answers away.

Each term is graded by whether most of its matches are entities of its type. A model trained on
those grades as they are would trust them blindly, since every training entity is in the
dictionary. So a match in one part of the data is graded by the other parts alone, and is not seen
at all if its term is an entity nowhere else.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from _crfc.features import terms
from _crfc.table import Table
from _crfc.text.cells import Cells
from crfc._arrays import Array, Flags, Ids, distinct
from crfc.features.dictionary import NORMALISER, Dictionary, mined_name
from crfc.spans import Spans

# The parts are runs of neighbouring sequences, because those tend to share a document.
PARTS = 20


@dataclass(frozen=True)
class Answers:
    """The entities of all label columns, and the tokens that may be learnt from."""

    cells: Cells
    entities: Spans
    type_names: tuple[str, ...]
    usable: Flags

    @cached_property
    def normalised(self) -> Cells:
        return NORMALISER.derive(self.cells)

    @cached_property
    def parts(self) -> Array:
        """Of each token. Copies of a sequence go with the first."""
        offsets = np.frombuffer(self.cells.offsets, np.int64)
        prefixes = terms.prefix_keys(self.normalised, 0, offsets[:-1], offsets[1:])
        keys = np.append(prefixes, np.uint64(0))[offsets[1:] - 1]
        _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
        return np.repeat(offsets[first][copy_of] * PARTS // (offsets[-1] + 1), np.diff(offsets))


def mine(answers: Answers) -> tuple[Dictionary, Array, Ids]:
    """The dictionary of the usable entities, its fair matches and their classes."""
    entities, type_names, usable = answers.entities, answers.type_names, answers.usable
    spans = entities.take(
        usable[entities.starts] & (entities.ends - entities.starts <= terms.MAX_LENGTH)
    )
    by_type = Dictionary.of_spans(type_names, answers.normalised, *spans)
    matches = np.frombuffer(by_type.find(answers.cells), terms.MATCH)
    entries, types = matches["entry"], by_type.classes[matches["entry"]]

    def identity(starts: Array, lengths: Array, types: Array) -> Array:
        result: Array = (starts * (terms.MAX_LENGTH + 1) + lengths) * len(type_names) + types
        return result

    gold = Table.of(
        distinct(identity(spans.starts, spans.ends - spans.starts, spans.types)).view(np.uint64)
    )
    is_entity = gold.find(identity(matches["start"], matches["length"], types)) >= 0
    places = entries * np.int64(PARTS) + answers.parts[matches["start"]]
    size = len(by_type.classes) * PARTS
    hits = np.bincount(places[is_entity], minlength=size).reshape(-1, PARTS)
    found = np.bincount(places[usable[matches["start"]]], minlength=size).reshape(-1, PARTS)

    def graded(types: Array, hits: Array, found: Array) -> Ids:
        classes: Ids = (2 * types + (2 * hits > found)).astype(np.int32)
        return classes

    other_hits = hits.sum(axis=1)[entries] - hits.ravel()[places]
    other_found = found.sum(axis=1)[entries] - found.ravel()[places]
    names = [mined_name(name, usually) for name in type_names for usually in (False, True)]
    final = graded(by_type.classes, hits.sum(axis=1), found.sum(axis=1))
    fair = other_hits > 0
    dictionary = Dictionary(tuple(names), by_type.table, by_type.offsets, final, by_type.counts)
    return dictionary, matches[fair], graded(types[fair], other_hits[fair], other_found[fair])
