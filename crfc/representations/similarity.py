"""From vectors to a few sparse features for each item.

A vector's own values would be scores of features on every token, for each line of the template.
These do as well with a tenth of them:

- The *neighbours' profile*: the mean of the label shares of the most similar items in the labelled
  data. An item is not its own neighbour, so the features of one that was labelled are no better
  than those of one that was not, and training learns how far to trust them.
- The item's clusters, at several sizes.
- Its bin for each statistic, such as its frequency.
"""

import numpy as np
lazy from scipy.sparse import csr_array, hstack

from _crfc.text.cells import Cells
from crfc._arrays import Array
from crfc.representations.algebra import clusters, nearest
from crfc.representations.lexicon import Lexicon

# These were chosen on the dev sets of cMedQANER, BC5CDR, WNUT-17 and Dutch CoNLL-2002.
NEIGHBOURS, TEMPERATURE = 20, 0.15  # a neighbour's weight is exp(cosine / TEMPERATURE)
LEAST_SHARE, PROFILE_SCALE = 0.02, 1.5  # a share's value is PROFILE_SCALE * sqrt(share)
CLUSTER_COUNTS, ITEMS_PER_CLUSTER = (16, 64, 256, 1024), 3
CATEGORY_VALUE = 0.5  # of a cluster or a bin
MOST_LABELLED = 30_000  # items that can be neighbours, which bounds the search


class Neighbourhood:
    """A lexicon beside one corpus. It reads no label, so every fold and layer can use it."""

    def __init__(self, lexicon: Lexicon, labelled: Cells, most: int) -> None:
        """`labelled` is normalised. Only the first `most` items get features."""
        self.length, vectors = lexicon.spellings.length, lexicon.vectors[:most]
        starts, items = lexicon.spellings.find(labelled)
        met, counts = np.unique(items, return_counts=True)
        met = np.sort(met[np.argsort(-counts, kind="stable")[:MOST_LABELLED]])
        is_met = np.isin(items, met)
        self._starts, self._occurring = starts[is_met], np.searchsorted(met, items[is_met])

        ids, cosines = nearest(vectors, lexicon.vectors[met], NEIGHBOURS + 1)
        is_other = met[ids] != np.arange(len(ids))[:, None]
        weights = np.exp((cosines - 1) / np.float32(TEMPERATURE)) * is_other
        self._neighbours = in_rows(ids, weights, len(met))

        sizes = [count for count in CLUSTER_COUNTS if count * ITEMS_PER_CLUSTER <= len(vectors)]
        categories = [clusters(vectors, count) for count in sizes]
        self._categories = [
            in_rows(each[:most, None], np.float32(CATEGORY_VALUE), each.max() + 1)
            for each in (*categories, *lexicon.bins.values())
        ]

    def features(self, marks: csr_array) -> csr_array:
        """A row for each item. `marks` has a row for each token, empty if its label is unknown."""
        is_known = np.diff(marks.indptr) > 0
        within = self._starts + np.arange(self.length)[:, None]
        is_usable = is_known[within].all(axis=0)
        items, count = self._occurring[is_usable], self._neighbours.shape[1]
        occurrences = in_rows(items[:, None], np.float32(1), count).T
        totals = np.bincount(items, minlength=count).astype(np.float32)
        # A labelled item that occurs n times has the weight n / (n + 1).
        counts = hstack([occurrences @ marks[tokens] for tokens in within[:, is_usable]], "csr")
        counts.data /= (totals + 1).repeat(np.diff(counts.indptr))
        shares = self._neighbours @ counts
        shares.data /= (self._neighbours @ (totals / (totals + 1))).repeat(np.diff(shares.indptr))
        shares.data = np.float32(PROFILE_SCALE) * np.sqrt(shares.data) * (shares.data > LEAST_SHARE)
        shares.eliminate_zeros()
        return hstack([shares, *self._categories], "csr")


def in_rows(columns: Array, values: Array | np.floating, width: int) -> csr_array:
    """A matrix that has as many entries in each row as `columns` has."""
    rows, each = columns.shape
    data = np.broadcast_to(values, columns.shape).flatten()
    return csr_array((data, columns.ravel(), each * np.arange(rows + 1)), (rows, width))
