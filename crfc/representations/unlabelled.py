"""Vectors and statistics for n-grams, from the tokens that stand beside them in plain text.

An item's row holds its positive pointwise mutual information (PMI) with each frequent token at
each of the two places on either side. Its vector is that row after a truncated SVD. Its branching
entropy is that of the next token to the left, or to the right: it is high where a word ends.
"""

from collections.abc import Iterator

import numpy as np
lazy from scipy.sparse import csr_array, hstack

from _crfc.text.cells import Cells
from crfc._arrays import Array, Floats, Ids
from crfc.corpus.text import name_of
from crfc.errors import DataError
from crfc.representations.algebra import leading_axes, unit_rows
from crfc.representations.counting import EDGE, PLACES, Occurrences, PlainText, sample_occurrences
from crfc.representations.lexicon import Lexicon, check_coverage

LEAST_COUNT = 5
MOST_EDGES = 0.9  # as a share of the places beside tokens
# These were chosen on the dev sets of cMedQANER and BC5CDR.
CONTEXT_TOKENS, DIMENSIONS = 2000, 64
SMOOTHING = 0.75  # the power of a context's count, which keeps rare ones from dominating
RELIABLE_COUNT, RELIABILITY_POWER = 100, 0.25  # a rarer item has less say in the SVD
ENTROPY_STEP = 0.5  # nats


def learn(text: PlainText, labelled: Cells, longest: int, min_count: int) -> Iterator[Lexicon]:
    """One for each length up to `longest` that has frequent n-grams. `labelled` is normalised."""
    least = max(LEAST_COUNT, min_count)
    for occurrences in sample_occurrences(text, longest, least):
        spellings = occurrences.spellings
        if spellings.length == 1:
            source = f"the unlabelled text in {', '.join(map(name_of, text.paths))}"
            advice = f"it must be in their language, and a token must occur {least} times in it"
            check_coverage([spellings], labelled, source, advice)
            if (occurrences.neighbours == EDGE).mean() > MOST_EDGES:
                raise DataError(
                    f"{source} has one token a line; it needs a sentence or more on each"
                )
            # Column 0 is for the edge of a line. Rare tokens have none.
            columns = np.append(spellings.items + 1, [-1, 0]).astype(np.int32)
            columns[columns > CONTEXT_TOKENS] = -1
        if spellings.table.size:
            text.report(f"learning vectors for {spellings.table.size:,} {spellings.length}-grams")
            yield lexicon_of(occurrences, columns)


def lexicon_of(occurrences: Occurrences, columns: Ids) -> Lexicon:
    """`columns` numbers the contexts, by the values of `occurrences.neighbours`."""
    spellings = occurrences.spellings
    items, size = spellings.items[occurrences.sampled], spellings.table.size
    totals = np.bincount(items, minlength=size).astype(np.float32)
    counts = np.bincount(spellings.items, occurrences.counts)
    blocks, bins = [], {"count": np.log2(counts).astype(np.int32)}
    if spellings.length == 1:
        bins["case"] = spellings.cases()
    for place, neighbours in zip(PLACES, occurrences.neighbours, strict=True):
        contexts = columns[neighbours]
        pairs = items[contexts >= 0], contexts[contexts >= 0]
        block = csr_array((np.ones(len(pairs[0]), np.float32), pairs), (size, columns.max() + 1))
        rows = np.arange(size, dtype=np.int32).repeat(np.diff(block.indptr))
        shares = block.data / totals[rows]
        if abs(place) == 1:
            entropy = np.bincount(rows, -shares * np.log(shares), size)
            bins[f"entropy[{place}]"] = (entropy / ENTROPY_STEP).astype(np.int32)
        usual = block.sum(axis=0) ** SMOOTHING
        block.data = np.maximum(np.log(shares * usual.sum() / usual[block.indices]), 0)
        block.eliminate_zeros()
        blocks.append(block)
    reliability = np.minimum(counts, RELIABLE_COUNT) ** RELIABILITY_POWER
    return Lexicon(spellings, factorised(hstack(blocks, format="csr"), reliability), bins)


def factorised(matrix: csr_array, norms: Array) -> Floats:
    """The rows of U sqrt(S) in a truncated SVD, once the matrix's rows have these norms."""
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    matrix.data *= (norms / np.maximum(lengths, 1e-9)).repeat(np.diff(matrix.indptr))
    squares, axes = leading_axes(
        lambda basis: matrix.T @ (matrix @ basis.astype(np.float32)), matrix.shape[1], DIMENSIONS
    )
    return unit_rows(matrix @ (axes / squares**0.25).astype(np.float32))
