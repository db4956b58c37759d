"""The items in a field of spans, each flattened to named values."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from crfc.corpus.diagnostics import shown
from crfc.formats.annotations.alignment import Passage
from crfc.formats.annotations.values import (
    Malformed,
    is_blank,
    is_list_of,
    mentions,
    named,
    words_of,
)

type Flat = dict[Any, Any]

STARTS = "start begin beg from 起始位置 开始位置 起始 开始"
ENDS = "end stop to upto until last 结束位置 终止位置 结束"
LABELS = (
    "label type labels entitytype labeltype entitygroup entitylabel tag category class "
    "实体类型 实体类别 类型 类别 标签"
)
QUOTES = "text entity mention quote surface entitytext spantext 实体"
LOOSE_QUOTES = "name word value span phrase term entityname string str 实体名称"
TOKEN_WORDS = "token tok word"
SEPARATOR = re.compile(r"[|;；、\n]")
PLACED_SPAN = re.compile(
    r"(?P<start>\d{1,9})[ :,-](?P<end>\d{1,9})[ :,](?P<label>[^\W\d][^,;|\n]*)"
)
TYPED_SPANS = (
    re.compile(r"(?P<label>\w[\w -]{0,30})[:：]\s*(?P<text>.+)"),
    re.compile(r"(?P<text>.*\S)\s*[(（](?P<label>\w[\w -]{0,30})[)）]"),
)


class Discontinuous(Malformed):
    """A span in several fragments."""


def items_of(value: Any, passage: Passage, label: str | None = None) -> Sequence[Any]:
    """The items of a list, a cell, or a dict that is keyed by label, by quoted text or by part.

    With `label`, a bare string is the quoted text of such an entity.
    """
    if isinstance(value, list | tuple) and not (value and is_list_of(value, str)):
        return value
    if isinstance(value, str | list | tuple):
        parts = SEPARATOR.split(value) if isinstance(value, str) else value
        if items := typed_items(value):
            return items
        return [{"text": part, "label": label} if label else part for part in parts if part.strip()]
    if not isinstance(value, dict):
        raise Malformed(f"the spans must be a list, not {shown(value)}")
    if inner := named(value, "entities spans annotations"):
        return items_of(value[inner[0]] or [], passage, label)
    if named(value, LABELS) and (key_for(value, STARTS, True) or named(value, QUOTES)):
        if not all(isinstance(column, list) for column in value.values()):
            return [value]
        if len(set(map(len, value.values()))) == 1:  # Hugging Face keeps a list for each part
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [item for key, each in value.items() for item in keyed_items(str(key), each, passage)]


def typed_items(cell: str | Sequence[str]) -> list[Flat] | None:
    """As people type them: "Drug: zorvex | Sign: rash", "zorvex (Drug)" or "5:11:Drug"."""
    whole = cell if isinstance(cell, str) else "\n".join(cell)
    if PLACED_SPAN.match(whole.lstrip()) and not PLACED_SPAN.sub("", whole).strip(" ,;|\n"):
        return [match.groupdict() for match in PLACED_SPAN.finditer(whole)]
    parts = SEPARATOR.split(cell) if isinstance(cell, str) else cell
    parts = [part.strip() for part in parts if part.strip()]
    for pattern in TYPED_SPANS:
        if all(matches := list(map(pattern.fullmatch, parts))):
            return [match.groupdict() for match in matches if match]
    return None


def keyed_items(label: str, value: Any, passage: Passage) -> Iterator[Any]:
    if isinstance(value, dict):  # CLUENER: {label: {quoted text: [[start, end], ...]}}
        yield from ({"label": label, "text": quote, "span": at} for quote, at in value.items())
    elif isinstance(value, str) and label in passage and value not in passage:
        yield {"label": value, "text": label}
    elif isinstance(value, list) and not (value and is_list_of(value, int)):
        for each in value:
            if isinstance(each, str):
                yield {"label": label, "text": each}
            elif isinstance(each, dict):
                yield {"label": label} | each
            else:
                yield [*each, label] if isinstance(each, list) else each
    elif not is_blank(value):
        yield {"label": label, "text" if isinstance(value, str) else "span": value}


def key_for(names: Iterable[Any], words: str, in_text: bool) -> Any:
    """The name of an offset. Prodigy, for one, gives both "start" and "token_start"."""
    found = [name for name in names if mentions(str(name).rpartition(".")[2], words)]

    def rank(name: Any) -> tuple[bool, int]:
        other_unit = mentions(name, TOKEN_WORDS if in_text else "char")
        return other_unit, len(words_of(name))

    return min(found, key=rank, default=None)


def last_parts(names: Iterable[Any], known: str) -> list[Any]:
    """`named`, where "infons.type" counts as "type", though after any plain name."""
    parts = {str(name).rpartition(".")[2]: name for name in sorted(names, key=depth, reverse=True)}
    return sorted((parts[part] for part in named(parts, known)), key=depth)


def depth(name: Any) -> int:
    return str(name).count(".")


def flattened(item: Any, index_lists: Collection[Any], prefix: str = "") -> list[Flat]:
    """Nested values get names such as "where.from". An item may list several places.

    `index_lists` has the keys that list each index of a span, and not its start and its end.
    """
    if not isinstance(item, dict | list | tuple) or prefix.count(".") > 3:
        raise unreadable(item)
    flat: Flat = {}
    places: list[Flat] = [{}]
    for key, value in item.items() if isinstance(item, dict) else enumerate(item):
        name = f"{prefix}{key}" if prefix else key
        if isinstance(value, dict):
            if prefix.count(".") < 3:
                flat |= flattened(value, index_lists, f"{name}.")[0]
        elif not (isinstance(value, list | tuple) and value) or mentions(key, "label labels"):
            flat[name] = value
        elif is_list_of(value, int):
            flat |= index_range(name, value, name in index_lists)
        elif all(is_list_of(pair, int) and len(pair) == 2 for pair in value):
            places = [index_range(name, pair, False) for pair in value]
        elif is_list_of(value, dict) and key_for(value[0], f"{STARTS} offset", True):
            places = [flattened(each, index_lists, f"{name}.")[0] for each in value]
        else:
            flat[name] = value[0] if len(value) == 1 and key == "text" else value
    if len(places) > 1 and not any(
        isinstance((flat | places[0])[key], str) for key in last_parts(flat | places[0], QUOTES)
    ):
        raise Discontinuous(f"the span {shown(item)} is discontinuous")
    return [flat | place for place in places] if prefix else arguments(flat, places)


def index_range(name: Any, indices: Sequence[int], lists_all: bool) -> Flat:
    if len(indices) == 2 and not lists_all:
        return {f"{name}.start": indices[0], f"{name}.end": indices[1]}
    if all(after == before + 1 for before, after in pairwise(indices)):
        return {f"{name}.start": indices[0], f"{name}.last": indices[-1]}
    if mentions(name, "index indices indexes offset offsets span"):
        raise Discontinuous(f"the span {shown(indices)} is discontinuous")
    return {}


def arguments(flat: Flat, places: list[Flat]) -> list[Flat]:
    """DuIE's relations give an item for "subject" with "subject_type", and one for the object."""
    if "subject_type" not in flat or "subject" not in flat:
        return [flat | place for place in places]
    partners = {key: "{}_type{}{}".format(*key.partition(".")) for key in map(str, flat)}
    return [{"text": flat[key], "label": flat[of]} for key, of in partners.items() if of in flat]


def unreadable(item: Any) -> Malformed:
    forms = '{"start", "end", "label"}, {"text", "label"} or [start, end, label]'
    return Malformed(f"a span is {forms}, not {shown(item)}")
