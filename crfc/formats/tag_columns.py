"""Entities to columns of tags."""

from collections.abc import Callable

import numpy as np

from crfc._arrays import Offsets
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.entities import described
from crfc.corpus.token_spans import Annotations
from crfc.corpus.tokens import Tokenised
from crfc.errors import DataError
from crfc.schemes import Tagset, span_labels
from crfc.spans import Spans, outermost

# For each name, the scheme and its letters for outside, begin, inside, end and single.
SCHEMES = {
    "bio": ("BIO", "OBIES"),
    "iob1": ("IOB1", "OBIES"),
    "bioes": ("BIOES", "OBIES"),
    "bmes": ("BIOES", "OBMES"),
    "bilou": ("BIOES", "OBILU"),
    "bie": ("BIE", "OBIES"),
    "ioe": ("IOE", "OBIES"),
}
OVERLAPS = ("error", "layers", "outermost")

Spelling = Callable[[str, str], str]  # from a role's letter and a type to a label


def layers_of(
    entities: Annotations,
    offsets: Offsets,
    tokenised: Tokenised | None,
    overlaps: str,
    diagnostics: Diagnostics,
) -> list[Spans]:
    """Each layer takes all that it can of what the earlier ones left, the outermost first."""
    spans, rest = on_tokens(entities, offsets, tokenised, diagnostics)
    layers: list[Offsets] = []
    while not layers or (len(rest) and overlaps == "layers"):
        is_taken = outermost(spans.take(rest))
        layers.append(rest[is_taken])
        rest = rest[~is_taken]
    held = layers[0][np.searchsorted(spans.ends[layers[0]], spans.starts[rest], "right")]
    for k, other in zip(rest, held, strict=True):
        cause = f"{described(entities.entity(k))} overlaps {described(entities.entity(other))}"
        if overlaps == "error":
            raise DataError(
                f"{entities.place(k)}: {cause}, which one column cannot hold; pass --overlaps "
                "layers for a label column per layer, or outermost to drop the others"
            )
        diagnostics.warn("overlap", entities.place(k), cause)
    return list(map(spans.take, layers))


def on_tokens(
    entities: Annotations, offsets: Offsets, tokenised: Tokenised | None, diagnostics: Diagnostics
) -> tuple[Spans, Offsets]:
    """A span for each entity, and those to keep, in order."""
    spans, is_kept = entities.snapped(offsets, tokenised)
    for k in np.flatnonzero(~is_kept).tolist():
        cause = f"{described(entities.entity(k))} does not start and end with a token"
        can_snap = spans.starts[k] < spans.ends[k]
        is_kept[k] = can_snap and diagnostics.bad_spans == "snap"
        if is_kept[k]:
            diagnostics.warn("snapped", entities.place(k), f"{cause}; moved to whole tokens")
        else:
            hint = f"{cause}, as it would with --tokeniser characters"
            diagnostics.bad_span("misaligned", entities.place(k), hint, bool(can_snap))
    kept = np.flatnonzero(is_kept)
    distinct = kept[spans.take(kept).distinct()]
    for k in np.setdiff1d(kept, distinct).tolist():
        cause = f"{described(entities.entity(k))} became another span"
        diagnostics.warn("duplicate", entities.place(k), cause)
    return spans, distinct


def tags_of(
    spans: Spans, type_names: tuple[str, ...], offsets: Offsets, scheme: str, spell: Spelling
) -> list[str]:
    """A tag for each token of all the sequences."""
    name, letters = SCHEMES[scheme]
    by_role = np.arange(len(type_names) * len(letters), dtype=np.int32).reshape(-1, len(letters))
    ids = spans.paint(offsets, span_labels(by_role, name), 0)
    names = ["O", *[spell(letter, label) for label in type_names for letter in letters][1:]]
    tags: list[str] = np.array(names, object)[ids].tolist()
    return tags


def spelling_of(tagset: Tagset | None) -> Spelling:
    """That of the user's own labels, such as B_X or X-B. By default, B-X."""
    match = next(filter(None, tagset.matches), None) if tagset else None
    if match is None:
        return lambda letter, label: f"{letter}-{label}"
    case = str.lower if match["role"].islower() else str.upper
    if match["type"] is None:
        return lambda letter, _: case(letter)
    if match.start("role") == 0:
        return lambda letter, label: case(letter) + match.string[1] + label
    return lambda letter, label: label + match.string[-2] + case(letter)
