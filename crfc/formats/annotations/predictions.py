"""The "predicted" field that `crfc tag` adds to a record."""

from typing import Any

from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.labels import LabelColumns, Labelling, SpanLabels
from crfc.formats.annotations.alignment import (
    Found,
    Passage,
    RawRecord,
    aligned,
    infer_offset_convention,
)
from crfc.formats.annotations.evidence import Evidence, mostly
from crfc.formats.annotations.layout import Layout
from crfc.formats.annotations.own_form import PREDICTED, SPAN_KEYS
from crfc.formats.annotations.span_parser import SpanParser
from crfc.formats.annotations.values import Malformed, Record, decoded, is_list_of


class Predictions:
    """Reads the field as spans or as tags. If it is neither, it is a field like any other."""

    def __init__(self, layout: Layout, diagnostics: Diagnostics) -> None:
        self._layout, self._diagnostics = layout, diagnostics
        self._parser = SpanParser(PREDICTED, layout.input.is_text)
        self._kind: type[SpanLabels | LabelColumns] | None = None
        self._has_probabilities = False
        self.fields: set[str] = set()  # has the field, if writing the labels gives it back whole

    def learn(self, evidence: Evidence) -> None:
        labels = self._layout.spans + self._layout.tags
        if self._kind or PREDICTED not in evidence.names or PREDICTED in labels:
            return
        rows = [(r[PREDICTED], self._layout.input.passage(r)) for r in evidence.having(PREDICTED)]
        if all(is_list_of(value, dict, list) for value, _ in rows):
            self._parser.learn(rows)
            faults: list[Malformed] = []
            raws = [
                RawRecord("", p, self._parser.spans(v, p, faults.append), None) for v, p in rows
            ]
            if faults or any(span.start is None for raw in raws for span in raw.spans):
                return
            infer_offset_convention(raws)
            trial = Diagnostics(keep_going=True)
            for raw in raws:
                aligned(raw, trial)
            forms = {tuple(item) if isinstance(item, dict) else () for v, _ in rows for item in v}
            self._kind = None if trial.errors else SpanLabels
            self._has_probabilities = any("probability" in form for form in forms)
            if self._kind and len(forms) <= 1 and forms <= {SPAN_KEYS[:3], SPAN_KEYS}:
                self.fields = {PREDICTED}
        elif not self._layout.input.is_text and mostly(
            rows, lambda row: is_list_of(row[0], str) and len(row[0]) == len(row[1])
        ):
            self._kind, self.fields = LabelColumns, {PREDICTED}

    def labels(self, places: list[str], records: list[Record], passages: list[Passage]) -> Any:
        if self._kind is None:
            return None
        read = self._spans if self._kind is SpanLabels else self._tags
        rows: list[Any] = []
        for place, record, passage in zip(places, records, passages, strict=True):
            raw = RawRecord(place, passage, [], None)
            try:
                rows.append(read(decoded(record.get(PREDICTED)), raw))
            except Malformed as error:
                self._diagnostics.error("malformed", raw.place, f'in "{PREDICTED}", {error}')
                rows.append(read(None, raw))
        if self._kind is LabelColumns:
            return Labelling.of_lists(rows)
        spans = SpanLabels.of_lists(rows)
        if self._has_probabilities:
            return spans._replace(probabilities=spans.probabilities_or_ones)
        return spans

    def _spans(self, value: Any, raw: RawRecord) -> list[Found]:
        """A null prediction, as for a row that could not be tagged, has no entities."""
        faults: list[Malformed] = []
        spans = self._parser.spans(value or [], raw.sequence, faults.append)
        if faults or any(span.start is None for span in spans):
            raise faults[0] if faults else Malformed("a span has no offsets")
        return aligned(RawRecord(raw.place, raw.sequence, spans, None), self._diagnostics)

    def _tags(self, value: Any, raw: RawRecord) -> Any:
        count = len(raw.sequence)
        if value is not None and not (is_list_of(value, str) and len(value) == count):
            raise Malformed(f"each of the {count:,} tokens needs a label, unlike {shown(value)}")
        return ["O"] * count if value is None else value
