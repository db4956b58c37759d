"""Reading annotations as tools export them."""

import json

import pytest

import crfc
from crfc import DataError, Entity
from support import DATA, needs_data

TEXT = "右肺肺炎伴咳嗽"
ENTITIES = [Entity(0, 4, "disease", "右肺肺炎"), Entity(0, 2, "body", "右肺")]
EMOJI = "😀 Ann met Bob today"


@pytest.fixture
def write(tmp_path):
    def write(content, name="notes.jsonl"):
        if not isinstance(content, str):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (tmp_path / name).write_bytes(content.encode())
        return tmp_path / name

    return write


def span(start, end, label="X", text=None):
    return {"start": start, "end": end, "label": label} | ({"text": text} if text else {})


def one(text, *spans):
    return [{"text": text, "entities": list(spans)}]


def annotation(*spans, by=1, **others):
    values = [{"start": start, "end": end, "labels": [label]} for start, end, label in spans]
    results = [{"type": "labels", "to_name": "text", "value": value} for value in values]
    return {"completed_by": by, "result": results, **others}


def task(*annotations):
    return {"data": {"text": TEXT}, "annotations": list(annotations)}


BOTH = [(0, 2, "body"), (0, 4, "disease")]


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "entities": [span(*s) for s in BOTH], "predicted": [span(5, 7)]},
        {"text": TEXT, "entities": BOTH},
        {"id": 1, "text": TEXT, "label": BOTH, "Comments": []},
        {"data": TEXT, "label": [], "labels": BOTH},
        {
            "text": TEXT,
            "entities": [{"start_offset": a, "end_offset": b, "label": c} for a, b, c in BOTH],
        },
        {
            "text": TEXT,
            "entities": [{"start_idx": a, "end_idx": b - 1, "type": c} for a, b, c in BOTH],
        },
        {
            "text": TEXT,
            "entities": [
                {"start_idx": a, "end_idx": b, "type": c, "entity": TEXT[a:b]} for a, b, c in BOTH
            ],
        },
        {"text": TEXT, "entities": [span(a, b - 1, c, TEXT[a:b]) for a, b, c in BOTH]},
        task(annotation(*BOTH)),
        {"data": {"note": TEXT, "ward": 3}, "completions": [annotation(*BOTH)]},
        {
            "text": TEXT,
            "annotation_id": 4,
            "annotator": 1,
            "ner": [{"start": a, "end": b, "labels": [c]} for a, b, c in BOTH],
        },
    ],
)
def test_every_form_gives_the_same_entities(write, record):
    for content, name, place in [
        ([record], "a.jsonl", "line 1"),
        (json.dumps([record], indent=1), "b.json", "record 1"),
        ("\ufeff" + json.dumps(record, indent=1).replace("\n", "\r\n"), "c.txt", "record 1"),
    ]:
        path = write(content, name)
        corpus = crfc.read(path)
        assert (corpus.sequences, corpus.labels) == ([TEXT], [ENTITIES])
        assert corpus.places == [f"{path}, {place}"]


def test_overlaps_stay_and_duplicates_merge(write):
    spans = [span(1, 4, "B"), span(0, 2, "B"), span(0, 2, "A"), span(0, 2, "B")]
    path = write(one("abcd", *spans))
    corpus = crfc.read(path)
    assert [e[:3] for e in corpus.labels[0]] == [(0, 2, "A"), (0, 2, "B"), (1, 4, "B")]
    assert corpus.notes == [f"duplicate spans merged: 1 (first at {path}, line 1)"]


@pytest.mark.parametrize(
    "text", ["", "\ufeffa\u2028b\r\n\0", "\ud800😀", "字" * 1_000_000], ids=range(4)
)
def test_texts_are_unchanged(write, text):
    corpus = crfc.read(write(one(text, *[span(0, len(text))] * bool(text))))
    assert corpus.sequences == [text]
    assert [entity.text for entity in corpus.labels[0]] == [text] * bool(text)


@pytest.mark.parametrize(
    ("text", "start"),
    [(EMOJI, 10), (EMOJI, 11), ("a\r\nb\r\nBob", 4), ("a\nb\nBob", 6), ("\ufeff😀\r\nBob", 3)],
)
def test_quoted_text_settles_the_unit(write, text, start):
    corpus = crfc.read(write(one(text, span(start, start + 3, "P", "Bob"))))
    assert corpus.labels == [[Entity(text.index("Bob"), text.index("Bob") + 3, "P", "Bob")]]


def test_doccano_with_emoji_needs_its_unit(write):
    path = write([{"text": EMOJI, "label": [[11, 14, "P"]]}])
    with pytest.raises(DataError, match=r"line 1: .*'ob ' in code points but 'Bob'.*--offsets"):
        crfc.read(path)
    assert crfc.read(path, offsets="utf-16").labels[0][0].text == "Bob"
    assert crfc.read(path, offsets="code-points").labels[0][0].text == "ob"
    only_one_fits = write([{"text": "😀 Bob", "label": [[3, 6, "P"]]}])
    assert crfc.read(only_one_fits).labels == [[Entity(2, 5, "P", "Bob")]]


