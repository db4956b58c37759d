"""Raw text in, entities out."""

from collections import defaultdict
from itertools import combinations, pairwise

import numpy as np
import pytest

import crfc
from crfc.corpus.tokens import tokenise
from crfc.spans import Spans
from crfc.training.data.long_texts import piece_offsets
from support import EXAMPLES, toy_data

MEDICAL = EXAMPLES / "medical.jsonl"
ENGLISH = (
    ["Ann visited New York.", "Bob, not Ann, left Paris", "We saw Bob in New York"],
    [
        [(0, 3, "PER"), (12, 20, "LOC")],
        [(0, 3, "PER"), (9, 12, "PER"), (19, 24, "LOC")],
        [(7, 10, "PER"), (14, 22, "LOC")],
    ],
)


@pytest.fixture(scope="module")
def medical():
    return crfc.train(MEDICAL)


def spans_in(labels):
    """conlleval's reading, written plainly."""
    found = []
    for t, label in enumerate(labels):
        role, _, kind = label.partition("-")
        if role in "IE" and t and labels[t - 1] in (f"B-{kind}", f"I-{kind}"):
            found[-1] = (found[-1][0], t + 1, kind)
        elif role != "O":
            found.append((t, t + 1, kind))
    return found


def triples(entities):
    return [entity[:3] for entity in entities]


def test_the_whole_job(medical):
    found = crfc.Tagger.load(medical.to_bytes()).entities("右肺肺炎伴咳嗽")
    assert [e[:4] for e in found] == [
        (0, 2, "body", "右肺"),
        (2, 4, "disease", "肺炎"),
        (5, 7, "symptom", "咳嗽"),
    ]
    assert medical.training.preset == "character-ner"
    assert medical.tag("伴咳嗽") == ["O", "B-symptom", "I-symptom"]
    assert crfc.evaluate(medical, EXAMPLES / "medical-test.jsonl").f1 > 0.75


@pytest.mark.parametrize("scale", [1, 3000])
@pytest.mark.parametrize("template", [None, "U:%x[0,0]\nB:%x[0,1]\n"])
@pytest.mark.parametrize("tags", ["B-X B-X I-X O B-Y", "I-X I-X O I-Y O I-X I-X O B-X"])
def test_probabilities_and_decoding_equal_enumeration(tags, template, scale):
    tagger = crfc.train(toy_data(80, labels=tags.split()), template=template, l2=3)
    if scale > 1:  # one huge score sends the sequence down the log-space path
        tagger = tagger.adjusted(bias={"B-X": scale})
    for rows in toy_data(12, seed=3, longest=4)[0]:
        mass = defaultdict(float)
        for labels, p in tagger.nbest(rows, 10_000):
            for span in spans_in(labels):
                mass[span] += p
        for threshold in (0, 0.1, 0.3):
            adjusted = tagger.adjusted(threshold=threshold)
            found = adjusted.entities(rows)
            assert triples(found) == spans_in(adjusted.tag(rows))
            assert [e.probability for e in found] == pytest.approx(
                [mass[e[:3]] for e in found], abs=2e-3
            )
            if threshold:
                likely = sorted(span for span, p in mass.items() if p > threshold)
                best = max(
                    sum(mass[span] - threshold for span in chosen)
                    for size in range(len(rows) + 1)
                    for chosen in combinations(likely, size)
                    if all(a[1] <= b[0] for a, b in pairwise(chosen))
                )
                assert sum(e.probability - threshold for e in found) == pytest.approx(
                    best, abs=4e-3
                )


@pytest.mark.parametrize(
    "tags",
    ["B_X I_X I_X O B_X", "X-B X-I O X-B", "B-X M-X E-X O S-X", "b m e s", "I-X B-X I-X O I-X"],
)
def test_output_keeps_the_users_spelling(tags):
    tags, tokens = tags.split(), list("abcde")[: len(tags.split())]
    tagger = crfc.train([tokens] * 5, [tags] * 5)
    assert tagger.labels == sorted(set(tags))
    assert tagger.tag("".join(tokens)) == tagger.nbest(tokens, 1)[0][0] == tags
    assert [tagger.labels[k] for k in tagger.marginals(tokens).argmax(axis=1)] == tags
    assert tagger.probability(tokens, tags) == pytest.approx(
        tagger.nbest(tokens, 1)[0][1], rel=1e-4
    )


@pytest.mark.parametrize(
    "text",
    ["", " ", "😀咳嗽\ud800伴\ufeff发热\r\n", "查ＣＴ，伴咳嗽", "患者伴咳嗽" * 200_000],
    ids=len,
)
def test_offsets_hold_on_any_text(medical, text):
    found = medical.entities(text)
    assert all(text[e.start : e.end] == e.text and 0 < e.probability <= 1 for e in found)
    assert len(medical.tag(text)) == len(text)
    assert bool(found) == (len(text) > 1)


