"""What the features that learn from labels may know of a training set."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from _crfc.buffer import Buffer
from _crfc.features import terms
from _crfc.text.cells import Cells
from crfc._arrays import Array, Flags, Offsets
from crfc.features.dictionary import NORMALISER
from crfc.spans import Spans

# A fold is a run of neighbouring sequences, because those tend to be about the same things.
FOLDS = 20
LARGEST_DOCUMENT = 0.25  # as a share of the tokens; a larger one is shared out among folds


class SourceInput(NamedTuple):
    cells: Cells  # chain by chain
    seen: Cells  # the same, as the template sees them
    documents: Buffer  # int64: the first token of each, and the end


@dataclass(frozen=True)
class Gold:
    """The entities of all label columns, and the tokens that may be learnt from."""

    cells: Cells
    seen: Cells  # the same, as the template sees them
    documents: Offsets  # the tokens of each
    entities: Spans
    type_names: tuple[str, ...]
    usable: Flags
    anchor: int  # how many first characters of a term a model may reveal

    @property
    def tokens(self) -> SourceInput:
        return SourceInput(self.cells, self.seen, Buffer.of(self.documents))

    @cached_property
    def normalised(self) -> Cells:
        return NORMALISER.derive(self.cells)

    @cached_property
    def folds(self) -> Array:
        """Of each token. A document stays whole, and copies of a sequence go with the first."""
        offsets = np.frombuffer(self.cells.offsets, np.int64)
        starts, total = offsets[:-1], offsets[-1]
        document = np.searchsorted(self.documents[:-1], starts, "right") - 1
        is_small = np.diff(self.documents)[document] <= LARGEST_DOCUMENT * total
        places = np.where(is_small, self.documents[document], starts)
        keys, _, _ = terms.span_keys(self.normalised, starts, offsets[1:], 0)
        _, first, copy_of = np.unique(keys, return_index=True, return_inverse=True)
        return np.repeat(places[first][copy_of] * FOLDS // (total + 1), np.diff(offsets))
