"""The names of a record's fields, and the lists that a table's cells spell out."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any
lazy import ast

from crfc.corpus.diagnostics import shown

type Record = dict[str, Any]
type Placed = tuple[str, Record]  # with its place, such as "notes.jsonl, line 7"

WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_a-zA-Z]+")
TAG = re.compile(r"[OoBIMES]|[BIMESLUWbimes][-_].+|.+[-_][BIMESLU]")
LITERAL_PART = re.compile(
    r"""(?:[\s,:]|dtype=[\w'"<>|]+)*+(?:
        (?P<string>u?(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"))
      | (?P<number>-?\d+(?:\.\d*)?(?:e[-+]?\d+)?)
      | (?P<constant>True|False|None|nan)
      | (?P<open>[\[{]|[\w.]*\()
      | (?P<close>[\]})]))""",
    re.VERBOSE,
)
CONSTANTS = {"True": True, "False": False, "None": None, "nan": None}


class Malformed(Exception):
    """What is wrong with a record or a span. Whoever catches it knows the place."""


@lru_cache(4096)
def words_of(name: object) -> tuple[str, ...]:
    """The same for "originalText", "original_text" and "Original Text"."""
    return tuple(word.lower() for word in WORD.findall(str(name)))


def named(names: Iterable[Any], known: str) -> list[Any]:
    """The names that spell one of the known words, in the order of those."""
    ranks = {name: rank for name in names if (rank := rank_of(name, known))}
    return sorted(ranks, key=ranks.__getitem__)


@lru_cache(4096)
def rank_of(name: object, known: str) -> tuple[int, bool] | None:
    spelling, words = "".join(words_of(name)), known.split()
    return (words.index(spelling), name != spelling) if spelling in words else None


@lru_cache(4096)
def mentions(name: object, words: str) -> bool:
    return not set(words.split()).isdisjoint(words_of(name))


def listing(names: Iterable[Any]) -> str:
    quoted = [f'"{str(name)[:40]}"' for name in names]
    return ", ".join(quoted[:20]) + ", ..." * (len(quoted) > 20)


def is_blank(value: Any) -> bool:
    """Whether a cell is missing. pandas marks that with NaN."""
    return value is None or value != value or (isinstance(value, str) and not value.strip())


def is_blank_row(record: Record) -> bool:
    return all(map(is_blank, record.values()))


def is_list_of(value: Any, *types: type) -> bool:
    return isinstance(value, list | tuple) and set(map(type, value)).issubset(types)


def is_strings(value: Any) -> bool:
    """`is_list_of(value, str)`, several times as fast."""
    try:
        return isinstance(value, list | tuple) and "".join(value) is not None
    except TypeError:
        return False


def as_integer(value: Any) -> int | None:
    """A table writes 2 as "2", or as 2.0 if its column has a gap."""
    if isinstance(value, str):
        digits = re.fullmatch(r"\s*(-?\d{1,18})(?:\.0*)?\s*", value)
        return int(digits[1]) if digits else None
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    return int(value) if hasattr(value, "__index__") and not isinstance(value, bool) else None


def is_integer(value: Any) -> bool:
    return as_integer(value) is not None


def as_string(value: Any) -> str:
    """A spreadsheet turns the token or the id 12 into a number."""
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def label_name(number: int, names: Sequence[str] | None) -> str:
    if names is None:
        raise Malformed(
            f"the label {number} is a number; give the labels' names, from that of 0 on, with "
            "--label-names (label_names= in Python)"
        )
    if not 0 <= number < len(names):
        raise Malformed(f"the label {number} is not among the {len(names)} of --label-names")
    return names[number]


def are_entity_tags(values: Iterable[Any]) -> bool:
    """Whether the values are such as B-PER and O, or plain labels among many an O."""
    counts = Counter([value for value in values if isinstance(value, str)])
    total = counts.total()
    tags = sum(count for value, count in counts.items() if TAG.fullmatch(value.strip()))
    return total > 0 and (tags >= 0.9 * total or counts["O"] + counts[" O"] >= 0.3 * total)


def is_encoded(value: Any) -> bool:
    """Whether a string spells out a list or a dict."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{", "(", "array("))):
        return False
    try:
        return isinstance(decoded(value), list | dict)
    except Malformed:
        return False


def decoded(cell: Any) -> Any:
    """The value of a cell that may hold JSON or a literal. None if it is blank."""
    if is_blank(cell):
        return None
    if not isinstance(cell, str):
        return cell
    try:
        return json.loads(cell)
    except ValueError, RecursionError:
        return literal(cell.strip())


def literal(text: str) -> Any:
    """A value as Python or NumPy prints it.

    `ast.literal_eval` will not do: NumPy puts no commas in ['a' 'b'], which Python reads as ['ab'].
    """
    stack: list[tuple[str, list[Any]]] = [("", [])]
    at = 0
    try:
        while stack and len(stack) < 100 and (part := LITERAL_PART.match(text, at)):
            at, token = part.end(), part[part.lastgroup or 0]
            match part.lastgroup:
                case "open":
                    stack.append((token, []))
                    continue
                case "close":
                    opener, value = stack.pop()
                    if opener == "{":
                        value = dict(zip(value[::2], value[1::2], strict=True))  # type: ignore[assignment]
                    elif len(opener) > 1:  # array([1, 2]) or np.int64(1)
                        (value,) = value
                    stack[-1][1].append(value)
                case "constant":
                    stack[-1][1].append(CONSTANTS[token])
                case "string" if "\\" not in token:
                    stack[-1][1].append(token.removeprefix("u")[1:-1])
                case _:
                    stack[-1][1].append(ast.literal_eval(token))
        if at == len(text) and len(stack) == len(stack[0][1]) == 1:
            return stack[0][1][0]
    except ValueError, SyntaxError, TypeError, IndexError:
        pass
    cause = "is cut short by ..." if text[at:].lstrip(" ,\n").startswith("...") else "is not valid"
    raise Malformed(f"the list {shown(text)} {cause}; write it whole, as JSON")


def split_tags(cell: str) -> list[str]:
    """Tags between spaces or commas, or between the \\x02 of PaddleNLP's files."""
    return cell.replace("\x02", " ").replace(",", " ").split()
