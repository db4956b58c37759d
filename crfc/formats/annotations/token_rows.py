"""Tables whose rows are a token each, regrouped as a record for each sentence."""

import copy
from collections.abc import Iterable, Iterator
from itertools import batched, groupby, pairwise
from typing import Any

from crfc.corpus.diagnostics import Diagnostics
from crfc.errors import DataError
from crfc.formats.annotations.choices import Choices, flag
from crfc.formats.annotations.evidence import Evidence, mostly
from crfc.formats.annotations.label_search import TAG_FIELDS, rivals
from crfc.formats.annotations.layout import GRAMMAR_WORDS, PREDICTION_WORDS
from crfc.formats.annotations.values import (
    Placed,
    Record,
    are_entity_tags,
    as_integer,
    as_string,
    is_blank,
    is_blank_row,
    is_integer,
    listing,
    mentions,
    named,
    split_tags,
)

TOKEN_COLUMNS = "word token form char character words tokens 字 词 字符 单词"
SENTENCE_WORDS = "sentence sentences sent sentenceid sentid seq sequence 句子 句子编号 句号"
DOCUMENT_WORDS = "doc docid document article file filename note"
BLOCK = 500  # sentences


class Boundaries:
    """What ends a sentence: a new key, else a token number that restarts, else a blank row."""

    def __init__(self, cells: dict[str, list[str]], given: list[str], has_gaps: bool) -> None:
        self.counters = [name for name in cells if name not in given and counts_up(cells[name])]
        others = [name for name in cells if name not in self.counters]
        restarts = [n for n in self.counters if any(float(cell) <= 1 for cell in cells[n][1:])]
        restarts = [n for n in restarts if cells[n] != sorted(cells[n], key=float)]
        documents = [n for n in others if mentions(n, DOCUMENT_WORDS) and has_runs(cells[n])][:1]
        sentences = given or [name for name in others if mentions(name, SENTENCE_WORDS)]
        if not (sentences or restarts):
            others = [n for n in others if n not in documents and not mentions(n, GRAMMAR_WORDS)]
            sentences = [n for n in others if has_runs(cells[n]) and len(set(cells[n])) > 1]
        self.keys = list(dict.fromkeys(documents + sentences))
        self.counter = restarts[0] if restarts and not sentences else None
        self.has_gaps = has_gaps and not (sentences or restarts)
        is_parted = bool(sentences or restarts or has_gaps)
        self.document = documents[0] if documents and is_parted and documents != sentences else None
        # A sentence number that starts again in each document is no id.
        ids = [n for n in self.keys if n != self.document and has_runs(cells[n], may_restart=False)]
        self.id = next(iter(given + named(ids, "sentenceid sentid id") + ids[::-1]), None)

    def __bool__(self) -> bool:
        return bool(self.keys or self.counter or self.has_gaps)

    def __str__(self) -> str:
        if names := self.keys + [self.counter] * bool(self.counter):
            return f"sentences by {listing(names)}"
        return "sentences by blank rows" if self.has_gaps else "all in one sequence"

    def sentences(self, blocks: Iterable[list[Placed]]) -> Iterator[tuple[str, list[Record]]]:
        """Each one's first row has all its keys, though a table leaves blank those that repeat."""
        rows: list[Record] = []
        start, last, keys, counter = "", 0, dict.fromkeys(self.keys), self.counter
        for block in blocks:
            for place, row in block:
                is_new = not rows
                if is_blank_row(row):
                    if self.has_gaps and rows:
                        yield start, rows
                        rows = []
                    continue
                for name, key in keys.items():
                    if (cell := row.get(name)) != key and not is_blank(cell):
                        is_new |= not is_same_number(cell, key)
                        keys[name] = cell
                if counter:
                    is_new |= last >= (last := as_integer(row.get(counter)) or 0)
                if not is_new:
                    rows.append(row)
                    continue
                if rows:
                    yield start, rows
                start, rows = place, [row | keys]
        if rows:
            yield start, rows


def is_same_number(cell: Any, other: Any) -> bool:
    return is_integer(cell) and as_integer(cell) == as_integer(other)


def counts_up(cells: list[str]) -> bool:
    """Whether each number is one more than the last, or starts again."""
    if len(cells) < 2 or not all(map(is_integer, cells)):
        return False
    steps = [(after == before + 1, after <= 1) for before, after in pairwise(map(float, cells))]
    return all(map(any, steps)) and mostly(steps, lambda step: step[0])


def has_runs(cells: list[str], may_restart: bool = True) -> bool:
    """Whether each value has one run of rows, as a sentence number does."""
    runs = [value for value, _ in groupby(cell for cell in cells if cell.strip())]
    if may_restart and len(runs) >= 0.7 * len(cells):
        return False
    is_numbered = may_restart and len(set(runs)) > 2 and counts_up(runs)
    return 0 < len(set(runs)) == len(runs) or is_numbered


