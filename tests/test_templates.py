from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

import crfc
from _crfc.features.functions import Function
from _crfc.hashing import key_of
from _crfc.table import Table
from _crfc.text.cells import pack_strings
from crfc.features.columns import ColumnFeatures
from crfc.features.functions import Call, Source, compile_sources
from crfc.features.template import Template
from support import expand


def attributes(template, rows, kind="U"):
    """Each token's attribute names, having checked that every key is the hash of its name."""
    rows = [(row,) if isinstance(row, str) else row for row in rows]
    collected = ColumnFeatures(Template.parse(template, "t"), len(rows[0])).collect([rows])[
        kind == "B"
    ]
    raw = np.split(collected.names.text, collected.names.bounds[1:-1])
    assert collected.keys.tolist() == [key_of(name.tobytes()) for name in raw]
    names, (offsets, ids, _) = list(collected.names), collected.attributes.arrays()
    return [[names[k] for k in token] for token in np.split(ids, offsets[1:-1])]


def test_the_hash_is_frozen():
    assert key_of(b"") == 0
    assert key_of(b"B") == 67
    assert key_of("U02:肺".encode()) == 0x207802437096712
    random = np.random.default_rng(0)
    for name in (random.bytes(size) for size in range(70)):
        terms = ((byte + 1) * 0x0B5AD4ECEDA1CE2B**power for power, byte in enumerate(name[::-1]))
        assert key_of(name) == sum(terms) % (2**61 - 1)


@pytest.mark.parametrize("seed", range(10))
def test_expansion_equals_string_building(seed):
    random = np.random.default_rng(seed)
    cells = ["a", "a/b", "", "_B-1", "肺炎", "x" * 8, "y" * 9, "long" * 20]
    rows = [tuple(random.choice(cells, 3).tolist()) for _ in range(random.choice([1, 3, 300]))]
    lines = [
        f"{kind}{random.integers(3)}"
        + "".join(
            f"%x[{random.integers(-9, 10)},{random.integers(3)}]{random.choice(['', '/', '→ '])}."
            for _ in range(random.integers(kind == "B", 4))
        )
        for kind in "UUUUUUBB"
    ]
    template = "\n".join(lines)
    for kind in "UB":
        expected = [sorted(token.elements()) for token in expand(template, rows, kind)]
        assert list(map(sorted, attributes(template, rows, kind))) == expected


@pytest.mark.parametrize("threads", [1, 4])
def test_look_ups_do_not_depend_on_earlier_calls(threads):
    """With more values than the memos hold, and two tables taking turns."""
    random = np.random.default_rng(0)
    words = ["", "\0", "a\0", *(f"{'Long' * (n % 7)}W{n}" for n in range(20_000))]
    text = "U\nU1:%x[-2,0]\nU2:%x[1,0]\nU2:%x[1,0]\nB%x[0,1]\n"
    text += "U3:%x[0,0]/%x[1,1]\nU4:%x[-1,0]/%x[0,1]"
    features = ColumnFeatures(Template.parse(text.replace(",0]", ",0|lower]"), "t"), 2)
    calls = [
        [
            [
                (words[int(len(words) ** u) - 1], str(n % 3))
                for n, u in enumerate(random.random(size))
            ]
            for size in random.choice([0, 1, 2, 3, 40, 255, 600], 6)
        ]
        for _ in range(60)
    ]

    def keys(sequences, kind):
        lowered = ([(word.lower(), tag) for word, tag in rows] for rows in sequences)
        tokens = (token for rows in lowered for token in expand(text, rows, kind))
        return [[key_of(name.encode()) for name in token.elements()] for token in tokens]

    expected = [{kind: keys(sequences, kind) for kind in "UB"} for sequences in calls]
    every = sorted({key for call in expected for kind in "UB" for t in call[kind] for key in t})
    known = [every[::2], every[::-1]]
    tables = [Table.of(np.array(each, np.uint64)) for each in known]
    sets = list(map(set, known))

    def check(number):
        turn = int(number > 3)
        batch = features.look_up(calls[number], tables[turn], tables[turn])
        for kind, found in (("U", batch.state), ("B", batch.edge)):
            offsets, ids = (each.tolist() for each in found.arrays()[:2])
            for (a, b), token in zip(pairwise(offsets), expected[number][kind], strict=True):
                assert sorted(known[turn][k] for k in ids[a:b]) == sorted(
                    key for key in token if key in sets[turn]
                )

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(check, [*range(60), 0, 59]))


def test_derived_cells_stay_as_they_are_while_more_are_derived():
    deriver = compile_sources(
        [Source(0, (Call(Function.LOWER),)), Source(0, (Call(Function.LAST),))]
    )
    held = []
    for count in (3, 5000, 3, 40_000, 3):  # the fourth is more than a memo keeps
        words = [f"Word{n}" for n in range(count)]
        expected = [(word.lower(), str(word is words[-1]).lower()) for word in words]
        assert deriver.derive(pack_strings(words)).rows(0) == expected
        held.append((deriver.derive(pack_strings(words)).recut(np.array([0, count])), expected))
    assert all(cells.rows(0) == expected for cells, expected in held)


def test_templates_as_people_write_them():
    messy = "\ufeff# note\r\n  u0:%x[ +1 , 0 ] \t\r\n\r\nU1:%x[,]\r\n*:%x[0,0]"
    assert attributes(messy, ["a"]) == [["U0:_B+1", "U1:a", "*:a"]]
    assert attributes(messy, ["a", "b"], "B") == [[], ["*:b"]]


