"""Entities to columns of tags."""

from collections.abc import Callable

import numpy as np

from crfc._arrays import Offsets
from crfc.corpus.annotations.alignment import in_order
from crfc.corpus.audit import described
from crfc.corpus.findings import Findings
from crfc.errors import DataError
from crfc.schemes import Tagset, span_labels
from crfc.spans import Entity, Spans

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

Layer = list[list[Entity]]  # for each sequence, entities that do not overlap
Spelling = Callable[[str, str], str]  # from a role's letter and a type to a label


def on_tokens(
    entities: list[Entity], starts: Offsets, ends: Offsets, place: str, findings: Findings
) -> list[Entity]:
    """Move a text's entities from code points to the tokens with these starts and ends."""
    firsts = np.searchsorted(ends, [entity.start for entity in entities], "right").tolist()
    lasts = np.searchsorted(starts, [entity.end for entity in entities], "left").tolist()
    moved = {}
    for entity, first, last in zip(entities, firsts, lasts, strict=True):
        if first >= last or (starts[first], ends[last - 1]) != entity[:2]:
            cause = f"{described(entity)} does not start and end with a token"
            if first >= last or findings.bad_spans != "snap":
                hint = f"{cause}, as it would with --tokens characters"
                findings.bad_span("misaligned", place, hint, can_snap=first < last)
                continue
            findings.warn("snapped", place, f"{cause}; moved to whole tokens")
        if (first, last, entity.label) in moved:
            findings.warn("duplicate", place, f"{described(entity)} became another span")
        moved[first, last, entity.label] = entity._replace(start=first, end=last)
    return in_order(list(moved.values()))


def layers_of(entities: Layer, places: list[str], overlaps: str, findings: Findings) -> list[Layer]:
    """Each entity goes in the first layer that has room, so the outermost come first."""
    layers: list[Layer] = [[[] for _ in entities]]
    for index, row in enumerate(entities):
        for entity in row:
            for layer in layers:
                if not layer[index] or layer[index][-1].end <= entity.start:
                    layer[index].append(entity)
                    break
            else:
                cause = f"{described(entity)} overlaps {described(layers[0][index][-1])}"
                if overlaps == "error":
                    raise DataError(
                        f"{places[index]}: {cause}, which one column cannot hold; pass --overlaps "
                        "layers for a label column per layer, or outermost to drop the others"
                    )
                if overlaps == "outermost":
                    findings.warn("overlap", places[index], cause)
                else:
                    layers.append([[] for _ in entities])
                    layers[-1][index].append(entity)
    return layers


def tags_of(layer: Layer, offsets: Offsets, scheme: str, spell: Spelling) -> list[str]:
    """A tag for each token of all the sequences."""
    name, letters = SCHEMES[scheme]
    flat = [entity for row in layer for entity in row]
    numbers = {label: n for n, label in enumerate(dict.fromkeys(entity.label for entity in flat))}
    shift = np.repeat(offsets[:-1], np.array(list(map(len, layer)), np.int64))
    starts, ends = np.array([entity[:2] for entity in flat], np.int64).reshape(-1, 2).T + shift
    types = np.array([numbers[entity.label] for entity in flat], np.int32)
    by_role = np.arange(len(numbers) * len(letters), dtype=np.int32).reshape(-1, len(letters))
    ids = Spans(starts, ends, types).paint(offsets, span_labels(by_role, name), 0)
    names = ["O", *[spell(letter, label) for label in numbers for letter in letters][1:]]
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
