"""Tag schemes: how labels such as B-PER mark entities, and which label may follow which."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from crfc._arrays import Array, Flags, Ids, Offsets, offsets_of
from crfc.spans import Spans

OUTSIDE, BEGIN, INSIDE, END, SINGLE = range(5)
ROLES = {"B": BEGIN, "I": INSIDE, "M": INSIDE, "E": END, "L": END} | dict.fromkeys("SUW", SINGLE)
SPELLINGS = [
    re.compile(r"(?P<role>[BIMELSUW])(?:[-_](?P<type>.+))?", re.DOTALL),
    re.compile(r"(?:(?P<type>.+)[-_])?(?P<role>[BIMELSUW])", re.DOTALL),
    re.compile(r"(?P<role>[bimelsuw])(?:[-_](?P<type>.+))?", re.DOTALL),
    re.compile(r"(?P<role>[BIMELSUW])(?:[:.](?P<type>.+))?", re.DOTALL),
]
# Labels for tokens that are in no entity, in lower case. Of these, a tagset without prefixes has
# the first that it contains as its outside label.
OUTSIDE_WORDS = ("o", "<other>", "0", "other", "none", "outside", "out", "_", "-", "*")
# Neural networks mark padding and the ends of a sequence so. X marks the later pieces of a word.
PADDING = re.compile(r"[\[<](?:cls|sep|pad|unk|mask|start|stop|end|bos|eos|/?s)[\]>]|pad", re.I)
WORD_PIECE = "X"
OPENING = "I-"  # GROBID's prefix for the first token of an entity


class Scheme(NamedTuple):
    """The roles given to a one-token entity, and to the first and last token of a longer one."""

    single: int
    first: int
    last: int


# IOB1 also writes B where an entity directly follows one of its own type. Ties go to the earlier.
PREFIXED_SCHEMES = {
    "BIO": Scheme(BEGIN, BEGIN, INSIDE),
    "BIOES": Scheme(SINGLE, BEGIN, END),
    "BIE": Scheme(BEGIN, BEGIN, END),
    "IOB1": Scheme(INSIDE, INSIDE, INSIDE),
    "IOE": Scheme(END, INSIDE, END),
}
# In these a bare type is a label. IO has no others, so that each run of one label is an entity.
PLAIN_SCHEMES = {"IO": Scheme(INSIDE, INSIDE, INSIDE), "GROBID": Scheme(BEGIN, BEGIN, INSIDE)}
SCHEMES = PREFIXED_SCHEMES | PLAIN_SCHEMES


class Constraints(NamedTuple):
    """What is allowed: transitions[i, j] from label i to j, and the first and last labels."""

    transitions: Flags
    start: Flags
    end: Flags


@dataclass(frozen=True)
class Tagset:
    """Each label's role and entity type. An outside label has type -1."""

    roles: Array
    types: Ids
    type_names: tuple[str, ...]
    matches: Sequence[re.Match[str] | None]  # of each label, to spell others like it
    plain_scheme: str | None = None  # one of PLAIN_SCHEMES, in which no label has a match

    @classmethod
    def parse(cls, labels: Sequence[str], scheme: str | None = None) -> Self | None:
        """Read the labels in the spelling that fits most. None if they do not mark entities.

        Names alone cannot tell plain labels from parts of speech, so a plain scheme must be named.
        """
        if scheme in PLAIN_SCHEMES:
            return cls._of_plain(labels, scheme)
        matches = best_matches(labels)
        roles = [ROLES[match["role"].upper()] if match else OUTSIDE for match in matches]
        names = [(match["type"] or "") if match else None for match in matches]
        # A few odd labels beside B-X are ways to say "outside". Beside a bare B, or in numbers,
        # they show that this is some other tagset, such as parts of speech.
        odd = [
            label
            for match, label in zip(matches, labels, strict=True)
            if not match and label not in ("O", "o")
        ]
        if any(names) or "O" in labels:
            odd = [label for label in odd if label != WORD_PIECE and not PADDING.fullmatch(label)]
        if len(odd) > sum(map(bool, names)) or not (
            {BEGIN, INSIDE} & set(roles) or (any(names) and {SINGLE, END} & set(roles))
        ):
            return None
        return cls._numbered(roles, names, matches, None)

    @classmethod
    def _of_plain(cls, labels: Sequence[str], scheme: str | None) -> Self:
        opening = OPENING if scheme == "GROBID" else ""
        bare = [label.removeprefix(opening) for label in labels]
        outside = outside_label(bare)
        names = [None if name == outside or PADDING.fullmatch(name) else name for name in bare]
        roles = [
            OUTSIDE if name is None else INSIDE if name == label else BEGIN
            for name, label in zip(names, labels, strict=True)
        ]
        return cls._numbered(roles, names, [None] * len(labels), scheme)

    @classmethod
    def _numbered(
        cls,
        roles: list[int],
        names: list[str | None],
        matches: Sequence[re.Match[str] | None],
        plain_scheme: str | None,
    ) -> Self:
        type_names = tuple(sorted({name for name in names if name is not None}))
        numbers = {name: number for number, name in enumerate(type_names)}
        types = np.array([-1 if name is None else numbers[name] for name in names], np.int32)
        return cls(np.array(roles, np.int8), types, type_names, matches, plain_scheme)

    def spelt_as(self, spellings: Sequence[str]) -> Tagset | None:
        """The tagset of the user's labels, given the user's spelling of each of these."""
        pairs = zip(spellings, self.types.tolist(), strict=True)
        prefixes = {
            spelt.removesuffix(self.type_names[number]) for spelt, number in pairs if number >= 0
        }
        if "" in prefixes and prefixes <= {"", OPENING}:
            return self.parse(spellings, "GROBID" if OPENING in prefixes else "IO")
        return self.parse(spellings, self.plain_scheme)

    def continues(self, before: Array, after: Array) -> Flags:
        """Whether label `after` extends the entity of label `before`, as conlleval reads them."""
        is_open = (self.roles == BEGIN) | (self.roles == INSIDE)
        extends = (self.roles == INSIDE) | (self.roles == END)
        result: Flags = is_open[before] & extends[after] & (self.types[before] == self.types[after])
        return result

    def spans(self, labels: Ids, offsets: Offsets) -> Spans:
        joined = np.zeros(len(labels) + 1, bool)  # to the token before
        joined[1:-1] = self.continues(labels[:-1], labels[1:])
        joined[offsets] = False
        inside = (self.roles != OUTSIDE)[labels]
        starts = np.flatnonzero(inside & ~joined[:-1])
        return Spans(starts, np.flatnonzero(inside & ~joined[1:]) + 1, self.types[labels[starts]])

    def whole_spans(self, labels: Ids, offsets: Offsets) -> Spans:
        """The entities that neither hold nor touch a partly known (negative) label."""
        spans = self.spans(np.maximum(labels, 0), offsets)
        unknown_before = offsets_of(labels < 0)
        starts = spans.starts - ~np.isin(spans.starts, offsets)
        ends = spans.ends + ~np.isin(spans.ends, offsets)
        whole = unknown_before[starts] == unknown_before[ends]
        return spans.take(whole)

    def repair(self, labels: Ids, offsets: Offsets, name: str) -> dict[str, Offsets]:
        """The tokens that must take each label if the same entities are to follow a scheme."""
        spans = self.whole_spans(labels, offsets)
        changes: dict[str, list[int]] = {}
        edges = (spans.starts, spans.ends - 1)
        for tokens, roles in zip(edges, end_roles(spans, offsets, name), strict=True):
            for k in np.flatnonzero(self.roles[labels[tokens]] != roles):
                changes.setdefault(self.respell(labels[tokens[k]], roles[k]), []).append(tokens[k])
        return {label: np.unique(tokens) for label, tokens in changes.items()}

    def respell(self, label: int, role: int) -> str:
        """The label of the same type with another role."""
        return self.spell(role, self.type_names[self.types[label]])

    def spell(self, role: int, type_name: str) -> str:
        """The label with this role and type, or a new one in the style of the others."""
        if self.plain_scheme:
            opens = self.plain_scheme == "GROBID" and role in (BEGIN, SINGLE)
            return OPENING * opens + type_name
        matches = [match for match in self.matches if match]
        for match in matches:
            if ROLES[match["role"].upper()] == role and (match["type"] or "") == type_name:
                return match.string
        model = max(matches, key=lambda match: bool(match["type"]))
        letters = [match["role"] for match in matches] + list(ROLES)
        letter = next(letter for letter in letters if ROLES[letter.upper()] == role)
        letter = letter.lower() if model["role"].islower() else letter
        if not type_name or not model["type"]:
            return f"{letter}-{type_name}" if type_name else letter
        if model.start("role") == 0:
            return f"{letter}{model.string[1]}{type_name}"
        return f"{type_name}{model.string[-2]}{letter}"

    def span_labels(self, name: str) -> Ids:
        by_role = np.zeros((len(self.type_names), 5), np.int32)
        labels = np.flatnonzero(self.roles != OUTSIDE)
        by_role[self.types[labels]] = labels[:, None]  # stands in for a label that never occurs
        by_role[self.types[labels], self.roles[labels]] = labels
        return span_labels(by_role, name)

    def can_fill(self, name: str) -> bool:
        """With a label that can fill a whole sequence, every length has a legal path."""
        allowed = self.constraints(name)
        return bool((allowed.start & allowed.end & allowed.transitions.diagonal()).any())

    def detect_scheme(self, labels: Ids, offsets: Offsets) -> str | None:
        """The scheme that most entities follow, if over half follow one."""
        if self.plain_scheme:
            return self.plain_scheme if self.can_fill(self.plain_scheme) else None
        spans = self.whole_spans(labels, offsets)
        first, last = self.roles[labels[spans.starts]], self.roles[labels[spans.ends - 1]]
        followers = {}
        for name in PREFIXED_SCHEMES:
            expected_first, expected_last = end_roles(spans, offsets, name)
            followers[name] = np.count_nonzero((first == expected_first) & (last == expected_last))
        best = max(followers, key=followers.__getitem__)
        return best if self.can_fill(best) and 2 * followers[best] > len(first) else None

    def constraints(self, name: str) -> Constraints:
        scheme = SCHEMES[name]
        opens = np.isin(self.roles, (OUTSIDE, SINGLE, scheme.single, scheme.first))
        closes = np.isin(self.roles, (OUTSIDE, SINGLE, END, scheme.single, scheme.last))
        if name == "IOB1":
            closes[:] = True
        before, after = np.ogrid[: len(self.roles), : len(self.roles)]
        allowed = self.continues(before, after) | (closes[before] & opens[after])
        if name == "IOB1":
            allowed |= (self.roles[after] == BEGIN) & (self.types[before] == self.types[after])
        return Constraints(allowed, opens, closes)


