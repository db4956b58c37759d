"""The labels to train on, which may be in another tag scheme than the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from crfc._arrays import Ids, Offsets
from crfc.corpus.labels import Labelling
from crfc.corpus.tagsets import scheme_like, with_plain_scheme
from crfc.errors import DataError
from crfc.model.layer import MAX_LABELS, Layer
from crfc.schemes import BEGIN, END, INSIDE, OPENING, OUTSIDE, SCHEMES, SINGLE, Tagset
from crfc.spans import Spans, outermost, renumbering

LETTERS = {BEGIN: "B", INSIDE: "I", END: "E", SINGLE: "S"}
# This label of GROBID's would read as an entity beside B-X, so the model calls it "o".
OPENED_OUTSIDE = f"{OPENING}<other>"


@dataclass(frozen=True)
class Targets:
    gold: Labelling
    scheme: str | None
    entities: Spans  # also those that `gold` cannot hold; each token, if labels mark no entities
    type_names: tuple[str, ...]
    spellings: dict[str, str]  # the user's label for each of ours that differs
    repaired: int = 0  # gold labels that broke their scheme
    left_out: int = 0  # entities that one layer cannot hold

    @classmethod
    def of_labels(cls, gold: Labelling) -> Self:
        gold = with_plain_scheme(gold)
        if not (tagset := Tagset.parse(gold.names, gold.plain_scheme)):
            return cls.of_tokens(gold)
        scheme = tagset.detect_scheme(gold.ids, gold.offsets)
        return cls(gold, scheme, tagset.whole_spans(gold.ids, gold.offsets), tagset.type_names, {})

    @classmethod
    def of_tokens(cls, gold: Labelling) -> Self:
        known = np.flatnonzero(gold.ids >= 0)
        return cls(gold, None, Spans(known, known + 1, gold.ids[known]), gold.names, {})

    @classmethod
    def of_entities(cls, spans: Spans, type_names: tuple[str, ...], offsets: Offsets) -> Self:
        """BIOES inside. Users see BIO, unless the entities cover every token, as words do."""
        held = outermost(spans)
        outside = Labelling(("O",), np.zeros(offsets[-1], np.int32), offsets)
        gold = in_bioes(outside, spans.take(held), type_names)
        spellings = {
            f"{ours}-{name}": f"{theirs}-{name}"
            for name in type_names
            for ours, theirs in ("SB", "EI")
        }
        gold = gold if held.all() else gold.including(["O"])
        tagset = Tagset.parse(gold.names)
        return cls(
            gold,
            "BIOES" if tagset and tagset.can_fill("BIOES") else None,
            spans,
            type_names,
            spellings if "O" in gold.names else {},
            left_out=len(held) - int(held.sum()),
        )

    @property
    def tagset(self) -> Tagset | None:
        return Tagset.parse(self.gold.names, self.scheme)

    @property
    def has_outside(self) -> bool:
        return bool((tagset := self.tagset) and (tagset.roles == OUTSIDE).any())

    @property
    def outside(self) -> str:
        return self.gold.names[
            np.argmax(known_tagset(self.gold.names, self.scheme).roles == OUTSIDE)
        ]

    def with_spans(self, spans: Spans) -> Self:
        """With only these of the entities as gold, in labels that could spell any of them."""
        known = self.tagset
        if not (known and self.scheme and np.count_nonzero(known.roles == OUTSIDE) == 1):
            raise DataError("init cannot apply: nested entities need one outside label, like O")
        roles = {*SCHEMES[self.scheme], BEGIN, INSIDE}
        gold = self.gold.including(
            known.spell(role, name)
            for name in (*self.type_names, *known.type_names)
            for role in roles
        )
        table = labels_for(self.type_names, gold.names, self.scheme)
        ids = spans.paint(gold.offsets, table, gold.names.index(self.outside))
        return replace(self, gold=gold._replace(ids=np.where(gold.ids < 0, gold.ids, ids)))

    def legal(self) -> Self:
        """Respell the entities that break the scheme."""
        tagset, gold = self.tagset, self.gold
        if not tagset or not self.scheme:
            return self
        changes = tagset.repair(gold.ids, gold.offsets, self.scheme)
        gold = gold.including(changes)
        for label, tokens in changes.items():
            gold.ids[tokens] = gold.names.index(label)
        return replace(self, gold=gold, repaired=self.repaired + sum(map(len, changes.values())))

    def with_marked_ends(self) -> Self:
        """BIOES inside, which tells the model where entities end.

        IOB1 stays as it is: its B depends on the token before, so marginals could not be mapped.
        """
        legal = self.legal()
        tagset = legal.tagset
        if not tagset or self.scheme in (None, "BIOES", "IOB1"):
            return legal
        is_opened = tagset.plain_scheme == "GROBID" and OPENED_OUTSIDE in legal.gold.names
        outside = {"o": OPENED_OUTSIDE} if is_opened else {}
        gold = in_bioes(renamed(legal.gold, outside), self.entities, self.type_names)
        inner = Tagset.parse(gold.names)
        if self.gold.choices or not inner or not inner.can_fill("BIOES"):
            return legal
        single, first, last = SCHEMES[self.scheme or ""]
        spellings = {
            inner_label(ours, name): tagset.respell(int(np.argmax(tagset.types == number)), theirs)
            for number, name in enumerate(tagset.type_names)
            for ours, theirs in ((SINGLE, single), (BEGIN, first), (INSIDE, INSIDE), (END, last))
        }
        return replace(legal, gold=gold, scheme="BIOES", spellings=spellings | outside)

    def continuing(self, layer: Layer, respell: bool) -> Self:
        """In the labels of an earlier model, extended as needed.

        Without `respell`, labels that are already like the model's stay as they were given.
        """
        gold, own = self.gold, self.tagset
        inner = Tagset.parse(layer.labels, layer.scheme)
        users = inner and inner.spelt_as(layer.spellings)
        if not gold.plain_scheme and (scheme := scheme_like(gold, users)):
            return self.of_labels(gold._replace(plain_scheme=scheme)).continuing(layer, respell)
        if own and own.plain_scheme and not layer.scheme and {*layer.labels} - {*gold.names}:
            # The model has more labels than these few tokens show, and took them for no entities.
            return self.of_tokens(gold.including(layer.labels))
        check_shared_labels(gold.names, bool(own), layer)
        if not layer.scheme:
            given = self.legal() if respell else self
            return replace(given, gold=given.gold.including(layer.labels))
        if not own:  # there are only outside labels
            entities, names = self.entities.take(np.zeros(0, int)), tuple[str, ...]()
        elif len(self.type_names) == 1 and inner and inner.type_names == ("",):
            entities, names = self.entities, ("",)
        else:
            entities, names = self.entities, self.type_names
        spellings = layer.spellings_with(names)
        is_alike = layer.spellings == layer.labels and {*gold.names} <= {*spellings}
        if own and own.plain_scheme and not gold.choices:
            outside = {x: spelt for x, spelt in spellings.items() if spelt == OPENED_OUTSIDE}
            gold = renamed(gold, outside)
        if gold.choices:  # the constraints pick among the labels that share a spelling
            gold = gold.meaning(spellings)
        elif own and (respell or not is_alike):
            labels = sorted(spellings)
            table = labels_for(names, labels, layer.scheme)
            gold = overwritten(gold, entities.take(outermost(entities)), labels, table)
        return replace(
            self,
            gold=gold.including(layer.labels),
            scheme=layer.scheme,
            entities=entities,
            type_names=names,
            spellings=spellings,
        )


def check_shared_labels(labels: tuple[str, ...], mark_entities: bool, layer: Layer) -> None:
    """Entities can be spelt in any scheme, but other labels must be the layer's own."""
    if not (mark_entities and layer.scheme) and {*labels}.isdisjoint(layer.spellings):
        raise DataError(
            f"init cannot apply: the data has labels such as {labels[0]!r}, and the "
            f"initial model {layer.spellings[0]!r}, with none in common"
        )
    if layer.scheme and not mark_entities and not {*labels} <= {*layer.spellings}:
        raise DataError(
            "init cannot apply: the initial model finds entities, but these labels mark none"
        )


