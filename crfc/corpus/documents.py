"""Which sequences are each other's context, for a model that reads documents."""

from collections.abc import Iterable, Iterator

import numpy as np

from crfc._arrays import Offsets, ranges
from crfc.corpus.corpus import Corpus, given_documents, replaced, take
from crfc.corpus.joining import joined

# A longer document is read in parts of this many sequences, so that memory stays bounded.
LONGEST_CONTEXT = 1000


def context_offsets(corpus: Corpus) -> Offsets:
    """The first sequence of each document or part of one, and the end."""
    offsets = corpus.document_offsets
    parts = -(-np.diff(offsets) // LONGEST_CONTEXT)
    firsts = offsets[:-1].repeat(parts) + LONGEST_CONTEXT * ranges(0 * parts, parts)
    return np.append(firsts, len(corpus))


def complete_length(block: Corpus) -> int:
    """How many of its first sequences are in contexts that the next block cannot continue."""
    marked = given_documents(block)
    return len(block) if not marked or len(block) in marked else int(context_offsets(block)[-2])


def whole_contexts(blocks: Iterable[Corpus]) -> Iterator[Corpus]:
    """The blocks of a file, cut anew so that none ends within a context.

    A block that continues a long document marks its own first sequence as a document's start.
    """
    held = None
    for block in blocks:
        if held is not None and held.source == block.source:
            block = joined([held, block], one_file=True)
        elif held is not None:
            yield held
        held, marked = None, given_documents(block)
        if marked:
            cut = complete_length(block)
            held = take(block, np.arange(cut, len(block)))
            held = replaced(held, documents={0: marked.get(cut)})
            block = take(block, np.arange(cut))
        yield block
    if held is not None:
        yield held
