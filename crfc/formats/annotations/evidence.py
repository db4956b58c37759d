"""What each field of some sample records holds."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any

from crfc.corpus.tokens import UNSPACED
from crfc.formats.annotations.values import (
    Malformed,
    Record,
    decoded,
    is_blank,
    is_encoded,
    is_list_of,
    is_strings,
    mentions,
    named,
)

EXAMPLES = 64  # for each field
TEXTS = (
    "text originaltext rawtext fulltext content sentence data body note notetext document context "
    "passage paragraph utterance sent txt texta abstract 文本 原文 正文 内容 句子"
)
TOKENS = "tokens words tokenizedtext token word chars characters forms sentence text"
IDS = "id uid guid uuid"
ID_OWNERS = "doc document note text record sentence sent task example sample article orig"
LETTERS = re.compile(rf"{UNSPACED}{{2}}|[^\W\d_]+")


def is_filled(value: Any) -> bool:
    return value not in ([], {}, (), "[]", "{}") and not is_blank(value)


def mostly(values: Sequence[Any], test: Callable[[Any], object], share: float = 0.5) -> bool:
    return sum(1 for value in values if test(value)) > share * len(values)


class Evidence:
    """The first records in which each field has a value, with their cells decoded."""

    def __init__(self, sample: Iterable[Record], table: bool) -> None:
        self.sample = list(sample)
        counts: Counter[str] = Counter()
        complete: set[str] = set()
        records = []
        for record in self.sample:
            if complete.issuperset(record):
                continue
            if wanted := [n for n in record if n not in complete and is_filled(record[n])]:
                records.append(record)
                counts.update(wanted)
                complete.update(name for name in wanted if counts[name] >= EXAMPLES)
        self.names = list(dict.fromkeys(chain.from_iterable(self.sample)))
        self.records = records
        self._values: dict[str, list[Any]] = {}
        self.encoded = frozenset(name for name in self.names if self._is_encoded(name, table))
        if self.encoded:
            self.records = [type(record)(self._decoded(record)) for record in records]

    def _is_encoded(self, name: str, table: bool) -> bool:
        cells = [
            cell for r in self.records if isinstance(cell := r.get(name), str) and cell.strip()
        ]
        cells = cells[:EXAMPLES]
        if named([name], TEXTS):  # a text may look like JSON, so only a list of tokens counts
            return table and mostly(cells, lambda c: is_encoded(c) and is_list_of(decoded(c), str))
        if mentions(name, "entities spans label labels tags tokens annotations"):
            return mostly(cells, lambda cell: cell.lstrip().startswith(("[", "{")))
        return mostly(cells, is_encoded)

    def _decoded(self, record: Record) -> Record:
        result = dict(record)
        for name in self.encoded.intersection(record):
            try:
                result[name] = decoded(record[name])
            except Malformed:  # the reader reports it, with its place
                result[name] = None
        return result

    def values(self, name: str) -> list[Any]:
        """Those that are neither blank nor empty."""
        if name not in self._values:
            found = (record.get(name) for record in self.records)
            self._values[name] = list(filter(is_filled, found))
        return self._values[name]

    def having(self, *names: str) -> list[Record]:
        found = (r for r in self.records if all(is_filled(r.get(name)) for name in names))
        return list(found)[:EXAMPLES]

    def holds(self, name: str, test: Callable[[Any], object]) -> bool:
        return mostly(self.values(name), test)

    @cached_property
    def strings(self) -> list[str]:
        return [name for name in self.names if self.holds(name, lambda v: isinstance(v, str))]

    @cached_property
    def containers(self) -> list[str]:
        def is_container(value: Any) -> bool:
            return isinstance(value, list | tuple | dict)

        return [name for name in self.names if self.holds(name, is_container)]

    @cached_property
    def string_lists(self) -> list[str]:
        return [name for name in self.containers if self.holds(name, is_strings)]

    def words_in(self, name: str) -> float:
        """How many words a value has on average. Two Chinese characters count as one."""
        texts = [value[:1000] for value in self.values(name) if isinstance(value, str)]
        return sum(len(LETTERS.findall(text)) for text in texts) / max(len(texts), 1)

    def id_field(self, taken: Iterable[str] = ()) -> str | None:
        """One that is named so, or else such as "note_id" if it tells the records apart."""
        names = [name for name in self.names if name not in (*self.containers, *taken)]
        if exact := named(names, IDS):
            return str(exact[0])
        owned = [n for n in names if mentions(n, "id key") and mentions(n, ID_OWNERS)]
        for name in owned + named(names, "pmid idx 编号 序号"):
            if len({repr(record.get(name)) for record in self.sample}) == len(self.sample):
                return name
        return None
