"""Tables whose rows are a token each, or an entity each, regrouped as records."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median
from typing import Any

from crfc.corpus.diagnostics import Diagnostics
from crfc.errors import DataError
from crfc.formats.annotations.choices import Choices
from crfc.formats.annotations.evidence import IDS, TEXTS, TOKENS, Evidence, mostly
from crfc.formats.annotations.layout import GRAMMAR_WORDS, LABEL_WORDS, PREDICTION_WORDS, TAG_FIELDS
from crfc.formats.annotations.span_items import ENDS, LABELS, LOOSE_QUOTES, QUOTES, STARTS, key_for
from crfc.formats.annotations.values import (
    TAG,
    Placed,
    Record,
    are_entity_tags,
    as_integer,
    as_string,
    is_blank,
    is_encoded,
    listing,
    mentions,
    named,
    split_tags,
)

TOKEN_COLUMNS = "word token form char character words tokens 字 词 字符 单词"
SENTENCE_WORDS = "sentence sentences sent sentenceid seq sequence 句子 句子编号 句号"
DOCUMENT_WORDS = "doc document article file note"
SENTENCE_LIKE = re.compile(r".{40}|(?:\S+\s+){5}|.*[，。！？]|.*\s.*[.!?]$", re.DOTALL)
BLOCK = 2000  # records


def has_header(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether the first of a table's rows names the columns."""
    if not rows:
        return False
    first = [as_string(cell).strip() for cell in rows[0]]
    if first == [str(n) for n in range(len(first))] or first[1:] == [
        *map(str, range(len(first) - 1))
    ] != ["0"]:
        return len(first) > 1  # pandas numbers the columns that have no names
    columns = [[as_string(row[n]) for row in rows[1:] if n < len(row)] for n in range(len(first))]
    for cell, column in zip(first, columns, strict=True):
        is_number = as_integer(cell) is not None and mostly(
            column, lambda c: as_integer(c) is not None
        )
        tags = split_tags(cell)
        is_tag = (
            tags and all(map(TAG.fullmatch, tags)) and are_entity_tags(split_tags(" ".join(column)))
        )
        if is_encoded(cell) or is_tag or (is_number and len(first) < 6):
            return False
    known = f"{TEXTS} {TOKENS} {IDS} {LABELS} {LABEL_WORDS} spans"
    if any(mentions(cell, known) for cell in first if len(cell.split()) <= 2) or named(
        first, known
    ):
        return True
    if any(map(SENTENCE_LIKE.match, first)):
        return False
    # With nothing else to go by, a name is no number, or is short beside the cells below it.
    return any(
        mostly(column, lambda c: as_integer(c) is not None or is_encoded(c))
        or 2 * len(cell) < median(map(len, column))
        or are_entity_tags(column)
        for cell, column in zip(first, columns, strict=True)
        if column and cell
    )


def is_blank_row(record: Record) -> bool:
    return all(map(is_blank, record.values()))


