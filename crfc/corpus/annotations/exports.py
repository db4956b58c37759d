"""JSON exports: our own form, doccano, Label Studio, CMeEE, and token lists."""

from typing import Any

from crfc.corpus.annotations import fields, label_studio
from crfc.corpus.annotations.alignment import Document, Span, align
from crfc.corpus.annotations.json_values import Malformed, Record, objects
from crfc.corpus.corpus import Corpus
from crfc.corpus.findings import Findings


def read_json(
    text: str,
    source: str,
    findings: Findings,
    *,
    labelled: bool,
    annotator: str | int | None,
    offsets: str | None,
) -> Corpus:
    everything: list[Document] = []
    annotated: list[Document] = []
    tags: dict[Document, list[str]] = {}
    tasks = label_studio.Tasks(annotator, findings)
    inputs = fields.Inputs(prefer_text=offsets is not None)
    for place, record in objects(text, source, findings):
        try:
            everything.append(document := Document(place, inputs.of(record), [], offsets))
            if labelled and add_annotation(document, record, tasks, tags, findings):
                annotated.append(document)
        except Malformed as error:
            findings.error("malformed", place, str(error))
    tasks.check_annotator(source)
    if not labelled or (everything and not annotated):
        return corpus_of(everything, None, source)
    for document in annotated:
        if tags and document.sequence and document not in tags:
            message = "some records have spans and others a tag per token; use one kind in a file"
            findings.error("malformed", document.place, message)
        if isinstance(document.sequence, str) != isinstance(annotated[0].sequence, str):
            message = 'some records have "text" and others "tokens"; use one kind in a file'
            findings.error("malformed", document.place, message)
    if tags:
        tagged = [document for document in annotated if document in tags or not document.sequence]
        return corpus_of(tagged, [tags.get(document, []) for document in tagged], source)
    return corpus_of(annotated, align(annotated, findings), source)


def add_annotation(
    document: Document,
    record: Record,
    tasks: label_studio.Tasks,
    tags: dict[Document, list[str]],
    findings: Findings,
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
        findings.warn("unannotated", place, message)
        return False
    document.spans = well_formed(items or [], key, place, findings)
    return items is not None


def well_formed(items: list[Any], key: str, place: str, findings: Findings) -> list[Span]:
    spans = []
    for item in items:
        try:
            spans += fields.spans_of(item, key)
        except Malformed as error:
            findings.bad_span("malformed", place, str(error))
    return spans


def corpus_of(documents: list[Document], labels: list[Any] | None, source: str) -> Corpus:
    sequences = [document.sequence for document in documents]
    return Corpus(sequences, labels, source, places=[document.place for document in documents])
