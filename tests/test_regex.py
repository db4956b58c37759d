"""The regular expressions of templates, against Python's `re` and a direct reading of Wapiti's."""

import random
import re
import string
import unicodedata
from functools import cache
from itertools import product

import pytest

import crfc
from _crfc.text.cells import pack_strings
from crfc.features.functions import Source, compile_sources, parse_call
from crfc.features.regex import from_version_1, has_expressions
from crfc.features.template import Template

ATOMS = [*"aaabB1.é肺 -_", *(f"\\{name}" for name in [*'dDwWsSn."', "x61", "u80ba"])]
ATOMS += ["[ab]", "[^a]", "[a-z]", r"[^\W\d]", r"[\d_é]", r"[^\sB]", "[]a]"]
CONDITIONS = [*"^$", *(f"\\{c}" for c in "bBAZz"), "(?=a)", r"(?!\d)", "(?<=[aB])", r"(?<!\w)"]
REPEATS = ["?", "*", "+", "{2}", "{0,2}", "{1,3}", "{2,}", "{,1}", "{0}"]
GROUPS = ["(", "(", "(?:", "(?i:", "(?s:", "(?m:", "(?-i:"]
CHARACTERS = "aaaabbAB1٣²éÉ肺😀 \n_-."


def results(calls, texts):
    """What each call makes of each text."""
    deriver = compile_sources([Source(0, (call,)) for call in calls])
    return deriver.derive(pack_strings(texts)).rows(0)


def searched(expression, texts):
    return results([parse_call(name, f'"{expression}"') for name in ("match", "test")], texts)


def assert_as_in_re(flags, expression, texts):
    """With both matchers: a hundred open choices, which change no match, make backtracking quit."""
    expected = by_re(flags + expression, texts)
    for written in (flags + expression, f"{flags}(|){{100}}({expression})"):
        assert searched(written, texts) == expected, written


def by_re(expression, texts):
    matches = map(re.compile(expression).search, texts)
    return [(match[0], "true") if match else ("", "false") for match in matches]


def random_expression(draw, atoms, conditions, depth):
    def item():
        if draw.random() < 0.15:
            return draw.choice(conditions)
        written = draw.choice(atoms)
        if depth and draw.random() < 0.4:
            written = (
                f"{draw.choice(GROUPS)}{random_expression(draw, atoms, conditions, depth - 1)})"
            )
        if draw.random() < 0.5:
            written += draw.choice(REPEATS) + draw.choice(["", "", "?"])
        return written

    choices = range(draw.choice([1, 1, 2, 3]))
    return "|".join("".join(item() for _ in range(draw.randrange(4))) for _ in choices)


@pytest.mark.parametrize("flags", ["", "(?i)", "(?a)", "(?ai)", "(?ms)", "(?x)"])
def test_random_expressions_match_as_in_re(flags):
    draw = random.Random(flags)
    texts = ["".join(draw.choices(CHARACTERS, k=draw.randrange(7))) for _ in range(60)]
    atoms = [atom for atom in ATOMS if atom != " " or flags != "(?x)"]
    for _ in range(100):
        assert_as_in_re(flags, random_expression(draw, atoms, CONDITIONS, 1), texts)
        assert_as_in_re(flags, f"({random_expression(draw, atoms, CONDITIONS, 0)})$", texts)


def test_repeats_of_what_can_be_empty_end_as_in_re():
    draw = random.Random(0)
    texts = ["".join(each) for size in range(5) for each in product("ab", repeat=size)]
    written = [
        "(|a)*",
        "(a*?)*",
        "(a??b??)+",
        "(|a){0,2}b?",
        "(a|){2,}?$",
        "((|a)*|b)*",
        r"(\b|a)+",
    ]
    written += ["", "(?!)", "a(?!)|b", "((?!))*a"]
    for expression in written + [random_expression(draw, "ab", "^$", 2) for _ in range(300)]:
        assert_as_in_re("", expression, texts)


