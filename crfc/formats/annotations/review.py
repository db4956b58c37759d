"""Which records count: those that the right person finished, as far as their tool says."""

from collections.abc import Collection

from crfc.corpus.diagnostics import Diagnostics
from crfc.formats.annotations import label_studio
from crfc.formats.annotations.alignment import Dialect, Passage, Span
from crfc.formats.annotations.annotators import Annotators, EmptyRuns, LeftOut
from crfc.formats.annotations.choices import Choices
from crfc.formats.annotations.evidence import Evidence, is_filled
from crfc.formats.annotations.label_search import is_prodigy
from crfc.formats.annotations.layout import Layout
from crfc.formats.annotations.values import Malformed, Record, as_string, is_blank, is_list_of

ANNOTATOR_FIELDS = ("_annotator_id", "_session_id", "annotator", "annotator_id")


class Review:
    """Of one file. Its methods raise LeftOut for a record that does not count."""

    def __init__(self, choices: Choices, annotators: Annotators, diagnostics: Diagnostics) -> None:
        self._choices, self._annotators, self._diagnostics = choices, annotators, diagnostics
        self._empties = EmptyRuns()
        self._is_prodigy = self._is_flat_export = self._blank_is_empty = False
        self._annotator_field: str | None = None

    def learn(self, evidence: Evidence, layout: Layout) -> None:
        self._is_prodigy = is_prodigy(evidence)
        self._is_flat_export = label_studio.is_flat_export(evidence.names)
        self._annotator_field = next(filter(evidence.values, ANNOTATOR_FIELDS), None)
        # Where a table writes [] for a text with no entities, a blank cell means something else.
        cells = (record.get(name) for record in evidence.sample for name in layout.spans)
        self._blank_is_empty = self._choices.table and not any(c in ([], "[]") for c in cells)

    def is_finished(self, record: Record) -> bool:
        """Whether its tool vouches for the record, so that a lack of spans is meant."""
        if type(record) is label_studio.Task:
            if record.left_out and not self._choices.label_columns:
                raise LeftOut(*record.left_out.args)
            return not record.left_out
        if self._is_flat_export:
            if as_string(record.get("was_cancelled")).lower() in ("true", "1"):
                raise LeftOut("cancelled", "the task is cancelled")
            if is_blank(record.get("annotation_id")):
                raise LeftOut("unannotated", "the task is unannotated")
            return True
        if (answer := record.get("answer")) in ("reject", "ignore"):
            raise LeftOut("rejected", f'the answer is "{answer}"')
        if answer == "accept" and is_binary_task(record) and not self._choices.label_columns:
            raise Malformed(
                "the task says yes to a suggested span, as in Prodigy's ner.teach, so its text "
                "may have other entities; complete the annotations, or pass --label-column spans "
                "(label_column= in Python) if each task shows all the entities of its text"
            )
        return self._is_prodigy and answer == "accept"

    def check_annotator(self, record: Record, passage: Passage, layout: Layout) -> None:
        """For files that may have several records of one text."""
        is_doccano = layout.doccano and layout.id and any(map(record.get, layout.spans))
        if self._annotator_field or is_doccano:
            id = "" if self._is_prodigy else as_string(record.get(layout.id or ""))
            task = id, passage if isinstance(passage, str) else tuple(passage)
            may_repeat = not (self._is_flat_export or is_doccano)
            self._annotators.admit(task, record.get(self._annotator_field or ""), may_repeat)

    def wanted_spans(
        self, record: Record, place: str, spans: list[Span] | None, layout: Layout
    ) -> list[Span]:
        """`spans` is None if the record has no field for them, and nothing vouches for it."""
        if spans is None and not self._blank_is_empty:
            example = "write [] for a text with no entities"
            raise LeftOut("unannotated", f'there is no "{layout.spans[0]}" ({example})')
        if spans and spans[0].user is not None:
            spans = self._annotators.own_spans(spans)
        is_empty = not (spans or any(is_filled(record.get(name)) for name in layout.spans))
        self._empties.add(is_empty, place)
        if is_empty and self._choices.empty == "skip":
            raise LeftOut("no spans", "the record has no spans")
        return spans or []

    def finish(self, layout: Layout, dialects: list[Dialect], names: Collection[str]) -> None:
        """At the end of the file, whose records had fields with these names."""
        choices, empties, diagnostics = self._choices, self._empties, self._diagnostics
        self._annotators.check_wanted(choices.source, diagnostics)
        if not layout.spans or choices.empty:
            return
        if self._is_prodigy or self._is_flat_export or layout.is_tasks:
            is_other_task = (
                diagnostics.tallies[label_studio.IGNORED] or layout.spans[0] not in names
            )
            if is_other_task and empties.empties == empties.records > 0:
                message = (
                    "it is annotated, but not with spans; if its texts really have no entities, "
                    "pass --empty keep (empty= in Python)"
                )
                diagnostics.error("malformed", choices.source, message)
            return
        is_doccano = any(dialect.doccano for dialect in dialects)
        if not dialects:
            is_doccano = layout.doccano or layout.spans[0] in ("label", "labels")
        if is_doccano or self._blank_is_empty:
            diagnostics.tallies["records with no spans read as having no entities"] += (
                empties.empties
            )
            empties.check(diagnostics)


def is_binary_task(record: Record) -> bool:
    """Early versions of Prodigy name no view, but their suggestions have scores."""
    if "_view_id" in record:
        return bool(record["_view_id"] == "ner")
    spans = record.get("spans") or []
    return is_list_of(spans, dict) and any("score" in span for span in spans)
