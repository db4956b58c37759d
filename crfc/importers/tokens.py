"""Guesses, from the names of its attributes, how to split raw text for another tool's model."""

import numpy as np

from _crfc.features.functions import WAPITI_MARKERS, Function
from _crfc.features.names import gather
from _crfc.text.cells import pack_strings
from crfc.corpus.text import utf8
from crfc.corpus.tokens import SAMPLE, tokeniser_of
from crfc.features.packed_strings import Names
from crfc.features.template import Template
from crfc.model.attributes import KnownAttributes


def known_tokens(template: Template, known: KnownAttributes) -> Names:
    """The training tokens, as shown by the attributes of a line such as U2:%x[0,0]."""
    patterns = sorted(template.state, key=lambda pattern: pattern.literals[0])
    prefixes = [utf8(pattern.literals[0]) for pattern in patterns]
    assert known.names
    bounds, text, lengths = known.names.bounds, known.names.text, np.diff(known.names.bounds)
    for k, (literals, macros) in enumerate(patterns):
        if len(macros) != 1 or macros[0].source.column:
            continue
        if any(call.function != Function.ASCII_LOWER for call in macros[0].source.calls):
            continue
        # Lines that share a prefix, such as U1 and U10, cannot be told apart.
        if any(other.startswith(prefixes[k]) for other in prefixes[k + 1 : k + 2]):
            continue
        prefix, around = prefixes[k], len(prefixes[k]) + len(utf8(literals[1]))
        chosen = np.flatnonzero(lengths > around)
        for place, byte in reversed([*enumerate(prefix[:64])]):  # the first are shared by most
            chosen = chosen[text[bounds[chosen] + place] == byte]
        return Names(*gather(text, bounds[chosen] + len(prefix), lengths[chosen] - around))
    return known.names.take(np.zeros(0, int))


def tokeniser_for(known: Names) -> str:
    count = len(known.bounds) - 1
    sample = known.take(np.arange(0, count, count // SAMPLE + 1))
    tokens = [token for token in sample if token[:2] != "_B" and token not in WAPITI_MARKERS]
    if not tokens:
        return "words"
    if 2 * sum(len(token) == 1 for token in tokens) > len(tokens):
        return "characters"
    return tokeniser_of(pack_strings(tokens))
