"""Spans without the spaces at their edges, which a drag of the mouse often takes along."""

from collections.abc import Sequence

import numpy as np

from crfc._arrays import Flags, Offsets, offsets_of
from crfc.corpus.labels import SpanLabels


def trimmed(spans: SpanLabels, texts: Sequence[str]) -> SpanLabels:
    starts, ends = trimmed_edges(spans.owners, spans.starts, spans.ends, texts)
    return spans._replace(starts=starts, ends=ends)


def trimmed_edges(
    owners: Offsets, starts: Offsets, ends: Offsets, texts: Sequence[str]
) -> tuple[Offsets, Offsets]:
    """Span k lies in texts[owners[k]]. One that covers nothing but spaces stays as it is."""
    joined = np.frombuffer("".join(texts).encode("utf-32-le", "surrogatepass"), np.uint32)
    first = offsets_of(np.fromiter(map(len, texts), np.int64))[owners]

    def is_space(places: Offsets) -> Flags:
        result: Flags = np.strings.isspace(joined[first + places].view("<U1"))
        return result

    loose = np.flatnonzero(is_space(starts) | is_space(ends - 1))
    starts, ends = starts.copy(), ends.copy()
    for k in loose.tolist():
        if stripped := (text := texts[owners[k]][starts[k] : ends[k]]).strip():
            starts[k] += text.index(stripped)
            ends[k] = starts[k] + len(stripped)
    return starts, ends