@cache
def characters_of_every_kind():
    """Every number and cased or space character, and a sample of the rest."""
    characters = map(chr, range(0x20000))
    return [
        c
        for n, c in enumerate(characters)
        if n < 0x300 or n % 37 == 0 or c.isnumeric() or c.isspace() or c.lower() != c.upper()
    ]


@pytest.mark.parametrize(
    "expression",
    [
        r"\w",
        r"\d",
        r"\s",
        r".",
        r"(?a)[\W\d]",
        r"(?a)\s",
        r"(?i)[a-zσß]",
        r"(?i)[^k]",
        r"(?i)[İ𐐀-𐐐]",
        r"(?ai)[ké]",
    ],
)
def test_classes_hold_the_characters_that_they_hold_in_re(expression):
    characters = characters_of_every_kind()
    assert searched(expression, characters) == by_re(expression, characters)


@pytest.mark.parametrize(
    ("name", "categories"),
    [("u", ("Lu", "Lt")), ("l", "Ll"), ("p", ("P", "S")), ("p{L}", "L"), ("p{N}", "N")],
)
def test_the_classes_that_re_lacks(name, categories):
    assigned = [c for c in characters_of_every_kind() if unicodedata.category(c) not in "Cn Cs Co"]
    members = [unicodedata.category(c).startswith(categories) for c in assigned]
    for expression in (f"\\{name}", f"[^\\{name[0].upper()}{name[1:]}]"):
        assert [test == "true" for _, test in searched(expression, assigned)] == members


