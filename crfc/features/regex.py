"""The regular expressions of templates: Python's syntax, and Wapiti's by translation into it."""

import re
from collections.abc import Mapping
from functools import lru_cache
from re import _parser  # type: ignore[attr-defined]

from _crfc.features.regex import Regex
from crfc.errors import TemplateError
lazy from crfc.features.automaton import EVERY_CATEGORY, EXTRA_CLASSES, Automaton

MAX_LENGTH = 4_000
MAX_WAPITI_ITEMS = 200
PRIVATE_USE = range(0xF0000, 0x110000, 16)
STRING = r'"(?:[^"\\]|\\.)*"'
WAPITI_ADVICE = "for Wapiti's reading, make #dialect wapiti the template's first line"

# These patterns are compiled on first use, since most templates have no expression.
# Elsewhere \u goes on with a code, and \p with a property, so what follows them decides.
ESCAPE = r"(?s)\\(?:(?P<extra>[uU](?![0-9a-fA-F{])|[lL]|[pP](?:\{[^}]*\}?|[LMNPSZC])?)|.)"
ESCAPE_OR_SET = r"(?s)\\.|(?P<set>\[\^?\]?(?:\\.|[^\]\\])*+\]?)"
# `re` reads these as plain characters of a set, and other tools as classes or set operations.
AMBIGUOUS_IN_SET = r"\[:\^?\w+:\]|^\[\[(?!:\w+:\])|--|&&|~~|\|\|"
MACRO_OR_COMMENT = rf'(?m)^[ \t\r]*#.*|(?P<macro>%(?:{STRING}|[^\]"%\\\n])*+)'
ARGUMENT = rf"(?P<before>(?:,|\|\s*(?P<function>\w+)\s*\()\s*)(?P<string>{STRING})"
WAPITI_ITEM = r"(?s)(?P<escape>\\?)(?P<character>.)(?P<repeat>[?*]?)"

# Wapiti's classes, as the insides of sets: those of C, which hold only ASCII...
ASCII_CLASSES = frozendict(
    a="A-Za-z", d="0-9", l="a-z", u="A-Z", p=r"!-/:-@\[-`{-~", s=r" \t-\r", w="0-9A-Za-z"
)
# ...and those of format 1 outside the dialect, which count the Han zero as a letter.
VERSION_1_CLASSES = frozendict(
    a=r"\p{L}〇", d=r"^\P{N}〇", l=r"\l", u=r"\u", p=r"\p", s=r"\s", w=r"^\W_"
)


@lru_cache(256)
def compile_expression(expression: str, is_wapitis: bool = False) -> Regex:
    """Raises ValueError with the cause. Wapiti's expressions match bytes."""
    try:
        if len(expression) > MAX_LENGTH:
            raise ValueError(f"it has over {MAX_LENGTH:,} characters")
        if is_wapitis:
            of_bytes = expression.encode("utf-8", "surrogatepass").decode("latin-1")
            return Automaton({}).compile(_parser.parse(from_wapiti(of_bytes, ASCII_CLASSES)), True)
        refuse_ambiguous_sets(expression)
        plain, stand_ins = with_stand_ins(expression)
        return Automaton(stand_ins).compile(_parser.parse(plain), False)
    except re.PatternError as error:
        cause = f"{error.msg}; the syntax is that of Python's re ({WAPITI_ADVICE})"
    except RecursionError:
        cause = "its groups are nested too deeply"
    except (ValueError, OverflowError) as error:
        cause = str(error)
    shown = expression if len(expression) <= 60 else f"{expression[:57]}..."
    raise ValueError(f'in the regular expression "{shown}", {cause}')


def refuse_ambiguous_sets(expression: str) -> None:
    for found in re.finditer(ESCAPE_OR_SET, expression):
        inside = re.sub(r"(?s)\\.", "_", found["set"] or "")
        if ambiguous := re.search(AMBIGUOUS_IN_SET, inside):
            raise ValueError(
                f"{ambiguous[0]} in a set is a POSIX class, a nested set or a set operation to "
                "other tools, and those are not supported: list the characters, or escape these"
            )


