"""Label Studio: whose annotation of a task to take, and which of its results are spans."""

from typing import Any

from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.formats.annotations.fields import span_list
from crfc.formats.annotations.json_values import Malformed, Record, first_key, list_in

CHOOSE = "choose one with --annotator (annotator= in Python)"


def is_task(record: Record) -> bool:
    """In the full export, or flattened to a record per annotation by JSON-MIN."""
    return ("text" not in record and isinstance(record.get("data"), dict)) or (
        "annotation_id" in record and "annotator" in record
    )


class Tasks:
    """The tasks of one export."""

    def __init__(self, annotator: str | int | None, diagnostics: Diagnostics) -> None:
        self._annotator = None if annotator is None else str(annotator)
        self._diagnostics = diagnostics
        self._annotators: set[str] = set()
        self._flat_tasks: dict[str, list[str]] = {}

    def spans(self, record: Record, place: str) -> list[Any] | None:
        """The items that are spans. None for a task that must not be taken as having none."""
        if "annotation_id" in record:
            return self._flat_spans(record, place)
        key = first_key(record, ("annotations", "completions"))
        given = objects_in(record, key) if key else []
        done = [one for one in given if not (one.get("was_cancelled") or one.get("skipped"))]
        if not done:
            kind = "cancelled" if given else "unannotated"
            self._diagnostics.warn(kind, place, f"the task is {kind}; left out")
            return None
        if not (done := [one for one in done if self._wanted(one.get("completed_by"))]):
            return self._leave_to_others(place)
        if self._annotator is None and len(done) > 1:
            people = [name for one in done for name in names_of(one.get("completed_by"))]
            raise Malformed(f"the task has {len(done)} annotations, by {shown(people)}; {CHOOSE}")
        if len(done) > 1:
            self._diagnostics.warn("superseded", place, "took the annotator's latest annotation")
        return self._results(max(reversed(done), key=lambda one: str(one.get("updated_at", ""))))

    def check_annotator(self, source: str) -> None:
        if self._annotators and self._annotator not in {None, *self._annotators}:
            known = ", ".join(sorted(self._annotators))
            message = f"nothing was annotated by {self._annotator!r}; the annotators are {known}"
            self._diagnostics.error("annotator", source, message)

    def _wanted(self, person: Any) -> bool:
        self._annotators.update(names := names_of(person))
        return self._annotator is None or self._annotator in names

    def _leave_to_others(self, place: str) -> list[Any] | None:
        self._diagnostics.warn("other annotator", place, f"not by {self._annotator}; left out")
        return None

    def _results(self, annotation: Record) -> list[Any]:
        results = objects_in(annotation, "result")
        spans = [one for one in results if is_region(one.get("value"))]
        self._diagnostics.tallies["results ignored as they are not spans"] += len(results) - len(
            spans
        )
        if len(targets := {shown(one["to_name"]) for one in spans if "to_name" in one}) > 1:
            raise Malformed(
                f"the spans mark several texts ({', '.join(sorted(targets))}); export one a task"
            )
        return [one["value"] for one in spans]

    def _flat_spans(self, record: Record, place: str) -> list[Any] | None:
        if record["annotation_id"] in (None, "") or record.get("was_cancelled"):
            self._diagnostics.warn("unannotated", place, "the task is unannotated; left out")
            return None
        if not self._wanted(record["annotator"]):
            return self._leave_to_others(place)
        earlier = self._flat_tasks.setdefault(shown(record.get("id", place)), [])
        earlier.append(shown(record["annotator"]))
        if len(earlier) > 1:
            remedy = CHOOSE if self._annotator is None else "use the full JSON export"
            raise Malformed(f"the task has annotations by {' and '.join(earlier)}; {remedy}")
        lists = [value for value in record.values() if isinstance(value, list)]
        regions = [item for items in lists for item in items if is_region(item)]
        return regions or (span_list(record) or ("", []))[1]


def objects_in(record: Record, key: str) -> list[Record]:
    items = list_in(record, key)
    if not all(isinstance(item, dict) for item in items):
        raise Malformed(f'"{key}" must be a list of objects, not {shown(items)}')
    return items


def is_region(value: Any) -> bool:
    """Labels on HTML or on paragraphs count too, so that they are refused and not passed over."""
    return isinstance(value, dict) and any(key.endswith("labels") for key in value)


def names_of(person: Any) -> list[str]:
    """An annotator's id and, in some exports, address."""
    names = [person.get("id"), person.get("email")] if isinstance(person, dict) else [person]
    return [str(name) for name in names if isinstance(name, str | int)] or ["unknown"]
