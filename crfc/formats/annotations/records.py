"""Records to corpora, whatever holds them: JSON, tables, frames, and the span formats.

The values are first made flat records. Rows that are a token or an entity each are regrouped. A
sample then decides the layout, and each block is read with it.
"""

import copy
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.entities import TokenRows
from crfc.errors import DataError
from crfc.formats.annotations import label_studio, nesting
from crfc.formats.annotations.alignment import Span
from crfc.formats.annotations.annotators import Annotators
from crfc.formats.annotations.blocks import BlockReader
from crfc.formats.annotations.choices import Choices
from crfc.formats.annotations.entity_rows import EntityTable, entity_table
from crfc.formats.annotations.evidence import Evidence
from crfc.formats.annotations.header import has_header
from crfc.formats.annotations.label_search import layout_of
from crfc.formats.annotations.layout import Layout
from crfc.formats.annotations.own_form import SPAN_KEYS, records_of
from crfc.formats.annotations.record_parts import input_of
from crfc.formats.annotations.review import Review
from crfc.formats.annotations.token_rows import TokenTable, token_table
from crfc.formats.annotations.values import (
    Malformed,
    Placed,
    Record,
    is_blank,
    is_blank_row,
    listing,
)

__all__ = [
    "Malformed",
    "RecordInputs",
    "has_header",
    "read_own_records",
    "read_records",
    "records_of",
]

SAMPLE_RECORDS, SAMPLE_CHARACTERS = 5000, 1 << 23

type Values = Sequence[tuple[str, Any]]  # each with its place


def read_records(
    blocks: Iterable[Values],
    source: str,
    options: Any,
    diagnostics: Diagnostics,
    table: bool = False,
) -> Iterator[Corpus]:
    """At least one Corpus, all of one kind. What concerns the whole file is checked at the end.

    `options` has those of `crfc.read` as attributes. In a `table`, cells may spell out lists.
    """
    choices = Choices.of(options, source, table)
    annotators = Annotators(choices.annotator)
    flat: Iterator[list[Placed]] = (
        flattened(block, choices, annotators, diagnostics)
        for block in unwrapped(blocks, diagnostics)
    )
    sample, evidence = sample_of(flat, choices)
    if rows := table_of_rows(evidence, choices):
        diagnostics.decisions.append(str(rows))
        flat, choices = rows.records(chain([sample], flat), diagnostics), rows.choices
        sample, evidence = sample_of(flat, choices)
    review = Review(choices, annotators, diagnostics)
    reader = BlockReader(first_layout(evidence, choices), choices, review, diagnostics)
    # Until some labels appear, what was read is held back, packed: the file may yet have them.
    held: list[Corpus] = []
    while sample or not held:
        reader.learn(evidence)
        held.append(reader.corpus(sample))
        if reader.layout.has_labels or not choices.labelled:
            break
        sample, evidence = sample_of(flat, choices)
        layout = first_layout(evidence, choices) if sample else reader.layout
        if layout.has_labels or layout.is_labelled > reader.layout.is_labelled:
            if not (reader.layout.spans and layout.spans):
                for place in chain.from_iterable(corpus.places or () for corpus in held):
                    diagnostics.warn("unannotated", place, "the record has no labels; left out")
                held = []
            reader = BlockReader(layout, choices, review, diagnostics)
    del sample, evidence
    if not reader.layout.is_labelled and reader.names:
        choices.fields(choices.label_columns, list(reader.names), "--label-column")
    diagnostics.decisions += decisions(reader.layout, bool(rows))
    while held:
        yield held.pop(0)
    yield from map(reader.corpus, filter(None, flat))
    review.finish(reader.layout, reader.dialects, reader.names)


