"""The spans in one field of a file's records, however a tool spells them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

from crfc.corpus.diagnostics import shown
from crfc.formats.annotations.alignment import Dialect, Passage, Span
from crfc.formats.annotations.choices import Choices
from crfc.formats.annotations.span_items import (
    Flat,
    flattened,
    items_of,
    unreadable,
)
from crfc.formats.annotations.span_roles import Example, roles_of
from crfc.formats.annotations.values import (
    Malformed,
    as_integer,
    is_blank,
    is_list_of,
    label_name,
    mentions,
    named,
)

MAX_SHAPES = 1000
GENERAL_WORDS = "entities spans label labels annotations tags"


class Shape(NamedTuple):
    """The `Roles` of items that have the same keys, and what else they say of a span."""

    start: Any
    end: Any
    length: Any
    label: Any
    quote: Any
    user: Any
    probability: Any
    dialect: Dialect


class SpanParser:
    """Reads one field of a file's records."""

    def __init__(
        self,
        field: str,
        in_text: bool,
        doccano: bool = False,
        label_names: Sequence[str] | None = None,
        default_label: str | None = None,
    ) -> None:
        self.default_label = default_label  # for spans that have none
        self._field, self._in_text, self._label_names = field, in_text, label_names
        self._doccano = doccano or field in ("label", "labels")
        self._shapes: dict[Any, Shape | None] = {}
        self._plain_shapes: dict[Any, Shape] = {}  # of items that need no flattening
        self._index_lists: set[str] = set()  # keys that list each index, not a start and an end
        self._labels: set[str] = set()  # those seen to be sound
        self.dialects: dict[tuple[Any, Any], Dialect] = {}

    @classmethod
    def of(cls, field: str, in_text: bool, doccano: bool, choices: Choices) -> Self:
        """A field that the user named, as "drugs" might be, lends its name to its spans."""
        is_named = choices.label_columns and not mentions(field, GENERAL_WORDS)
        return cls(field, in_text, doccano, choices.label_names, field if is_named else None)

    def learn(self, values: Iterable[tuple[Any, Passage]]) -> None:
        """Choose the shapes from many examples, where a single one might mislead."""
        items = []
        for value, passage in values:
            try:
                own = items_of(value, passage, self.default_label)[:20]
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
                for flat in flattened(item, self._index_lists):
                    groups[signature(flat)].append((flat, passage))
            except Malformed:
                continue
        self._shapes = {key: self._shape(examples[:200]) for key, examples in groups.items()}

    def spans(
        self, value: Any, passage: Passage, report: Callable[[Malformed], object]
    ) -> list[Span]:
        """A span for each label of each item. `report` gets what is wrong with an item."""
        spans: list[Span] = []
        is_items = type(value) is list and not (value and type(value[0]) is str)
        for item in value if is_items else items_of(value, passage, self.default_label):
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
        for flat in flattened(item, self._index_lists):
            if (key := signature(flat)) not in self._shapes:
                if len(self._shapes) > MAX_SHAPES:
                    self._shapes.clear()
                self._shapes[key] = self._shape([(flat, passage)])
            if not (shape := self._shapes[key]):
                raise self._unreadable(item, flat, passage)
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

    def _unreadable(self, item: Any, flat: Flat, passage: Passage) -> Malformed:
        if mentions(self._field, GENERAL_WORDS) or not roles_of(
            [(flat, passage)], self._in_text, False
        ):
            return unreadable(item)
        return Malformed(
            f'{shown(item)} has no label, unless you pass --label-column "{self._field}" to use '
            "that name as its label"
        )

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
        given = flat.get(shape.label, self.default_label)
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

    def _shape(self, examples: list[Example]) -> Shape | None:
        if not (roles := roles_of(examples, self._in_text, not self.default_label)):
            return None
        keys = [key for key in examples[0][0] if key not in roles]
        user = next(iter(named(keys, "user userid annotator")), None)
        chances = named(keys, "probability score confidence") if self._field == "predicted" else []
        return Shape(*roles, user, next(iter(chances), None), self._dialect(roles.start, roles.end))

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