class TokenTable:
    def __init__(self, evidence: Evidence, choices: Choices, tokens: list[str], tags: list[str]):
        rows = [row for row in evidence.sample if not is_blank_row(row)]
        others = [name for name in evidence.names if name not in (*tokens, *tags)]
        cells = {name: [as_string(row.get(name)) for row in rows] for name in others}
        runs = [is_gap for is_gap, _ in groupby(evidence.sample, is_blank_row)]
        self.ends = Boundaries(cells, choices.id_fields(evidence.names), any(runs[1:-1]))
        self.tokens, self.tags = tokens[0], tags
        groups = [own for _, own in self.ends.sentences([[("", row) for row in evidence.sample]])]
        self.is_grouped = bool(self.ends) and len(groups) < len(rows)
        self.is_shuffled = bool(self.ends.keys) and len(groups) >= max(30, 0.7 * len(rows))
        others = [name for name in others if name not in self.ends.keys + self.ends.counters]
        self.fields = self.ends.keys + [
            name for name in others if not (mentions(name, GRAMMAR_WORDS) or varying(name, groups))
        ]
        self.lists = tokens + tags + [name for name in others if name not in self.fields]
        # As numbers, labels ask for their names, and offsets and indices do not become features.
        numeric = tags + [name for name in others if mentions(name, "start end begin offset id")]
        numeric += [name for name in others if len(set(cells[name])) == len(rows)]
        self.numbers = [name for name in numeric if evidence.holds(name, is_integer)]
        self.names = {name: "pos" if named([name], "pos") else name for name in self.lists}
        self.names |= {self.tokens: "tokens", self.ends.id or "id": "id"}
        self.names |= {self.ends.document or "document": "document"}
        self.choices = copy.replace(
            choices,
            table=False,
            columns=tuple(self.names[name] for name in tokens) if choices.columns else (),
            label_columns=tuple(self.names[name] for name in tags),
            id_column=None,
        )

    def __str__(self) -> str:
        tags = f", tags from {listing(self.tags)}" if self.tags else ""
        return f'each row read as a token: words from "{self.tokens}"{tags}, {self.ends}'

    def records(
        self, blocks: Iterable[list[Placed]], diagnostics: Diagnostics
    ) -> Iterator[list[Placed]]:
        for batch in batched(self.ends.sentences(blocks), BLOCK, strict=False):
            yield [(place, self._record(rows, diagnostics)) for place, rows in batch]

    def _record(self, rows: list[Record], diagnostics: Diagnostics) -> Record:
        record = {self.names.get(name, name): rows[0].get(name) for name in self.fields}
        for name in self.lists:
            cells: list[Any] = [c if type(c := r.get(name)) is str else as_string(c) for r in rows]
            if name in self.numbers and all(map(is_integer, cells)):
                cells = list(map(as_integer, cells))
            elif name != self.tokens:
                cells = list(map(str.strip, cells))
            else:  # A token may be a space, of which a spreadsheet leaves nothing.
                diagnostics.tallies["empty tokens read as spaces"] += cells.count("")
                cells = [cell.strip(" ") or " " for cell in cells]
            record[self.names[name]] = cells
        return record


def varying(name: str, groups: list[list[Record]]) -> int:
    """In how many groups of rows the column changes. A blank cell repeats the first."""
    cells = ([as_string(row.get(name)) for row in rows] for rows in groups)
    return sum(not set(own) <= {own[0], ""} for own in cells)


def token_table(evidence: Evidence, choices: Choices) -> TokenTable | None:
    """If a column has a tag in each row, or else one of words has sentences marked beside it."""

    def is_single(name: str) -> bool:
        return mostly(evidence.values(name), lambda v: len(split_tags(as_string(v))) <= 1, 0.8)

    names = evidence.names
    singles = list(filter(is_single, names))
    tokens = choices.fields(choices.columns, names, "--column") or named(singles, TOKEN_COLUMNS)[:1]
    is_named = bool(named(tokens[:1], TOKEN_COLUMNS))
    entities = [n for n in singles if n not in tokens and are_entity_tags(evidence.values(n))]
    tags = choices.fields(choices.label_columns, names, "--label-column")
    tags = tags or tag_column(entities, choices)
    tags = tags or named(singles * is_named, f"{TAG_FIELDS} upos pos")[: choices.labelled]
    has_entities = any(name in entities for name in tags)
    if has_entities or (choices.label_columns and len(singles) == len(names)):
        tokens = tokens or word_column(evidence, [n for n in singles if n not in entities + tags])
    if not tokens or not {tokens[0], *tags} <= set(singles):
        return None
    table = TokenTable(evidence, choices, tokens, tags)
    if has_entities and table.is_shuffled:
        raise DataError(
            f"{choices.source}: {listing(table.ends.keys)} changes in nearly every row, so the "
            "tokens are not in the order of their sentences; restore that order, or name the "
            f"column of sentences with {flag('id_column')}"
        )
    is_likely = is_named or (choices.label_columns and evidence.words_in(tokens[0]) < 2)
    return table if has_entities or (is_likely and table.is_grouped) else None


def tag_column(names: list[str], choices: Choices) -> list[str]:
    """Of those that mark entities. With no header it is the last, as in a column file."""
    names = [name for name in names if not mentions(name, PREDICTION_WORDS)]
    names = named(names, TAG_FIELDS) or [n for n in names if not mentions(n, "chunk")] or names
    if len(names) > 1 and choices.labelled and not str(names[0]).isdecimal():
        raise rivals(names, choices.source)
    return names[-1:]


def word_column(evidence: Evidence, names: list[str]) -> list[str]:
    """The one with the most different values."""
    names = [name for name in names if not evidence.holds(name, is_integer)]
    names = [name for name in names if not mentions(name, f"id {SENTENCE_WORDS} {GRAMMAR_WORDS}")]
    by_variety = sorted(names, key=lambda name: -len(set(map(str, evidence.values(name)))))
    return (named(names, "text") or by_variety)[:1]
