"""The hashing trick: attributes share a fixed number of rows."""

import numpy as np

from _crfc.features.attributes import take
from _crfc.table import buckets_of
from crfc.features.extraction import NamedAttributes


def fold(
    collected: NamedAttributes, buckets: int, min_count: int
) -> tuple[NamedAttributes, int, int]:
    """Replace the attributes that occur `min_count` times by their buckets.

    Also returns how many attributes those are, and how many of them share a bucket.
    """
    offsets, ids, _ = collected.attributes.arrays()
    kept = np.bincount(ids, minlength=len(collected.keys)) >= min_count
    used, bucket_ids, sizes = np.unique(
        buckets_of(collected.keys[kept], buckets), return_inverse=True, return_counts=True
    )
    new_ids = np.full(len(kept), -1, np.int32)
    new_ids[kept] = bucket_ids
    folded = take(collected.attributes, np.arange(len(offsets) - 1), new_ids, True)
    return (
        NamedAttributes(folded, used, None, buckets),
        len(bucket_ids),
        int(sizes[sizes > 1].sum()),
    )
