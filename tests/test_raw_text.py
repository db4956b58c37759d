"""Where raw text is cut: into tokens, and into the chains that entities stay within."""

import itertools
import json

import numpy as np
import pytest

import crfc
from support import DATA, marked, needs_data, run_crfc

DRUGS = ["zorvex", "melotab", "quilapam", "brenadol forte", "oxitrene plus", "tavrolin forte"]
ENGLISH = [
    frame.format(f"[{drug}|drug]")
    for drug in DRUGS
    for frame in ("{}", "We gave {} today.", "Stop {} now")
]
CHINESE = [
    frame.format(f"[{drug}|drug]")
    for drug in ("甲芬", "乙定片", "丙松", "丁胺片", "甲芬乙定")
    for frame in ("{}", "今日服{}。", "停{}后好转")
]
NESTED = [f"见[{part}内病变|sign]。" for part in "肺肝肾"]
LINE_BREAKS = ["\n", "\r\n", "\r", "\n\n", " \n  ", "\f", "\x85", "\u2028", "\u2029"]


@pytest.fixture(scope="module")
def english():
    return crfc.train(*marked(*ENGLISH))


@pytest.fixture(scope="module")
def chinese():
    return crfc.train(*marked(*CHINESE))


def texts_of(entities):
    return [entity.text for entity in entities]


@pytest.mark.parametrize("threshold", [0, 0.3])
@pytest.mark.parametrize("separator", LINE_BREAKS)
def test_each_line_gives_what_it_gives_alone(english, chinese, separator, threshold):
    for tagger, lines in (
        (english, ["brenadol", "forte", "zorvex"]),
        (chinese, ["甲芬", "乙定", "片"]),
    ):
        tagger, text = tagger.adjusted(threshold=threshold), separator.join(lines)
        found = tagger.entities(text)
        alone = [e for line in text.splitlines() for e in tagger.entities(line)]
        assert texts_of(found) == texts_of(alone) != texts_of(tagger.entities(" ".join(lines)))
        assert [e.probability for e in found] == pytest.approx([e.probability for e in alone])
        assert all(text[e.start : e.end] == e.text for e in found)
        assert crfc.Tagger.load(tagger.to_bytes()).entities_batch(["", text, "\n"])[1] == found


def test_the_calls_about_labels_agree_across_lines(chinese):
    text = "甲芬\n乙定"
    assert chinese.tag(text) == ["B-drug", "I-drug", "O", "B-drug", "I-drug"]
    lines = [chinese.marginals(line) for line in text.split()]
    np.testing.assert_allclose(
        np.delete(chinese.marginals(text), 2, 0), np.vstack(lines), atol=1e-6
    )
    pairs = itertools.product(*(chinese.nbest(line, 99) for line in text.split()))
    expected = sorted((([*a, "O", *b], p * q) for (a, p), (b, q) in pairs), key=lambda x: -x[1])
    ranked = chinese.nbest(text, 7)
    assert [p for _, p in ranked] == pytest.approx([p for _, p in expected[:7]], abs=1e-5)
    for labels, probability in ranked:
        assert chinese.probability(text, labels) == pytest.approx(probability, abs=1e-5)
    reasons = [reason.name for reason in chinese.explain(text)[3].reasons]
    assert "B before E-drug" in reasons and not any(" after " in name for name in reasons)


def test_every_route_ends_entities_at_lines(english, tmp_path):
    text, spans = "brenadol\nforte\nzorvex", [(0, 8, "drug"), (9, 14, "drug"), (15, 21, "drug")]
    found = [entity[:3] for entity in english.entities(text)]
    assert spans[0] in found and spans[2] in found
    assert crfc.evaluate(english, [text], [found]).f1 == 1
    english.save(tmp_path / "model")
    record = json.loads(
        run_crfc("tag", tmp_path / "model", input=json.dumps({"text": text})).stdout
    )
    assert [(e["start"], e["end"], e["label"]) for e in record["predicted"]] == found
    column = pytest.importorskip("pyarrow").array([text])
    assert [(*e.values(),)[:3] for e in english.entities_arrow(column)[0].as_py()] == found


