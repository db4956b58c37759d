"""Spans that quote no text, with offsets that count in another way."""

import pytest

import crfc
from crfc import DataError

ENGLISH = ["Stop zorvex forte now", "No fever since then", "It gave Ann a rash today"]
CHINESE = ["服用甲芬片，好转。", "无发热，无咳嗽。", "伴左膝肿痛，加重。", "停用乙定后好转。"]
NAMES = ["zorvex forte", "fever", "rash", "甲芬片", "发热", "肿痛", "乙定"]


def records(texts, count, field="entities"):
    """`count` gives the offsets from the text before the entity, and the entity."""
    pairs = [(text, name) for text in texts for name in NAMES if name in text]
    return [{"text": t, field: [[*count(t[: t.index(name)], name), "X"]]} for t, name in pairs]


def shifted(first, last):
    return lambda before, name: (len(before) + first, len(before + name) + last)


def measured(size):
    return lambda before, name: (size(before), size(before + name))


@pytest.mark.parametrize(
    ("before", "count", "cause"),
    [
        ("", shifted(1, 1), "count from 1;"),
        ("", shifted(1, 0), "count from 1 and include the end"),
        ("", shifted(0, -1), "include the end"),
        ("Réévalué: ", measured(lambda text: len(text.encode())), "count the bytes"),
        ("Plan\r\n\r\n", measured(lambda text: len(text.replace("\r", ""))), "count CRLF as one"),
        ("Plan\n\n", measured(lambda text: len(text) + 2), "count a line end as two"),
        ("Consequently ", measured(lambda text: len(text.split())), "count words"),
    ],
)
def test_the_cause_is_named(before, count, cause):
    texts = [f"{before}{text}, as the nurse says" for text in ENGLISH]
    wrong = records(texts, count, "label")
    with pytest.raises(DataError, match=f"1: the span .* seem to {cause}.*--offsets code-points"):
        crfc.read(wrong)
    assert len(crfc.read(wrong, offsets="code-points")) == 3
    right = crfc.read(records(texts, shifted(0, 0), "label"))
    assert [row[0].text for row in right.labels] == NAMES[:3]


def test_punctuation_is_evidence_where_there_are_no_spaces():
    with pytest.raises(DataError, match="count from 1;"):
        crfc.read(records(CHINESE, shifted(1, 1)))
    assert [row[0].text for row in crfc.read(records(CHINESE, shifted(0, 0))).labels] == NAMES[3:]


def test_utf16_is_refused_until_it_is_named():
    wrong = records([f"😀😀 {text} ok" for text in ENGLISH], shifted(2, 2))
    with pytest.raises(DataError, match="--offsets utf-16"):
        crfc.read(wrong)
    assert [row[0].text for row in crfc.read(wrong, offsets="utf-16").labels] == NAMES[:3]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [("나는 서울에서 왔다", 3, 5), ("ACGTTGCAAC", 2, 6), ("No fever since", 3, 9)],
)
def test_spans_may_cut_words_or_take_a_space_along(text, start, end):
    corpus = crfc.read([{"text": text, "entities": [[start, end, "X"]]}] * 9)
    assert corpus.labels[0][0].text == text[start:end].strip()


def test_marked_spans_stay_where_they_are(tmp_path):
    (tmp_path / "a.txt").write_text("two [cat](pet)s here\n" * 5)
    assert crfc.read(tmp_path / "a.txt").labels[0][0].text == "cat"


def test_an_enormous_offset_is_a_bad_span():
    with pytest.raises(DataError, match="lies outside"):
        crfc.read([{"text": ENGLISH[0], "entities": [[1, 10**30, "X"]]}] * 3)
