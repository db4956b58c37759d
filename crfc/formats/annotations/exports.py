"""JSON exports: our own form, doccano, Label Studio, CMeEE, and token lists."""

from typing import Any

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.formats.annotations import fields, label_studio
from crfc.formats.annotations.alignment import RawRecord, Span, align
from crfc.formats.annotations.json_values import Malformed, Record, objects


def read_json(
    text: str,
    source: str,
    diagnostics: Diagnostics,
    *,
    labelled: bool,
    annotator: str | int | None,
    offsets: str | None,
) -> Corpus:
    everything: list[RawRecord] = []
    annotated: list[RawRecord] = []
    tags: dict[RawRecord, list[str]] = {}
    tasks = label_studio.Tasks(annotator, diagnostics)
    inputs = fields.Inputs(prefer_text=offsets is not None)
    for place, record in objects(text, source, diagnostics):
        try:
            everything.append(document := RawRecord(place, inputs.of(record), [], offsets))
            if labelled and add_annotation(document, record, tasks, tags, diagnostics):
                annotated.append(document)
        except Malformed as error:
            diagnostics.error("malformed", place, str(error))
    tasks.check_annotator(source)
    if not labelled or (everything and not annotated):
        return corpus_of(everything, None, source)
    for document in annotated:
        if tags and document.sequence and document not in tags:
            message = "some records have spans and others a tag per token; use one kind in a file"
            diagnostics.error("malformed", document.place, message)
        if isinstance(document.sequence, str) != isinstance(annotated[0].sequence, str):
            message = 'some records have "text" and others "tokens"; use one kind in a file'
            diagnostics.error("malformed", document.place, message)
    if tags:
        tagged = [document for document in annotated if document in tags or not document.sequence]
        return corpus_of(tagged, [tags.get(document, []) for document in tagged], source)
    return corpus_of(annotated, align(annotated, diagnostics), source)


def add_annotation(
    document: RawRecord,
    record: Record,
    tasks: label_studio.Tasks,
    tags: dict[RawRecord, list[str]],
    diagnostics: Diagnostics,
) -> bool:
    """Add the record's spans to its document, or its tags to `tags`. False if it has neither."""
    sequence, place = document.sequence, document.place
    if label_studio.is_task(record):
        key, items = "spans", tasks.spans(record, place)
    elif isinstance(sequence, list) and (row := fields.tags_of(record, len(sequence))) is not None:
        tags[document] = row
        return True
    elif found := fields.span_list(record):
        key, items = found
    elif sequence == []:
        return True
    else:
        message = 'there is no "entities" field; left out (write [] for a text with no entities)'
        diagnostics.warn("unannotated", place, message)
        return False
    document.spans = well_formed(items or [], key, place, diagnostics)
    return items is not None


def well_formed(items: list[Any], key: str, place: str, diagnostics: Diagnostics) -> list[Span]:
    spans = []
    for item in items:
        try:
            spans += fields.spans_of(item, key)
        except Malformed as error:
            diagnostics.bad_span("malformed", place, str(error))
    return spans


def corpus_of(documents: list[RawRecord], labels: list[Any] | None, source: str) -> Corpus:
    sequences = [document.sequence for document in documents]
    return Corpus(sequences, labels, source, places=[document.place for document in documents])