def read_own_records(
    records: Iterable[Placed], source: str, options: Any, diagnostics: Diagnostics
) -> Iterator[Corpus]:
    """For the formats whose readers give each record an "id", a "text" and its "entities"."""
    names = {"column": "text", "id_column": None, "label_names": None}
    own = copy.replace(
        options, label_column=None if options.label_column is None else "auto", **names
    )

    def blocks() -> Iterator[Values]:
        block: list[Placed] = []
        size = 0
        for placed in records:
            if options.label_column is None and (spans := placed[1].get("entities")):
                placed[1]["entities"] = list(map(as_item, spans))  # they stay, as a mere field
            block.append(placed)
            if (size := size + len(placed[1]["text"]) + 100) >= SAMPLE_CHARACTERS // 16:
                yield block
                block, size = [], 0
        yield block

    return read_records(blocks(), source, own, diagnostics)


def as_item(span: Any) -> Any:
    return dict(zip(SPAN_KEYS, span[:4], strict=False)) if isinstance(span, Span) else span


def unwrapped(blocks: Iterable[Values], diagnostics: Diagnostics) -> Iterator[Values]:
    """The records inside a file's only value, if that is a wrapper."""
    rest = filter(None, blocks)
    first = next(rest, [])
    if len(first) == 1 and (second := next(rest, None)):
        first = [*first, *second]
    elif len(first) == 1:
        place, value = first[0]
        try:
            inner = nesting.wrapped_values(value)
        except Malformed as error:
            diagnostics.error("malformed", place, str(error))
            inner = []
        if inner is not None:
            file = place.rpartition(", ")[0] or place
            first = [(f"{file}, record {number}", each) for number, each in enumerate(inner, 1)]
    return chain([first], rest)


def flattened(
    block: Values, choices: Choices, annotators: Annotators, diagnostics: Diagnostics
) -> list[Placed]:
    records: list[Placed] = []
    for place, value in block:
        if type(value) is dict and "text" in value and "tokens" not in value:
            records.append((place, value))
            continue
        try:
            if value is None:
                diagnostics.warn("unannotated", place, "the record is null; left out")
                continue
            record = value if isinstance(value, dict) else nesting.from_list(value)
            if label_studio.is_task(record) and choices.labelled:
                record = label_studio.labelled(record, place, annotators, diagnostics)
            elif label_studio.is_task(record):
                record = label_studio.unlabelled(record)
            if nesting.is_nested(record) or (
                choices.labelled and nesting.has_tagged_tokens(record)
            ):
                records += [(place, each) for each in nesting.flat_records(record, place)]
            else:
                records.append((place, record))
        except Malformed as error:
            diagnostics.error("malformed", place, str(error))
    return records


def sample_of(blocks: Iterator[list[Placed]], choices: Choices) -> tuple[list[Placed], Evidence]:
    """The next blocks, as one."""
    sample: list[Placed] = []
    size = 0
    for block in filter(None, blocks):
        sample += block
        size += len(block) * len(str(block[-1][1]))
        if len(sample) >= SAMPLE_RECORDS or size >= SAMPLE_CHARACTERS:
            break
    return sample, Evidence((record for _, record in sample), choices.table)


def table_of_rows(evidence: Evidence, choices: Choices) -> TokenTable | EntityTable | None:
    """None if each row is a whole record."""
    if evidence.containers or evidence.encoded or not evidence.records:
        return None
    if any(isinstance(value, list | dict) for value in evidence.sample[0].values()):
        return None
    try:
        return token_table(evidence, choices) or entity_table(evidence, choices)
    except DataError:
        if choices.table or not (choices.columns or choices.label_columns):
            raise
        return None  # the field that an option names may appear only later


def first_layout(evidence: Evidence, choices: Choices) -> Layout:
    """Outside a table, the field that --label-column names may appear only later."""
    try:
        choices.fields(choices.label_columns, evidence.names, "--label-column")
    except DataError:
        if choices.table and evidence.names:
            raise
        layout = layout_of(evidence, copy.replace(choices, label_columns=(), labelled=False))
        return copy.replace(layout, spans=[], tags=[], has_labels=False)
    return layout_of(evidence, choices)