def test_utf16_in_one_record_casts_doubt_on_unquoted_others(write):
    assert crfc.read(write(one(EMOJI, span(10, 13)))).labels[0][0].text == "Bob"
    with pytest.raises(DataError, match=r"line 2: .*quotes no text"):
        crfc.read(write(one(EMOJI, span(11, 14, text="Bob")) + one(EMOJI, span(11, 14))))


def test_one_short_span_is_not_taken_for_inclusive(write):
    good = one("abc def", span(0, 3, text="abc"), span(4, 7, text="def"))
    with pytest.raises(DataError, match="line 2: the span 0-2 'X' covers 'ab' but quotes 'abc'"):
        crfc.read(write(good + one("abc def", span(0, 2, text="abc"))))


def test_skip_and_snap(write):
    spans = [span(5, 8, "A", "Bob"), span(0, 3, "B", "Eve"), span(12, 99, "C"), span(3, 8, "D")]
    path = write(one("Ann met Bob today", *spans))
    skipped, snapped = crfc.read(path, bad_spans="skip"), crfc.read(path, bad_spans="snap")
    assert skipped.labels == [[Entity(4, 7, "D", "met")]]
    assert skipped.notes[0].startswith("bad spans skipped: 3 ")
    assert [e[:3] for e in snapped.labels[0]] == [(4, 7, "D"), (8, 11, "A"), (12, 17, "C")]
    assert [note.split(" (")[0] for note in snapped.notes] == [
        "spans snapped: 2",
        "bad spans skipped: 1",
        "spans trimmed of the spaces at their ends: 1",
    ]


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        (span(True, 2), "whole numbers"),
        (span(0, 1.5), "whole numbers"),
        (span(2, 2), "is empty"),
        (span(3, 1), "ends before"),
        (span(-1, 2), "outside the record's 4 characters"),
        (span(0, 10**30), "outside"),
        (span(0, 1, ""), "needs a label"),
        (span(0, 1, 7), "--label-names"),
        (span(0, 1, "X", 7), "must be a string"),
        ([0, 1], "a span is"),
        (None, "a span is"),
    ],
)
def test_bad_spans(write, item, cause):
    path = write(one("fine") + one("abcd", item))
    with pytest.raises(DataError, match=rf"notes.jsonl, line 2: .*{cause}.*--bad-spans"):
        crfc.read(path)
    assert crfc.read(path, bad_spans="skip").labels == [[], []]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a", ', "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("9" * 5000, "too many digits"),
        ("[1]", "expected an object"),
        ('{"body": "a"}', 'needs "text" like'),
        ('{"text": 1}', "must be a string"),
        ('{"text": "a", "entities": 3}', "must be a list"),
        ('{"tokens": ["a"], "entities": []}', "one kind"),
    ],
    ids=range(8),
)
def test_bad_records(write, line, cause):
    with pytest.raises(DataError, match=rf"notes.jsonl, line 2: .*{cause}"):
        crfc.read(write('{"text": "ab", "entities": [[0, 2, "X"]]}\n' + line))


def test_token_lists(write):
    record = {"tokens": ["IL", "2", "gene"], "pos": ["N", "C", "N"], "lemma": ["il", "2", "gene"]}
    answers = {"entities": [span(0, 2, "P", "IL 2")], "ner_tags": ["B-P", "I-P", "O"]}
    corpus = crfc.read(write([record | answers, {"tokens": [], "entities": []}]))
    assert corpus.sequences == [[("IL", "il", "N"), ("2", "2", "C"), ("gene", "gene", "N")], []]
    assert corpus.labels == [[Entity(0, 2, "P", "IL 2")], []]
    assert crfc.read(write([record | {"tags": ["a", "b", "c"]}])).labels == [["a", "b", "c"]]
    with pytest.raises(DataError, match='line 2: "pos" must hold a string for each of the 3'):
        crfc.read(write([record | answers, record | answers | {"pos": ["N"]}]))


def test_unannotated_records_are_not_negative_examples(write):
    cancelled = annotation(was_cancelled=True)
    corpus = crfc.read(write([task(), task(cancelled), task(cancelled, annotation())]))
    assert corpus.labels == [[]] and corpus.places[0].endswith("line 3")
    assert [note.split(" (")[0] for note in corpus.notes] == [
        "unannotated records left out: 1",
        "cancelled tasks left out: 1",
    ]
    assert crfc.read(write([{"text": "a"}, *one("b")])).sequences == ["b"]
    assert crfc.read(write([{"text": "a"}])).labels is None


def test_annotators(write):
    second = annotation(*BOTH, by={"id": 2, "email": "b@example.org"})
    path = write([task(annotation(), second), task(annotation())])
    with pytest.raises(DataError, match=r"line 1: the task has 2 annotations.*--annotator"):
        crfc.read(path)
    assert crfc.read(path, annotator=1).labels == [[], []]
    assert crfc.read(path, annotator="b@example.org").labels == [ENTITIES]
    with pytest.raises(DataError, match="the annotators are 1, 2, b@"):
        crfc.read(path, annotator=3)
    flat = write([{"id": 1, "text": "a", "annotation_id": n, "annotator": n} for n in (1, 2)])
    with pytest.raises(DataError, match="line 2: the task has annotations by 1 and 2"):
        crfc.read(flat)
    with pytest.raises(DataError, match="annotated, but not with spans"):
        crfc.read(flat, annotator=2)
    assert len(crfc.read(flat, annotator=2, empty="keep")) == 1


