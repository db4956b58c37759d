"""JSON values that are not yet flat records: pairs, lists of tokens, and wrappers of many."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from crfc.corpus.diagnostics import shown
from crfc.formats.annotations.evidence import TEXTS, TOKENS
from crfc.formats.annotations.values import Malformed, Record, is_list_of, named

TOKEN_KEYS = "text token word form orth"


def wrapped_values(value: Any, depth: int = 0) -> list[Any] | None:
    """The records in a file's one object, such as {"classes": [...], "annotations": [...]}."""
    if not isinstance(value, dict) or depth > 2:
        return None
    if value.keys() - {"index"} == {"columns", "data"} and is_list_of(value["data"], list):
        names = value["columns"] if is_list_of(value["columns"], str, int) else []  # from pandas
        return [dict(zip(map(str, names), row, strict=False)) for row in value["data"]]
    texts = [value[name] for name in named(value, "text originaltext content tokens words")]
    if len(value) > 1 and is_list_of(columns := list(value.values()), dict):
        if texts and all(column.keys() == columns[0].keys() for column in columns):  # from pandas
            return [{name: value[name][row] for name in value} for row in columns[0]]
        if all(map(is_record, columns)):
            return [{"id": key} | record for key, record in value.items()]
    if texts:
        return transposed(value, texts[0])
    lists = [
        each
        for each in value.values()
        if isinstance(each, list) and is_record(next((item for item in each if item), None))
    ]
    lists = lists or [inner for v in value.values() if (inner := wrapped_values(v, depth + 1))]
    has_text = any(isinstance(value[name], str) for name in named(value, TEXTS))
    if len(lists) > 1 and not has_text:
        raise Malformed("the file holds several lists of records; save each as a file of its own")
    return lists[0] if lists and not has_text else None


def transposed(columns: Record, inputs: Any) -> list[Record] | None:
    """From a list for each field, unless it is one record of tokens with a list for each column."""
    if not is_list_of(lists := list(columns.values()), list) or len(set(map(len, lists))) > 1:
        return None
    is_texts = is_list_of(inputs, str) and any(each and is_list_of(each, list) for each in lists)
    if (
        len(lists) < 2
        or not (is_texts or is_list_of(inputs, list))
        or ("tokens" in columns and is_texts)
    ):
        return None
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def is_record(value: Any) -> bool:
    if isinstance(value, list):
        return len(value) == 2 and isinstance(value[0], str) and isinstance(value[1], dict | list)
    is_span = isinstance(value, dict) and named(value, "start begin startoffset startidx")
    return isinstance(value, dict) and bool(named(value, f"{TEXTS} {TOKENS}")) and not is_span


def from_list(value: Any) -> Record:
    """spaCy's [text, {"entities": ...}], [tokens, tags], or a list of [token, tag]."""
    if isinstance(value, list | tuple) and len(value) == 2:
        first, second = value
        key = "text" if isinstance(first, str) else "tokens"
        if isinstance(second, dict) and (isinstance(first, str) or is_list_of(first, str)):
            return {key: first} | second
        if isinstance(first, str) and isinstance(second, list | tuple):
            return {
                key: first,
                "tags" if second and is_list_of(second, str) else "entities": second,
            }
        # Two lists of two strings are rather two tokens, each with its tag.
        if is_list_of(first, str) and isinstance(second, list | tuple) and len(first) != 2:
            return {key: first, "tags" if is_list_of(second, str, int) else "entities": second}
    if isinstance(value, list | tuple) and value and (columns := token_columns(value)):
        return columns
    raise Malformed(
        f'expected an object such as {{"text": "...", "entities": []}}, found {shown(value)}'
    )


def token_columns(tokens: Any) -> Record | None:
    """A list for each part of the tokens, which are objects, or lists that end in a tag."""
    if is_list_of(tokens, dict) and (keys := named(tokens[0], TOKEN_KEYS)):
        names = {key: "tokens" if key == keys[0] else key for key in tokens[0] if key != "id"}
        names |= {"tag": "pos"} if {"tag", "ner"} <= names.keys() - {"pos"} else {}  # as in spaCy
        return {name: [token.get(key) for token in tokens] for key, name in names.items()}
    if not is_list_of(tokens, list, tuple) or len(set(map(len, tokens))) != 1:
        return None
    columns = list(map(list, zip(*tokens, strict=True)))
    if len(columns) < 2 or not is_list_of(columns[0], str):
        return None
    others = (f"column{n}" for n in range(1, len(columns) - 1))
    return dict(zip(["tokens", *others, "tags"], columns, strict=True))


def is_nested(record: Record) -> bool:
    if "text" not in record:
        for key in ("tokens", "sentences", "paragraphs"):
            if (parts := record.get(key)) and isinstance(parts, list):
                return not isinstance(parts[0], str) and is_list_of(parts, list, dict)
    return False


def has_tagged_tokens(record: Record) -> bool:
    """Whether the labels of a text are only in the objects that stand for its tokens."""
    tokens = record.get("tokens")
    if not (tokens and isinstance(tokens, list) and isinstance(tokens[0], dict)):
        return False
    is_tagged = named(tokens[0], TOKEN_KEYS) and named(tokens[0], "ner nertag label bio iob")
    return bool(is_tagged) and not named(record, "entities spans ents")


def flat_records(record: Record, place: str) -> Iterator[Record]:
    """From a record that `is_nested`: its tokens as columns, or its sentences one by one."""
    if record.get("tokens") and isinstance(record["tokens"], list):
        yield record | (token_columns(record["tokens"]) or {})
        return
    sentences = record[
        "sentences"
        if isinstance(record.get("sentences"), list) and record["sentences"]
        else "paragraphs"
    ]
    document = next((record[key] for key in ("document", "doc_key", "id") if key in record), place)
    common = {key: value for key, value in record.items() if not isinstance(value, list)}
    common |= {"document": document}
    if is_list_of(sentences, dict):
        common = {key: value for key, value in common.items() if key not in ("id", "raw")}
        for part in (common | sentence for sentence in sentences):
            yield from flat_records(part, place) if is_nested(part) else [part]
        return
    if not is_list_of(sentences, list):
        raise Malformed(f'"sentences" must be lists of tokens, not {shown(sentences)}')
    lists = {k: v for k, v in record.items() if isinstance(v, list) and len(v) == len(sentences)}
    others = {key: value for key, value in record.items() if key not in lists}
    for n, first in enumerate(accumulate(map(len, sentences[:-1]), initial=0)):
        own = {"tokens" if key == "sentences" else key: each[n] for key, each in lists.items()}
        if is_list_of(own.get("ner"), list):  # DyGIE counts tokens through the whole document
            own["ner"] = [[k - first if type(k) is int else k for k in span] for span in own["ner"]]
        yield (common if n else others | common) | own