def test_private_characters_are_not_taken_for_classes():
    texts = ["\U000f0000\U000f0010A", "AAA"]
    assert searched("\U000f0000\\U000F0010\\u", texts) == [(texts[0], "true"), ("", "false")]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (r"(a)\1", "back-reference"),
        ("(?P<x>a)(?P=x)", "back-reference"),
        ("(a)?(?(1)b|c)", "conditional"),
        ("a(?=bc)", "look-ahead"),
        ("(?<!ab)c", "look-behind"),
        ("(?>a)", "atomic"),
        ("a++", "possessive"),
        ("[[:alpha:]]", r"\[:alpha:\] in a set is a POSIX class"),
        ("[^_[:digit:]]", "POSIX"),
        ("[[:Alpha:]]", "POSIX"),
        ("[[a]]", "nested set"),
        ("[a-z&&[^b]]", "set operation"),
        (r"\a*", r"\\a is a letter in Wapiti.*#dialect wapiti"),
        (r"\p{Han}", r"\\p\{Han\} is not supported"),
        (r"\pL", r"\\pL is not supported"),
        (r"\u4e0", "incomplete escape"),
        (r"[a-\u]", "end of a range"),
        (r"(?i)\u", "case is ignored"),
        ("(", "unterminated subpattern.*#dialect wapiti"),
        ("a{99999999999}", "too large"),
        ("((a{99}){99}){99}", "5,000 parts"),
        ("((){999999}){999999}", "5,000 parts"),
        pytest.param("a" * 4001, "4,000 characters", id="long"),
        pytest.param("(" * 1900 + ")" * 1900, "nested too deeply", id="deep"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(expression, cause):
    with pytest.raises(crfc.TemplateError, match=f"column 3: in the regular expression.*{cause}"):
        Template.parse(f'U:%x[0,0|test("{expression}")]', "t")


def test_long_tokens_take_neither_exponential_time_nor_the_stack():
    token = "a" * 300_000
    for expression in ("(a+)+b", "(a|aa)*b", "(a*)*b", "a*a*a*a*b", "(.*?){9}b"):
        assert searched(expression, [token]) == [("", "false")]
    assert searched("(a|b)*", [token]) == [(token, "true")]


def test_a_model_learns_from_an_expression_and_keeps_it(tmp_path):
    template = r'U:%x[0,0|test("^[A-Z]?\d+(mg|ml)$")]'
    crfc.train([["250mg"], ["the"]] * 5, [["dose"], ["no"]] * 5, template=template).save(
        tmp_path / "m"
    )
    tagger = crfc.Tagger.load(tmp_path / "m")
    assert tagger.tag(["X5ml", "5 ml", "mg"]) == ["dose", "no", "no"]


def in_c_class(name, character):
    classes = {"a": string.ascii_letters, "d": string.digits, "p": string.punctuation}
    classes |= {"l": string.ascii_lowercase, "u": string.ascii_uppercase, "s": string.whitespace}
    return character in classes.get(name, string.ascii_letters + string.digits)


def in_version_1_class(name, character):
    category = "Lo" if character == "〇" else unicodedata.category(character)
    classes = {"a": "L", "d": "N", "w": ("L", "N"), "l": "Ll", "u": ("Lu", "Lt"), "p": ("P", "S")}
    return character.isspace() if name == "s" else category.startswith(classes[name])


def wapiti_search(start, items, end, text, in_class):
    """By backtracking over the items, each of which is (what it matches, its repeat)."""

    def accepts(atom, character):
        if len(atom) == 2 and atom[1] in "adlupswADLUPSW":
            return in_class(atom[1].lower(), character) == atom[1].islower()
        return atom == "." or atom[-1] == character

    def ends(index, at):
        if index == len(items):
            yield from [at] if not end or at == len(text) else []
            return
        atom, repeat = items[index]
        if repeat == "*":
            yield from ends(index + 1, at)
        if at < len(text) and accepts(atom, text[at]):
            yield from ends(index + (repeat != "*"), at + 1)
        if repeat == "?":
            yield from ends(index + 1, at)

    found = (text[a:b] for a in range(1 if start else len(text) + 1) for b in ends(0, a))
    return next(((match, "true") for match in found), ("", "false"))


def wapiti_cases(literals, characters):
    draw = random.Random(0)
    atoms = [*literals, *"..+|[](){%#-, ", *(f"\\{c}" for c in 'adlupswADLUPSWbn.*$^"\\')]
    texts = ["".join(draw.choices(characters, k=draw.randrange(6))) for _ in range(50)]
    for _ in range(300):
        items = [
            (draw.choice(atoms), draw.choice(["", "?", "*"])) for _ in range(draw.randrange(4))
        ]
        start, end = draw.choice(["", "^"]), draw.choice(["", "$"])
        yield start + "".join(map("".join, items)) + end, (start, items, end), texts


def test_the_dialect_keeps_wapitis_reading():
    for expression, parts, texts in wapiti_cases("ab", "aabB1_+|[ \n\x1c\v."):
        calls = [parse_call(name, f'"{expression}"', True) for name in ("match", "test")]
        expected = [wapiti_search(*parts, text, in_c_class) for text in texts]
        assert results(calls, texts) == expected, expression


def test_templates_of_format_1_keep_their_meaning():
    for expression, parts, texts in wapiti_cases("a肺", 'aabnÉǅ1²Ⅳ〇三肺_+|["\\ \n\u0301'):
        old = (
            f'U1:%m[0,0,"{expression}"]/"\\d*"%x[0,0|in("a*")|TEST ( "a*" )]%t[0,0,"{expression}"]'
        )
        (pattern,) = Template.parse(from_version_1(old), "t").state
        match, both, test = (macro.source.calls for macro in pattern.macros)
        assert pattern.literals == ["U1:", '/"\\d*"', "", ""]
        assert [call.argument for call in both] == ["a*", "a*?"]
        expected = [wapiti_search(*parts, text, in_version_1_class) for text in texts]
        assert results([*match, *test], texts) == expected, expression


@pytest.mark.parametrize(
    "text",
    [
        'U:%x[0,0|in("a+ ,\\"b*")]"c*"\nB\n',
        '# %t[0,0,"*"]\nU:%x[0,0]\n',
        '#dialect wapiti\nu:%m[0,0,"a*"]\n',
        '#dialect crf++\nU:%x[0,0],"a*"\n',
    ],
)
def test_templates_without_pythons_expressions_are_the_same_in_format_1(text):
    assert not has_expressions(text)
    assert from_version_1(text) == text


def test_a_damaged_template_of_format_1_is_refused():
    with pytest.raises(crfc.TemplateError, match="nothing to repeat"):
        from_version_1('U:%t[0,0,"a**"]')
