"""What the parts of the report share: safe text, and the style sheet."""

import html
import re

# What cannot be written as UTF-8, would be dropped or unseen, or would reorder the page's text.
UNSHOWABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)
SHADES = 6


def escape(text: str) -> str:
    """User text as HTML text, with unshowable characters spelt as Python spells them."""
    return html.escape(UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], text))


def type_name(name: str) -> str:
    return f"<bdi>{escape(name)}</bdi>" if name else "<i>untyped</i>"


def note(text: str) -> str:
    return f'<p class="note">{text}</p>'


STYLE = """
:root { --ink: #1d2530; --soft: #5d6877; --rule: #dde2e8; --gold: #a66a00; --blue: #1f63b8 }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: #fff;
  max-width: 1100px; margin: 0 auto; padding: 16px 24px 64px; print-color-adjust: exact }
h1 { font-size: 24px; margin: 12px 0 0 }
h2 { font-size: 18px; margin: 36px 0 8px; border-bottom: 1px solid var(--rule) }
a { color: var(--blue) }
.note { color: var(--soft); font-size: 13px; margin: 6px 0 10px }
.row { display: flex; flex-wrap: wrap; gap: 12px 32px; align-items: flex-start }
.scroll { overflow-x: auto; max-width: 100% }
.card { background: #f4f6f9; border-radius: 8px; padding: 10px 18px; min-width: 130px }
.card b { display: block; font-size: 28px; line-height: 1.2 }
.card small { color: var(--soft) }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th { font-weight: normal }
th bdi, .bar bdi { display: inline-block; max-width: 14em; overflow: hidden;
  vertical-align: bottom; text-overflow: ellipsis; white-space: nowrap }
.scores td, .scores th { padding: 3px 12px; text-align: right;
  border-bottom: 1px solid var(--rule) }
.scores thead th { color: var(--soft); font-size: 13px }
.scores .name, .scores tbody th { text-align: left }
.scores th bdi { max-width: 24em; white-space: normal; overflow-wrap: anywhere }
.scores svg { width: 120px; height: 8px; fill: var(--blue); background: #e8edf3 }
.heat { font-size: 12px }
.heat td { min-width: 26px; height: 22px; padding: 0 2px; text-align: center;
  border: 1px solid #edf0f3 }
.heat th { text-align: right; padding: 0 6px; white-space: nowrap }
.heat thead th { vertical-align: bottom; text-align: center; padding: 6px 0 }
.heat thead span { writing-mode: vertical-rl; vertical-align: bottom }
.heat thead bdi { max-width: none; max-height: 14em }
figure { margin: 0; flex: 0 1 520px }
figure svg { width: 100% }
figure text { font-size: 12px; fill: var(--soft) }
figure line { stroke: var(--rule) }
figure polyline { fill: none; stroke: var(--blue); stroke-width: 2; stroke-linejoin: round }
figure circle { fill: var(--blue) }
summary { cursor: pointer; margin-top: 20px; font-size: 16px }
.error { display: flex; gap: 12px; align-items: center; padding: 8px 0;
  border-top: 1px solid var(--rule); break-inside: avoid }
.error > small { color: var(--soft); flex: 0 0 48px; text-align: right }
.error table { border-collapse: separate; border-spacing: 0 2px }
.error td { padding: 0; white-space: pre }
.error .words td { color: var(--soft); text-align: center }
.error .words .focus { color: var(--ink); background: #eceff3; font-weight: 600 }
.bar, .error td.bar { font-size: 11px; line-height: 15px; text-align: center; padding: 0 4px;
  border: 1px solid #fff; border-radius: 4px }
.gold { background: #fbeed3; color: #754b00 }
.predicted { background: #dfebfa; color: #174a8a }
.gold.focus { background: var(--gold); color: #fff }
.predicted.focus { background: var(--blue); color: #fff }
""" + "".join(
    f".{name}{shade} {{ background: hsl({hue} 65% {95 - 11 * shade}%);"
    f" color: {'#fff' if shade >= 4 else 'inherit'} }}\n"
    for name, hue in (("right", 213), ("wrong", 8))
    for shade in range(SHADES)
)
