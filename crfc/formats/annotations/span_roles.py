"""Which values of an item are its offsets, label and quoted text: by name, else by content."""

import re
from itertools import permutations
from typing import Any, NamedTuple

from crfc.corpus.labels import text_of
from crfc.formats.annotations.alignment import ASTRAL, Passage
from crfc.formats.annotations.span_items import (
    ENDS,
    LABELS,
    LOOSE_QUOTES,
    QUOTES,
    STARTS,
    Flat,
    key_for,
    last_parts,
)
from crfc.formats.annotations.values import (
    as_integer,
    mentions,
    named,
)

type Example = tuple[Flat, Passage]

SERIAL = re.compile(r"[A-Za-z]?\d+")  # an id such as T1


class Roles(NamedTuple):
    """The keys of a flat item's parts. Without `start`, its quoted text must be searched for."""

    start: Any
    end: Any
    length: Any
    label: Any
    quote: Any


def roles_of(examples: list[Example], in_text: bool, needs_label: bool) -> Roles | None:
    """None if the items are no spans."""
    first = examples[0][0]
    start, end, length = offset_keys(examples, in_text)
    others = [key for key in first if key not in (start, end, length)]
    strings = [
        key for key in others if isinstance(first[key], str) and not mentions(key, "id user")
    ]
    labels = last_parts(others, LABELS)
    labels += [key for key in others if str(key).endswith(("labels", "taxonomy"))]
    # "entity" is the quoted text in CMeEE, but the label in Rasa, whose "value" is a synonym.
    if not labels and "entity" in others and agreement(examples, start, end, "entity") < 0.5:
        labels, strings = ["entity"], [key for key in strings if key != "value"]
    quotes = last_parts((key for key in others if key not in labels[:1]), QUOTES)
    if not quotes and (labels or len(strings) > 1 or not needs_label):
        quotes = likely_quotes(examples, start, end, [key for key in strings if key not in labels])
    if not labels:
        labels = likely_labels(first, [key for key in strings if key not in quotes[:1]])
    if not labels and (start, end, *first) == (0, 1, 0, 1, 2):
        labels = [2]
    has_offsets = start is not None and (end, length) != (None, None)
    if not (quotes or has_offsets) or (needs_label and not labels):
        return None
    return Roles(start, end, length, *(keys[0] if keys else None for keys in (labels, quotes)))


def likely_quotes(examples: list[Example], start: Any, end: Any, keys: list[Any]) -> list[Any]:
    """Beside offsets, a value must nearly always agree: it may be a normal form of the text."""
    shares = {key: agreement(examples, start, end, key) for key in keys}
    enough = 0.5 if start is None or 0 in examples[0][0] else 0.9
    found = [
        key for key in sorted(keys, key=shares.__getitem__, reverse=True) if shares[key] >= enough
    ]
    return found or (named(keys, LOOSE_QUOTES) if start is None else [])


def likely_labels(flat: Flat, keys: list[Any]) -> list[Any]:
    if hinted := [key for key in keys if mentions(key, "label type tag class category")]:
        return hinted
    keys = [key for key in keys if not SERIAL.fullmatch(flat[key])] or keys
    return keys if len(keys) == 1 or 0 in flat else []


def offset_keys(examples: list[Example], in_text: bool) -> tuple[Any, Any, Any]:
    """Those of the start, and of the end or the length."""
    first = examples[0][0]
    start, end = (key_for(first, words, in_text) for words in (STARTS, ENDS))
    numbers = [key for key, value in first.items() if as_integer(value) is not None]
    if start is None:
        start = next(iter(last_parts(numbers, "offset pos position index idx")), None)
    if start is not None:
        lengths = last_parts(numbers, "length len size") if end is None else []
        return start, end, lengths[0] if lengths else None
    if 0 in first:  # a list, where a token such as "12" may stand beside the offsets
        numbers = [key for key in numbers if not isinstance(first[key], str)] or numbers
        is_span = len(numbers) == 2 or len(numbers) == len(first) == 3
        if list(first) == [0, 1, 2] and isinstance(first[2], str) and not isinstance(first[0], str):
            return 0, 1, None
        return (numbers[0], numbers[1], None) if is_span else (None, None, None)
    numbers = [key for key in numbers if not mentions(key, f"id user {LABELS}")][:6]
    pairs = [
        (a, b)
        for a, b in permutations(numbers, 2)
        if all((as_integer(f[a]) or 0) <= (as_integer(f[b]) or 0) for f, _ in examples)
    ]
    if len(numbers) > 2:
        pairs = [p for p in pairs if any(agreement(examples, *p, key) > 0.9 for key in first)]
    return (*pairs[0], None) if pairs else (None, None, None)


def agreement(examples: list[Example], start: Any, end: Any, quote: Any) -> float:
    """The share of examples in which `quote` could be the text that the offsets mark."""

    def agrees(flat: Flat, passage: Passage) -> bool:
        if not isinstance(text := flat[quote], str) or not text:
            return False
        first, last = as_integer(flat.get(start)), as_integer(flat.get(end))
        if isinstance(passage, str):
            fits = (
                first is None
                or last is None
                or -1 <= last - first - len(text) <= len(ASTRAL.findall(text))
            )
            return fits and text in passage
        if first is None or last is None:
            return "".join(text.split()) in "".join(passage)
        readings = (text_of(passage, first, last + n).replace(" ", "") for n in (0, 1))
        return text.replace(" ", "") in readings

    return sum(agrees(*example) for example in examples) / len(examples)
