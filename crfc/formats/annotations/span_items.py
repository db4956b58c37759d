"""The spans in one field of a record, however a tool spells them.

A field holds items. An item is flattened to named values, and a `Shape` says which of those are
the offsets, the label and the quoted text. Shapes go by known names, and else by the values.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise, permutations
from typing import Any, NamedTuple

from crfc.corpus.diagnostics import shown
from crfc.corpus.labels import text_of
from crfc.formats.annotations.alignment import Dialect, Passage, Span
from crfc.formats.annotations.values import (
    Malformed,
    as_integer,
    is_blank,
    is_list_of,
    label_name,
    mentions,
    named,
    words_of,
)

type Flat = dict[Any, Any]
type Example = tuple[Flat, Passage]

STARTS = "start begin beg from 起始位置 开始位置 起始 开始"
ENDS = "end stop to upto until last 结束位置 终止位置 结束"
LABELS = (
    "label type labels entitytype labeltype entitygroup entitylabel tag category class "
    "实体类型 实体类别 类型 类别 标签"
)
QUOTES = "text entity mention quote surface entitytext spantext 实体"
LOOSE_QUOTES = "name word value span phrase term entityname string str 实体名称"
TOKEN_WORDS = "token tok word"
MAX_SHAPES = 1000
TYPED_SPANS = (
    re.compile(r"(?P<label>\w[\w -]{0,30})[:：]\s*(?P<text>.+)"),
    re.compile(r"(?P<text>.*\S)\s*[(（](?P<label>\w[\w -]{0,30})[)）]"),
)


class Discontinuous(Malformed):
    """A span in several fragments."""


class Shape(NamedTuple):
    """The keys of a flat item's parts. Without `start`, its quoted text must be searched for."""

    start: Any
    end: Any
    length: Any
    label: Any
    quote: Any
    user: Any
    probability: Any
    dialect: Dialect


def items_of(value: Any, passage: Passage) -> Sequence[Any]:
    """The items of a list, or of a dict that is keyed by label, by quoted text or by part."""
    if isinstance(value, list | tuple):
        return value
    if isinstance(value, str) and (typed := typed_items(value)):
        return typed
    if not isinstance(value, dict):
        raise Malformed(f"the spans must be a list, not {shown(value)}")
    if inner := named(value, "entities spans"):
        return items_of(value[inner[0]] or [], passage)
    if named(value, LABELS) and (key_for(value, STARTS, True) or named(value, QUOTES)):
        if not all(isinstance(column, list) for column in value.values()):
            return [value]
        if len(set(map(len, value.values()))) == 1:  # Hugging Face keeps a list for each part
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    return [item for key, each in value.items() for item in keyed_items(str(key), each, passage)]


def typed_items(cell: str) -> list[Flat] | None:
    """As people type them in a cell: "Drug: zorvex | Sign: rash", or "zorvex (Drug); rash (Sign)"."""
    parts = [part.strip() for part in re.split(r"[|;；\n]", cell) if part.strip()]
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


def agreement(examples: list[Example], start: Any, end: Any, quote: Any) -> float:
    """The share of examples in which `quote` could be the text that the offsets mark."""

    def agrees(flat: Flat, passage: Passage) -> bool:
        if not isinstance(text := flat[quote], str) or not text:
            return False
        first, last = as_integer(flat.get(start)), as_integer(flat.get(end))
        if isinstance(passage, str):
            fits = first is None or last is None or abs(last - first - len(text)) <= 2
            return fits and text in passage
        if first is None or last is None:
            return "".join(text.split()) in "".join(passage)
        readings = (text_of(passage, first, last + n).replace(" ", "") for n in (0, 1))
        return text.replace(" ", "") in readings

    return sum(agrees(*example) for example in examples) / len(examples)