def decisions(layout: Layout, is_regrouped: bool) -> Iterator[str]:
    """What is worth saying about a layout: whatever is not as in crfc's own form."""
    source = layout.input
    labels = (layout.spans if layout.merges_spans else layout.spans[:1]) or layout.tags
    is_usual = source.name == ("text" if source.is_text else "tokens")
    if not (is_usual or is_regrouped):
        kind = "text" if source.is_text else source.splitter or "tokens"
        yield f'{kind} read from "{source.name}"'
    if not (is_regrouped or {*labels} <= {"entities", "tags", "label", "spans", "annotations"}):
        yield f"{'spans' if layout.spans else 'tags'} read from {listing(labels)}"
    if layout.features:
        yield f"further columns of the tokens: {listing(layout.features)}"
    if layout.answers:
        yield f"not used as features, since they hold labels: {listing(layout.answers)}"


class RecordInputs:
    """Takes the input from each record of a file that is to be tagged, as `read_records` would."""

    def __init__(self, sample: Sequence[Any], source: str, options: Any, table: bool = False):
        choices = Choices.of(options, source, table)
        self._choices = choices = copy.replace(choices, labelled=False, label_columns=())
        self._layout: Layout | None = None
        self._layouts: dict[tuple[str, ...], Layout] = {}  # for records unlike the sample
        self.columns: tuple[str, ...] = ()  # empty unless the input is just their values
        self.is_text, self.id_column = True, None
        records = [flat(each) for each in sample if isinstance(each, dict)]
        records = [each for each in records if not (table and is_blank_row(each))]
        evidence = Evidence(records, table)
        self.is_row_per_sequence = not (
            has_inner_records(sample) or table_of_rows(evidence, choices)
        )
        if not (records and self.is_row_per_sequence):
            return
        try:
            self._layout = layout = layout_of(evidence, choices)
        except DataError:
            if (
                table
            ):  # Elsewhere the next record may have other fields, so each answers for itself.
                raise
            return
        self.is_text, self.id_column = layout.input.is_text, layout.id
        names = (layout.input.name, *layout.features)
        is_nested = any(isinstance(each, label_studio.Task) for each in records)
        if not (is_nested or layout.input.splitter or layout.encoded.intersection(names)):
            self.columns = names

    def of(self, record: Record) -> str | TokenRows | None:
        """None for a null text. Raises Malformed."""
        layout = self._layout
        if self.columns and self.is_text and type(text := record.get(self.columns[0])) is str:
            return text
        record = flat(record)
        if layout is None or layout.input.name not in record:
            layout = self._own_layout(record)
        value = record.get(layout.input.name)
        if is_blank(value) and not (layout.input.is_text and isinstance(value, str)):
            return None
        passage, features = input_of(record, layout, self._choices.table)
        if isinstance(record, label_studio.Task):
            label_studio.check_not_address(passage, ())
        return passage if isinstance(passage, str) else list(zip(passage, *features, strict=True))

    def _own_layout(self, record: Record) -> Layout:
        if (names := tuple(record)) not in self._layouts:
            if not record:
                raise Malformed('the record needs "text" or "tokens", but is empty')
            choices = copy.replace(self._choices, source="the record")
            try:
                layout = layout_of(Evidence([record], choices.table), choices)
            except DataError as error:
                raise Malformed(str(error)) from None
            self._layouts = {names: layout}
        return self._layouts[names]


def flat(record: Record) -> Record:
    return label_studio.unlabelled(record) if label_studio.is_task(record) else record


def has_inner_records(sample: Sequence[Any]) -> bool:
    """Whether the values are pairs, wrappers or documents, as opposed to plain records."""
    try:
        first: Any = next((each for each in sample if each is not None), {})
        if not isinstance(first, dict):
            return bool(nesting.from_list(first))
        is_wrapper = len(sample) == 1 and nesting.wrapped_values(first) is not None
        return is_wrapper or nesting.is_nested(first)
    except Malformed:
        return False
