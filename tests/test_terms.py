"""Term lists: reading them, matching them, and adding them to a model."""

import json
import random
from pathlib import Path

import numpy as np
import pytest

import crfc
from _crfc.features.terms import MATCH
from _crfc.text.cells import pack_strings
from crfc.features.dictionary import Dictionary
from crfc.features.term_lists import read_terms
from crfc.tagger import model_of
from support import marked

GOLDEN = Path(__file__).with_name("golden")


@pytest.mark.parametrize("anchor", [1, 2, 3, 4])
def test_matches_are_those_of_a_search_by_brute_force(anchor):
    chance = random.Random(anchor)
    tokens = chance.choices(["a", "b", "肺", " ", "ab", "b肺a", "é" * 40, "𠮷"], k=700)
    cuts = [(at, at + chance.choice([1, 2, 3, 5, 9, 30])) for at in chance.sample(range(670), 60)]
    terms = tuple(filter(None, ("".join(tokens[a:b]).strip() for a, b in cuts)))
    wanted = {term.replace(" ", "") for term in terms}
    expected = [
        (start, end - start)
        for start in range(700)
        for end in range(start + 1, min(start + 101, 701))
        if " " not in (tokens[start], tokens[end - 1])
        and "".join(tokens[start:end]).replace(" ", "") in wanted
    ]
    halves = [Dictionary.of_lists({"x": half}, anchor) for half in (terms[:20], terms[20:])]
    found = np.frombuffer(halves[0].merged(halves[1]).find(pack_strings(tokens)), MATCH)
    assert sorted(found[["start", "length"]].tolist()) == expected


def test_terms_can_be_added_to_a_model_of_format_1():
    text = json.loads((GOLDEN / "v1.json").read_text())["text"]["sequence"]
    old = crfc.Tagger.load(GOLDEN / "v1-text.crfc")
    kind = old.entities(text)[0].label
    new = crfc.Tagger.load(old.adjusted(dictionaries={kind: ["子丑寅卯"]}).to_bytes())
    np.testing.assert_allclose(new.marginals(text), old.marginals(text), atol=1e-6)

    cells = pack_strings([*text, *"子丑寅卯"])
    before, after = (np.frombuffer(model_of(t).dictionary.find(cells), MATCH) for t in (old, new))
    places = [sorted(matches[["start", "length"]].tolist()) for matches in (before, after)]
    assert places[0] and places[1] == [*places[0], (len(text), 4)]


def test_a_mined_term_keeps_its_grade():
    lines = ["We gave [zorvex|drug].", "A [cold|drug] pill.", "It is cold.", "So cold now.", "cold"]
    tagger = crfc.train(*marked(*lines))
    again = tagger.adjusted(dictionaries={"drug": ["cold", "Zorvex"]})
    np.testing.assert_array_equal(again.marginals("cold zorvex"), tagger.marginals("cold zorvex"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "term,code\nzorvex,A01\n", "line 1.*commas"),
        ("t.csv", "zorvex\nmelotab,A01\n", "line 2.*commas"),
        ("t.txt", "zorvex,A01\nmelotab,7\n", "commas"),
        ("t.csv", "zorvex;A01\nmelotab;B02\n", "semicolons"),
        ("t.txt", "zorvex|A01\nmelotab|B02\n", "bars"),
        ("t.txt", "甲芬 3 n\n乙定片 12\n", "spaces"),
        ("t.tsv", "code\tterm\nA01.1\tzorvex\nB02\tmelotab\n", "line 2.*code first"),
        ("t.json", '["zorvex", "melotab"]', "JSON"),
        ("t.json", '[\n "zorvex",\n "melotab"\n]', "JSON"),
    ],
)
def test_a_table_is_no_term_list(tmp_path, name, content, cause):
    (tmp_path / name).write_text(content)
    with pytest.raises(crfc.DataError, match=cause):
        read_terms("drug", tmp_path / name)


@pytest.mark.parametrize(
    ("name", "content", "terms"),
    [
        ("t.txt", "Lee, Ann\nWu, Bo\n", ("Lee, Ann", "Wu, Bo")),
        ("t.txt", "1,2-diol\n2,4-D\n", ("1,2-diol", "2,4-D")),
        ("t.txt", "interleukin 2\ninterleukin 4\n", ("interleukin 2", "interleukin 4")),
        ("t.txt", "a,b\t\nc,d\t\n", ("a,b", "c,d")),
        ("t.tsv", "zorvex\tA01,x\nmelotab\tB02\n", ("zorvex", "melotab")),
        ("t.csv", '\ufeff"Lee, Ann",\r\n\r\nzorvex\r\n', ("Lee, Ann", "zorvex")),
    ],
)
def test_plain_lists_with_punctuation(tmp_path, name, content, terms):
    (tmp_path / name).write_text(content, newline="")
    assert read_terms("drug", tmp_path / name) == terms


def test_a_frame_is_no_term_list():
    frame = pytest.importorskip("pandas").DataFrame({"term": ["zorvex"], "code": ["A01"]})
    assert read_terms("drug", frame["term"]) == ("zorvex",)
    with pytest.raises(crfc.DataError, match="one column"):
        read_terms("drug", frame)
