"""From the parse tree of a regular expression to the automaton that _crfc.features.regex runs.

The tree is that of Python's own parser, so the syntax cannot differ from that of `re`. A node is
(opcode, argument), and any opcode that is not known here is refused.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from _crfc.features.regex import Category, Operation, Regex

type Node = tuple[Any, Any]

MAX_PARTS = 5_000
FAIL = -1
ONE_CHARACTER = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
REFUSED = frozendict(
    GROUPREF=r"a back-reference, such as \1,",
    GROUPREF_EXISTS="a conditional group, (?(...)...),",
    ATOMIC_GROUP="an atomic group, (?>...),",
    POSSESSIVE_REPEAT="a possessive repeat, such as *+ or ++,",
    ASSERT="a look-ahead or look-behind at anything but one character",
    ASSERT_NOT="a negative look-ahead or look-behind at anything but one character",
)
EVERY_CATEGORY = sum(Category)
LETTER = Category.IS_UPPER | Category.IS_LOWER | Category.IS_CASELESS_LETTER
NUMBER = Category.IS_DECIMAL | Category.IS_OTHER_NUMBER
# Classes that are errors in `re`: three of Wapiti's, and Unicode's letters and numbers.
EXTRA_CLASSES = frozendict(
    {
        "u": Category.IS_UPPER,
        "l": Category.IS_LOWER,
        "p": Category.IS_OTHER_PUNCTUATION | Category.IS_UNDERSCORE,
        "p{L}": LETTER,
        "p{N}": NUMBER,
    }
)
# What \d, \s and \w hold: their categories, and the bounds of their ranges under the ASCII flag.
CLASSES = frozendict(
    DIGIT=(Category.IS_DECIMAL, b"0:"),
    SPACE=(Category.IS_SPACE, b"\t\x0e !"),
    WORD=(LETTER | NUMBER | Category.IS_UNDERSCORE, b"0:A[_`a{"),
)
WORD_NODE, DOT_NODE = _parser.parse(r"\w.")
CODE_POINTS = 0x110000
CASED_CODE_POINTS = 0x1F000  # no later character has a case


class CharacterSet(NamedTuple):
    """The characters in some ranges or categories or, if negated, all the others."""

    bounds: tuple[int, ...]  # ascending: each range's first code, then the code past its last
    categories: int
    is_negated: bool


class Automaton:
    """Builds states from the last to the first, so that each knows its successors.

    `re` ends a repeat after a round that matched nothing. So each part is given two successors:
    `if_empty`, for when the current round has consumed nothing yet, and `if_consumed`. Only the
    second leads back to the start of the repeat, so every cycle of states consumes a character.
    """

    def __init__(self, stand_ins: Mapping[int, int]) -> None:
        """`stand_ins` maps literal code points to the categories that they stand for."""
        self.stand_ins, self.parts = stand_ins, 0
        self.states: list[tuple[Operation, int, int, int]] = []
        self.numbers: dict[tuple[Operation, int, int, int], int] = {}
        self.sets: dict[CharacterSet, int] = {}
        self.set_of_node: dict[tuple[int, int], int] = {}

    def compile(self, tree: Any, is_bytewise: bool) -> Regex:
        match = self.state(Operation.MATCH, FAIL)
        entry = self.sequence(tree, tree.state.flags, match, match)
        return Regex(self.states, entry, list(self.sets), suffix_length(tree), is_bytewise)

    def state(self, operation: Operation, yes: int, no: int = FAIL, members: int = 0) -> int:
        if (state := (operation, yes, no, members)) not in self.numbers:
            self.numbers[state] = len(self.states)
            self.states.append(state)
        return self.numbers[state]

    def count_part(self) -> None:
        self.parts += 1
        if self.parts > MAX_PARTS:
            raise ValueError(f"it has over {MAX_PARTS:,} parts once its repeats are written out")

    def sequence(self, nodes: Any, flags: int, if_empty: int, if_consumed: int) -> int:
        if not nodes:
            self.count_part()
        for index, node in reversed(list(enumerate(nodes))):
            entry = self.part(node, flags, if_empty, if_consumed)
            if index and if_empty != if_consumed:
                if_empty, if_consumed = entry, self.part(node, flags, if_consumed, if_consumed)
            else:
                if_empty = if_consumed = entry
        return if_empty

    def part(self, node: Node, flags: int, if_empty: int, if_consumed: int) -> int:
        self.count_part()
        match node[0].name, node[1]:
            case name, _ if name in ONE_CHARACTER:
                return self.state(Operation.CONSUME, if_consumed, FAIL, self.set(node, flags))
            case "SUBPATTERN", (_, added, removed, nodes):
                flags &= ~re.ASCII if added & re.UNICODE else ~0
                return self.sequence(nodes, (flags | added) & ~removed, if_empty, if_consumed)
            case "BRANCH", (_, choices):
                *others, entry = (self.sequence(c, flags, if_empty, if_consumed) for c in choices)
                for other in reversed(others):
                    entry = self.state(Operation.SPLIT, other, entry)
                return entry
            case "MAX_REPEAT" | "MIN_REPEAT", _:
                return self.repeat(node, flags, if_empty, if_consumed)
            case "AT", place:
                return self.anchor(place.name, flags, if_empty)
            case ("ASSERT" | "ASSERT_NOT") as name, (direction, nodes) if (
                len(nodes) == 1 and nodes[0][0].name in ONE_CHARACTER
            ):
                operation = Operation.NEXT_IN_SET if direction > 0 else Operation.PREVIOUS_IN_SET
                yes, no = (if_empty, FAIL) if name == "ASSERT" else (FAIL, if_empty)
                return self.state(operation, yes, no, self.set(nodes[0], flags))
            case "FAILURE", _:
                return FAIL
        raise ValueError(f"{REFUSED.get(node[0].name, node[0].name)} is not supported")

    def repeat(self, node: Node, flags: int, if_empty: int, if_consumed: int) -> int:
        least, most, body = node[1]

        def round_or_exit(exit: int, again: int) -> tuple[int, int]:
            round = self.sequence(body, flags, exit if body.getwidth()[0] == 0 else again, again)
            return (round, exit) if node[0].name == "MAX_REPEAT" else (exit, round)

        # `entry` is where the rounds so far begin, and `later` the same once something is consumed.
        entry, later = if_empty, if_consumed
        if most == _parser.MAXREPEAT:
            later = len(self.states)
            self.states.append((Operation.SPLIT, FAIL, FAIL, 0))
            self.states[later] = (Operation.SPLIT, *round_or_exit(if_consumed, later), 0)
            entry = later
            if if_empty != if_consumed:
                entry = self.state(Operation.SPLIT, *round_or_exit(if_empty, later))
        else:
            for _ in range(most - least):
                again = later
                entry = later = self.state(Operation.SPLIT, *round_or_exit(if_consumed, again))
                if if_empty != if_consumed:
                    entry = self.state(Operation.SPLIT, *round_or_exit(if_empty, again))
        for _ in range(least):
            first = self.sequence(body, flags, entry, later)
            later = first if entry == later else self.sequence(body, flags, later, later)
            entry = first
        return entry

    def anchor(self, name: str, flags: int, following: int) -> int:
        if name in ("AT_BOUNDARY", "AT_NON_BOUNDARY"):
            word = self.set(WORD_NODE, flags & re.ASCII)
            differ, agree = (following, FAIL) if name == "AT_BOUNDARY" else (FAIL, following)
            after_word = self.state(Operation.NEXT_IN_SET, agree, differ, word)
            after_other = self.state(Operation.NEXT_IN_SET, differ, agree, word)
            return self.state(Operation.PREVIOUS_IN_SET, after_word, after_other, word)
        is_start = name.startswith("AT_BEGINNING")
        if flags & re.MULTILINE and not name.endswith("STRING"):
            within_line = self.set(DOT_NODE, 0)
            operation = Operation.PREVIOUS_IN_SET if is_start else Operation.NEXT_IN_SET
            return self.state(operation, FAIL, following, within_line)
        end = Operation.AT_END if name == "AT_END_STRING" else Operation.AT_END_OF_LAST_LINE
        return self.state(Operation.AT_START if is_start else end, following)

    def set(self, node: Node, flags: int) -> int:
        """The number of the set of characters that a node matches."""
        if (key := (id(node), flags)) not in self.set_of_node:
            members = character_set(node, flags, self.stand_ins)
            self.set_of_node[key] = self.sets.setdefault(members, len(self.sets))
        return self.set_of_node[key]


def suffix_length(tree: Any) -> int:
    """The length of the longest match if there is one and all end the text, or else -1."""
    ends = [(_parser.AT, _parser.AT_END_STRING)]
    if not tree.state.flags & re.MULTILINE:
        ends.append((_parser.AT, _parser.AT_END))
    longest: int = tree.getwidth()[1]
    return longest if tree and tree[-1] in ends and longest <= MAX_PARTS else -1


def character_set(node: Node, flags: int, stand_ins: Mapping[int, int]) -> CharacterSet:
    opcode, argument = node
    if opcode.name == "ANY":
        return CharacterSet(() if flags & re.DOTALL else (ord("\n"), ord("\n") + 1), 0, True)
    items = argument if opcode.name == "IN" else [(_parser.LITERAL, argument)]
    is_negated = opcode.name == "NOT_LITERAL" or items[0][0].name == "NEGATE"
    items = [item for item in items if item[0].name != "NEGATE"]
    ranges, categories = list[tuple[int, int]](), 0
    for kind, value in items:
        if kind.name == "CATEGORY":
            is_complement = "_NOT_" in value.name
            held, ascii_bounds = CLASSES[value.name.rpartition("_")[2]]
            if flags & re.ASCII:
                bounds = [0, *ascii_bounds, CODE_POINTS] if is_complement else [*ascii_bounds]
                ranges += zip(bounds[::2], bounds[1::2], strict=True)
            else:
                categories |= EVERY_CATEGORY - held if is_complement else held
        elif kind.name == "RANGE":
            if stand_ins.keys() & value:
                raise ValueError("a class cannot be the end of a range")
            ranges.append((value[0], value[1] + 1))
        elif value not in stand_ins:
            ranges.append((value, value + 1))
        elif flags & re.IGNORECASE:
            raise ValueError(r"\u, \l and \p cannot be used where case is ignored")
        else:
            categories |= stand_ins[value]
    if flags & re.IGNORECASE:
        alone = _parser.SubPattern(_parser.State(), [(_parser.IN, items)])
        mode = re.IGNORECASE | (flags & re.ASCII or re.UNICODE)
        cases = _compiler.compile(alone, mode).findall(cased_characters())
        ranges += ((code, code + 1) for code in map(ord, cases))
    return CharacterSet(merged_bounds(ranges), categories, is_negated)


@cache
def cased_characters() -> str:
    return "".join(c for c in map(chr, range(CASED_CODE_POINTS)) if c.lower() != c.upper())


def merged_bounds(ranges: Iterable[tuple[int, int]]) -> tuple[int, ...]:
    bounds: list[int] = []
    for start, stop in sorted(ranges):
        if bounds and start <= bounds[-1]:
            bounds[-1] = max(bounds[-1], stop)
        else:
            bounds += (start, stop)
    return tuple(bounds)