def test_brat(write, tmp_path):
    text = "Ann\r\nmet Bob\r\nLee"
    write(text, "a.txt")
    write("never opened", "b.txt")
    standoff = "T1\tP 0 3\tAnn\r\nT2\tP 9 12;14 17\tBob Lee\r\nR1\tMet Arg1:T1 Arg2:T2\r\n"
    for path in (write(standoff, "a.ann"), tmp_path):
        corpus = crfc.read(path)
        assert corpus.sequences == [text]
        assert corpus.labels == [[Entity(0, 3, "P", "Ann"), Entity(9, 17, "P", "Bob\r\nLee")]]
    assert corpus.notes[-1].startswith("unannotated records left out: 1")
    path = write(standoff + "T3\tP 0 3;9 12\tAnn Bob\n", "a.ann")
    with pytest.raises(DataError, match=r"a.ann, line 4: .* is discontinuous"):
        crfc.read(path)
    assert "discontinuous spans skipped: 1" in crfc.read(path, bad_spans="skip").notes[-1]
    with pytest.raises(DataError, match=r"c\.txt, is missing"):
        crfc.read(write("", "c.ann"))


def test_blanks_after_a_brat_line(write):
    write("Ann met Bob", "a.txt")
    assert crfc.read(write("T1\tP 0 3\tAnn \n", "a.ann")).labels == [[Entity(0, 3, "P", "Ann")]]


def test_word_tag_text(write):
    path = write("19980101-01-001-001/m  [中央/n  电台/n]nt  1/2/m\n\n[/w  //w  ]/w\n", "a.txt")
    corpus = crfc.read(path)
    assert corpus.sequences == [[("中央",), ("电台",), ("1/2",)], [("[",), ("/",), ("]",)]]
    assert corpus.labels == [["n", "n", "m"], ["w", "w", "w"]]
    assert corpus.places[1] == f"{path}, line 3"
    words = crfc.read(path, task="segment")
    assert words.sequences == ["中央电台1/2", "[/]"]
    assert words.labels[0][1:] == [Entity(2, 4, "word", "电台"), Entity(4, 7, "word", "1/2")]
    with pytest.raises(DataError, match="line 2: expected word/TAG, found 'runs'"):
        crfc.read(write("a/X b/X c/X\nHe/PRP runs\n", "b.txt"))


@pytest.mark.parametrize("text", ["我 爱 北京\n他 在 上海\n", "我 爱 北京\n他\u3000来 了\n"])
def test_segmented_text_must_be_named(write, text):
    path = write(text, "a.txt")
    with pytest.raises(DataError, match="--format segmented"):
        crfc.read(path)
    for corpus in (crfc.read(path, format="segmented"), crfc.read(path, task="segment")):
        assert corpus.sequences[0] == "我爱北京"
        assert [word[:2] for word in corpus.labels[0]] == [(0, 1), (1, 2), (2, 4)]


@pytest.mark.parametrize(
    "text",
    [
        '{ O\n" O\n',
        "[ O\n{ O\n",
        "and/or CC\nhe/she PRP\n",
        "a/b X/Y\nc/d X/Z\n\ne/f X/Y\n",
        "肺 B-疾病\n炎 I-疾病\n",
        "我 代词\n爱 动词\n\n他 代词\n",
    ],
)
def test_column_files_stay_columns(write, text):
    for task_name in (None, "segment"):
        assert crfc.read(write(text, "a.txt"), task=task_name).labels[0][0] == text.split()[1]


def test_plain_text(write):
    corpus = crfc.read(write("a b\n\nc\u2028d\n", "a.txt"), format="text")
    assert (corpus.sequences, corpus.labels) == (["a b", "", "c\u2028d"], None)


@needs_data
def test_public_corpora():
    medical = crfc.read(DATA / "cmeee" / "test.json")
    assert len(medical) == 1000 and medical.labels[0][0] == Entity(3, 10, "bod", "SARST细胞")
    assert all(text[e.start : e.end] == e.text for text, entities in medical for e in entities)
    genia = crfc.read(DATA / "genia" / "dev.jsonl")
    assert len(genia) == 1855 and genia.labels[0][0] == Entity(6, 9, "protein", "GATA - 1")
    news = DATA / "peoples-daily" / "test.txt"
    assert crfc.read(news).labels[0][:3] == ["w", "n", "v"]
    assert crfc.read(news, task="segment").labels[0][1] == Entity(1, 3, "word", "单程")
    for name, label in (("conll2000", "B-NP"), ("cmedqaner", "B_disease")):
        assert any(label in labels for labels in crfc.read(DATA / name / "test.txt").labels)


def test_whole_offsets_may_have_a_point(write):
    assert crfc.read(write(one(TEXT, span(0.0, 2.0, "body")))).labels == [ENTITIES[1:]]