class SpanParser:
    """Reads one field of a file's records."""

    def __init__(
        self, field: str, in_text: bool, doccano: bool, label_names: Sequence[str] | None
    ) -> None:
        self._field, self._in_text, self._label_names = field, in_text, label_names
        self._doccano = doccano or field in ("label", "labels")
        self._shapes: dict[Any, Shape | None] = {}
        self._plain_shapes: dict[Any, Shape] = {}  # of items that need no flattening
        self._index_lists: set[str] = set()  # keys that list each index, not a start and an end
        self._labels: set[str] = set()  # those seen to be sound
        self.dialects: dict[tuple[Any, Any], Dialect] = {}

    def learn(self, values: Iterable[tuple[Any, Passage]]) -> None:
        """Choose the shapes from many examples, where a single one might mislead."""
        items = []
        for value, passage in values:
            try:
                own = items_of(value, passage)[:20]
                items += [(item, passage) for item in own if not isinstance(item, Span)]
            except Malformed:
                continue
        for item, _ in items:
            for key, value in item.items() if isinstance(item, dict) else ():
                if is_list_of(value, int) and len(value) not in (0, 2):
                    self._index_lists.add(key)
        groups: dict[Any, list[Example]] = defaultdict(list)
        for item, passage in items:
            try:
                for flat in self._flattened(item):
                    groups[signature(flat)].append((flat, passage))
            except Malformed:
                continue
        self._shapes = {key: self._shape(examples[:200]) for key, examples in groups.items()}

    def spans(
        self, value: Any, passage: Passage, report: Callable[[Malformed], object]
    ) -> list[Span]:
        """A span for each label of each item. `report` gets what is wrong with an item."""
        spans: list[Span] = []
        for item in value if type(value) is list else items_of(value, passage):
            kind = type(item)
            key = tuple(item) if kind is dict else tuple(map(type, item)) if kind is list else None
            if shape := self._plain_shapes.get(key):
                start, end, label = item[shape.start], item[shape.end], item[shape.label]
                quote = None if shape.quote is None else item[shape.quote]
                chance = 1.0 if shape.probability is None else item[shape.probability]
                if (
                    type(start) is type(end) is int
                    and type(label) is str
                    and label in self._labels
                    and (quote is None or type(quote) is str)
                    and type(chance) is float
                ):
                    members = (start, end, label, quote or None, shape.dialect, None, None, chance)
                    spans.append(tuple.__new__(Span, members))  # Span() would run Python code
                    continue
            try:
                spans += self._item_spans(item, key, passage)
            except Malformed as error:
                report(error)
        return spans

    def _item_spans(self, item: Any, item_key: Any, passage: Passage) -> list[Span]:
        if isinstance(item, Span):
            return [item._replace(dialect=self._dialect("start", "end"))]
        spans: list[Span] = []
        for flat in self._flattened(item):
            if (key := signature(flat)) not in self._shapes:
                if len(self._shapes) > MAX_SHAPES:
                    self._shapes.clear()
                self._shapes[key] = self._shape([(flat, passage)])
            if not (shape := self._shapes[key]):
                raise unreadable(item)
            if flat.get("answer") in ("reject", "ignore"):  # Prodigy can judge single spans
                continue
            spans += self._spans_of(flat, shape, item)
            own = item if isinstance(item, dict) else range(len(item))
            is_plain = all(part in own for part in (shape.start, shape.end, shape.label))
            is_plain &= all(
                part is None or part in own for part in (shape.quote, shape.probability)
            )
            is_plain &= shape.user is None and "answer" not in flat
            if is_plain and item_key and len(self._plain_shapes) < MAX_SHAPES:
                self._plain_shapes[item_key] = shape
        return spans

    def _spans_of(self, flat: Flat, shape: Shape, item: Any) -> Iterator[Span]:
        quote = flat.get(shape.quote)
        if not (is_blank(quote) or isinstance(quote, str)):
            raise Malformed(f"the quoted text of {shown(item)} must be a string")
        quote = quote if isinstance(quote, str) and quote else None
        keys = [key for key in (shape.start, shape.end, shape.length) if key is not None]
        if quote and all(is_blank(flat[key]) for key in keys):
            start = end = None
        elif not keys or None in (numbers := [as_integer(flat[key]) for key in keys]):
            raise Malformed(f"the start and end of {shown(item)} must be whole numbers")
        elif shape.end is not None:
            start, end = numbers[:2]
        elif shape.length is not None:
            start, end = numbers[0], sum(filter(None, numbers))
        else:
            size = len(quote or "") if self._in_text else len((quote or "").split())
            start, end = numbers[0], (numbers[0] or 0) + size
        user, chance = flat.get(shape.user), flat.get(shape.probability)
        user = None if user is None else str(user)
        chance = float(chance) if isinstance(chance, int | float) and 0 <= chance <= 1 else 1.0
        given = flat[shape.label]
        for label in given if isinstance(given, list) and given else [given]:
            name = self._label(label, shape, item)
            yield Span(start, end, name, quote, shape.dialect, None, user, chance)

    def _label(self, label: Any, shape: Shape, item: Any) -> str:
        if isinstance(label, list) and label:  # the path to a leaf of a taxonomy
            label = label[-1]
        if self._label_names and (number := as_integer(label)) is not None:
            return label_name(number, self._label_names)
        if type(label) is int:
            # Early versions of doccano export the label's id, and its name nowhere.
            return str(label) if shape.dialect.doccano else label_name(label, None)
        if not isinstance(label, str) or not label.strip() or "\0" in label:
            raise Malformed(f"{shown(item)} needs a label that is a non-empty string")
        self._labels.add(label.strip())
        return label.strip()

    def _flattened(self, item: Any, prefix: str = "") -> list[Flat]:
        """Nested values get names such as "where.from". An item may list several places."""
        if not isinstance(item, dict | list | tuple) or prefix.count(".") > 3:
            raise unreadable(item)
        flat: Flat = {}
        places: list[Flat] = [{}]
        for key, value in item.items() if isinstance(item, dict) else enumerate(item):
            name = f"{prefix}{key}" if prefix else key
            if isinstance(value, dict):
                if prefix.count(".") < 3:
                    flat |= self._flattened(value, f"{name}.")[0]
            elif not (isinstance(value, list | tuple) and value) or mentions(key, "label labels"):
                flat[name] = value
            elif is_list_of(value, int):
                flat |= self._range(name, value)
            elif all(is_list_of(pair, int) and len(pair) == 2 for pair in value):
                places = [self._range(name, pair) for pair in value]
            elif is_list_of(value, dict) and key_for(value[0], f"{STARTS} offset", True):
                places = [self._flattened(each, f"{name}.")[0] for each in value]
            else:
                flat[name] = value[0] if len(value) == 1 and key == "text" else value
        if len(places) > 1 and not any(
            isinstance((flat | places[0])[key], str) for key in last_parts(flat | places[0], QUOTES)
        ):
            raise Discontinuous(f"the span {shown(item)} is discontinuous")
        return [flat | place for place in places] if prefix else arguments(flat, places)

    def _range(self, name: Any, indices: Sequence[int]) -> Flat:
        if len(indices) == 2 and name not in self._index_lists:
            return {f"{name}.start": indices[0], f"{name}.end": indices[1]}
        if all(after == before + 1 for before, after in pairwise(indices)):
            return {f"{name}.start": indices[0], f"{name}.last": indices[-1]}
        if mentions(name, "index indices indexes offset offsets span"):
            raise Discontinuous(f"the span {shown(indices)} is discontinuous")
        return {}

    def _shape(self, examples: list[Example]) -> Shape | None:
        first = examples[0][0]
        start, end, length = self._offset_keys(examples)
        others = [key for key in first if key not in (start, end, length)]
        users = named(others, "user userid annotator")
        chances = (
            named(others, "probability score confidence") if self._field == "predicted" else []
        )
        strings = [key for key in others if isinstance(first[key], str) and key not in users]
        labels = last_parts(others, LABELS)
        labels += [key for key in others if str(key).endswith(("labels", "taxonomy"))]
        # "entity" is the quoted text in CMeEE, but the label in Rasa, whose "value" is a synonym.
        if not labels and "entity" in others and agreement(examples, start, end, "entity") < 0.5:
            labels, strings = ["entity"], [key for key in strings if key != "value"]
        quotes = last_parts((key for key in others if key not in labels[:1]), QUOTES)
        if not quotes and (labels or len(strings) > 1):
            candidates = [key for key in strings if key not in labels]
            shares = {key: agreement(examples, start, end, key) for key in candidates}
            enough = 0.5 if start is None or 0 in first else 0.9
            ranked = sorted(shares, key=shares.__getitem__, reverse=True)
            quotes = [key for key in ranked if shares[key] >= enough]
            quotes = quotes or (named(candidates, LOOSE_QUOTES) if start is None else [])
        if not labels:
            rest = [key for key in strings if key not in quotes[:1] and not mentions(key, "id")]
            hinted = [key for key in rest if mentions(key, "label type tag class category")]
            labels = hinted or (rest if len(rest) == 1 or 0 in first else [])
        if not labels and (start, end, len(first)) == (0, 1, 3):
            labels = [2]
        has_end = end is not None or length is not None
        if not labels or not (quotes or (start is not None and has_end)):
            return None
        quote, user, chance = (keys[0] if keys else None for keys in (quotes, users, chances))
        return Shape(start, end, length, labels[0], quote, user, chance, self._dialect(start, end))

    def _offset_keys(self, examples: list[Example]) -> tuple[Any, Any, Any]:
        """Those of the start, and of the end or the length."""
        first = examples[0][0]
        start, end = (key_for(first, words, self._in_text) for words in (STARTS, ENDS))
        numbers = [key for key, value in first.items() if as_integer(value) is not None]
        if start is None:
            start = next(iter(last_parts(numbers, "offset pos position index idx")), None)
        if start is not None:
            lengths = last_parts(numbers, "length len size") if end is None else []
            return start, end, lengths[0] if lengths else None
        if 0 in first:  # a list, where a token such as "12" may stand beside the offsets
            numbers = [key for key in numbers if not isinstance(first[key], str)] or numbers
            is_span = len(numbers) == 2 or len(numbers) == len(first) == 3
            if len(first) == 3 and isinstance(first[2], str) and not isinstance(first[0], str):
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

    def _dialect(self, start: Any, end: Any) -> Dialect:
        if (start, end) not in self.dialects:
            is_list = isinstance(end, int)
            # CMeEE, Prodigy's tokens and DataTurks; then DyGIE's and GLiNER's lists.
            inclusive = end in ("end_idx", "token_end", "points.end") or mentions(end, "last")
            inclusive |= is_list and not self._in_text and self._field == "ner"
            doccano = self._in_text and (end == "end_offset" or (is_list and self._doccano))
            self.dialects[start, end] = Dialect(inclusive, doccano)
        return self.dialects[start, end]


def signature(flat: Flat) -> tuple[Any, ...]:
    """What items of one shape share: their keys, and in a list also their types."""
    return (*flat, *map(type, flat.values())) if 0 in flat else tuple(flat)


def arguments(flat: Flat, places: list[Flat]) -> list[Flat]:
    """DuIE's relations give an item for "subject" with "subject_type", and one for the object."""
    if "subject_type" not in flat or "subject" not in flat:
        return [flat | place for place in places]
    partners = {key: "{}_type{}{}".format(*key.partition(".")) for key in map(str, flat)}
    return [{"text": flat[key], "label": flat[of]} for key, of in partners.items() if of in flat]


def unreadable(item: Any) -> Malformed:
    forms = '{"start", "end", "label"}, {"text", "label"} or [start, end, label]'
    return Malformed(f"a span is {forms}, not {shown(item)}")
