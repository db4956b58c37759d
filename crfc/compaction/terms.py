"""Chooses the mined terms of a smaller model."""

import numpy as np

from _crfc.table import Table
from crfc._arrays import offsets_of
from crfc.features.dictionary import LISTED, Dictionary

PREFIX_BYTES = 11  # in a packed file: a key, a count, an offset and about one class


def commonest(dictionary: Dictionary, room: float) -> Dictionary:
    """Without the rarest prefixes, as far as they need more `room`. Users' terms all stay.

    No prefix is rarer than a longer one, so the matcher still reaches every term that is left.
    """
    if (counts := dictionary.counts) is None:
        return dictionary
    at_least = np.bincount(counts[counts < LISTED])[::-1].cumsum()  # from the highest count down
    kept = counts >= np.count_nonzero(PREFIX_BYTES * at_least > room)
    sizes = np.diff(dictionary.offsets)
    table, classes = Table.of(dictionary.table.keys()[kept]), dictionary.classes[kept.repeat(sizes)]
    return Dictionary(dictionary.names, table, offsets_of(sizes[kept]), classes, counts[kept])
