"""Labels that are slips of the hand, such as 0 for O, and would silently change the entities."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations

import numpy as np

from crfc.corpus.corpus import Corpus, given_labels, labellings_of, replaced
from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.entities import has_entities, place_of
from crfc.corpus.labels import LabelColumns, Labelling, SpanLabels
from crfc.corpus.tagsets import MOST_PAIRED_LABELS, LabelUse
from crfc.corpus.token_spans import span_labels_of
from crfc.errors import DataError
from crfc.schemes import (
    BEGIN,
    END,
    INSIDE,
    OPENING,
    OUTSIDE_WORDS,
    PADDING,
    ROLES,
    WORD_PIECE,
    Tagset,
    best_matches,
    outside_label,
)

# Where a token is, from the number of its sequence and its number in that.
type TokenPlace = Callable[[int, int], str]
type Causes = dict[str, str]  # what is wrong with each stray label

# Punctuation, spaces and invisible characters. $, +, * and # tell real tags apart, as in PRP$,
# and so does a mark between digits.
JUNK = re.compile(r"(?<!\d)(?:[^\w$+*#]|_)|(?:[^\w$+*#]|_)(?!\d)")
LIKE_O = {"o", "0", "oo", "\u03bf", "\u043e", "\u3007"}  # also in Greek, Cyrillic and Chinese
DELIBERATE = (WORD_PIECE, "-", "_", "-X-", "-DOCSTART-")  # outside, though they are rare
# Two folded labels in a row, such as Begin-X and Inside-X, or BX and IX.
OPENS, CONTINUES = "(?:b|beg|begin|start)", "(?:i|m|e|in|inside|cont|end)"
ROLE_PAIRS = (re.compile(rf"{OPENS}(.+) {CONTINUES}\1"), re.compile(rf"(.+){OPENS} \1{CONTINUES}"))
BRACKETED = re.compile(r".+\[\d+\]|\(.+\*")  # WebAnno's LOC[3], and OntoNotes' (LOC*
UNKNOWN_ROLE = "marks where an entity starts, but not as B-X and I-X do, so entities would be wrong"
RARE = 0.005  # of the tokens
SPAN_TYPES = 1 << 30  # stands for a label column
LEAST_COVERAGE = 0.8  # the share of the tokens that a tag scheme must explain


class LabelCheck:
    """Judges the labels of one file, which may come in blocks."""

    def __init__(self) -> None:
        self.uses: dict[int, LabelUse] = defaultdict(LabelUse)  # by label column
        self._first: dict[tuple[int, str], str] = {}

    def add(self, labelling: Labelling, place: TokenPlace, column: int = 0) -> None:
        use, names = self.uses[column], labelling.names
        if max(len(names), len(use.counts)) > MOST_PAIRED_LABELS:
            use.counts.update(names[: MOST_PAIRED_LABELS + 1])  # enough to show that it is so
            return
        new = [number for number, name in enumerate(names) if (column, name) not in self._first]
        use.add(labelling)
        for number in new:
            if use.counts[names[number]]:
                self._first[column, names[number]] = first_place(labelling, number, place)

    def add_spans(self, spans: SpanLabels, corpus: Corpus) -> None:
        self.add(spans.type_labels, lambda sequence, _: place_of(corpus, sequence), SPAN_TYPES)

    def report(self, diagnostics: Diagnostics) -> None:
        """An error for each stray label, and a note for each that may be one."""
        for column, use in self.uses.items():
            if len(use.counts) > MOST_PAIRED_LABELS:
                continue
            items, judge = ("spans", judged_types) if column == SPAN_TYPES else ("tokens", judged)
            causes, doubts = judge(use)
            for label, cause in causes.items():
                count = use.counts[label]
                remedy = f"correct it ({count:,} {items} have it)" if count > 1 else "correct it"
                message = f"the label {shown(label)} {cause}; {remedy}"
                diagnostics.error("stray label", self._first[column, label], message)
            for label, cause in doubts.items():
                where = self._first[column, label]
                what = f"{items} labelled {shown(label)}, which {cause} (first at {where})"
                diagnostics.tallies[what] = use.counts[label]


def first_place(labelling: Labelling, number: int, place: TokenPlace) -> str:
    """Of a label that occurs. Most occur early, so the search widens."""
    end = 1024
    while not (found := labelling.ids[:end] == number).any():
        end *= 16
    token = int(found.argmax())
    sequence = int(np.searchsorted(labelling.offsets, token, "right")) - 1
    return place(sequence, token - int(labelling.offsets[sequence]))


def token_places(corpus: Corpus, token_lines: bool = False) -> TokenPlace:
    """With `token_lines`, each token has a line, and a sequence's place is that of its first."""

    def place(sequence: int, token: int) -> str:
        if token_lines and corpus.places:
            before, _, line = corpus.places[sequence].rpartition(" ")
            return f"{before} {int(line) + token}"
        return f"{place_of(corpus, sequence)}, token {token + 1}"

    return place


