"""A block of flat records as a Corpus, once their layout is known."""

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from _crfc.text.cells import Cells, pack_rows, pack_strings
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.labels import LabelColumns, Labelling, SpanLabels
from crfc.corpus.places import Places
from crfc.formats.annotations import label_studio
from crfc.formats.annotations.alignment import (
    Passage,
    RawRecord,
    Span,
    aligned,
    infer_offset_convention,
)
from crfc.formats.annotations.annotators import Annotators, EmptyRuns, LeftOut
from crfc.formats.annotations.choices import Choices
from crfc.formats.annotations.evidence import Evidence, is_filled
from crfc.formats.annotations.label_search import is_prodigy
from crfc.formats.annotations.layout import SPLITTERS, Layout
from crfc.formats.annotations.predictions import Predictions
from crfc.formats.annotations.quotations import located
from crfc.formats.annotations.span_items import Discontinuous, typed_items
from crfc.formats.annotations.span_parser import SpanParser
from crfc.formats.annotations.values import (
    Malformed,
    Placed,
    Record,
    as_integer,
    as_string,
    decoded,
    is_blank,
    is_blank_row,
    is_encoded,
    is_list_of,
    label_name,
    listing,
    split_tags,
)

ANNOTATOR_FIELDS = ("_annotator_id", "_session_id", "annotator", "annotator_id")
SPAN_NAMES = ("entities", "spans")


class Parsed(NamedTuple):
    record: Record
    raw: RawRecord
    features: Sequence[list[str]]
    tags: Sequence[Sequence[str]]  # for each label column


def input_of(record: Record, layout: Layout, table: bool) -> tuple[Passage, list[list[str]]]:
    """The text, or else the tokens and their further columns."""
    name, is_text, splitter = layout.input
    if name not in record and is_text:  # doccano has used both names
        name = next((each for each in ("text", "data") if each in record), name)
    if name not in record:
        raise Malformed(missing_input(record, layout))
    value = decoded(record[name]) if name in layout.encoded else record[name]
    if is_text or splitter:
        if value is None or (table and not isinstance(value, list | dict | bytes)):
            value = as_string(value)
        if not isinstance(value, str):
            raise Malformed(f'"{name}" must be a string, not {shown(value)}')
        if not splitter:
            return value, []
        value = SPLITTERS[splitter](value)
    elif not is_list_of(value, str) and not (table and value is None):
        raise Malformed(f'"{name}" must be a list of strings, not {shown(value)}')
    tokens: list[str] = value or []
    return tokens, [per_token(record, each, len(tokens), layout) for each in layout.features]


def missing_input(record: Record, layout: Layout) -> str:
    if {"text", "tokens"} <= {*record, layout.input.name}:
        return 'some records have "text" and others "tokens"; use one kind in a file'
    return f'the record needs "{layout.input.name}" like the others, but has {listing(record)}'


def per_token(record: Record, name: str, count: int, layout: Layout) -> list[str]:
    value: Any = decoded(record.get(name)) if name in layout.encoded else record.get(name)
    if not count:
        return []
    if isinstance(value, str):
        value = value.split()
    elif value and is_list_of(value, int):
        value = list(map(str, value))
    if not is_list_of(value, str) or len(value) != count:
        raise Malformed(
            f'"{name}" must hold a string for each of the {count:,} tokens, not {shown(value)}'
        )
    return list(value)