def test_nested_entities_end_at_lines():
    texts, spans = marked(*NESTED * 3)
    tagger = crfc.train(texts, [[*row, (1, 2, "body")] for row in spans])
    assert texts_of(tagger.entities("见肺内病变。\n见肝内病变")) == [
        "肺内病变",
        "肺",
        "肝内病变",
        "肝",
    ]
    assert not any("\n" in text for text in texts_of(tagger.entities("见肺内\n病变。")))


@pytest.mark.parametrize(
    ("lines", "wrapped"),
    [
        ([*ENGLISH, "We gave\n[zorvex|drug] and [brenadol\nforte|drug]."], "tavrolin\nforte"),
        ([*CHINESE, *(f"停[{drug}\n片|drug]后" for drug in ("乙定", "丁胺"))], "乙定\n片"),
    ],
    ids=["words", "characters"],
)
def test_hard_wrapped_entities_cross_lines_but_not_paragraphs(lines, wrapped):
    tagger = crfc.train(*marked(*lines))
    for each in (tagger, crfc.train(*marked(*lines[:-2]), init=tagger)):
        assert texts_of(each.entities(wrapped)) == [wrapped]
        assert "\n\n" not in "".join(texts_of(each.entities(wrapped.replace("\n", "\n\n"))))


def test_one_slip_among_many_lines_does_not_join_them():
    lines = ["\n".join(ENGLISH)] * 20 + ["[zorvex\nStop|drug] now"]
    tagger = crfc.train(*marked(*lines), max_passes=10)
    assert "1 of 341 line breaks lie inside an entity" in " ".join(tagger.training.notes)
    assert "brenadol" in texts_of(tagger.entities("brenadol\nforte"))


def test_a_line_break_may_have_a_label_of_its_own():
    tagger = crfc.train(["ab\ncd", "a\nb"], [[*"xxYxx"], [*"xYx"]])
    assert tagger.tag("cb\na") == [*"xxYx"]


def test_a_forced_pattern_may_hold_a_break_but_a_forced_term_may_not(english, chinese):
    for tagger in (english, chinese):
        forcing = tagger.adjusted(force={"x": ["abc def"]}, force_patterns={"dose": r"\d+\s+mg"})
        found = [e[2:4] for e in forcing.entities("abc\ndef\n5\nmg\nabc def") if e.label != "drug"]
        assert found == [("dose", "5\nmg"), ("x", "abc def")]


@pytest.mark.parametrize("space", [" ", "\t", "\u3000", "\xa0", "  ", "\n"])
def test_a_word_never_spans_a_space(space):
    lines = [["我们", "今天", "去", "医院"], ["医生", "今天", "在", "医院"]] * 3
    tags = [[*"".join("S" if len(w) == 1 else "BE" for w in line)] for line in lines]
    spans = marked(*("".join(f"[{word}|word]" for word in line) for line in lines))
    for tagger in crfc.train(*spans), crfc.train([[*text] for text in spans[0]], tags):
        text = f"{space}我们去医{space}院"
        words = texts_of(tagger.entities(text))
        assert (words[0], words[-1], "".join(words)) == ("我们", "院", "我们去医院")
        assert len(tagger.tag(text)) == len(text)


def tokeniser_from(*sentences):
    tokens = [sentence.split() for sentence in sentences] * 2
    tagger = crfc.train(tokens, [["O"] * len(row) for row in tokens], max_passes=1)
    return crfc.Tagger.load(tagger.to_bytes()).tokenise