def check_label_count(count: int, source: str) -> None:
    if count > MAX_LABELS:
        raise DataError(
            f"{source} needs {count:,} different labels, and the limit is {MAX_LABELS:,}; is the "
            "label in another column (--label-column)?"
        )


def known_tagset(labels: Sequence[str], scheme: str | None) -> Tagset:
    """For labels that are known to mark entities."""
    tagset = Tagset.parse(labels, scheme)
    assert tagset
    return tagset


def renamed(gold: Labelling, spellings: dict[str, str]) -> Labelling:
    """With our label in place of each of these spellings of the user's."""
    ours = {spelt: label for label, spelt in spellings.items()}
    return gold._replace(names=tuple(ours.get(name, name) for name in gold.names)).including(())


def labels_for(type_names: tuple[str, ...], labels: Sequence[str], scheme: str) -> Ids:
    """The rows of `Tagset.span_labels` for these types."""
    tagset = known_tagset(labels, scheme)
    return tagset.span_labels(scheme)[renumbering(type_names, tagset.type_names)]


def inner_label(role: int, type_name: str) -> str:
    return f"{LETTERS[role]}-{type_name}" if type_name else LETTERS[role]


def in_bioes(background: Labelling, spans: Spans, type_names: tuple[str, ...]) -> Labelling:
    names = [
        inner_label(role, name) for name in type_names for role in (SINGLE, BEGIN, INSIDE, END)
    ]
    span_labels = np.full((len(type_names), 5), -1, np.int32)
    span_labels[:, :4] = np.arange(len(names)).reshape(-1, 4)
    return overwritten(background, spans, names, span_labels)


def overwritten(
    background: Labelling, spans: Spans, names: list[str], span_labels: Ids
) -> Labelling:
    """Write the spans over a labelling, keeping only the labels that then occur."""
    painted = spans.paint(background.offsets, span_labels, -1)
    ids = np.where(painted < 0, background.ids, painted + len(background.names))
    both = background._replace(names=(*background.names, *names), ids=ids, plain_scheme=None)
    return both.including(()).take(np.arange(len(background.offsets) - 1))
