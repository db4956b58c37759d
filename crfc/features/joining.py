"""Learns from tokens which punctuation stays inside them, so that raw text is cut the same way.

Tokens do not show where their text had spaces. So each rule is a vote between the places where a
mark is joined to its neighbours, and those where the same characters are in separate tokens.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from _crfc.hashing import key_of
from _crfc.table import Table
from _crfc.text.cells import Cells
from _crfc.text.joining import CLITIC, DIGIT, EXCEPTION, LETTER
from crfc._arrays import Ids, Offsets
from crfc.corpus.text import utf8
from crfc.corpus.tokens import UNSPACED, tokenise

CLASSES = (LETTER, DIGIT)
# A separate mark between two words usually had a space beside it, so it says little about "a-b".
SPACED_SHARE = 0.25
APOSTROPHE_FORM = re.compile(r"[^\W\d]?['’][^\W\d]{1,2}|[^\W\d]{1,4}['’]")
is_unspaced = re.compile(UNSPACED).match


def learn_rules(cells: Cells) -> Table | None:
    """For `_crfc.text.joining.join`. None if the `words` tokeniser cuts no token of column 0."""
    tokens, ids = cells.distinct(0)
    counts = dict(zip(tokens, np.bincount(ids, minlength=len(tokens)).tolist(), strict=True))
    marked = [token for token in tokens if not token.isalnum() and len(token.split()) == 1]
    pieces = {token: parts for token, parts in cut(marked, None).items() if len(parts) > 1}
    if not pieces:
        return None
    joined = joined_counts(pieces, counts)
    apart = apart_counts(tokens, ids, np.frombuffer(cells.offsets, np.int64))
    rules = {r for r, n in joined.items() if n > apart[r] * (SPACED_SHARE if len(r) == 3 else 1)}
    for mark in {rule[1] for rule in rules if len(rule) == 3} - counts.keys():  # never alone
        rules |= {left + mark + right for left in CLASSES for right in CLASSES}

    # A token that occurs once, or has a digit, may identify someone and is not worth a rule.
    common = [token for token in pieces if counts[token] > 1 and not re.search(r"\d", token)]
    for token, parts in cut(common, table_of(rules)).items():
        if counts[token] > min(counts.get(part, 0) for part in parts) and len(parts) > 1:
            rules.add(EXCEPTION + token)
    for token in filter(APOSTROPHE_FORM.fullmatch, common):
        is_part = str.startswith if token[-1] in "'’" else str.endswith
        if 2 * counts[token] > sum(counts[other] for other in pieces if is_part(other, token)):
            rules |= {CLITIC + token, LETTER + re.sub(r"\w", "", token) + LETTER}
    return table_of(rules) if rules else None


def cut(tokens: list[str], rules: Table | None) -> dict[str, list[str]]:
    cells = tokenise(tokens, "words", rules).cells
    return {token: [part for (part,) in cells.rows(n)] for n, token in enumerate(tokens)}


def table_of(rules: Iterable[str]) -> Table:
    return Table.of(np.array(sorted(key_of(utf8(rule)) for rule in rules), np.uint64))


def symbol(character: str) -> str:
    """How a rule writes it: as its class, or as itself if it is a mark. No rule has the others."""
    if not character.isalnum():
        return character
    return " " if is_unspaced(character) else LETTER if character.isalpha() else DIGIT


def joined_counts(pieces: Mapping[str, list[str]], counts: Mapping[str, int]) -> Counter[str]:
    """A rule is a mark with the classes that it is joined to, or two marks."""
    joined: Counter[str] = Counter()
    for token, parts in pieces.items():
        for before, mark, after in zip([" ", *parts], parts, [*parts[1:], " "], strict=False):
            if not mark[0].isalnum():
                sides = (symbol(before[-1]), symbol(after[0]))
                left, right = (side if side in CLASSES else "" for side in sides)
                if left or right:
                    joined[left + mark + right] += counts[token]
                if not right and sides[1] != " ":
                    joined[mark + after] += counts[token]
    return joined


def apart_counts(tokens: list[str], ids: Ids, offsets: Offsets) -> Counter[str]:
    """How often the characters of each possible rule stand in neighbouring tokens."""
    code = {each: ord(symbol(each)) for each in {c for t in tokens for c in t[:1] + t[-1:]}}
    firsts, lasts = (np.array([code[t[k]] if t else 32 for t in tokens])[ids] for k in (0, -1))
    is_mark = np.array([len(token) == 1 and not token.isalnum() for token in tokens])[ids]
    following, preceding = np.append(firsts[1:], 32), np.append(32, lasts)
    following[offsets[1:] - 1] = preceding[offsets] = 32
    pairs = lasts << 21 | following
    apart: Counter[str] = Counter()
    for size, codes in ((2, pairs), (3, (preceding[:-1] << 42 | pairs)[is_mark])):
        for number, count in zip(*map(list, np.unique(codes, return_counts=True)), strict=True):
            apart["".join(chr(number >> 21 * k & 0x1FFFFF) for k in reversed(range(size)))] = count
    return apart