@pytest.mark.parametrize(
    ("macro", "token", "expected"),
    [
        ("%x[0,0|lower]", "ÀΩB", "àωb"),
        ("%X[0,0]", "ÀB", "àb"),
        ("%x[0,0|norm]", "ＣＴ\u200b①ﬁ\ufeff", "CT1fi"),
        ("%x[0,0|prefix(2)]", "肺😀炎", "肺😀"),
        ("%x[0,0|suffix(2)]", "肺😀炎", "😀炎"),
        ("%x[0,0|suffix(9)]", "ab", "ab"),
        ("%x[0,0|shape]", "McDonald--12肺炎三", "XxXx--dHN"),
        ("%x[0,0|digits]", "a1２", "a00"),
        ("%x[0,0|class]", "肺", "han"),
        ("%x[0,0|class]", "１2", "digit"),
        ("%x[0,0|class]", "e\u0301", "letter"),
        ("%x[0,0|class]", "，", "punctuation"),
        ("%x[0,0|class]", "a1", "mixed"),
        ('%x[0,0|suffix(1)|in("炎 瘤 症")]', "肺炎", "true"),
        ('%x[0,0|in("炎 瘤 症")]', "肺炎", "false"),
        ("%x[0,0| norm | LOWER | prefix(1) ]", "Ｑx", "q"),
        (r'%t[0,0,"^\u"]', "Élan", "true"),
        (r'%m[0,0,".?.?$"]', "肺结核", "结核"),
        (r'%M[0,0,"\u\u"]', "aBCd", "bc"),
        (r'%m[0,0,"[a-z]*"]', "abC", "ab"),
        (r'%x[0,0|match("\d+(\.\d+)?")]', "x2.50mg", "2.50"),
        ('%x[0,0|test("^(mg|ml)$")]', "ml", "true"),
        (r'%t[0,0,"\"]"]', 'a"]', "true"),
    ],
)
def test_functions(macro, token, expected):
    assert attributes(f"U:{macro}", [token, "other", token])[::2] == [[f"U:{expected}"]] * 2


def test_wapitis_macros_see_wapitis_markers():
    template = 'U%x[-1,0]/%m[-1,0,".?.?$"]/%m[6,0,".?.?$"]/%t[1,0,"\\d"]/%x[1,0|test("a")]'
    assert attributes(template, ["a", "b"]) == [
        ["U_B-1/-1/+#/false/false"], ["Ua/a/+#/true/_B+1"]
    ]  # fmt: skip


def test_absolute_positions():
    template = "U%x[@1,0]/%X[@-1,0]/%x[@2,0|suffix(1)]/%x[@4,0]/%x[@-9,0]"
    assert attributes(template, ["a", "bc", "É"]) == [["Ua/é/c/_x+1/_x-#"]] * 3


def test_dialects():
    text = 'U1:%x[-1,0] # é\r\n  U2:%X[0,0]\nu3:%m[0,0,"^.?.?"]%t[0,0,"\\u"]\n'
    assert attributes(f"#dialect crf++\n{text}", ["É"]) == [["U1:_B-1 # é\r"]]
    assert attributes(f"#Dialect Wapiti\r\n{text}", ["Éa"]) == [["u1:_x-1", "u2:Éa", "u3:Éfalse"]]
    for dialect in ("", "#dialect crf++\n", "#dialect wapiti\n"):
        template = Template.parse(dialect + text, "t")
        assert Template.parse(template.text, "t").text == template.text


def test_position_functions():
    found = attributes("U%x[0,0|first]/%x[0,0|last]/%x[0,0|afterpunct]", list("a，aa"))
    assert [name for (name,) in found] == [
        "Utrue/false/false", "Ufalse/false/false", "Ufalse/false/true", "Ufalse/true/false"
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("B\nU0:%x[0,0", "line 2, column 4: expected a macro"),
        (" U:100%\n", "line 1, column 7: expected a macro"),
        ("X0:%x[0,0]", "line 1, column 1: a template starts with U or B"),
        ("U:%x[0,2]", "column 3: column 2 is the label"),
        ("U:%x[0,7]", "column 7 does not exist"),
        ("U:%x[-500,0]", "at most 100 rows"),
        ("U:%x[0,0|upper]", "no function upper"),
        ("U:%x[0,0|prefix]", "needs a number"),
        ('U:%t[0,0,"*"]', "line 1, column 3: in the regular expression .* nothing to repeat"),
        ('#dialect wapiti\nU:%t[0,0,"a*?"]', "nothing to repeat"),
        ("#dialect crf++\nU:%X[0,0]", r"line 2, column 3: CRF\+\+ has only"),
        ("#dialect wapiti\nU:%x[0,0|lower]", "expected a macro"),
        ("U:%x[0,0|at]", "no function at"),
        pytest.param("U" + "%x[,]" * 10_000, "more than 10,000", id="many macros"),
        ("# nothing\n", "no templates"),
    ],
)
def test_errors_give_the_place(template, message):
    with pytest.raises(crfc.TemplateError, match=message):
        crfc.train([[("a", "b")]], [["X"]], template=template)


def test_a_full_memo_of_functions_starts_afresh():
    template = "U0:%x[0,0|lower|suffix(1)]\nU1:%x[0,0|lower]"
    tagger = crfc.train([["1A", "2b"]], [["a", "b"]], template=template)
    for start in range(0, 120_000, 20_000):
        tokens = [f"{n % 70_000}{'AB'[n % 2]}" for n in range(start, start + 20_000)]
        assert tagger.tag(tokens) == ["a", "b"] * 10_000
