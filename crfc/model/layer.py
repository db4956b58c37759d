"""One linear chain: its labels and its weights."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from _crfc.scores.decoding import Decoder
from _crfc.scores.weights import Weights
from crfc._arrays import Floats
from crfc.errors import Error
from crfc.model.weights import Rows
from crfc.schemes import BEGIN, END, INSIDE, OUTSIDE, SCHEMES, SINGLE, Constraints, Tagset

MAX_LABELS = 4096


@dataclass(frozen=True)
class Layer:
    """One linear chain."""

    labels: tuple[str, ...]
    spellings: tuple[str, ...]  # the user's label for each; several may share one
    scheme: str | None  # whose constraints apply
    threshold: float  # on the probability of an entity; 0 decodes the best path instead
    transitions: Floats  # L x L, to which any edge attributes add
    bias: Floats  # added to every token's scores; zeros unless the user sets it
    state: Rows
    edge: Rows
    temperature: float = 1  # by which the trained weights were divided, to calibrate them

    @cached_property
    def tagset(self) -> Tagset | None:
        return Tagset.parse(self.labels, self.scheme)

    @property
    def decodes_spans(self) -> bool:
        """Whether any set of entities has one labelling, so that a threshold can apply."""
        tagset = self.tagset
        return bool(self.scheme and tagset and np.count_nonzero(tagset.roles == OUTSIDE) == 1)

    def spellings_with(self, type_names: Iterable[str]) -> dict[str, str]:
        """Each label's spelling, with the labels added that entities of these types may need."""
        tagset = self.tagset
        users = tagset and tagset.spelt_as(self.spellings)
        if not (tagset and users and self.scheme):
            raise Error("the model's labels follow no tag scheme, such as BIO")
        # The user's scheme shows in how the labels are spelt. Where it does not, assume BIO.
        shown_as = {END: INSIDE, SINGLE: BEGIN} if self.spellings != self.labels else {}
        shown_as |= dict(zip(tagset.roles.tolist(), users.roles.tolist(), strict=True))
        roles = {*SCHEMES[self.scheme], BEGIN, INSIDE}
        return {
            tagset.spell(role, name): users.spell(shown_as.get(role, role), name)
            for name in type_names
            for role in roles
        } | dict(zip(self.labels, self.spellings, strict=True))

    def at_temperature(self, temperature: float) -> Self:
        """A higher one makes the probabilities less certain. The user's bias stays as it is."""
        if temperature == self.temperature:
            return self
        factor = np.float32(self.temperature / temperature)
        return replace(
            self,
            transitions=self.transitions * factor,
            state=Rows(self.state.layout, self.state.weights * factor),
            edge=Rows(self.edge.layout, self.edge.weights * factor),
            temperature=temperature,
        )

    def decoder(self) -> Decoder:
        gap = None  # a line break is outside every entity, if the labels can say so
        if self.tagset and (is_outside := self.tagset.roles == OUTSIDE).any():
            gap = np.where(is_outside, 0, -np.inf).astype(np.float32)
        return make_decoder(
            self.transitions,
            self.bias,
            constraints_of(self.labels, self.scheme),
            self.state.view(),
            self.edge.view(),
            gap,
        )


def constraints_of(labels: tuple[str, ...], scheme: str | None) -> Constraints | None:
    tagset = Tagset.parse(labels, scheme) if scheme else None
    return tagset.constraints(scheme) if tagset and scheme else None


def make_decoder(
    transitions: Floats,
    bias: Floats,
    constraints: Constraints | None,
    state: Weights,
    edge: Weights,
    gap: Floats | None = None,
) -> Decoder:
    start = end = np.zeros(len(transitions), np.float32)
    if constraints:
        forbid, start, end = (np.where(ok, 0, -np.inf).astype(np.float32) for ok in constraints)
        transitions = transitions + forbid
    return Decoder(transitions, start, end, bias, state, edge, gap)
