"""Tables whose rows are an entity each, regrouped as a record for each text."""

import copy
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import batched
from statistics import median
from typing import Any

from crfc.corpus.diagnostics import Diagnostics
from crfc.errors import DataError
from crfc.formats.annotations.choices import Choices
from crfc.formats.annotations.evidence import Evidence, mostly
from crfc.formats.annotations.span_items import ENDS, LABELS, LOOSE_QUOTES, QUOTES, STARTS, key_for
from crfc.formats.annotations.span_roles import agreement
from crfc.formats.annotations.token_rows import BLOCK, varying
from crfc.formats.annotations.values import (
    Placed,
    as_integer,
    as_string,
    is_blank_row,
    is_integer,
    listing,
    mentions,
    named,
)


class EntityTable:
    """Each row repeats its text, or leaves that blank to mean the one above.

    `parts` maps the keys of a span to their columns. They are blank for a text with no entities.
    """

    def __init__(self, evidence: Evidence, choices: Choices, text: str, parts: dict[str, str]):
        self.text, self.parts = text, parts
        by_text = defaultdict(list)
        for row in evidence.sample:
            by_text[as_string(row.get(text))].append(row)
        several = [rows for key, rows in by_text.items() if key and len(rows) > 1]
        given = choices.id_fields(evidence.names)
        others = [name for name in evidence.names if name not in (text, *parts.values(), *given)]
        # A column that changes within most texts of several rows describes the entities.
        self.dropped = [name for name in others if 2 * varying(name, several) > len(several)]
        self.fields = given + [name for name in others if name not in self.dropped]
        self.id = next(iter(given + [name for name in self.fields if mentions(name, "id")]), None)
        self.choices = copy.replace(
            choices, table=False, columns=(text,), label_columns=("entities",), id_column=self.id
        )

    def __str__(self) -> str:
        parts = listing(self.parts.values())
        left_out = f", leaving out {listing(self.dropped)}" if self.dropped else ""
        return f'each row read as an entity in "{self.text}", from {parts}{left_out}'

    def records(
        self, blocks: Iterable[list[Placed]], diagnostics: Diagnostics
    ) -> Iterator[list[Placed]]:
        """The rows of a text may lie anywhere, so nothing is complete before the end."""
        texts: dict[tuple[str, str], tuple[str, list[Any], list[str]]] = {}
        shared: dict[str, str] = {}  # one object for each value, however often it occurs
        key = ("", "")
        for block in blocks:
            for place, row in block:
                if is_blank_row(row):
                    continue
                own = as_string(row.get(self.id or "")), as_string(row.get(self.text))
                key = own if own[1].strip() or own[0] not in ("", key[0]) else key
                if key not in texts:
                    texts[key] = place, [row.get(name) for name in self.fields], []
                if any(cells := [as_string(row.get(name)).strip() for name in self.parts.values()]):
                    texts[key][2].extend(shared.setdefault(cell, cell) for cell in cells)
        for keys in batched(list(texts), BLOCK, strict=False):
            yield [self._record(key[1], *texts.pop(key)) for key in keys]

    def _record(self, text: str, place: str, fields: list[Any], cells: list[str]) -> Placed:
        rows = batched(cells, len(self.parts), strict=True)
        spans = [dict(zip(self.parts, row, strict=True)) for row in rows]
        record = dict(zip(self.fields, fields, strict=True))
        return place, record | {self.text: text, "entities": spans}


def entity_table(evidence: Evidence, choices: Choices) -> EntityTable | None:
    """If there is a label in each row, with offsets or with words from the row's text."""
    names = evidence.names
    numbers = [name for name in names if evidence.holds(name, is_integer)]
    strings = [name for name in evidence.strings if name not in numbers]
    start, end = (key_for(numbers, words, True) for words in (STARTS, ENDS))
    labels = choices.fields(choices.label_columns, names, "--label-column")
    labels = labels or named(strings + numbers * bool(choices.label_names), LABELS)[:1]
    texts = choices.fields(choices.columns, names, "--column") or sorted(
        (name for name in strings if name not in labels),
        key=lambda name: -median(len(str(value)) for value in evidence.values(name)),
    )
    if not texts:
        return None
    text, has_offsets = texts[0], start is not None and end is not None

    def is_quote(name: str) -> bool:
        return mostly(evidence.having(name, text), lambda r: str(r[name]) in str(r[text]))

    others = [name for name in strings if name not in (text, *labels)]
    quotes = list(filter(is_quote, others)) or named(others * has_offsets * bool(labels), QUOTES)
    quotes = named(quotes, f"{QUOTES} {LOOSE_QUOTES}") or [
        name
        for name in quotes
        if has_offsets
        and agreement([(r, str(r[text])) for r in evidence.having(name, text)], start, end, name)
        > 0.9
    ]
    labels = labels or named([name for name in others if name not in quotes], "entity")
    if len(labels) != 1 or not (quotes or has_offsets):
        return None
    if not quotes and not offsets_fit(evidence, choices, text, start, end):
        return None
    parts = {start: start, end: end} if has_offsets else {}
    parts |= {"label": labels[0]} | dict(zip(["text"], quotes, strict=False))
    return EntityTable(evidence, choices, text, parts)


def offsets_fit(evidence: Evidence, choices: Choices, text: str, start: str, end: str) -> bool:
    """Whether the offsets mark entities, and are not such as the times of a transcript.

    Where labels are wanted they must, so that wrong ones are reported. The entities without their
    texts, as `crfc tag` writes them, are refused.
    """
    rows = [
        (len(str(row[text])), as_integer(row[start]) or 0, as_integer(row[end]) or 0)
        for row in evidence.having(text, start, end)
    ]
    is_quoted = mostly(rows, lambda row: row[0] == row[2] - row[1], 0.9)
    if is_quoted and choices.labelled and any(first for _, first, _ in rows):
        raise DataError(
            f"{choices.source} lists entities, but not the texts that they are in; add a column "
            "with each entity's whole text"
        )
    return choices.labelled or mostly(rows, lambda row: row[2] <= row[0])