def check_labels(corpus: Corpus, diagnostics: Diagnostics | None = None) -> None:
    check = LabelCheck()
    if has_entities(corpus):
        check.add_spans(span_labels_of(corpus), corpus)
    else:
        for column, labelling in enumerate(labellings_of(corpus)):
            check.add(labelling, token_places(corpus), column)
    check.report(diagnostics or Diagnostics())


def checked_blocks(
    blocks: Iterable[Corpus], diagnostics: Diagnostics, token_lines: bool = False
) -> Iterator[Corpus]:
    """A file's blocks, each with its plain scheme. Stray labels are reported after the last."""
    check, schemes = LabelCheck(), dict[int, str | None]()
    for block in blocks:
        if isinstance(spans := given_labels(block), SpanLabels):
            check.add_spans(spans, block)
        elif spans is not None and len(block) and not has_entities(block):
            columns = list(labellings_of(block))
            for number, column in enumerate(columns):
                check.add(column, token_places(block, token_lines), number)
                schemes[number] = schemes.get(number) or check.uses[number].plain_scheme()
                columns[number] = column._replace(plain_scheme=schemes[number])
            block = replaced(block, labels=LabelColumns(tuple(columns)))
        yield block
    check.report(diagnostics)


def check_same_spelling(gold: set[str], predicted: set[str]) -> None:
    """Refuse a type that each side spells in its own way, which would score as two."""
    theirs = {folded(name): name for name in sorted(predicted - gold)}
    for name in sorted(gold - predicted):
        if (other := theirs.get(folded(name) or "?")) and not is_morpheme(name, other):
            raise DataError(
                f"the type {shown(name)} is spelt {shown(other)} in the predictions; spell it "
                "the same way on both sides"
            )


def judged(use: LabelUse) -> tuple[Causes, Causes]:
    """The labels that are surely slips, and those that may be."""
    # "?" and "A|B" are partly known labels.
    labels = [x for x, count in use.counts.items() if count and x != "?" and "|" not in x]
    if scheme := use.plain_scheme():
        types, causes = plain_types(labels, scheme)
        causes |= dict.fromkeys(unknown_role(use, labels), UNKNOWN_ROLE)
    elif found := prefixed_types(use, labels):
        types, causes = found
    else:
        return {}, {}
    causes |= dict(second_outsides(use, [x for x in labels if scheme or x not in types]))
    sure, doubtful = misspelt_types(use, {x: types[x] for x in types if x not in causes})
    return causes | sure, doubtful


def judged_types(use: LabelUse) -> tuple[Causes, Causes]:
    """The same for the types of spans, whose neighbours are no evidence."""
    types = {name: name for name, count in use.counts.items() if count}
    sure, doubtful = misspelt_types(LabelUse(use.counts), types)
    if tags := [name for name in types if name[:2] == "B-" and f"I-{name[2:]}" in types]:
        sure[tags[0]] = "is a token's tag, but spans need a type, and a span for each whole entity"
    return sure, doubtful


def folded(text: str) -> str:
    return JUNK.sub("", unicodedata.normalize("NFKC", text)).casefold()


def second_outsides(use: LabelUse, labels: list[str]) -> Iterator[tuple[str, str]]:
    alike = [label for label in labels if folded(label) in LIKE_O]
    usual = max(alike, key=lambda label: (use.counts[label], label == "O"), default="O")
    for label in alike:
        if label != usual:
            yield label, f"looks like a slip for {shown(usual)}"


def plain_types(labels: list[str], scheme: str) -> tuple[dict[str, str], Causes]:
    """Each label's type, and the labels that have a prefix though their like have none."""
    types = {x: x.removeprefix(OPENING) if scheme == "GROBID" else x for x in labels}
    outside = outside_label(list(types.values()))
    types = {label: name for label, name in types.items() if name != outside}
    names = sorted(set(types.values()))
    doubled = {match.string for match in best_matches(names) if match and is_prefixed(match, names)}
    causes = {
        x: "has a prefix, unlike the others of its type" for x in types if types[x] in doubled
    }
    return types, causes | {x: "names no type" for x in types if not x.strip(" -_")}


def unknown_role(use: LabelUse, labels: list[str]) -> list[str]:
    """The first label that shows where an entity starts, but is spelt in no known scheme."""
    continued = (
        first
        for first, second in sorted(use.pairs)
        for spelling in ROLE_PAIRS
        if spelling.fullmatch(f"{folded(first)} {folded(second)}")
    )
    return [*filter(BRACKETED.fullmatch, labels), *continued][:1]


def is_prefixed(match: re.Match[str], plain_labels: list[str]) -> bool:
    """VITAMIN_B and e-mail are types of their own, even beside VITAMIN and mail."""
    return match.start("role") == 0 and match["role"].isupper() and match["type"] in plain_labels


