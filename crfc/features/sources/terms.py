"""Matches of dictionaries: the user's lists, and the terms mined from the training entities."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from _crfc.buffer import Buffer
from _crfc.features import terms
from _crfc.table import Table
from crfc._arrays import Array, Flags
from crfc.features.columns import ColumnFeatures
from crfc.features.dictionary import LISTED, MINED, Dictionary
from crfc.features.extraction import NamedAttributes, collect_names
from crfc.features.gold import Gold
from crfc.features.mining import mine
from crfc.features.sources.base import AttributeSource, Fitted, Transformer
from crfc.features.spec import ModelSpec
from crfc.features.stored import Stored, StoredArrays

MATCH_PREFIX = "dict:"


@dataclass(frozen=True)
class TermMatches(AttributeSource):
    kind, crfpp_obstacle = "terms", "it has dictionaries"

    dictionary: Dictionary

    @classmethod
    def fit(
        cls, state: NamedAttributes, gold: Gold, spec: ModelSpec, old: Self | None
    ) -> Fitted[Self] | None:
        anchor, mined = (old and old.dictionary.anchor) or gold.anchor, None
        lists = Dictionary.of_lists(spec.dictionaries, anchor) if spec.dictionaries else None
        if spec.mine:
            mined, matches, classes = mine(gold, anchor)
        if old:
            is_kept = np.ones(len(old.dictionary.classes), bool)
            if mined:
                is_kept, is_new = reconciled(old.dictionary, mined)
                entries: Array = matches["entry"]
                of_new_term: Flags = is_new[entries]
                matches, classes = matches[of_new_term], classes[of_new_term]
                mined = (
                    Dictionary.empty(anchor).merged(mined, is_new) if not is_new.all() else mined
                )
            lists = (lists or Dictionary.empty(anchor)).merged(old.dictionary, is_kept)
        if mined:
            matches["entry"] = np.arange(len(matches))
            state = with_matches(state, replace(mined, classes=classes), matches)
        if not lists:
            return Fitted(cls(mined), state, []) if mined else None
        matches = np.frombuffer(lists.find(gold.cells), terms.MATCH)
        notes = match_notes(lists, matches) + leakage_warnings(lists, gold)
        return Fitted(cls(lists.merged(mined)), with_matches(state, lists, matches), notes)

    def transformer(self, known: Table) -> Transformer:
        find = self.dictionary.find
        marker = terms.Marker(
            self.dictionary.classes, known.find(vocabulary_of(self.dictionary.names).keys)
        )
        return lambda tokens, attributes: marker.mark(attributes, find(tokens.cells))

    def store(self) -> Stored:
        return self.dictionary.store()

    @classmethod
    def load(cls, header: dict[str, Any], arrays: StoredArrays, features: ColumnFeatures) -> Self:
        return cls(Dictionary.load(header, arrays))


def reconciled(old: Dictionary, mined: Dictionary) -> tuple[Flags, Flags]:
    """The entries to keep of an initial model's dictionary, and of the one that is mined now.

    If most of the old mined terms are mined again, these are the old data. The old entries would
    give their answers away, so the new ones replace them. Otherwise the old entries stay: they
    were graded on more data, and the model relies on them.
    """
    keys = old.term_keys()
    was_mined = np.array([name.startswith(MINED) for name in old.names])[old.classes]
    is_repeated = was_mined & np.isin(keys, mined.term_keys())
    is_learnt = was_mined  # and not added by the user
    if old.counts is not None:
        is_learnt = was_mined & (old.counts[old.table.find(keys)] < LISTED)
    if old.counts is None or 2 * np.sum(is_repeated & is_learnt) >= is_learnt.sum():
        return ~is_repeated, np.ones(len(mined.classes), bool)
    return np.ones(len(keys), bool), ~np.isin(mined.term_keys(), keys[was_mined])


def vocabulary_of(list_names: Iterable[str]) -> NamedAttributes:
    return collect_names(
        f"{MATCH_PREFIX}{name}:{end}" for name in list_names for end in terms.SUFFIXES
    )


def with_matches(state: NamedAttributes, dictionary: Dictionary, matches: Array) -> NamedAttributes:
    extended, new_ids = state.including(vocabulary_of(dictionary.names))
    marker = terms.Marker(dictionary.classes, new_ids)
    return extended._replace(attributes=marker.mark(state.attributes, Buffer.of(matches)))


def match_notes(lists: Dictionary, matches: Array) -> list[str]:
    entries: Array = matches["entry"]
    counts = np.bincount(lists.classes[entries], minlength=len(lists.names))
    return [
        f"dictionary {name}: {size:,} terms, with {count:,} matches in the training data"
        + ("" if count else ", so it has no effect")
        for (name, size), count in zip(lists.term_counts().items(), counts, strict=True)
        if not name.startswith(MINED)
    ]


def leakage_warnings(lists: Dictionary, gold: Gold) -> list[str]:
    """A note for each list that looks as if it was made from the training entities."""
    entity_keys, _, _ = terms.span_keys(gold.normalised, *gold.entities[:2], 0)
    sizes = lists.term_counts()
    hits = np.bincount(lists.classes[np.isin(lists.term_keys(), entity_keys)], minlength=len(sizes))
    return [
        f"dictionary {name}: nearly all its terms are training entities, so the model may trust "
        "it too much; if it was made from them, leave that to --mine"
        for (name, size), count in zip(sizes.items(), hits, strict=True)
        if count >= max(0.95 * size, 10) and not name.startswith(MINED)
    ]
