"""The report's confusion heat map, reliability plot and training curves."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from crfc._arrays import Array
from crfc.evaluation.mistakes import Confusion
from crfc.evaluation.reliability import calibration_error
from crfc.evaluation.report.markup import SHADES, note, type_name

MOST_TYPES = 25
MOST_CONFUSIONS = 12
WIDTH, HEIGHT = 520, 230
LEFT, RIGHT, TOP, BOTTOM = 72, 500, 12, 200


def heat_map(confusion: Confusion) -> str:
    trouble: Counter[str] = Counter()
    for (gold, predicted), count in confusion.items():
        for name in (gold, predicted):
            if name is not None:
                trouble[name] += count * (gold != predicted)
    names: list[str | None] = [*sorted(name for name, _ in trouble.most_common(MOST_TYPES))]
    remarks = "Rows are gold and columns predicted, on exactly the same span."
    if len(trouble) > MOST_TYPES:
        remarks += f" Shown: the {MOST_TYPES} of {len(trouble):,} types with the most errors."
    if any(None in cell for cell in confusion):
        names.append(None)
        remarks += " <i>none</i>: the other side lacks the span, as in a boundary error."
    # Errors have a scale of their own, or a good model would show none.
    peaks = {
        is_right: max((n for (a, b), n in confusion.items() if (a == b) == is_right), default=0)
        for is_right in (False, True)
    }

    def heading(name: str | None) -> str:
        return "<i>none</i>" if name is None else type_name(name)

    def cell(gold: str | None, predicted: str | None) -> str:
        if not (count := confusion.get((gold, predicted))):
            return "<td></td>"
        shade = int((SHADES - 1) * math.sqrt(count / peaks[gold == predicted]))
        return f'<td class="{"right" if gold == predicted else "wrong"}{shade}">{count}</td>'

    head = "".join(f"<th><span>{heading(name)}</span></th>" for name in names)
    body = "".join(
        f"<tr><th>{heading(gold)}</th>{''.join(cell(gold, other) for other in names)}</tr>"
        for gold in names
    )
    return (
        f'{note(remarks)}<div class="row"><div class="scroll"><table class="heat"><thead><tr>'
        f"<th></th>{head}</tr></thead><tbody>{body}</tbody></table></div>"
        f"{commonest(confusion)}</div>"
    )


def commonest(confusion: Confusion) -> str:
    rows = [
        f"<tr><th>{type_name(gold)}</th><th>{type_name(predicted)}</th><td>{count:,}</td></tr>"
        for (gold, predicted), count in confusion.items()
        if gold is not None and predicted is not None and gold != predicted
    ]
    if not rows:
        return ""
    return (
        '<table class="scores"><thead><tr><th class="name">gold</th>'
        '<th class="name">taken for</th><th>times</th></tr>'
        f"</thead><tbody>{''.join(rows[:MOST_CONFUSIONS])}</tbody></table>"
    )


def reliability_plot(reliability: Array) -> str:
    if (error := calibration_error(reliability)) is None:
        return ""

    def x(share: float) -> str:
        return f"{LEFT + (RIGHT - LEFT) * share:.1f}"

    def y(share: float) -> str:
        return f"{BOTTOM - (BOTTOM - TOP) * share:.1f}"

    shapes = [
        f'<line x1="{LEFT}" x2="{RIGHT}" y1="{y(tick)}" y2="{y(tick)}"/>'
        f'<text x="{LEFT - 8}" y="{y(tick)}" dy="4" text-anchor="end">{tick:.0%}</text>'
        f'<text x="{x(tick)}" y="{BOTTOM + 20}" text-anchor="middle">{tick:g}</text>'
        for tick in (0, 0.25, 0.5, 0.75, 1)
    ]
    shapes.append(f'<path d="M{x(0)},{y(0)} {x(1)},{y(1)}" stroke="gray" stroke-dasharray="4"/>')
    for count, correct, expected in reliability[reliability[:, 0] > 0].tolist():
        radius = 2 + 8 * math.sqrt(count / reliability[:, 0].sum())
        shapes.append(
            f'<circle cx="{x(expected / count)}" cy="{y(correct / count)}" r="{radius:.1f}">'
            f"<title>{count:,.0f} entities of mean probability {expected / count:.2f}: "
            f"{correct / count:.0%} are right</title></circle>"
        )
    return note(
        "Each dot is the entities in one tenth of the range of probability, and is larger where "
        "they are more. Dots below the dashed line show a model that is too sure."
    ) + (
        f"<figure><figcaption>Share of entities that are right, by their probability; expected "
        f'calibration error {error:.3f}</figcaption><svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'aria-label="Reliability plot">{"".join(shapes)}</svg></figure>'
    )


def training_curves(history: Sequence[tuple[float, float | None]]) -> str:
    objectives, scores = np.array(history, float).T  # None becomes NaN
    curves = curve("Objective", objectives.tolist(), may_be_logarithmic=True)
    curves += curve("Dev score, %", (100 * scores).tolist(), may_be_logarithmic=False)
    return curves and f'<div class="row">{curves}</div>'


def curve(title: str, values: list[float], *, may_be_logarithmic: bool) -> str:
    points = {number: value for number, value in enumerate(values, 1) if math.isfinite(value)}
    if not points:
        return ""
    low, high = min(points.values()), max(points.values())
    is_logarithmic = may_be_logarithmic and 0 < 10 * low < high
    scale = math.log if is_logarithmic else float

    def x(number: int) -> str:
        return f"{LEFT + (RIGHT - LEFT) * (number - 1) / max(len(values) - 1, 1):.1f}"

    def y(value: float) -> str:
        share = (scale(value) - scale(low)) / (scale(high) - scale(low)) if high > low else 0.5
        return f"{BOTTOM - (BOTTOM - TOP) * share:.1f}"

    count = 5 if high > low else 1
    levels = np.geomspace(low, high, count) if is_logarithmic else np.linspace(low, high, count)
    shapes = [
        f'<line x1="{LEFT}" x2="{RIGHT}" y1="{y(level)}" y2="{y(level)}"/>'
        f'<text x="{LEFT - 8}" y="{y(level)}" dy="4" text-anchor="end">{rounded(level)}</text>'
        for level in levels
    ]
    shapes += (
        f'<text x="{x(number)}" y="{BOTTOM + 20}" text-anchor="middle">{number}</text>'
        for number in sorted({round(tick) for tick in np.linspace(1, len(values), 6).tolist()})
    )
    line = " ".join(f"{x(number)},{y(value)}" for number, value in points.items())
    last = max(points)
    return (
        f"<figure><figcaption>{title}, by pass{' (log scale)' * is_logarithmic}: "
        f'ends at {rounded(points[last])}</figcaption><svg viewBox="0 0 {WIDTH} {HEIGHT}" '
        f'role="img" aria-label="{title}">{"".join(shapes)}<polyline points="{line}"/>'
        f'<circle cx="{x(last)}" cy="{y(points[last])}" r="3"/></svg></figure>'
    )


def rounded(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e7 else f"{value:.4g}"
