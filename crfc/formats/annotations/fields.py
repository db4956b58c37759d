"""The fields of a JSON record: its text or tokens, and its spans."""

from crfc.corpus.diagnostics import shown
from crfc.corpus.entities import TokenRows
from crfc.formats.annotations.values import Malformed, Record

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
