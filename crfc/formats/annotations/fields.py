"""The fields of a JSON record: its text or tokens, and its spans."""

from typing import Any

from crfc.corpus.diagnostics import shown
from crfc.corpus.entities import TokenRows
from crfc.formats.annotations.alignment import OURS, Dialect, Span
from crfc.formats.annotations.json_values import Malformed, Record, first_key, list_in

# doccano quotes no text and names no unit: its editor counts UTF-16, but imports pass through.
DOCCANO = Dialect("start_offset", "end_offset", may_be_utf16=True)
CMEEE = Dialect("start_idx", "end_idx", inclusive=True)
DIALECTS = {dialect.start_key: dialect for dialect in (OURS, DOCCANO, CMEEE)}

SPAN_LISTS = ("entities", "spans", "label", "labels", "annotations")
LABEL_KEYS = ("label", "type", "labels")
QUOTE_KEYS = ("text", "entity")
TAG_LISTS = ("tags", "ner_tags", "labels", "label", "ner")
ANSWERS = frozenset((*SPAN_LISTS, *TAG_LISTS, "predicted"))  # must never become features


class Inputs:
    """Takes the text or the token rows from each record of one file."""

    def __init__(self, prefer_text: bool = False) -> None:
        self._prefer_text = prefer_text
        self._columns: list[str] = []  # set by the first record with tokens, so that rows agree

    def of(self, record: Record) -> str | TokenRows:
        # Tokens win: character offsets taken for token indices overrun and are noticed, whereas
        # the opposite mistake would pass.
        tokens = record.get("tokens")
        if is_strings(tokens) and not ("text" in record and (self._prefer_text or not tokens)):
            return self._rows(record)
        if not (key := next((key for key in ("text", "data", "tokens") if key in record), None)):
            raise Malformed(f'a record needs "text" or "tokens", but has {shown(list(record))}')
        value = record[key]
        if key == "tokens":
            raise Malformed(f'"tokens" must be a list of strings, not {shown(value)}')
        if key == "data" and isinstance(value, dict):
            return task_text(value)
        if not isinstance(value, str):
            raise Malformed(f'"{key}" must be a string, not {shown(value)}')
        return value

    def _rows(self, record: Record) -> TokenRows:
        if not (count := len(record["tokens"])):
            return []
        self._columns = self._columns or ["tokens"] + [
            key
            for key, value in sorted(record.items())
            if key != "tokens" and key not in ANSWERS and is_strings(value)
            if len(value) == count or key == "pos"
        ]
        return list(zip(*(per_token(record, key, count) for key in self._columns), strict=True))


def is_strings(value: object) -> bool:
    return isinstance(value, list) and set(map(type, value)) <= {str}


def per_token(record: Record, key: str, count: int) -> list[str]:
    value: list[str] = record.get(key, [])
    if not is_strings(value) or len(value) != count:
        raise Malformed(
            f'"{key}" must hold a string for each of the {count:,} tokens, not {shown(value)}'
        )
    return value


def task_text(data: Record) -> str:
    """The text among the data of a Label Studio task, whose field the project names."""
    if isinstance(text := data.get("text"), str):
        return text
    texts = [value for value in data.values() if isinstance(value, str)]
    if "text" in data or not texts:
        raise Malformed(f'"data" needs a "text" that is a string, but is {shown(data)}')
    if len(texts) > 1:
        raise Malformed(f'cannot tell which of {shown(list(data))} is the text; name it "text"')
    return texts[0]


def tags_of(record: Record, count: int) -> list[str] | None:
    """One label per token, in a record that has those instead of spans."""
    key = first_key(record, TAG_LISTS)
    if key is None or first_key(record, ("entities", "spans")):
        return None
    if not count or (key in SPAN_LISTS and not (record[key] and is_strings(record[key]))):
        return None
    return per_token(record, key, count)


def span_list(record: Record) -> tuple[str, list[Any]] | None:
    """The field that holds the spans, and its items. None if the record is not annotated."""
    keys = [key for key in SPAN_LISTS if record.get(key) is not None]
    # doccano can write an empty list under one name beside a full one under another.
    if len(keys) > 1 and keys[0] not in ("entities", "spans"):
        keys = [key for key in keys if record[key]] or keys
    return (keys[0], list_in(record, keys[0])) if keys else None


def spans_of(item: Any, list_key: str) -> list[Span]:
    """One span for each label of an item."""
    if isinstance(item, list) and len(item) == 3:
        dialect = OURS if list_key in ("entities", "spans") else DOCCANO
        start, end, label, quote = *item, None
    elif isinstance(item, dict) and (start_key := first_key(item, DIALECTS)):
        dialect = DIALECTS[start_key]
        start, end = item[start_key], item.get(dialect.end_key)
        label = item.get(first_key(item, LABEL_KEYS))
        quote = item.get(first_key(item, QUOTE_KEYS))
    else:
        raise Malformed(
            f'a span is {{"start", "end", "label"}} or [start, end, label], not {shown(item)}'
        )
    # A table with a gap in a column of offsets writes the others as 2.0.
    start, end = (int(n) if type(n) is float and n.is_integer() else n for n in (start, end))
    if type(start) is not int or type(end) is not int:
        raise Malformed(f"the start and end of {shown(item)} must be whole numbers")
    if quote is not None and not isinstance(quote, str):
        raise Malformed(f"the quoted text of {shown(item)} must be a string")
    if dialect is DOCCANO and type(label) is int:  # early versions export the label's id
        label = str(label)
    spans = []
    for name in label if isinstance(label, list) and label else [label]:
        if not isinstance(name, str) or not name.strip() or "\0" in name:
            raise Malformed(f"{shown(item)} needs a label that is a non-empty string")
        spans.append(Span(start, end, name, quote or None, dialect))
    return spans
