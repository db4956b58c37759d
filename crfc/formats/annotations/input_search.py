"""Which field holds the text or the tokens."""

from collections.abc import Collection
from itertools import chain

from crfc.errors import DataError
from crfc.formats.annotations.choices import Choices, flag
from crfc.formats.annotations.evidence import TEXTS, TOKENS, Evidence
from crfc.formats.annotations.layout import LABEL_WORDS, PREDICTION_WORDS, Input, tag_list
from crfc.formats.annotations.values import are_entity_tags, listing, mentions, named

NOT_TEXT_WORDS = f"id url path file at {LABEL_WORDS} {PREDICTION_WORDS}"
RIVAL = 3  # a text has no rival in a field with under a third as many words


def possible_inputs(evidence: Evidence, choices: Choices, taken: Collection[str]) -> list[Input]:
    """The likeliest first. The labels then show which it is."""
    lists = [name for name in evidence.string_lists if name not in taken]
    strings = [name for name in evidence.strings if name not in taken]
    tokens, texts = named(lists, TOKENS)[:1], named(strings, TEXTS)
    if "text" in texts:
        texts = ["text"]
    elif not tokens:
        texts += unnamed_texts(evidence, [name for name in strings if name not in texts], texts)
    if not tokens and not texts:
        tokens = unnamed_tokens(evidence, lists)
    # Tokens go first: character offsets taken for token indices overrun and are noticed, whereas
    # the opposite mistake would pass.
    inputs = [Input(name, False) for name in tokens] + [Input(name, True) for name in texts]
    return [each for each in inputs if each.is_text] if texts and choices.offsets else inputs


def unnamed_texts(evidence: Evidence, names: list[str], known: list[str]) -> list[str]:
    """Those with the most words. Beside a known name, only those with far more than it has."""
    sizes = {
        name: evidence.words_in(name)
        for name in names
        if not mentions(name, NOT_TEXT_WORDS) or mentions(name, "text")
        if not are_entity_tags(chain.from_iterable(map(tag_list, evidence.values(name))))
    }
    least = max(sizes.values(), default=0) / RIVAL
    if known:
        least = RIVAL * max(map(evidence.words_in, known))
    ranked = sorted(sizes, key=sizes.__getitem__, reverse=True)
    return [name for name in ranked if sizes[name] > least][:4]


def unnamed_tokens(evidence: Evidence, lists: list[str]) -> list[str]:
    """The list with the most different strings."""
    cells = {
        name: list(map(str, chain.from_iterable(map(tag_list, evidence.values(name)))))
        for name in lists
    }
    words = [n for n in lists if not (mentions(n, LABEL_WORDS) or are_entity_tags(cells[n]))]
    return sorted(words, key=lambda name: -len(set(cells[name])))[:1]


def only_input(inputs: list[Input], evidence: Evidence, source: str) -> Input:
    """Among those that fit the labels equally well."""
    names = evidence.names
    if not inputs:
        # If the values are blank or unusable, the reader says what is wrong with them.
        if known := named(names or ["text"], f"text tokens {TEXTS}"):
            return Input(known[0], known[0] != "tokens")
        raise DataError(
            f'{source} needs "text" or "tokens", but has {listing(names)}; name the one that '
            f"holds the text with {flag('column')}"
        )
    if len(inputs) > 1 and all(each.is_text for each in inputs):
        first, *others = (evidence.words_in(each.name) for each in inputs)
        if RIVAL * max(others) >= first:
            raise DataError(
                f"{source}: cannot tell which of {listing(each.name for each in inputs)} is the "
                f"text; name it with {flag('column')}"
            )
    return inputs[0]
