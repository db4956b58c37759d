"""Weights that attributes share when they have been seen on the same labels.

An attribute's profile says how often its tokens were outside any entity, and how often they had
each role in each type. Every entry is a further attribute, of a value that grows with that share.
So a pair of characters seen in a few drug names borrows from all such pairs, and the model learns
what it means that a pair is new. As in mining, profiles are computed out of fold.

A profile depends only on its attribute, so the trained model has those weights added to the
attribute's own, and tagging knows nothing of profiles.
"""

from functools import reduce

import numpy as np

from _crfc.features.attributes import Attributes, join, take
from _crfc.table import Table
from crfc._arrays import Array, Flags, Floats, Offsets, distinct, offsets_of, ranges
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import NamedAttributes, collect_names
from crfc.features.gold import FOLDS, Gold
from crfc.features.template import Template
from crfc.model.attributes import KnownAttributes
from crfc.training.data.shared_weights import SharedWeights

# A share is count / (total + PRIOR), and its value SCALE * sqrt(share).
PRIOR, SCALE = 2, 0.4
LEAST_SHARE, LEAST_COUNT = 0.05, 2
# A profile makes its attribute's row whole, so each line has about this many weights for them.
MOST_WEIGHTS = 1 << 20


def with_profiles(
    state: NamedAttributes, gold: Gold, lines: dict[str, int], is_labelled: Flags, min_count: int
) -> tuple[NamedAttributes, SharedWeights]:
    """For these template lines, each of which stands so many times in the model's template."""
    made, _ = ColumnFeatures(Template.parse("\n".join(lines), ""), 1).collect(gold.seen)
    count, size, width = len(lines), len(made.keys), 1 + 4 * len(gold.type_names)
    ids = made.attributes.arrays()[1].reshape(-1, count).astype(np.int64)
    tokens, marks = marks_of(gold, is_labelled)
    is_counted = np.bincount(tokens, minlength=len(ids)) > 0
    totals = np.bincount(ids[is_counted].ravel(), minlength=size)
    beyond = np.sort(totals)[::-1][count * MOST_WEIGHTS // width :]
    least = max(min_count, LEAST_COUNT, int(beyond.max(initial=0)) + 1)

    # A cell is an attribute with a mark, and a group is an attribute in a fold.
    cells, cell_of = numbered((ids[tokens] * count + np.arange(count)) * width + marks[:, None])
    groups, group_of = numbered(ids * FOLDS + gold.folds[:, None])
    owners, entries = np.divmod(cells, count * width)
    counts, firsts = np.bincount(cell_of.ravel()), np.searchsorted(owners, np.arange(size + 1))

    # Each group lists the cells of its attribute, and takes its own tokens off their counts.
    sizes = np.diff(firsts)[groups // FOLDS]
    offsets, listed = offsets_of(sizes), ranges(firsts[groups // FOLDS], sizes)
    places = offsets[group_of[tokens]] + cell_of - firsts[ids[tokens]]
    others = counts[listed] - np.bincount(places.ravel(), minlength=len(listed))
    own = np.bincount(group_of[is_counted].ravel(), minlength=len(groups))
    out_of_fold = values_of(others, (totals[groups // FOLDS] - own).repeat(sizes), least)
    by_group = Attributes.of(offsets[:1], offsets, entries[listed].astype(np.int32), out_of_fold)

    shared = collect_names(f"profile:{k // width}:{k % width}" for k in range(count * width))
    extended, new_ids = state.including(shared)
    by_line = (take(by_group, each, new_ids) for each in np.ascontiguousarray(group_of.T))
    attributes = join(state.attributes, reduce(join, by_line))

    repeats = np.array([*lines.values()], np.float32)[entries // width]
    values = values_of(counts, totals[owners], least) / repeats
    kept = np.flatnonzero(values)
    profiled, sizes = np.unique(owners[kept], return_counts=True)
    known = KnownAttributes(Table.of(made.keys[profiled]), made.names_of(profiled))
    lists = offsets_of(sizes), entries[kept].astype(np.int32), values[kept]
    profiles = SharedWeights(known, shared.keys, *lists)
    return extended._replace(attributes=attributes), profiles


def marks_of(gold: Gold, is_labelled: Flags) -> tuple[Offsets, Offsets]:
    """Usable tokens, each with a mark for its role in every entity over it, or else with 0."""
    usable = gold.usable
    starts, ends, types = gold.entities.take(usable[gold.entities.starts])
    lengths = ends - starts
    inside, marks = ranges(starts, lengths), (1 + 4 * types.astype(np.int64)).repeat(lengths)
    marks += (inside == starts.repeat(lengths)) + 2 * (inside + 1 == ends.repeat(lengths))
    is_outside = usable & is_labelled
    is_outside[inside] = False
    outside = np.flatnonzero(is_outside)
    return np.append(inside, outside), np.append(marks, 0 * outside)


def numbered(values: Array) -> tuple[Offsets, Offsets]:
    """The distinct values in order, and the place of each value among them."""
    found = distinct(values.flatten())
    places = Table.of(found.view(np.uint64)).find(values.ravel())
    return found, places.reshape(values.shape).astype(np.int64)


def values_of(counts: Array, totals: Array, least: int) -> Floats:
    shares = counts / (totals + PRIOR)
    is_kept = (shares >= LEAST_SHARE) & (totals >= least)
    values: Floats = (SCALE * np.sqrt(shares) * is_kept).astype(np.float32)
    return values