class TokenTable:
    """Rows are tokens. A sentence number, a blank row or a token number shows where they end."""

    def __init__(self, evidence: Evidence, choices: Choices, tokens: str, tags: list[str]) -> None:
        rows = [row for row in evidence.sample if not is_blank_row(row)]
        cells = {name: [as_string(row.get(name)) for row in rows] for name in evidence.names}
        self.tokens, self.tags = tokens, tags
        wanted = choices.fields(choices.columns, evidence.names, "--column")
        others = [name for name in evidence.names if name not in (tokens, *tags, *wanted)]
        self.counters = [name for name in others if counts_tokens(cells[name])]
        others = [name for name in others if name not in self.counters]
        given = (
            choices.fields([choices.id_column or ""], evidence.names, "--id-column")
            if choices.id_column
            else []
        )
        documents = [n for n in others if mentions(n, DOCUMENT_WORDS) and has_runs(cells[n])]
        sentences = given or [n for n in others if mentions(n, SENTENCE_WORDS)]
        self.restarts = [n for n in self.counters if min(map(float, cells[n][1:])) <= 1][:1]
        self.has_gaps = any(map(is_blank_row, evidence.sample[: len(rows)]))
        if not sentences and not self.restarts:
            sentences = [n for n in others if n not in documents and has_runs(cells[n])]
            sentences = [
                n for n in sentences if not mentions(n, GRAMMAR_WORDS) and len(set(cells[n])) > 1
            ]
        self.keys = list(dict.fromkeys(documents + sentences))
        self.id = sentences[-1] if sentences else None
        if sentences:  # Then blank rows are only layout.
            self.restarts, self.has_gaps = [], False
        self.document = (
            documents[0] if documents and (sentences or self.restarts or self.has_gaps) else None
        )
        self.id = self.id or (documents[0] if documents and not self.document else None)
        others = [name for name in others if name not in self.keys]
        groups = [rows for _, rows in self.sentences([[("", row) for row in evidence.sample]])]
        self.is_grouped = len(groups) < len(rows)
        self.constants = [
            name
            for name in others
            if not mentions(name, GRAMMAR_WORDS)
            if all(
                is_blank(row.get(name)) or row[name] == own[0].get(name)
                for own in groups
                for row in own
            )
        ]
        self.lists = [
            n for n in evidence.names if n not in (*self.keys, *self.counters, *self.constants)
        ]
        self.numbers = [
            n for n in tags if mostly(cells[n], lambda c: as_integer(c) is not None, 0.9)
        ]
        self.names = {name: "pos" if named([name], "pos") else name for name in self.lists}
        if not wanted:
            self.names[tokens] = "tokens"
        self.choices = copy.replace(
            choices,
            table=False,
            columns=tuple(self.names[name] for name in wanted),
            label_columns=tuple(self.names[name] for name in tags),
            id_column=None,
        )

    def __str__(self) -> str:
        ends = listing(self.keys + self.restarts) or ("blank rows" if self.has_gaps else "nothing")
        return f'rows read as tokens, from "{self.tokens}", with {ends} to part the sentences'

    def sentences(self, blocks: Iterable[list[Placed]]) -> Iterator[tuple[str, list[Record]]]:
        """Each one's first row has all its keys, though a table leaves blank those that repeat."""
        rows: list[Record] = []
        key: list[Any] = [""] * len(self.keys)
        start, tokens = "", self.tokens
        for block in blocks:
            for place, row in block:
                if not row.get(tokens) and is_blank_row(row):
                    if self.has_gaps and rows:
                        yield start, rows
                        rows = []
                    continue
                is_new = (
                    any(
                        (as_integer(row.get(n)) or 0) <= (as_integer(rows[-1].get(n)) or 0)
                        for n in self.restarts
                    )
                    if rows and self.restarts
                    else not rows
                )
                for n, name in enumerate(self.keys):
                    if (cell := row.get(name)) != key[n] and not is_blank(cell):
                        key[n], is_new = cell, True
                if not is_new:
                    rows.append(row)
                    continue
                if rows:
                    yield start, rows
                start, rows = place, [row | dict(zip(self.keys, key, strict=True))]
        if rows:
            yield start, rows

    def records(
        self, blocks: Iterable[list[Placed]], diagnostics: Diagnostics
    ) -> Iterator[list[Placed]]:
        block: list[Placed] = []
        for place, rows in self.sentences(blocks):
            record = {name: rows[0].get(name) for name in (*self.keys, *self.constants)}
            if self.document:
                record["document"] = record.pop(self.document)
            if self.id:
                record["id"] = record.pop(self.id)
            for name in self.lists:
                cells: list[Any] = [
                    c if type(c := row.get(name)) is str else as_string(c) for row in rows
                ]
                if name in self.numbers:
                    cells = [cell if (n := as_integer(cell)) is None else n for cell in cells]
                elif name == self.tokens and "" in cells:  # what is left of a space, once trimmed
                    diagnostics.tallies["empty tokens read as spaces"] += cells.count("")
                    cells = [cell or " " for cell in cells]
                record[self.names[name]] = cells
            block.append((place, record))
            if len(block) == BLOCK:
                yield block
                block = []
        yield block


