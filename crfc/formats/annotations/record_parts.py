"""One record's text, tokens, tags and spans, each checked against the file's layout."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from crfc.corpus.diagnostics import shown
from crfc.formats.annotations.alignment import Passage, Span
from crfc.formats.annotations.annotators import LeftOut
from crfc.formats.annotations.choices import flag
from crfc.formats.annotations.layout import SPLITTERS, Layout
from crfc.formats.annotations.span_items import typed_items
from crfc.formats.annotations.span_parser import SpanParser
from crfc.formats.annotations.values import (
    Malformed,
    Record,
    as_integer,
    as_string,
    decoded,
    is_blank,
    is_encoded,
    is_list_of,
    is_strings,
    label_name,
    listing,
    split_tags,
)

MIXED_LABELS = "some records have spans and others a tag per token; use one kind in a file"


def value_of(record: Record, name: str, layout: Layout) -> Any:
    return decoded(record.get(name)) if name in layout.encoded else record.get(name)


def input_of(record: Record, layout: Layout, table: bool) -> tuple[Passage, list[list[str]]]:
    """The text, or else the tokens and their further columns."""
    name, is_text, splitter = layout.input
    if name not in record and is_text:  # doccano has used both names
        name = next((each for each in ("text", "data") if each in record), name)
    if name not in record:
        if {"text", "tokens"} <= {*record, name}:
            raise Malformed('some records have "text" and others "tokens"; use one kind in a file')
        raise Malformed(f'the record needs "{name}" like the others, but has {listing(record)}')
    value = value_of(record, name, layout)
    if is_text or splitter:
        if value is None or (table and not isinstance(value, str | list | dict | bytes)):
            value = as_string(value)
        if not isinstance(value, str):
            raise Malformed(f'"{name}" must be a string, not {shown(value)}')
        if not splitter:
            return value, []
        value = SPLITTERS[splitter](value)
    elif not is_strings(value) and not (table and value is None):
        raise Malformed(f'"{name}" must be a list of strings, not {shown(value)}')
    tokens: list[str] = value or []
    return tokens, [column_of(record, each, len(tokens), layout) for each in layout.features]


def column_of(record: Record, name: str, count: int, layout: Layout) -> list[str]:
    value = value_of(record, name, layout) if count else []
    if not is_strings(value):
        is_numbers = is_list_of(value, int)
        value = (
            value.split() if isinstance(value, str) else [*map(str, value)] if is_numbers else ()
        )
    if len(value) != count:
        given = shown(record.get(name))
        raise Malformed(
            f'"{name}" must hold a string for each of the {count:,} tokens, not {given}'
        )
    column: list[str] = value
    return column


def tags_of(
    record: Record, name: str, count: int, layout: Layout, names: Sequence[str] | None
) -> Sequence[str]:
    """`names` are those of labels that are numbers."""
    value = value_of(record, name, layout)
    if not names and is_strings(value) and len(value) == count and "" not in value:
        return list(value)
    if is_blank(value):
        if count and any(record.get(key) is not None for key in ("entities", "spans")):
            raise Malformed(MIXED_LABELS)
        if count:
            raise LeftOut("unannotated", f'there is no "{name}"')
        return []
    tags = split_tags(value) if isinstance(value, str) else value
    if not is_list_of(tags, str, int, float):
        raise Malformed(f'"{name}" must hold a label for each token, not {shown(value)}')
    if len(tags) != count:
        raise Malformed(
            f'"{name}" must hold a label for each of the {count:,} tokens, but has '
            f"{len(tags):,}: {shown(value)}"
        )
    numbers = {tag: as_integer(tag) for tag in tags}
    # Among names, a number is a stray label, which the check of the whole file reports.
    are_numbers = bool(names) or None not in numbers.values()
    meanings = {}
    for tag, number in numbers.items():
        if is_blank(tag):
            raise Malformed(f'token {tags.index(tag) + 1} has no label in "{name}"')
        meanings[tag] = (
            label_name(number, names) if are_numbers and number is not None else str(tag)
        )
    return list(map(meanings.__getitem__, tags))


def spans_of(
    record: Record,
    passage: Passage,
    layout: Layout,
    parsers: Mapping[str, SpanParser],
    report: Callable[[Malformed], object],
) -> list[Span] | None:
    """None if the record has none of the fields. `report` gets what is wrong with a span."""
    result, source = None, ""
    for name, parser in parsers.items():
        if (value := record.get(name)) is None:
            continue
        if type(value) is not list:
            value = decoded(value) if name in layout.encoded or is_encoded(value) else value
            if is_blank(value):
                continue
            is_typed = isinstance(value, str) and (parser.default_label or typed_items(value))
            if not (is_typed or isinstance(value, list | tuple | dict)):
                raise Malformed(f'"{name}" must be a list of spans, not {shown(value)}')
        spans = parser.spans(value, passage, report)
        if not result:
            result, source = spans, name
        elif layout.merges_spans:
            result += spans
        elif spans and {span[:3] for span in spans} != {span[:3] for span in result}:
            raise Malformed(
                f'"{source}" and "{name}" hold different spans; name the right one with '
                f"{flag('label_column')}"
            )
    if result is None and not isinstance(passage, str) and record.get("tags"):
        raise Malformed(MIXED_LABELS)
    return result