def test_width_and_case_change_no_feature(medical):
    np.testing.assert_array_equal(medical.marginals("查胸部ＣＴ，"), medical.marginals("查胸部CT,"))


def test_batches_agree_with_single_calls(medical):
    texts = crfc.read(MEDICAL).sequences * 8
    assert medical.entities_batch(texts, threads=2) == [medical.entities(text) for text in texts]
    assert medical.entities(list(texts[0])) == medical.entities(texts[0])


def test_words():
    tagger = crfc.train(*ENGLISH)
    assert tagger.tokenise(" IL-2 e\u0301a\u200bb肺炎") == [
        "IL",
        "-",
        "2",
        "e\u0301a\u200bb",
        "肺",
        "炎",
    ]
    assert [e[:4] for e in tagger.entities("😀 Ann visited  New\tYork")] == [
        (2, 5, "PER", "Ann"),
        (15, 23, "LOC", "New\tYork"),
    ]
    assert tagger.entities(["Bob", "left", "New", "York"])[-1][:4] == (2, 4, "LOC", "New York")


def test_a_span_that_cuts_a_word():
    texts, entities = [*ENGLISH[0], "Parisian food"], [*ENGLISH[1], [(0, 5, "LOC")]]
    with pytest.raises(crfc.DataError, match=r"sequence 4: the entity 'Paris'.*--bad-spans"):
        crfc.train(texts, entities)
    snapped, skipped = (
        crfc.train(texts, entities, bad_spans=how, l2=0.1) for how in ("snap", "skip")
    )
    assert "1 entities did not line up" in snapped.training.notes[0]
    assert ([e.text for e in snapped.entities(texts[3])], skipped.entities(texts[3])) == (
        ["Parisian"],
        [],
    )


def test_overlapping_entities_are_counted_and_scored():
    data = ["肺内病变"] * 3, [[(0, 4, "symptom"), (0, 1, "body")]] * 3
    tagger = crfc.train(["无", *data[0]], [[], *data[1]], layers=1)
    assert "3 of 6 entities overlap" in tagger.training.notes[0]
    assert crfc.evaluate(tagger, data).recall == 0.5


def test_the_check_against_word_boundaries(medical):
    assert [
        e.text for e in medical.entities("右肺肺炎伴咳嗽", words=["右肺", "肺炎伴", "咳嗽"])
    ] == ["右肺", "咳嗽"]


def test_pieces_end_at_punctuation_outside_entities():
    text = "甲" * 8 + "。" + "乙，丙" * 2 + "，" + "丁" * 30 + "。戊"
    entity = Spans(np.array([9]), np.array([15]), np.array([0]))
    assert piece_offsets(tokenise([text, "己"], "characters").cells, entity, 10, 10).tolist() == [
        0,
        9,
        16,
        47,
        48,
        49,
    ]


def drug_data(names):
    """Drugs are two random characters, in a context that gives no hint."""
    return [
        f"今{name}今{name[::-1]}" if k % 2 else f"今{name[::-1]}今{name}"
        for k, name in enumerate(names)
    ], [[(1, 3, "drug") if k % 2 else (4, 6, "drug")] for k in range(len(names))]


def test_dictionaries_generalise_and_grow_without_retraining(tmp_path):
    names = [chr(0x5000 + 2 * k) + chr(0x5001 + 2 * k) for k in range(120)]
    (path := tmp_path / "drugs.txt").write_text(
        "\ufeff" + "".join(f"{n}\t9\r\n\r\n" for n in names[:100]), "utf-8"
    )
    tagger = crfc.train(*drug_data(names[:80]), dictionaries={"drug": path})
    assert "dictionary drug: 100 terms, with 80 matches" in tagger.training.notes[0]
    tagger = crfc.Tagger.load(tagger.to_bytes())
    assert crfc.evaluate(tagger, drug_data(names[80:100])).f1 == 1
    assert crfc.evaluate(tagger, drug_data(names[100:])).f1 < 0.7
    assert (
        crfc.evaluate(
            tagger.adjusted(dictionaries={"drug": names[100:]}), drug_data(names[100:])
        ).f1
        == 1
    )
    with pytest.raises(crfc.Error, match="no dictionary 'herb'"):
        tagger.adjusted(dictionaries={"herb": names})


def test_matches_equal_a_plain_search():
    random = np.random.default_rng(0)
    terms = {"".join(random.choice(list("abc"), random.integers(1, 5))) for _ in range(30)}
    text = "".join(random.choice(list("abc"), 600))
    tagger = crfc.train(
        [text], [random.choice(["X", "Y"], 600).tolist()], template="U\n", dictionaries={"d": terms}
    )
    for decision in tagger.explain(text):
        t, names = decision.position, [reason.name for reason in decision.reasons]
        begun = sorted(
            int(name[-1]) for name in names if name.startswith(("dict:d:begin", "dict:d:single"))
        )
        assert begun == sorted(len(term) for term in terms if text.startswith(term, t))