def best_matches(labels: Sequence[str]) -> list[re.Match[str] | None]:
    """Each label's role and type, in the spelling that fits most labels."""
    return max(
        ([spelling.fullmatch(label) for label in labels] for spelling in SPELLINGS),
        key=lambda found: sum(map(bool, found)),
    )


def outside_label(labels: Sequence[str]) -> str | None:
    """The one that stands for no entity among plain labels, if any does."""
    named = [label for label in labels if label.lower() in OUTSIDE_WORDS]
    return min(named, key=lambda label: (OUTSIDE_WORDS.index(label.lower()), label), default=None)


def span_labels(by_role: Ids, name: str) -> Ids:
    """From each type's label for each role: its label for a single token, the first, an inner
    and the last token, and the one that opens an entity straight after its like (-1: as usual).
    """
    single, first, last = SCHEMES[name]
    table = by_role.take([single, first, INSIDE, last, BEGIN], axis=1)
    if name != "IOB1":
        table[:, -1] = -1
    return table


def end_roles(spans: Spans, offsets: Offsets, name: str) -> tuple[Array, Array]:
    """The roles that a scheme gives to each span's first and last token."""
    scheme = SCHEMES[name]
    single = spans.ends - spans.starts == 1
    first = np.where(single, scheme.single, scheme.first)
    if name == "IOB1":
        touching = (spans.starts[1:] == spans.ends[:-1]) & (spans.types[1:] == spans.types[:-1])
        first[1:][touching & ~np.isin(spans.starts[1:], offsets)] = BEGIN
    return first, np.where(single, first, scheme.last)