class BlockReader:
    """Reads the blocks of one file, in order."""

    def __init__(
        self,
        layout: Layout,
        choices: Choices,
        annotators: Annotators,
        empties: EmptyRuns,
        diagnostics: Diagnostics,
    ) -> None:
        if not choices.labelled:
            layout.spans, layout.tags = [], []
        self.layout, self.choices, self.diagnostics = layout, choices, diagnostics
        self.annotators, self.empties = annotators, empties
        self.names: dict[str, None] = {}  # of all fields so far
        self.parsers = {
            name: SpanParser.of(name, layout.input.is_text, layout.doccano, choices)
            for name in layout.spans
        }
        self.predictions = Predictions(layout, diagnostics)
        self.is_prodigy = self.is_flat_export = self.blank_is_empty = False
        self.annotator_field: str | None = None
        self._document: Any = None  # of the last record
        self._place = ""

    def corpus(self, block: list[Placed], evidence: Evidence | None = None) -> Corpus:
        """`evidence` comes with a sample, and so with the first block."""
        if evidence:
            self._learn(evidence)
        kept: list[Parsed] = []
        for self._place, record in block:
            try:
                if not (self.choices.table and is_blank_row(record)):
                    kept.append(self._parsed(record))
            except LeftOut as reason:
                self.diagnostics.warn(reason.args[0], self._place, f"{reason.args[1]}; left out")
            except Malformed as error:
                self.diagnostics.error("malformed", self._place, str(error))
        raws = [each.raw for each in kept]
        labels: SpanLabels | LabelColumns | None = None
        if self.layout.spans:
            labels = self._span_labels(raws)
        elif self.layout.tags:
            columns = ([each.tags[n] for each in kept] for n in range(len(self.layout.tags)))
            labels = LabelColumns(tuple(map(Labelling.of_lists, columns)))
        records, name = [each.record for each in kept], self.layout.id
        predicted = self.predictions.labels(records, raws)
        return Corpus(
            self._sequences(kept),
            labels,
            self.choices.source,
            places=packed_places([raw.place for raw in raws]),
            ids=[record.get(name) for record in records] if name else None,
            fields=self._fields(records),
            predicted=predicted,
            documents=self._documents(records),
        )

    def _learn(self, evidence: Evidence) -> None:
        layout, names = self.layout, evidence.names
        for name, parser in self.parsers.items():
            parser.learn((r[name], layout.input.passage(r)) for r in evidence.having(name))
        self.predictions.learn(evidence)
        if layout.is_labelled:
            self.is_prodigy = is_prodigy(evidence)
            self.is_flat_export = label_studio.is_flat_export(names)
            self.annotator_field = next((n for n in ANNOTATOR_FIELDS if n in names), None)
        # Where a table writes [] for a text with no entities, a blank cell means something else.
        cells = (record.get(name) for record in evidence.sample for name in layout.spans)
        self.blank_is_empty = self.choices.table and not any(c in ([], "[]") for c in cells)

    def _parsed(self, record: Record) -> Parsed:
        layout, place = self.layout, self._place
        passage, features = input_of(record, layout, self.choices.table)
        raw = RawRecord(place, passage, [], self.choices.offsets)
        if not layout.is_labelled:
            if isinstance(record, label_studio.Task):
                label_studio.check_not_address(passage, ())
            return Parsed(record, raw, features, ())
        is_done = self._check_status(record)
        tags = [self._tags(record, name, len(passage)) for name in layout.tags]
        spans = self._spans(record, passage) if layout.spans else []
        if spans is None and not (is_done or self.blank_is_empty or passage == []):
            example = "write [] for a text with no entities"
            raise LeftOut("unannotated", f'there is no "{layout.spans[0]}" ({example})')
        spans = spans or []
        if spans and spans[0].user is not None:
            spans = self.annotators.own_spans(spans)
        if self.annotator_field or (layout.doccano and layout.id and spans):
            task = as_string(record.get(layout.id or "")) * (not self.is_prodigy), *passage
            may_repeat = not (self.is_flat_export or (layout.doccano and layout.id))
            self.annotators.admit(task, record.get(self.annotator_field or ""), may_repeat)
        if is_done:
            label_studio.check_not_address(passage, (span.quote for span in spans))
        if layout.spans:
            is_empty = (
                not any(is_filled(record.get(name)) for name in layout.spans)
                if not spans
                else False
            )
            self.empties.add(is_empty, place)
            if is_empty and self.choices.empty == "skip":
                raise LeftOut("no spans", "the record has no spans")
        if None in map(itemgetter(0), spans):
            spans = located(spans, passage, place, self.diagnostics)
        raw.spans = spans
        return Parsed(record, raw, features, tags)

    def _check_status(self, record: Record) -> bool:
        """Whether its tool vouches that someone finished the record. May raise LeftOut."""
        if isinstance(record, label_studio.Task):
            if record.left_out and not self.choices.label_columns:
                raise LeftOut(*record.left_out.args)
            return not record.left_out
        if self.is_flat_export:
            if as_string(record.get("was_cancelled")).lower() in ("true", "1"):
                raise LeftOut("cancelled", "the task is cancelled")
            if is_blank(record.get("annotation_id")):
                raise LeftOut("unannotated", "the task is unannotated")
            return True
        if (answer := record.get("answer")) in ("reject", "ignore"):
            raise LeftOut("rejected", f'the answer is "{answer}"')
        return self.is_prodigy and answer == "accept"

    def _spans(self, record: Record, passage: Passage) -> list[Span] | None:
        """None if the record has none of the fields."""
        result, source = None, ""
        for name, parser in self.parsers.items():
            value = record.get(name)
            if type(value) is not list:
                if isinstance(value, str) and (name in self.layout.encoded or is_encoded(value)):
                    value = decoded(value)
                if is_blank(value):
                    continue
                is_typed = isinstance(value, str) and (parser.default_label or typed_items(value))
                if not (is_typed or isinstance(value, list | tuple | dict)):
                    raise Malformed(f'"{name}" must be a list of spans, not {shown(value)}')
            spans = parser.spans(value, passage, self._report)
            if not result or self.layout.merges_spans:
                result, source = (result or []) + spans, name
            elif spans and {span[:3] for span in spans} != {span[:3] for span in result}:
                raise Malformed(
                    f'"{source}" and "{name}" hold different spans; name the right one with '
                    "--label-column (label_column= in Python)"
                )
        if result is None and not isinstance(passage, str) and is_filled(record.get("tags")):
            raise Malformed(
                "some records have spans and others a tag per token; use one kind in a file"
            )
        return result

    def _report(self, fault: Malformed) -> None:
        kind = "discontinuous" if isinstance(fault, Discontinuous) else "malformed"
        self.diagnostics.bad_span(kind, self._place, str(fault))

    def _tags(self, record: Record, name: str, count: int) -> list[str]:
        value = decoded(record.get(name)) if name in self.layout.encoded else record.get(name)
        if count and is_blank(value):
            if any(record.get(key) is not None for key in SPAN_NAMES):
                raise Malformed(
                    "some records have spans and others a tag per token; use one kind in a file"
                )
            raise LeftOut("unannotated", f'there is no "{name}"')
        names = self.choices.label_names
        tags = split_tags(value) if isinstance(value, str) else value if count else value or []
        if not isinstance(tags, list | tuple):
            tags = [tags]
        if len(tags) != count:
            raise Malformed(
                f'"{name}" must hold a label for each of the {count:,} tokens, but has '
                f"{len(tags):,}: {shown(value)}"
            )
        if is_list_of(tags, str) and not (names or isinstance(value, str)):
            if "" in tags:
                raise Malformed(f'token {tags.index("") + 1} has no label in "{name}"')
            return list(tags)
        meanings: dict[Any, Any] = {}
        for tag in dict.fromkeys(tags if is_list_of(tags, str, int, float) else [None]):
            if (number := as_integer(tag)) is None and not (isinstance(tag, str) and tag):
                raise Malformed(f'"{name}" must hold a label for each token, not {shown(value)}')
            is_stray = (
                isinstance(tag, str) and not names and not all(map(str.isdecimal, map(str, tags)))
            )
            meanings[tag] = tag if number is None or is_stray else label_name(number, names)
        return list(map(meanings.__getitem__, tags))

    def _span_labels(self, records: list[RawRecord]) -> SpanLabels:
        dialects = [each for parser in self.parsers.values() for each in parser.dialects.values()]
        if not all(dialect.is_settled for dialect in dialects):
            infer_offset_convention(records)
        if any(dialect.inclusive for dialect in dialects):
            count = sum(span.dialect.inclusive for record in records for span in record.spans)
            self.diagnostics.tallies["spans whose end offset was read as inclusive"] += count
        return SpanLabels.of_lists([aligned(record, self.diagnostics) for record in records])

    def _sequences(self, kept: list[Parsed]) -> list[Any] | Cells:
        passages = [each.raw.sequence for each in kept]
        if self.layout.input.is_text:
            return passages
        if not self.layout.features:
            return pack_strings(*passages)
        rows = [list(zip(each.raw.sequence, *each.features, strict=True)) for each in kept]
        return pack_rows(rows, 1 + len(self.layout.features), True)

    def _fields(self, records: list[Record]) -> dict[str, list[Any]]:
        """All that the records hold besides. A field of an earlier block is in each later one."""
        layout = self.layout
        self.names |= dict.fromkeys(chain.from_iterable(records))
        used = {layout.input.name, *layout.features, *layout.spans, *layout.tags}
        used |= {"id"} & {layout.id} | {"document"} & {layout.document} | self.predictions.fields
        fields = {}
        for name in self.names:
            if name not in used:
                shared: dict[str, str] = {}
                values = (record.get(name) for record in records)
                fields[name] = [shared.setdefault(v, v) if type(v) is str else v for v in values]
        return fields

    def _documents(self, records: list[Record]) -> dict[int, Any]:
        starts = {}
        for index, record in enumerate(records if (name := self.layout.document) else ()):
            document = record.get(name or "")
            if document is None or document != self._document:
                starts[index] = self._document = document
        return starts

    def check_empty_records(self) -> None:
        """At the end of the file."""
        layout, empties, diagnostics = self.layout, self.empties, self.diagnostics
        if not layout.spans or self.choices.empty:
            return
        is_vouched = self.is_prodigy or self.is_flat_export or layout.is_tasks
        if is_vouched:
            looks_labelled = (
                diagnostics.tallies[label_studio.IGNORED]
                or "label" in self.names.keys() - layout.spans
            )
            if looks_labelled and empties.empties == empties.records > 0:
                message = (
                    "it is annotated, but not with spans; if its texts really have no entities, "
                    "pass --empty keep (empty= in Python)"
                )
                diagnostics.error("malformed", self.choices.source, message)
            return
        dialects = [each for parser in self.parsers.values() for each in parser.dialects.values()]
        is_doccano = any(dialect.doccano for dialect in dialects)
        if not dialects:
            is_doccano = layout.doccano or layout.spans[0] in ("label", "labels")
        if is_doccano or self.blank_is_empty:
            diagnostics.tallies["records with no spans read as having no entities"] += (
                empties.empties
            )
            empties.check(diagnostics)


def packed_places(places: list[str]) -> Sequence[str]:
    """Without a string for each, if they differ only in a number at their end."""
    prefix = places[0].rstrip("0123456789") if places else ""
    numbers = [place.removeprefix(prefix) for place in places]
    if not all(map(str.isdecimal, numbers)) or any(number[0] == "0" for number in numbers):
        return places
    return Places([prefix], np.zeros(len(places), np.int32), np.array(numbers, np.int64))
