"""Features that depend on one attribute alone, and so need not outlive training.

If attribute a always brings the shared attributes s with the values v[a, s], then adding
sum of v[a, s] * w[s] to w[a] gives the same scores without them. Tagging knows nothing of them.
"""

from dataclasses import dataclass

import numpy as np

from _crfc.scores.weights import SLACK
from _crfc.training.folding import folded_rows
from crfc._arrays import Array, Floats, Ids, Offsets
from crfc.model.attributes import KnownAttributes
from crfc.model.weights import LISTED_COST, Layout, Rows


@dataclass(frozen=True)
class SharedWeights:
    """Owner n has values[k] of shared[entries[k]], for each k in offsets[n] : offsets[n + 1]."""

    owners: KnownAttributes  # the training data need not have them
    shared: Array  # keys
    offsets: Offsets
    entries: Ids
    values: Floats
    negligible: float = 0  # an owner gains no weight that is smaller

    def folded(self, known: KnownAttributes, rows: Rows) -> tuple[KnownAttributes, Rows]:
        """The same scores without the shared attributes."""
        size, width, dense = known.table.size, rows.layout.width, rows.layout.dense
        shared, own = known.table.find(self.shared), known.table.find(self.owners.table.keys())
        lists = self.offsets, self.entries, self.values
        offsets, columns, weights = folded_rows(
            rows.view(), own, rows.to_dense(shared), *lists, self.negligible
        )
        padded = np.append(weights, np.zeros(SLACK, np.float32))
        both = rows.joined(Rows(Layout(width, 0, offsets, columns), padded))

        # An owner keeps its place among the rows, which are roughly in order of frequency.
        sizes = np.diff(offsets)
        order = np.append(np.arange(size), size + np.flatnonzero((own < 0) & (sizes > 0)))
        order[own[own >= 0]] = size + np.flatnonzero(own >= 0)
        is_whole = np.append(np.zeros(size, bool), sizes * LISTED_COST > width)[order]
        is_whole[:dense] = True
        order[shared[shared >= 0]] = -1
        whole, listed = order[is_whole & (order >= 0)], order[~is_whole & (order >= 0)]
        order = np.append(whole, listed)
        return KnownAttributes.among([known, self.owners], order), both.take(order, len(whole))
