"""A dictionary of the training entities, with features that do not give the answers away.

Each term is graded by whether most of its matches are entities of its type. A model trained on
those grades as they are would trust them blindly, since every training entity is in the
dictionary. So matches are graded out of fold, and a match is not seen at all if its term is an
entity in no other fold.
"""

from dataclasses import replace

import numpy as np

from _crfc.features import terms
from _crfc.table import Table
from crfc._arrays import Array, Ids, distinct
from crfc.features.dictionary import NORMALISER, Dictionary, mined_name
from crfc.features.gold import FOLDS, Gold


def mine(gold: Gold, anchor: int) -> tuple[Dictionary, Array, Ids]:
    """The dictionary of the usable entities, its out-of-fold matches and their classes."""
    entities, type_names, usable = gold.entities, gold.type_names, gold.usable
    spans = entities.take(
        usable[entities.starts] & (entities.ends - entities.starts <= terms.MAX_LENGTH)
    )
    if gold.seen is not gold.cells:  # what is hidden from the template is no term either
        texts = (gold.normalised, NORMALISER.derive(gold.seen))
        spans = spans.take(np.equal(*(terms.span_keys(each, *spans[:2], 0)[0] for each in texts)))
    by_type = Dictionary.of_spans(type_names, gold.normalised, *spans, anchor)
    matches = np.frombuffer(by_type.find(gold.cells), terms.MATCH)
    entries, types = matches["entry"], by_type.classes[matches["entry"]]

    def identity(starts: Array, lengths: Array, types: Array) -> Array:
        result: Array = (starts * (terms.MAX_LENGTH + 1) + lengths) * len(type_names) + types
        return result

    known = Table.of(
        distinct(identity(spans.starts, spans.ends - spans.starts, spans.types)).view(np.uint64)
    )
    is_entity = known.find(identity(matches["start"], matches["length"], types)) >= 0
    places = entries * np.int64(FOLDS) + gold.folds[matches["start"]]
    size = len(by_type.classes) * FOLDS
    hits = np.bincount(places[is_entity], minlength=size).reshape(-1, FOLDS)
    found = np.bincount(places[usable[matches["start"]]], minlength=size).reshape(-1, FOLDS)

    def graded(types: Array, hits: Array, found: Array) -> Ids:
        classes: Ids = (2 * types + (2 * hits > found)).astype(np.int32)
        return classes

    other_hits = hits.sum(axis=1)[entries] - hits.ravel()[places]
    other_found = found.sum(axis=1)[entries] - found.ravel()[places]
    names = [mined_name(name, usually) for name in type_names for usually in (False, True)]
    final = graded(by_type.classes, hits.sum(axis=1), found.sum(axis=1))
    seen = other_hits > 0
    dictionary = replace(by_type, names=tuple(names), classes=final)
    return dictionary, matches[seen], graded(types[seen], other_hits[seen], other_found[seen])
