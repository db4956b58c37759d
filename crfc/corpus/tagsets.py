"""Whether a column of labels marks entities, judged by how the labels are used."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from crfc.corpus.labels import Labelling
from crfc.schemes import BEGIN, OPENING, Tagset, best_matches, outside_label

MOST_PAIRED_LABELS = 1024  # with more, a table of pairs would be large, and the labels are words
# A tagset that has both is one of parts of speech, even if it has a tag O.
NOUNS = {"n", "nn", "nns", "noun"}
VERBS = {"v", "vb", "vbd", "vbp", "vbz", "vv", "verb"}


@dataclass
class LabelUse:
    """How often each label occurs, and how often each directly follows another."""

    counts: Counter[str] = field(default_factory=Counter)
    pairs: Counter[tuple[str, str]] = field(default_factory=Counter)

    @classmethod
    def of(cls, labelling: Labelling) -> Self:
        use = cls()
        use.add(labelling)
        return use

    def add(self, labelling: Labelling) -> None:
        names, size = labelling.names, len(labelling.names) + 1
        # The last number stands for a partly known label, and for the start of a sequence.
        ids = labelling.ids
        if labelling.choices:
            ids = np.where(ids < 0, size - 1, ids)
        if size > MOST_PAIRED_LABELS:
            counts = np.bincount(ids, minlength=size)
        else:
            before = np.append(np.int32(0), ids)
            before[labelling.offsets] = size - 1
            table = np.bincount(before[:-1] * size + ids, minlength=size**2).reshape(size, size)
            counts, pairs = table.sum(axis=0), np.argwhere(table[:-1, :-1]).tolist()
            self.pairs.update({(names[a], names[b]): int(table[a, b]) for a, b in pairs})
        self.counts.update(dict(zip(names, counts.tolist(), strict=False)))

    def tokens(self, chosen: Callable[[str], object]) -> int:
        return sum(count for label, count in self.counts.items() if chosen(label))

    def neighbours(self, chosen: Callable[[str, str], object]) -> int:
        return sum(count for pair, count in self.pairs.items() if chosen(*pair))

    def plain_scheme(self) -> str | None:
        """The one of PLAIN_SCHEMES that the labels follow, if any."""
        return "GROBID" if self._opens_with_prefix() else "IO" if self._marks_runs() else None

    def _opens_with_prefix(self) -> bool:
        """Whether I-X opens an entity and X continues it.

        In IOB1 it is I-X that continues I-X, and a bare X is a slip.
        """
        types = {label.removeprefix(OPENING) for label in self.counts if label.startswith(OPENING)}
        opened = self.neighbours(lambda a, b: a == OPENING + b)
        if opened <= 2 * sum(self.counts[f"B-{name}"] for name in types):
            return False
        continued = opened + self.neighbours(lambda a, b: a == b and a in types)
        repeated = self.neighbours(lambda a, b: a == b and a.startswith(OPENING))
        openers = self.tokens(lambda label: label.startswith(OPENING))
        return (
            continued >= 0.9 * self.tokens(types.__contains__)
            and opened > repeated
            and 10 * opened >= openers
        )

    def _marks_runs(self) -> bool:
        """Whether the labels are entity types beside an outside label."""
        outside = outside_label(list(self.counts))
        others = sorted(label for label in self.counts if label != outside)
        folded = {label.lower() for label in others}
        if outside is None or not others or (folded & NOUNS and folded & VERBS):
            return False
        if all(label.lstrip("-").isdigit() or "=" in label for label in others):
            return False  # numbers, or CoNLL-U's features
        total, inside = self.counts.total(), self.tokens(lambda label: label != outside)
        prefixed = {match.string for match in best_matches(others) if match}
        if 2 * self.tokens(prefixed.__contains__) >= inside and has_prefixes(sorted(prefixed)):
            return False
        share = self.counts[outside] / max(total, 1)
        if outside not in ("O", "o", "<other>") or all(len(label) == 1 for label in others):
            return share >= 0.5
        # No part of speech covers a quarter of a text, and few come twice in a row.
        repeats = self.neighbours(lambda a, b: a == b != outside)
        return share >= 0.25 or (share >= 0.02 and 3 * repeats >= inside)


def has_prefixes(labels: list[str]) -> bool:
    """Whether labels that are all spelt with a role are a tag scheme's, and not like e-mail."""
    tagset = Tagset.parse(labels)
    return tagset is not None and (
        BEGIN in tagset.roles or len(labels) > 1 or not labels[0][0].islower()
    )


def tagset_of(labelling: Labelling) -> Tagset | None:
    """How the labels mark entities. None if they mark none, as parts of speech do."""
    return Tagset.parse(labelling.names, with_plain_scheme(labelling).plain_scheme)


def with_plain_scheme(labelling: Labelling) -> Labelling:
    """With the plain scheme that the labels show, so that each part of them is read in it too."""
    names = labelling.names
    if labelling.plain_scheme or best_matches(names).count(None) <= ("O" in names):
        return labelling  # the usual cases need no counting
    if outside_label(names) is None and not any(name.startswith(OPENING) for name in names):
        return labelling
    return labelling._replace(plain_scheme=LabelUse.of(labelling).plain_scheme())


def scheme_like(labelling: Labelling, other: Tagset | None) -> str | None:
    """The plain scheme of labels that may be too few to show it, given those they go with."""
    if labelling.plain_scheme or other is None:
        return labelling.plain_scheme
    is_bare = not {*other.type_names}.isdisjoint(labelling.names)
    if Tagset.parse(labelling.names):
        return other.plain_scheme if is_bare else None
    return other.plain_scheme or ("IO" if is_bare else None)
