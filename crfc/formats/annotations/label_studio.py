"""Label Studio: a task as a flat record, with the spans of one of its annotations."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.formats.annotations.annotators import CHOOSE, Annotators, LeftOut, names_of
from crfc.formats.annotations.values import Malformed, Record, is_list_of

ADDRESS = re.compile(r"(?:(?:https?|s3|gs|azure-blob)://\S+|/(?:data|storage-data)/\S.*)")
IGNORED = "results ignored as they are not spans"


class Task(dict[str, Any]):
    """A task's data beside its other fields. "annotations" is a list of spans, if it has any."""

    left_out: LeftOut | None = None


def is_task(record: Record) -> bool:
    return isinstance(record.get("data"), dict) and "text" not in record


def is_flat_export(names: Collection[str]) -> bool:
    """JSON-MIN and CSV have a record for each annotation."""
    return "annotation_id" in names and "annotator" in names


def has_regions(value: Any) -> bool:
    return is_list_of(value, dict) and any(key.endswith(("labels", "taxonomy")) for key in value[0])


def unlabelled(record: Record) -> Task:
    """The data win over the task's other fields, except over its id and its annotations."""
    own = {key: record[key] for key in ("id", "annotations") if key in record}
    data = {f"data_{key}" if key in own else key: value for key, value in record["data"].items()}
    return Task({key: value for key, value in record.items() if key != "data"} | data)


def labelled(record: Record, place: str, annotators: Annotators, diagnostics: Diagnostics) -> Task:
    key = "completions" if record.get("annotations") is None else "annotations"
    task = unlabelled(record | {"annotations": None})
    task.pop("completions", None)
    predictions = task.get("predictions")
    if predictions and is_list_of(predictions, dict) and "predicted" not in task:
        task["predicted"] = regions(predictions[-1], Diagnostics())
    if key not in record and "annotations" not in record:  # not an export, just nested fields
        del task["annotations"]
        task.left_out = LeftOut("unannotated", "the task is unannotated")
        return task
    try:
        annotation = chosen(objects_in(record, key), place, annotators, diagnostics)
        task["annotations"] = regions(annotation, diagnostics)
    except LeftOut as reason:
        task.left_out = reason.with_traceback(None)
    return task


def chosen(
    given: list[Record], place: str, annotators: Annotators, diagnostics: Diagnostics
) -> Record:
    done = [one for one in given if not (one.get("was_cancelled") or one.get("skipped"))]
    if not done:
        kind = "cancelled" if given else "unannotated"
        raise LeftOut(kind, f"the task is {kind}")
    if not (done := [one for one in done if annotators.accepts(one.get("completed_by"))]):
        raise annotators.not_theirs()
    if len(done) > 1 and len(truths := [one for one in done if one.get("ground_truth")]) == 1:
        diagnostics.tallies["tasks read from their ground truth, of several annotations"] += 1
        return truths[0]
    if len(done) == 1 or annotators.takes_first:
        return min(done, key=lambda one: str(one.get("created_at", "")))
    if annotators.wanted is None:
        people = [name for one in done for name in names_of(one.get("completed_by"))]
        raise Malformed(f"the task has {len(done)} annotations, by {shown(people)}; {CHOOSE}")
    diagnostics.warn("superseded", place, "took the annotator's latest annotation")
    return max(reversed(done), key=lambda one: str(one.get("updated_at", "")))


def regions(annotation: Record, diagnostics: Diagnostics) -> list[Record]:
    """Labels on HTML or on paragraphs count too, so that they are refused and not passed over."""
    results = objects_in(annotation, "result")
    values = [(one, one["value"]) for one in results if isinstance(one.get("value"), dict)]
    spans = [(one, value) for one, value in values if any(k.endswith("labels") for k in value)]
    # A taxonomy gives the label only of a region that has no other, and otherwise adds to it.
    ids = [one["id"] for one, _ in spans if "id" in one]
    spans += [
        (o, v) for o, v in values if "taxonomy" in v and "start" in v and o.get("id") not in ids
    ]
    diagnostics.tallies[IGNORED] += len(results) - len(spans)
    if len(targets := {shown(one["to_name"]) for one, _ in spans if "to_name" in one}) > 1:
        raise Malformed(
            f"the spans mark several texts ({', '.join(sorted(targets))}); export one a task"
        )
    return [value for _, value in spans]


def objects_in(record: Record, key: str) -> list[Record]:
    items: list[Record] = record.get(key) or []
    if not is_list_of(items, dict):
        raise Malformed(f'"{key}" must be a list of objects, not {shown(items)}')
    return items


def check_not_address(text: object, quotes: Iterable[str | None]) -> None:
    """A project whose texts are files exports only where they are."""
    if not (isinstance(text, str) and ADDRESS.fullmatch(text)):
        return
    if not any(quote and quote in text for quote in quotes):
        raise Malformed(
            f"the text is only the address {shown(text)}; put the content of that file in its "
            "place, or import the texts themselves into Label Studio"
        )
