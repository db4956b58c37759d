"""The input of a Wapiti model that has no patterns."""

from _crfc.features import flatten
from _crfc.scores.decoding import Batch
from _crfc.table import Table, Vocabulary
from crfc.features.extraction import DictFeatures, Inputs, NamedAttributes


class Observations(DictFeatures):
    """Each token lists attributes: those of a label start with u or *, of a transition b or *."""

    kind, constant_edges = "observations", False
    expectation = "this model takes tokens that are lists of names that start with u, b or *"

    def collect(self, inputs: Inputs) -> tuple[NamedAttributes, NamedAttributes]:
        sequences = list(self._as_objects(inputs))
        flatten.collect(sequences, Vocabulary())  # refuses what is not a list of tokens

        def of_kind(letters: tuple[str, str], first: int) -> NamedAttributes:
            chosen = (
                [
                    [name for name in token if t >= first and name[:1] in letters]
                    for t, token in enumerate(tokens)
                ]
                for tokens in sequences
            )
            vocabulary = Vocabulary()
            return NamedAttributes.of(flatten.collect(chosen, vocabulary), vocabulary)

        return of_kind(("u", "*"), 0), of_kind(("b", "*"), 1)

    def look_up(self, inputs: Inputs, state: Table, edge: Table) -> Batch:
        sequences = list(self._as_objects(inputs))
        states, edges = flatten.look_up(sequences, state), flatten.look_up(sequences, edge)
        return Batch(states.sequence_offsets, states, edges)
