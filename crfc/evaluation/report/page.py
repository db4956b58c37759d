"""The evaluation as one HTML page that loads nothing and runs nothing."""

import base64
import hashlib
from collections.abc import Iterable, Sequence

from crfc.evaluation.counts import Score
from crfc.evaluation.mistakes import Kind
from crfc.evaluation.report.excerpts import ErrorSample
from crfc.evaluation.report.markup import STYLE, note, type_name
from crfc.evaluation.report.pictures import heat_map, reliability_plot, training_curves
from crfc.evaluation.summary import Summary

MOST_OPEN_TYPES = 30
MEANINGS: dict[Kind, str] = {
    "boundary": "The type is right, and the span overlaps the gold one but differs.",
    "type": "The span is right and the type is wrong.",
    "missed": "Gold entities that were not found, and are in no boundary or type error.",
    "spurious": "Wrong predictions that are in no boundary or type error.",
}
GROUP_NOTES = {
    "seen": "Seen: the same text is labelled in the training data.",
    "without_overlap": "Without overlap: only the sequences that are not in the training data.",
    "inner": "Inner: within a longer entity. A correct prediction is classed as its gold entity "
    "is, and a wrong one by the other predictions.",
}


def page(
    result: Summary, sample: ErrorSample, history: Sequence[tuple[float, float | None]]
) -> str:
    sections = {
        "Scores": headline(result) + group_table(result.total, result.groups),
        "Types" if result.has_entities else "Labels": type_table(result.per_type),
        "Confusion": heat_map(result.confusion) if result.confusion else "",
        "Probabilities": reliability_plot(result.reliability),
        "Training": training_curves(history) if history else "",
        "Errors": error_lists(result, sample),
    }
    titles = [title for title, body in sections.items() if body]
    links = " · ".join(f'<a href="#{title}">{title}</a>' for title in titles)
    size = f"{len(result.by_sequence):,} sequences, {result.tokens:,} tokens"
    digest = base64.b64encode(hashlib.sha256(STYLE.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f"<title>crfc evaluation</title><style>{STYLE}</style></head><body>",
            f"<h1>crfc evaluation</h1>{note(f'{size} · {links}')}",
            *(f'<h2 id="{title}">{title}</h2>\n{sections[title]}' for title in titles),
            "</body></html>\n",
        ]
    )


def percent(fraction: float) -> str:
    return f"{100 * fraction:.2f}"


def headline(result: Summary) -> str:
    intervals, total, accuracy = result.intervals, result.total, result.accuracies[0]

    def card(title: str, value: float, measure: str | None) -> str:
        ends = getattr(intervals, measure) if intervals and measure else ()
        detail = " to ".join(map(percent, ends)) or "&nbsp;"
        return f'<div class="card">{title}<b>{percent(value)}</b><small>{detail}</small></div>'

    if result.has_entities:
        cards = [
            card("F1", total.f1, "f1"),
            card("Precision", total.precision, "precision"),
            card("Recall", total.recall, "recall"),
            card("Token accuracy", accuracy, None),
        ]
    else:
        cards = [card("Accuracy", accuracy, "f1")]
    remark = f"with 95% bootstrap intervals over {result.unit}"
    remark = f"In percent, {remark}." if intervals else "In percent. Intervals need more sequences."
    warning = f"<p><b>{result.overlap_warning.capitalize()}.</b></p>" * bool(result.overlap)
    return f'<div class="row">{"".join(cards)}</div>{note(remark)}{warning}'


def score_table(scores: Iterable[tuple[str, Score]]) -> str:
    headings = ("", "precision", "recall", "F1", "", "gold", "predicted", "correct")
    head = "".join(f"<th>{heading}</th>" for heading in headings)
    rows = []
    for name, score in scores:
        cells = (
            *map(percent, (score.precision, score.recall, score.f1)),
            f'<svg aria-hidden="true"><rect width="{percent(score.f1)}%" height="8"/></svg>',
            *(f"{count:,}" for count in (score.gold, score.predicted, score.correct)),
        )
        rows.append(f"<tr><th>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>\n")
    return (
        f'<div class="scroll"><table class="scores"><thead><tr>{head}</tr></thead>'
        f"<tbody>{''.join(rows)}</tbody></table></div>"
    )


def group_table(overall: Score, groups: dict[str, Score]) -> str:
    remarks = (note(text) for name, text in GROUP_NOTES.items() if name in groups)
    rows = [(name.replace("_", " "), score) for name, score in groups.items()]
    return score_table([("all", overall), *rows]) + "".join(remarks)


def type_table(per_type: dict[str, Score]) -> str:
    """The commonest first. A long tail is folded away, so as not to bury the rest of the page."""
    ranked = sorted(per_type.items(), key=lambda item: -item[1].gold)
    rows = [(type_name(name), score) for name, score in ranked]
    table = score_table(rows[:MOST_OPEN_TYPES]) if rows else ""
    if rest := rows[MOST_OPEN_TYPES:]:
        table += f"<details><summary>{len(rest):,} more</summary>{score_table(rest)}</details>"
    return table


def error_lists(result: Summary, sample: ErrorSample) -> str:
    if not (counts := {kind: count for kind, count in result.error_counts.items() if count}):
        return note("None.")
    links = " · ".join(f'<a href="#{kind}">{count:,} {kind}</a>' for kind, count in counts.items())
    legend = (
        '<span class="bar gold focus">gold</span> is above the text and '
        '<span class="bar predicted focus">predicted</span> below it. '
        + "Pale bars are other entities nearby; outer ones lie further out. " * result.has_entities
        + "The number on the left is the sequence, counted from 0."
    )
    parts = [f"<p>{links}</p>", note(legend)]
    for kind, count in counts.items():
        excerpts = sample.excerpts(kind)
        shown = len(excerpts)
        cap = f" Showing {shown} of {count:,}, spread evenly through the data." * (shown < count)
        parts += [
            f'<details open id="{kind}"><summary><b>{kind.capitalize()}</b>: {count:,}</summary>',
            note((MEANINGS[kind] * result.has_entities + cap).strip()),
            *excerpts,
            "</details>",
        ]
    return "\n".join(parts)