def counts_tokens(cells: list[str]) -> bool:
    """Whether each number is one more than the last, or starts again."""
    numbers = [as_integer(cell) for cell in cells]
    if len(numbers) < 2 or None in numbers:
        return False
    steps = [(b == a + 1, b <= 1) for a, b in pairwise(n or 0 for n in numbers)]
    return all(map(any, steps)) and mostly(steps, lambda step: step[0])


def has_runs(cells: list[str]) -> bool:
    """Whether each value has one run of rows, as a sentence number does."""
    runs = [value for value, _ in groupby(cell for cell in cells if cell.strip())]
    return 0 < len(set(runs)) == len(runs) < 0.7 * len(cells) and bool(cells[0].strip())


def token_table(evidence: Evidence, choices: Choices) -> TokenTable | None:
    names = evidence.names

    def is_single(name: str) -> bool:
        return mostly(evidence.values(name), lambda v: len(split_tags(as_string(v))) <= 1, 0.8)

    singles = list(filter(is_single, names))
    tags = choices.fields(choices.label_columns, names, "--label-column")
    tag_like = [
        n for n in singles if are_entity_tags(evidence.values(n)) and not named([n], TOKEN_COLUMNS)
    ]
    tokens = choices.fields(choices.columns, names, "--column")[:1] or named(singles, TOKEN_COLUMNS)
    is_named = bool(named(tokens, TOKEN_COLUMNS))
    if not tags:
        own = [name for name in singles if not mentions(name, PREDICTION_WORDS)]
        tags = [name for name in tag_like if name in own]
        tags = (
            named(tags, TAG_FIELDS) or [n for n in tags if not mentions(n, "chunk")][::-1] or tags
        )
        tags = tags or (named(own, f"{TAG_FIELDS} upos pos") if is_named else [])
        if len(rivals := [n for n in tags if n in tag_like and not n.isdecimal()]) > 1:
            tags = rivals  # which the layout refuses, or chooses from, by their names
            if not (tags := named(tags, TAG_FIELDS)[:1]) and choices.labelled:
                raise DataError(
                    f"{choices.source}: {listing(rivals)} could each be the labels; name the right "
                    "one with --label-column (label_column= in Python)"
                )
        tags = tags[:1]
    has_tags = any(name in tag_like for name in tags)
    if not tokens and has_tags:
        words = [
            n
            for n in singles
            if n not in tag_like and evidence.words_in(n) + (n in evidence.strings)
        ]
        words = [n for n in words if not evidence.holds(n, lambda v: as_integer(v) is not None)]
        words = [n for n in words if not mentions(n, f"id {SENTENCE_WORDS} {GRAMMAR_WORDS}")]
        tokens = named(words, "text") or sorted(
            words, key=lambda n: -len(set(map(str, evidence.values(n))))
        )
    if not tokens or tokens[0] not in singles or not set(tags) <= set(singles):
        return None
    table = TokenTable(evidence, choices, tokens[0], tags)
    has_ends = table.keys or table.restarts or table.has_gaps
    return table if has_tags or (is_named and has_ends and table.is_grouped) else None


def varying(name: str, groups: list[list[Record]]) -> int:
    """In how many groups of rows the column has several values, blanks aside."""
    return sum(len({as_string(row.get(name)) for row in rows} - {""}) > 1 for rows in groups)


