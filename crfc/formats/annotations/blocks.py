"""A block of flat records as a Corpus, once their layout is known."""

from collections.abc import Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from _crfc.text.cells import Cells, pack_columns, pack_strings
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.labels import LabelColumns, Labelling, SpanLabels
from crfc.corpus.places import Places
from crfc.formats.annotations import document_fields
from crfc.formats.annotations.alignment import Dialect, RawRecord, aligned, infer_offset_convention
from crfc.formats.annotations.annotators import LeftOut
from crfc.formats.annotations.choices import Choices
from crfc.formats.annotations.evidence import Evidence
from crfc.formats.annotations.label_studio import check_not_address
from crfc.formats.annotations.layout import Layout
from crfc.formats.annotations.predictions import Predictions
from crfc.formats.annotations.quotations import located
from crfc.formats.annotations.record_parts import input_of, spans_of, tags_of
from crfc.formats.annotations.review import Review
from crfc.formats.annotations.shifts import check_not_shifted
from crfc.formats.annotations.span_items import Discontinuous
from crfc.formats.annotations.span_parser import SpanParser
from crfc.formats.annotations.values import Malformed, Placed, Record, is_blank, is_blank_row

OUTSIDE_SPANS = 'spans labelled "O" read as no entity'


class Parts:
    """What is kept of a block's records, in a list for each part."""

    def __init__(self) -> None:
        self.places: list[str] = []
        self.records: list[Record] = []
        self.passages: list[Any] = []
        self.features: list[Sequence[list[str]]] = []  # each record's further columns
        self.labels: list[Any] = []  # each record's spans, or its tags for each label column


