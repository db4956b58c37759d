"""Chooses a tokeniser that treats raw text as the training data were treated."""

from dataclasses import replace

import numpy as np

from _crfc.text.breaks import BREAKS, count_phrases
from _crfc.text.cells import Cells
from crfc._arrays import Flags, Offsets, distinct
from crfc.corpus.tokens import Tokenised
from crfc.features.joining import learn_rules
from crfc.features.tokeniser import BREAK_ORDER, NEVER, Tokeniser
from crfc.spans import WORD, Spans
from crfc.training.data.targets import Targets

# In hard-wrapped text, line breaks fall inside entities about as often as other places between
# tokens do. Far fewer than that are slips of the mouse.
STRAY_RATE = 0.05
PHRASE_SHARE = 0.005  # of the tokens have several words, in data where that is normal


def tokeniser_named(name: str | None, old: Tokeniser | None) -> Tokeniser | None:
    """The user's choice, or else the initial model's."""
    return old if name is None or (old and old.name == name) else Tokeniser(name)


def fit_to_tokens(tokeniser: Tokeniser, cells: Cells, learns_rules: bool) -> Tokeniser:
    phrases = count_phrases(cells, tokeniser.name == "characters")
    rules = learn_rules(cells) if learns_rules and tokeniser.name == "words" else tokeniser.rules
    return replace(tokeniser, rules=rules, refuses_phrases=phrases <= PHRASE_SHARE * cells.tokens)


def fit_breaks(
    tokeniser: Tokeniser,
    cells: Cells,
    tokenised: Tokenised | None,
    columns: list[Targets],
    notes: list[str],
) -> tuple[Tokeniser, Offsets]:
    """Choose the weakest white space that the entities do not cross, and cut the texts there."""
    offsets = np.frombuffer(cells.offsets, np.int64)
    entities = Spans.joined(each.entities for each in columns if each.scheme)
    is_inside = splits_entity(entities, cells.tokens)
    weakest = "space" if tokeniser.name == "characters" and are_words(columns[0]) else "line"
    first = max(BREAK_ORDER.index(each or weakest) for each in (weakest, tokeniser.breaks))
    for breaks in [*BREAKS][first:]:
        candidate = replace(tokeniser, breaks=breaks)
        cuts, gaps = cuts_of(candidate, cells, tokenised)
        crossed = np.count_nonzero(is_inside[cuts])
        if breaks != "space":  # a line break may have a label of its own
            crossed += np.count_nonzero(np.isin(gaps, entities.starts))
        has_token_labels = len(gaps) > 0 and not all(each.scheme for each in columns)
        if crossed <= STRAY_RATE * is_inside.mean() * len(cuts) and not has_token_labels:
            if crossed:
                notes.append(
                    f"{crossed:,} of {len(cuts):,} {breaks} breaks lie inside an entity; that is "
                    "so few that the model ends its entities at every one"
                )
            cuts = cuts[~is_inside[cuts]]
            return candidate, distinct(np.append(offsets, cuts)) if len(cuts) else offsets
    return replace(tokeniser, breaks=NEVER), offsets


def are_words(targets: Targets) -> bool:
    """Whether the labels segment the text."""
    is_mostly_words = 2 * np.sum(targets.entities.ends - targets.entities.starts) > len(
        targets.gold.ids
    )
    are_untyped = targets.type_names in (("",), (WORD,)) and bool(is_mostly_words)
    return bool(targets.scheme) and (are_untyped or not targets.has_outside)


def splits_entity(entities: Spans, tokens: int) -> Flags:
    """Whether a cut before each token, and after the last, would split an entity."""
    opened = np.bincount(entities.starts + 1, minlength=tokens + 1)
    result: Flags = (opened - np.bincount(entities.ends, minlength=tokens + 1)).cumsum() > 0
    return result


def cuts_of(
    tokeniser: Tokeniser, cells: Cells, tokenised: Tokenised | None
) -> tuple[Offsets, Offsets]:
    """The tokens before which a sequence would be cut, and those that are themselves breaks."""
    none = np.zeros(0, np.int64)
    if tokenised:
        if not (found := tokeniser.chains(tokenised)):
            return none, none
        chains = np.frombuffer(found[0], np.int64)
        return np.setdiff1d(chains, tokenised.offsets), chains[:-1][np.frombuffer(found[1], bool)]
    if tokeniser.name != "characters":
        return none, none
    tokens, ids = cells.distinct(0)
    blanks = [n for n, token in enumerate(tokens) if token.isspace()]
    # Twice over, a line break ends a paragraph.
    breaks = [n for n in blanks if tokeniser.chains(tokeniser.split([2 * tokens[n]]))]
    gaps = np.flatnonzero(np.isin(ids, breaks))
    return np.union1d(gaps, gaps + 1), gaps
