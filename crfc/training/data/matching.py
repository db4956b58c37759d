"""Adds the matches of dictionaries to a training set's attributes."""

from dataclasses import replace

import numpy as np

from _crfc.buffer import Buffer
from _crfc.features import terms
from crfc._arrays import Array
from crfc.features.dictionary import MINED, Dictionary
from crfc.features.extraction import Collected
from crfc.training.data.mining import Answers, mine


def with_terms(
    state: Collected,
    answers: Answers,
    lists: Dictionary | None,
    old: Dictionary | None,
    mines: bool,
) -> tuple[Collected, Dictionary | None, list[str]]:
    """With the matches of the user's lists, an initial model's and the mined ones.

    Also returns all those as one dictionary, and notes for the user.
    """
    mined = None
    if mines:
        mined, matches, classes = mine(answers)
        matches["entry"] = np.arange(len(matches))
        state = with_matches(state, replace(mined, classes=classes), matches)
    if old:  # what was mined before gives way to what is mined now
        was_mined = np.array([name.startswith(MINED) for name in old.names])[old.classes]
        stale = was_mined & np.isin(old.term_keys(), mined.term_keys() if mined else [])
        lists = (lists or Dictionary.empty()).merged(old, ~stale)
    if not lists:
        return state, mined, []
    matches = np.frombuffer(lists.find(answers.cells), terms.MATCH)
    counts = np.bincount(lists.classes[matches["entry"]], minlength=len(lists.names))
    notes = [
        f"dictionary {name}: {size:,} terms, with {count:,} matches in the training data"
        + ("" if count else ", so it has no effect")
        for (name, size), count in zip(lists.sizes().items(), counts, strict=True)
        if not name.startswith(MINED)
    ]
    notes += give_aways(lists, answers)
    return with_matches(state, lists, matches), lists.merged(mined), notes


def give_aways(lists: Dictionary, answers: Answers) -> list[str]:
    """A note for each list that looks as if it was made from the training entities."""
    starts, ends, types = answers.entities
    entity_keys = Dictionary.of_spans(
        ["all"], answers.normalised, starts, ends, 0 * types
    ).term_keys()
    sizes = lists.sizes()
    hits = np.bincount(lists.classes[np.isin(lists.term_keys(), entity_keys)], minlength=len(sizes))
    return [
        f"dictionary {name}: nearly all its terms are training entities, so the model may trust "
        "it too much; if it was made from them, leave that to --mine"
        for (name, size), count in zip(sizes.items(), hits, strict=True)
        if count >= max(0.95 * size, 10) and not name.startswith(MINED)
    ]


def with_matches(state: Collected, dictionary: Dictionary, matches: Array) -> Collected:
    extended, new_ids = state.including(dictionary.vocabulary())
    return extended._replace(
        attributes=dictionary.marked(state.attributes, Buffer.of(matches), new_ids)
    )