def with_stand_ins(expression: str) -> tuple[str, dict[int, int]]:
    """Put an unused character for each extra class, so that Python's parser takes the expression.

    Also returns the categories that each of those characters stands for.
    """
    used, lowered = {ord(character) & ~15 for character in expression}, expression.lower()
    first = next(c for c in PRIVATE_USE if c not in used and f"{c >> 4:07x}" not in lowered)
    codes: dict[int, int] = {}

    def replace(escape: re.Match[str]) -> str:
        if escape[0] == r"\a":
            raise ValueError(
                rf"\a is a letter in Wapiti but a bell in Python: write \p{{L}} or \x07, or, "
                f"{WAPITI_ADVICE}"
            )
        if not (name := escape["extra"]):
            return escape[0]
        if not (categories := EXTRA_CLASSES.get(name[0].lower() + name[1:])):
            raise ValueError(rf"{escape[0]} is not supported: the properties are \p{{L}}, \p{{N}}")
        categories = EVERY_CATEGORY - categories if name[0].isupper() else categories
        return chr(codes.setdefault(categories, first + len(codes)))

    return re.sub(ESCAPE, replace, expression), {code: held for held, code in codes.items()}


def from_wapiti(expression: str, classes: Mapping[str, str]) -> str:
    """The same in Python's syntax.

    Wapiti has ^ at the start, $ at the end, ".", a greedy "?", a lazy "*", and classes that a
    capital negates. Any other character, escaped or not, is literal.
    """
    start = "^" if expression.startswith("^") else ""
    items, end, flags = [], "", ""
    for item in re.compile(WAPITI_ITEM).finditer(expression, len(start)):
        escape, character, repeat = item.groups()
        if item[0] == "$" and item.end() == len(expression):
            end = r"\Z"
            continue
        if not escape and character in "?*":
            raise ValueError(f"{character} has nothing to repeat")
        if not escape and character == ".":
            written, flags = ".", "(?s)"
        elif escape and character.isascii() and (inside := classes.get(character.lower())):
            is_negated = character.isupper() != inside.startswith("^")
            written = f"[{'^' * is_negated}{inside.removeprefix('^')}]"
        else:
            written = r"\"" if character == '"' else re.escape(character)
        items.append(written + repeat.replace("*", "*?"))
    if len(items) > MAX_WAPITI_ITEMS:
        raise ValueError(f"there are over {MAX_WAPITI_ITEMS} items")
    return "".join([flags, start, *items, end])


def from_version_1(template_text: str) -> str:
    """Rewrite a template of a format-1 model, so that it makes the same attributes today.

    Format 1 read every expression as Wapiti does, but on Unicode characters.
    """

    def rewrite(argument: re.Match[str]) -> str:
        if not is_expression(argument):
            return argument[0]
        try:
            expression = from_wapiti(argument["string"][1:-1], VERSION_1_CLASSES)
        except ValueError as error:
            raise TemplateError(f"in a regular expression of the template, {error}") from None
        return f'{argument["before"]}"{expression}"'

    if not has_expressions(template_text):
        return template_text
    return re.sub(
        MACRO_OR_COMMENT,
        lambda found: re.sub(ARGUMENT, rewrite, found[0]) if found["macro"] else found[0],
        template_text,
    )


def has_expressions(template_text: str) -> bool:
    """Whether the template has an expression that no dialect governs."""
    first_line = template_text.removeprefix("\ufeff").partition("\n")[0].strip().lower()
    if '"' not in template_text or first_line in ("#dialect crf++", "#dialect wapiti"):
        return False
    return any(
        is_expression(argument)
        for macro in re.findall(MACRO_OR_COMMENT, template_text)
        for argument in re.finditer(ARGUMENT, macro)
    )


def is_expression(argument: re.Match[str]) -> bool:
    return (argument["function"] or "").lower() != "in"