class BlockReader:
    """Reads the blocks of one file, in order."""

    def __init__(
        self, layout: Layout, choices: Choices, review: Review, diagnostics: Diagnostics
    ) -> None:
        if not choices.labelled:
            layout.spans, layout.tags = [], []
        self.layout = layout
        self.names: dict[str, None] = {}  # of all fields so far
        self._choices, self._review, self._diagnostics = choices, review, diagnostics
        self._parsers = {
            name: SpanParser.of(name, layout.input.is_text, layout.doccano, choices)
            for name in layout.spans
        }
        self._predictions = Predictions(layout, diagnostics)
        self._document: Any = None  # of the last record
        self._has_documents = False
        self._place = ""
        self._marks_outside = False

    @property
    def dialects(self) -> list[Dialect]:
        return [each for parser in self._parsers.values() for each in parser.dialects.values()]

    def learn(self, evidence: Evidence) -> None:
        """From the sample, before it is read."""
        for name, parser in self._parsers.items():
            parser.learn((r[name], self.layout.input.passage(r)) for r in evidence.having(name))
        self._predictions.learn(evidence)
        self._review.learn(evidence, self.layout)

    def corpus(self, block: list[Placed]) -> Corpus:
        parts = self._bare_texts(block) or self._parts(block)
        records, name = parts.records, self.layout.id
        return Corpus(
            parts.passages if self.layout.input.is_text else packed_tokens(parts),
            self._labels(parts),
            self._choices.source,
            places=packed_places(parts.places),
            predicted=self._predictions.labels(parts.places, records, parts.passages),
            ids=[record.get(name) for record in records] if name else None,
            fields=self._fields(records),
            documents=self._documents(records),
            column_names=tuple(self.layout.features),
        )

    def _bare_texts(self, block: list[Placed]) -> Parts | None:
        """The quick way, where there is nothing to read but a sound text in each record."""
        layout, parts = self.layout, Parts()
        if layout.is_labelled or layout.is_tasks or not layout.input.is_text:
            return None
        parts.places, parts.records = (list(map(itemgetter(n), block)) for n in (0, 1))
        parts.passages = [record.get(layout.input.name) for record in parts.records]
        is_sound = set(map(type, parts.passages)) == {str}
        return parts if is_sound and all(map(str.strip, parts.passages)) else None

    def _parts(self, block: list[Placed]) -> Parts:
        parts, layout, table = Parts(), self.layout, self._choices.table
        for self._place, record in block:
            if table and is_blank_row(record):
                continue
            try:
                passage, features = input_of(record, layout, table)
                parts.labels.append(self._own_labels(record, passage))
            except LeftOut as reason:
                self._diagnostics.warn(reason.args[0], self._place, f"{reason.args[1]}; left out")
            except Malformed as error:
                self._diagnostics.error("malformed", self._place, str(error))
            else:
                parts.places.append(self._place)
                parts.records.append(record)
                parts.passages.append(passage)
                parts.features.append(features)
        return parts

    def _own_labels(self, record: Record, passage: Any) -> Any:
        layout, review, place = self.layout, self._review, self._place
        if not (layout.spans or layout.tags):
            return check_not_address(passage, ()) if layout.is_tasks else None
        is_finished = review.is_finished(record)
        review.check_annotator(record, passage, layout)
        if layout.tags:
            names = self._choices.label_names
            return [tags_of(record, name, len(passage), layout, names) for name in layout.tags]
        spans = spans_of(record, passage, layout, self._parsers, self._report)
        if spans is None and self._choices.table and is_blank(passage):  # such as a row of totals
            raise LeftOut("empty", "the row has no text")
        if is_finished or passage == []:
            spans = spans or []
            check_not_address(passage, (span.quote for span in spans))
        spans = review.wanted_spans(record, place, spans, layout)
        if None in map(itemgetter(0), spans):
            spans = located(spans, passage, place, self._diagnostics)
        return RawRecord(place, passage, spans, self._choices.offsets)

    def _report(self, fault: Malformed) -> None:
        kind = "discontinuous" if isinstance(fault, Discontinuous) else "malformed"
        self._diagnostics.bad_span(kind, self._place, str(fault))

    def _labels(self, parts: Parts) -> SpanLabels | LabelColumns | None:
        if self.layout.tags:
            columns = (list(map(itemgetter(n), parts.labels)) for n in range(len(self.layout.tags)))
            return LabelColumns(tuple(map(Labelling.of_lists, columns)))
        if not self.layout.spans:
            return None
        records: list[RawRecord] = parts.labels
        if not all(dialect.is_settled for dialect in self.dialects):
            self._marks_outside |= marks_outside(records)
            infer_offset_convention(records)
            check_not_shifted(records, self._diagnostics)
        for record in records if self._marks_outside else ():
            given, record.spans = len(record.spans), [s for s in record.spans if s.label != "O"]
            self._diagnostics.tallies[OUTSIDE_SPANS] += given - len(record.spans)
        if any(dialect.inclusive for dialect in self.dialects):
            count = sum(span.dialect.inclusive for record in records for span in record.spans)
            self._diagnostics.tallies["spans whose end offset was read as inclusive"] += count
        return SpanLabels.of_lists([aligned(record, self._diagnostics) for record in records])

    def _fields(self, records: list[Record]) -> dict[str, list[Any]]:
        """All that the records hold besides. A field of an earlier block is in each later one."""
        layout = self.layout
        self.names |= dict.fromkeys(chain.from_iterable(records))
        used = {layout.input.name, *layout.features, *layout.spans, *layout.tags}
        used |= {"id"} & {layout.id} | {"document"} & {layout.document} | self._predictions.fields
        fields = {}
        for name in self.names:
            if name not in used:
                shared: dict[str, str] = {}
                values = (record.get(name) for record in records)
                fields[name] = [shared.setdefault(v, v) if type(v) is str else v for v in values]
        return fields

    def _documents(self, records: list[Record]) -> dict[int, Any]:
        """The field may first appear after the sample."""
        if self.layout.input.is_text or not (records and document_fields.among(self.names)):
            return {}
        ids = document_fields.ids_of(records)
        self._has_documents |= bool(self.layout.document) or any(id is not None for id in ids)
        starts, self._document = document_fields.starts_of(ids, self._document), ids[-1]
        return starts if self._has_documents else {}


def marks_outside(records: list[RawRecord]) -> bool:
    """Whether "O" labels the text between entities. Among letters, as in PICO, it is a type."""
    labels = {span.label for record in records for span in record.spans}
    return len(labels) > 1 and {label for label in labels if len(label) == 1} == {"O"}


def packed_tokens(parts: Parts) -> Cells:
    tokens = pack_strings(*parts.passages)
    others = [pack_strings(*column) for column in zip(*parts.features, strict=True)]
    if not others:
        return tokens
    buffers = (cells.buffers() for cells in (tokens, *others))
    columns = [(np.frombuffer(at, np.int64), np.frombuffer(text, np.uint8)) for at, text in buffers]
    return pack_columns(columns, np.frombuffer(tokens.offsets, np.int64))


def packed_places(places: list[str]) -> Sequence[str]:
    """Without a string for each, if they differ only in a number at their end."""
    prefix = places[0].rstrip("0123456789") if places else ""
    numbers = [place.removeprefix(prefix) for place in places]
    if not (prefix.endswith(" ") and all(map(str.isdecimal, numbers))) or min(numbers)[0] == "0":
        return places
    return Places(
        [prefix], np.zeros(len(places), np.int32), np.fromiter(map(int, numbers), np.int64)
    )
