"""What a corpus holds, and what in its labels deserves a second look."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from crfc.corpus.corpus import Corpus, labellings_of
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.entities import described, entities_of, has_entities, place_of
from crfc.corpus.labels import Labelling
from crfc.schemes import END, Tagset
from crfc.spans import Entity


def audit(corpus: Corpus, diagnostics: Diagnostics) -> dict[str, Any]:
    """The corpus's counts. Its problems go to `diagnostics`."""
    lengths = list(map(len, corpus.sequences))
    raw = any(isinstance(sequence, str) for sequence in corpus.sequences[:1])
    counts: dict[str, Any] = {
        "sequences": len(corpus),
        "characters" if raw else "tokens": sum(lengths),
        "longest": max(lengths, default=0),
    }
    if not corpus.labels:
        return counts
    for labelling in () if has_entities(corpus) else labellings_of(corpus):
        totals = np.bincount(labelling.ids, minlength=len(labelling.names)).tolist()
        counts.setdefault("labels", Counter()).update(
            dict(zip(labelling.names, totals, strict=True))
        )
        if tagset := Tagset.parse(labelling.names):
            counts["scheme"] = check_transitions(corpus, labelling, tagset, diagnostics)
    if (entities := entities_of(corpus)) is not None:
        types = Counter(entity.label for row in entities for entity in row)
        counts |= {"entities": types.total(), "types": dict(sorted(types.items()))}
        counts |= check_overlaps(corpus, entities, diagnostics)
        if len(types) > 1:
            check_consistency(corpus, entities, diagnostics)
    return counts


def check_transitions(
    corpus: Corpus, labelling: Labelling, tagset: Tagset, diagnostics: Diagnostics
) -> str | None:
    """Returns the scheme. Where none has a majority, the labels are held to the nearest."""
    names, ids, offsets, *_ = labelling
    scheme = tagset.detect_scheme(ids, offsets)
    nearest = scheme or ("BIOES" if END in tagset.roles else "BIO")
    allowed = tagset.constraints(nearest)
    filled = np.diff(offsets) > 0
    firsts, lasts = offsets[:-1][filled], offsets[1:][filled] - 1
    follows = np.append(True, allowed.transitions[ids[:-1], ids[1:]])
    follows[firsts] = True
    causes = [
        *((t, f"cannot follow {names[ids[t - 1]]}") for t in np.flatnonzero(~follows)),
        *((t, "cannot start a sequence") for t in firsts[~allowed.start[ids[firsts]]]),
        *((t, "cannot end a sequence") for t in lasts[~allowed.end[ids[lasts]]]),
    ]
    for token, cause in sorted(causes):
        sequence = int(np.searchsorted(offsets, token, "right")) - 1
        index = token - offsets[sequence]
        word = shown(corpus.sequences[sequence][index][0])
        message = f"at token {index + 1} ({word}), {names[ids[token]]} {cause} in {nearest}"
        diagnostics.warn("illegal transition", place_of(corpus, sequence), message)
    return scheme


def check_overlaps(
    corpus: Corpus, entities: list[list[Entity]], diagnostics: Diagnostics
) -> dict[str, int]:
    """Nesting is ordinary and only counted. The other overlaps are also listed."""
    counts = {"nested": 0, "crossing": 0, "doubly_typed": 0, "depth": 0}
    for index, row in enumerate(entities):
        still_open: list[Entity] = []
        for entity in row:
            still_open = [other for other in still_open if other.end > entity.start]
            counts["depth"] = max(counts["depth"], len(still_open) + 1)
            if still_open:
                counts["nested"] += any(
                    other.end >= entity.end and other[:2] != entity[:2] for other in still_open
                )
                crossed = next((other for other in still_open if other.end < entity.end), None)
                twin = still_open[-1] if still_open[-1][:2] == entity[:2] else None
                for kind, verb, other in (
                    ("crossing", "crosses", crossed),
                    ("doubly_typed", "is also", twin),
                ):
                    if other:
                        counts[kind] += 1
                        message = f"{described(entity)} {verb} {described(other)}"
                        diagnostics.warn(kind.replace("_", " "), place_of(corpus, index), message)
            still_open.append(entity)
    return counts


def check_consistency(
    corpus: Corpus, entities: list[list[Entity]], diagnostics: Diagnostics
) -> None:
    """Report each string that is not always given the same types, where it has its rarest."""
    mentions: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, row in enumerate(entities):
        types: dict[tuple[int, int, str], list[str]] = defaultdict(list)
        for entity in row:
            types[entity.start, entity.end, entity.text].append(entity.label)
        for (_, _, text), labels in types.items():
            mentions[text]["+".join(labels)].append(index)
    for text, uses in mentions.items():
        if len(uses) > 1:
            ranked = sorted(uses, key=lambda label: -len(uses[label]))
            elsewhere = ", ".join(f"{shown(label)} ({len(uses[label]):,})" for label in ranked)
            message = f"{shown(text)} is {shown(ranked[-1])} here; in all it is {elsewhere}"
            diagnostics.warn("inconsistent", place_of(corpus, uses[ranked[-1]][0]), message)