def prefixed_types(use: LabelUse, labels: list[str]) -> tuple[dict[str, str], Causes] | None:
    """Each label's type, and the labels that fit no role and type. None if there is no scheme."""
    matches = {match.string: match for match in best_matches(labels) if match}
    types = {label: match["type"] or "" for label, match in matches.items()}
    roles = {label: ROLES[match["role"].upper()] for label, match in matches.items()}
    known = {folded(name) for name in types.values()} - {""}
    if not (known and "O" in labels) and not is_ordered(use, roles, types):
        return None
    odd = [x for x in labels if x not in matches and not is_outside(x)]
    unlike = [label for label in odd if not resembles_tag(folded(label), known)]
    if not any(map(is_outside, labels)) and known and unlike:
        unlike.remove(outside := max(unlike, key=use.counts.__getitem__))
        odd.remove(outside)
    total = use.counts.total()
    if sum(use.counts[label] for label in unlike) > max((1 - LEAST_COVERAGE) * total, bool(known)):
        return None
    if known:  # beside typed labels, a common label without a type is meant as it is
        least = max(RARE * total, 3)
        odd = [x for x in odd if x not in unlike or use.counts[x] < least]
        odd = [x for x in odd if x.lower() not in OUTSIDE_WORDS]
        if use.tokens(lambda label: types.get(label) == "") < least:
            odd += [label for label, name in types.items() if not name]
    if not odd and not Tagset.parse(labels):  # labels that are harmless elsewhere are not here
        odd = [label for label in labels if label not in matches and label not in ("O", "o")]
    example = max(matches, key=lambda label: (bool(types[label]), use.counts[label]))
    cause = f"is not spelt like the others, such as {shown(example)}, so entities would be lost"
    return types, dict.fromkeys(odd, cause)


def is_outside(label: str) -> bool:
    return folded(label) in LIKE_O or label in DELIBERATE or bool(PADDING.fullmatch(label))


def is_ordered(use: LabelUse, roles: dict[str, int], types: dict[str, str]) -> bool:
    """Whether the letters are used as roles: I, M and E come after B, I or M of their type."""
    if not {BEGIN, INSIDE} & {*roles.values()}:
        return False
    later = {label for label, role in roles.items() if role in (INSIDE, END)}
    if not later or BEGIN not in roles.values():
        return "O" in use.counts
    in_order = use.neighbours(
        lambda a, b: b in later and roles.get(a) in (BEGIN, INSIDE) and types[a] == types[b]
    )
    return in_order >= 0.9 * use.tokens(later.__contains__)


def resembles_tag(label: str, types: set[str]) -> bool:
    """Whether it is a role alone, or a known type with up to two more letters at one end."""
    rests = (label, label[1:], label[2:], label[:-1])
    return label.upper() in ROLES or not types.isdisjoint(rests)


def misspelt_types(use: LabelUse, types: dict[str, str]) -> tuple[Causes, Causes]:
    """The labels whose type surely is a slip for a commoner one, and those whose type may be."""
    counts: Counter[str] = Counter()
    for label, name in types.items():
        counts[name] += use.counts[label]
    # An entity that changes its type halfway shows that the two types are one.
    roles = {x.string: ROLES[x["role"].upper()] for x in best_matches([*types]) if x}
    mixed = {
        frozenset((types[a], types[b]))
        for a, b in use.pairs
        if roles.get(a) == BEGIN and roles.get(b) in (INSIDE, END)
    }
    sure: Causes = {}
    doubtful: Causes = {}
    for pair in similar_pairs(counts):
        rare, usual = sorted(pair, key=lambda name: (counts[name], -len(name), name))
        is_rare = counts[rare] <= 3 and counts[usual] >= 10 * counts[rare]
        if folded(rare) == folded(usual):
            is_sure = not is_morpheme(rare, usual) and (is_rare or len(usual) > 2)
        else:
            is_sure = frozenset(pair) in mixed and len(usual) > 3 and counts[rare] <= 3
            is_sure |= is_rare and sorted(rare) == sorted(usual)
        if is_sure or (is_rare and len(usual) > 3):
            labels = [label for label, name in types.items() if name == rare]
            verb = "looks like" if is_sure else "may be"
            for label in labels:
                cause = f"{verb} a slip for {shown(label.replace(rare, usual))}"
                (sure if is_sure else doubtful)[label] = cause
    return sure, doubtful


def is_morpheme(first: str, second: str) -> bool:
    """Short tags that differ only in case are distinct in Chinese tagsets, as Ng and ng are."""
    return len(first) == len(second) <= 2


def similar_pairs(names: Iterable[str]) -> list[tuple[str, str]]:
    """Types that are the same but for case and junk, or once a letter is left out of either."""
    groups: dict[str, list[str]] = defaultdict(list)
    for name in names:
        if key := folded(name):
            shortened = {key[:k] + key[k + 1 :] for k in range(len(key)) if is_letter(key, k)}
            for variant in {key, *shortened}:
                groups[variant].append(name)
    return sorted({pair for group in groups.values() for pair in combinations(group, 2)})


def is_letter(name: str, index: int) -> bool:
    """Of the Latin alphabet, in a name long enough for one letter to be a slip."""
    return len(name) > 2 and name[index].isascii() and name[index].isalpha()
