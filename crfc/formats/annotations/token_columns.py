"""Which of the lists beside a record's tokens are further columns, and which are more labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from crfc.formats.annotations.evidence import Evidence
from crfc.formats.annotations.layout import (
    GRAMMAR_WORDS,
    LABEL_WORDS,
    PREDICTION_WORDS,
    Layout,
    tag_list,
)
from crfc.formats.annotations.span_parser import SpanParser
from crfc.formats.annotations.values import Record, are_entity_tags, is_list_of, mentions

OWN_COLUMN = re.compile(r"column\d+|pos")
SPELLING_WORDS = "lemma lemmas stem stems shape shapes case lower prefix suffix norm pinyin radical"


def add_columns(layout: Layout, evidence: Evidence) -> None:
    """Each other list with a string for each token is a column, unless it holds labels."""
    source = layout.input
    for name in sorted(set(evidence.string_lists) - {source.name, *layout.tags, *layout.spans}):
        records = [record for record in evidence.having(name) if is_list_of(record[name], str)]
        fitting = [record for record in records if len(record[name]) == len(source.passage(record))]
        if name == "pos" or 2 * len(fitting) > len(records):
            is_answer = holds_labels(name, fitting, layout)
            (layout.answers if is_answer else layout.features).append(name)


def is_column_name(name: str) -> bool:
    """Whether a list with this name is a column, whatever it holds, beside entity labels."""
    return bool(OWN_COLUMN.fullmatch(name)) or mentions(name, f"{GRAMMAR_WORDS} {SPELLING_WORDS}")


def holds_labels(name: str, records: list[Record], layout: Layout) -> bool:
    """By its name, by the form of its values, or by how well they foretell the labels."""
    if OWN_COLUMN.fullmatch(name):
        return False
    values = [value for record in records for value in record[name]]
    if not mentions(name, GRAMMAR_WORDS):
        if mentions(name, f"{LABEL_WORDS} {PREDICTION_WORDS}") or are_entity_tags(values):
            return True
        if mentions(name, SPELLING_WORDS):
            return False
    words = {token for record in records for token in layout.input.passage(record)}
    if len(set(values)) >= min(len(words), len(values) / 2):  # each value is as good as a word
        return False
    rows = [zip(record[name], labels_of(record, layout), strict=False) for record in records]
    return gives_away([pair for row in rows for pair in row], mentions(name, GRAMMAR_WORDS))


def labels_of(record: Record, layout: Layout) -> Sequence[Any]:
    """One for each token, as far as the record has them."""
    if layout.tags:
        return tag_list(record.get(layout.tags[0]))
    if not (layout.spans and isinstance(value := record.get(layout.spans[0]), list)):
        return ()
    passage = layout.input.passage(record)
    labels = ["O"] * len(passage)
    for span in SpanParser(layout.spans[0], False).spans(value, passage, id):
        if span.start is not None:
            for n in range(max(span.start, 0), min(span.end + span.dialect.inclusive, len(labels))):
                labels[n] = span.label
    return labels


def gives_away(pairs: list[tuple[str, Any]], is_grammar: bool) -> bool:
    """Whether a token's value puts right nearly all that guessing its label would get wrong.

    For entities it is enough to give away which tokens are outside them, which parts of speech
    may do by chance.
    """
    if any(label in ("O", 0) for _, label in pairs):
        if is_grammar:
            return False
        pairs = [(value, label in ("O", 0)) for value, label in pairs]
    by_value: dict[str, Counter[Any]] = defaultdict(Counter)
    for value, label in pairs:
        by_value[value][label] += 1
    guessed = max(Counter(label for _, label in pairs).values(), default=0)
    informed = sum(max(counts.values()) for counts in by_value.values())
    return guessed < len(pairs) and len(pairs) - informed <= 0.03 * (len(pairs) - guessed)