def test_raw_text_keeps_the_punctuation_that_training_tokens_kept():
    tokenise = tokeniser_from(
        "Dr. Lee 's well-known 2.5-mg dose is n't 1,000 mg , or 3 % -- see @ward .",
        "The dose ( low ) does n't help , he said .",
        "It is Ann 's , too .",
    )
    text = "Dr. Wu's ill-timed 7.25-mg dose (2,500 mg) wasn't 4%--ask @clinic."
    expected = "Dr. Wu 's ill-timed 7.25-mg dose ( 2,500 mg ) was n't 4 % -- ask @clinic ."
    assert tokenise(text) == tokenise(expected) == expected.split()
    assert tokeniser_from("l' eau et l' air .")("l'œil.") == ["l'", "œil", "."]
    assert tokeniser_from("IL - 2 , then IL - 4")("IL-2,") == ["IL", "-", "2", ","]
    assert tokeniser_from("Take it, then stop.", "Rest, now.")("Go, run.") == ["Go,", "run."]


def test_joined_tokens_have_their_places():
    doses = [f"{whole}.5-µg" for whole in range(9)]
    sequences = [["é", "'s", dose, "daily", "."] for dose in doses]
    tagger = crfc.train(sequences, [["B-who", "O", "B-dose", "O", "O"]] * 9)
    assert [e[:4] for e in tagger.entities(" é's 12.5-µg daily.")] == [
        (1, 2, "who", "é"),
        (5, 12, "dose", "12.5-µg"),
    ]
    random = np.random.default_rng(0)
    for _ in range(300):
        text = "".join(random.choice([*"é's 5.-µ\n肺\u0301"], 12))
        assert "".join(tagger.tokenise(text)) == "".join(text.split())


@needs_data
def test_news_text_is_cut_as_its_corpus_was():
    corpus = crfc.read(DATA / "conll2000/train.txt")[:2500]
    words = [[row[0] for row in rows] for rows in corpus.sequences]

    def share_of_sentences(**options):
        data = words[:2000], corpus.labels[:2000]
        tagger = crfc.train(data, template="U:%x[0,0]", max_passes=1, **options)
        return np.mean([tagger.tokenise(" ".join(row)) == row for row in words[2000:]])

    assert share_of_sentences(tokeniser="words") < 0.4 < 0.85 < share_of_sentences()


@pytest.mark.parametrize("template", [None, "U0:%x[0,0]\nU1:%x[-1,1]/%x[0,2]\nB"])
def test_constant_columns_are_not_demanded(template):
    rows = [[(word, "-X-", "_") for word in ("Take", drug, "now")] for drug in DRUGS[:3]]
    trained = crfc.train(rows, [["O", "B-drug", "O"]] * 3, template=template)
    tagger = crfc.Tagger.load(trained.to_bytes())
    assert texts_of(tagger.entities("Take zorvex now")) == ["zorvex"]
    for short in ("Take zorvex now", ["Take", "zorvex", "now"], [row[:2] for row in rows[0]]):
        np.testing.assert_array_equal(tagger.marginals(short), tagger.marginals(rows[0]))


def test_a_list_of_texts_is_not_taken_for_tokens(english, chinese):
    for tagger, texts in [
        (english, ["We gave zorvex today.", "Stop melotab"]),
        (english, ["We gave zorvex today."]),
        (english, ["zorvex", "Stop melotab"]),
        (chinese, ["今日服甲芬", "咳嗽"]),
        (chinese, ["甲芬"]),
    ]:
        for call in (
            tagger.entities,
            tagger.tag,
            tagger.marginals,
            tagger.adjusted(threshold=0).tag,
        ):
            with pytest.raises(crfc.DataError, match="entities_batch"):
                call(texts)
    assert len(english.tag(["Stop", "brenadol forte", "now"])) == 3
    assert len(chinese.tag(["服", "CT"])) == 2
    lines = crfc.train([["Dear Dr. Wu,", "See the note below."]], [["greeting", "body"]])
    assert lines.tag(["Dear Dr. Wu,", "See the note below."]) == ["greeting", "body"]