class EntityTable:
    """Rows are entities. Each repeats its text, or leaves that blank to mean the one above."""

    def __init__(self, evidence: Evidence, choices: Choices, text: str, parts: list[str]) -> None:
        self.text, self.parts = text, parts
        others = [name for name in evidence.names if name not in (text, *parts)]
        by_text: dict[Any, list[Record]] = {}
        for row in evidence.sample:
            by_text.setdefault(row.get(text), []).append(row)
        groups = [rows for key, rows in by_text.items() if not is_blank(key)]
        # A column that differs in most texts of several rows describes the entities.
        several = [rows for rows in groups if len(rows) > 1]
        self.dropped = [name for name in others if 2 * varying(name, several) > len(several)]
        self.fields = [name for name in others if name not in self.dropped]
        ids = [name for name in self.fields if mentions(name, "id")]
        self.id = ids[0] if ids else None
        if choices.id_column:
            (self.id,) = choices.fields([choices.id_column], evidence.names, "--id-column")[:1]
            self.fields = list(dict.fromkeys([self.id, *self.fields]))
        self.choices = copy.replace(
            choices, table=False, columns=(text,), label_columns=("entities",), id_column=self.id
        )

    def __str__(self) -> str:
        left_out = f", leaving out {listing(self.dropped)}" if self.dropped else ""
        return f'rows read as entities of "{self.text}", from {listing(self.parts)}{left_out}'

    def records(
        self, blocks: Iterable[list[Placed]], diagnostics: Diagnostics
    ) -> Iterator[list[Placed]]:
        """The rows of a text may lie anywhere, so nothing is complete before the end."""
        texts: dict[tuple[str, str], tuple[str, list[Any], list[Any]]] = {}
        shared: dict[Any, Any] = {}  # one object for each offset and label, however often it occurs
        key = ("", "")
        for block in blocks:
            for place, row in block:
                if is_blank_row(row):
                    continue
                own = as_string(row.get(self.id or "")), as_string(row.get(self.text))
                key = own if own[1].strip() or own[0] not in ("", key[0]) else key
                if key not in texts:
                    texts[key] = place, [row.get(name) for name in self.fields], []
                if not all(map(is_blank, cells := [as_string(row.get(n)) for n in self.parts])):
                    texts[key][2].extend(shared.setdefault(cell, cell) for cell in cells)
        width, keys = len(self.parts), list(texts)
        for first in range(0, len(keys), BLOCK):
            block = []
            for key in keys[first : first + BLOCK]:
                place, fields, cells = texts.pop(key)
                items = [
                    dict(zip(self.parts, cells[n : n + width], strict=True))
                    for n in range(0, len(cells), width)
                ]
                record = dict(zip(self.fields, fields, strict=True))
                block.append((place, record | {self.text: key[1], "entities": items}))
            yield block


def entity_table(evidence: Evidence, choices: Choices) -> EntityTable | None:
    names = evidence.names
    numbers = [name for name in names if evidence.holds(name, lambda v: as_integer(v) is not None)]
    offsets = [key for words in (STARTS, ENDS) if (key := key_for(numbers, words, True))]
    strings = [name for name in evidence.strings if name not in numbers]
    texts = choices.fields(choices.columns, names, "--column") or sorted(
        strings, key=lambda name: -median(len(str(value)) for value in evidence.values(name))
    )
    labels = choices.fields(choices.label_columns, names, "--label-column")
    labels = labels or named(strings + numbers * bool(choices.label_names), LABELS)
    if not (texts := [name for name in texts if name not in labels[:1]]):
        return None
    text = texts[0]
    quotes = [
        name
        for name in strings
        if name not in (text, *labels[:1])
        if mostly(evidence.having(name, text), lambda r: as_string(r[name]) in as_string(r[text]))  # noqa: B023
    ]
    quotes = named(quotes, f"{QUOTES} {LOOSE_QUOTES}") or (quotes if len(offsets) == 2 else [])
    if len(offsets) == 2:
        labels = labels or named([name for name in strings if name not in quotes], "entity")
        rows = [
            (len(as_string(r[text])), *(as_integer(r[n]) or 0 for n in offsets))
            for r in evidence.having(text, *offsets)
        ]
        if (
            labels
            and not quotes
            and mostly(rows, lambda r: r[0] == r[2] - r[1], 0.9)
            and any(r[1] for r in rows)
        ):
            raise DataError(
                f"{choices.source} lists entities, but not the texts that they are in; add a "
                "column with each entity's whole text"
            )
        if not quotes and not mostly(rows, lambda row: row[2] <= row[0]):
            return None
    if not labels or not (len(offsets) == 2 or quotes):
        return None
    return EntityTable(evidence, choices, text, [*offsets, labels[0], *quotes[:1]])


def table_of_rows(evidence: Evidence, choices: Choices) -> TokenTable | EntityTable | None:
    """None if each row is a whole record."""
    if evidence.containers or evidence.encoded or not evidence.records:
        return None
    if any(isinstance(value, list | dict) for value in evidence.sample[0].values()):
        return None
    return token_table(evidence, choices) or entity_table(evidence, choices)