def test_forced_entities_stand_and_the_rest_is_labelled_around_them(medical):
    forced = medical.adjusted(
        force={"drug": ["肺炎伴", "ｖＣ"]}, force_patterns={"dose": r"\d+ ?mg"}
    )
    forced, text = crfc.Tagger.load(forced.to_bytes()), "右肺肺炎伴咳嗽，Vc 20 mg"
    found = forced.entities(text)
    assert [e[2:4] for e in found] == [
        ("body", "右肺"),
        ("drug", "肺炎伴"),
        ("symptom", "咳嗽"),
        ("drug", "Vc"),
        ("dose", "20 mg"),
    ]
    assert [found[k].probability for k in (1, 3, 4)] == pytest.approx([1, 1, 1])
    assert spans_in(forced.tag(text)) == triples(found) == triples(forced.entities(list(text)))
    assert triples(forced.entities("患者发热")) == triples(medical.entities("患者发热"))
    with pytest.raises(crfc.Error, match="not a regular expression"):
        medical.adjusted(force_patterns={"dose": "("})


@pytest.mark.parametrize(
    ("sequences", "labels", "preset"),
    [
        ([list("肺炎了")], [["B", "E", "S"]], "segmentation"),
        ([["The", "cat"]], [["DET", "NOUN"]], "pos"),
        ([[("The", "DT"), ("cat", "NN")]], [["B-NP", "I-NP"]], "word-ner"),
    ],
)
def test_presets_are_chosen_from_the_data(sequences, labels, preset):
    assert crfc.train(sequences, labels).training.preset == preset
    assert crfc.train(sequences, labels, template="POS").training.preset == "pos"


def test_a_warm_start_from_text_gains_a_type(medical):
    corpus = crfc.read(MEDICAL)
    more = crfc.train(
        corpus.sequences + ["每次两片"] * 3, corpus.labels + [[(2, 4, "dose")]] * 3, init=medical
    )
    assert [e[2:4] for e in more.entities("伴咳嗽，每次两片")] == [
        ("symptom", "咳嗽"),
        ("dose", "两片"),
    ]
    assert "B-dose" in more.labels and "E-dose" not in more.labels


@pytest.mark.parametrize("template", [None, "U:%x[0,0]\nB\n"])
@pytest.mark.parametrize(
    "data",
    [
        (["左肺炎"], [[(0, 2, "body"), (2, 3, "new")]]),
        ([list("左肺炎")], [["B-body", "I-body", "B-new"]]),
        ([list("左肺炎")], [["B_body", None, "B_new"]]),
        (["你好"], [[]]),
        ([list("你好")], [["O", "O"]]),
    ],
    ids=["spans", "respelt", "partial", "no spans", "all outside"],
)
def test_a_warm_start_keeps_the_spelling_the_scheme_and_the_rules(template, data):
    old = crfc.train([list("右肺疼")] * 3, [["B_body", "I_body", "O"]] * 3, template=template)
    new = crfc.train(data, init=old.adjusted(force={"body": ["胃"]}))
    assert set(old.labels) <= set(new.labels) <= {"B_body", "I_body", "B_new", "I_new", "O"}
    assert new.probability("右肺", ["O", "I_body"]) == 0
    assert new.tag("胃") == ["B_body"]


def test_a_warm_start_refuses_another_task(medical):
    with pytest.raises(crfc.DataError, match="init cannot apply"):
        crfc.train([["我", "爱"]], [["r", "v"]], init=medical)


def test_forced_terms_are_whole_words(medical):
    forced = medical.adjusted(force={"z": ["CT", "右肺", "维生素 B1"]})
    found = forced.entities("doctor 向右\n肺 查ct 维生素B12 维生素B1")
    assert [e.text for e in found if e.label == "z"] == ["ct", "维生素B1"]
    english = crfc.train(*ENGLISH).adjusted(force={"z": ["therapist"]})
    assert [e.start for e in english.entities("the rapist, a therapist") if e.label == "z"] == [14]


def test_a_model_of_chinese_words_splits_text_at_spaces():
    tagger = crfc.train([["我", "热爱", "北京"]], [["r", "v", "ns"]])
    assert tagger.tag("我 热爱 北京") == ["r", "v", "ns"]


def test_a_dictionary_of_the_training_entities_is_noticed():
    texts = [entity.text for row in crfc.read(MEDICAL).labels for entity in row]
    assert (
        "trust it too much" in crfc.train(MEDICAL, dictionaries={"all": texts}).training.notes[-1]
    )


def test_entities_quote_tokens_that_can_be_read_only_once():
    tagger = crfc.train([["New", "Yörk\ud800", "is"]] * 9, [["B-X", "I-X", "O"]] * 9)
    assert [e.text for e in tagger.entities(iter(["New", "Yörk\ud800", "is"]))] == [
        "New Yörk\ud800"
    ]
