"""Finding the text, the labels and the id of records, however they are spelt."""

import csv
import json
import random

import pytest

import crfc
from crfc import DataError
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.entities import entities_of
from crfc.corpus.joining import joined
from crfc.formats.annotations import records
from crfc.formats.annotations.values import Malformed, decoded
from crfc.formats.options import ReadOptions

TEXT = "Take zorvex forte for cough"
WORDS, TAGS = TEXT.split(), ["O", "B-Drug", "I-Drug", "O", "B-Sign"]
FOUND = [("zorvex forte", "Drug"), ("cough", "Sign")]
SPANS = [(5, 17, "Drug", "zorvex forte"), (22, 27, "Sign", "cough")]
TRIPLES = [list(span[:3]) for span in SPANS]
TOKEN_SPANS = [(1, 3, "Drug", "zorvex forte"), (4, 5, "Sign", "cough")]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def small_samples(monkeypatch):
    """The layout is decided on the first block, and a block holds a few records."""
    monkeypatch.setattr(records, "SAMPLE_RECORDS", 1)


def saved(*values, name="in.jsonl"):
    with open(name, "w") as file:
        file.writelines(json.dumps(value) + "\n" for value in values)
    return name


def table(*rows):
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    return "in.csv"


def found(source, **options):
    rows = entities_of(crfc.read(source, **options))
    return [[(entity.text, entity.label) for entity in row] for row in rows]


def written(corpus):
    corpus.write("out.jsonl")
    with open("out.jsonl") as file:
        return list(map(json.loads, file))


def each(item, spans=SPANS):
    return [item(*span) for span in spans]


def in_blocks(values, size=3, **options):
    """Through the mapping itself, since a file's blocks are far larger."""
    placed = [(f"in, line {number}", value) for number, value in enumerate(values, 1)]
    blocks = [placed[first : first + size] for first in range(0, len(placed), size)]
    diagnostics = Diagnostics()
    chosen = ReadOptions.of(options)
    corpora = list(records.read_records(blocks, "in", chosen, diagnostics))
    return joined(corpora, one_file=True), diagnostics.notes()


FORMS = {
    "Yidu": {
        "originalText": TEXT,
        "entities": each(
            lambda a, b, k, _: {"label_type": k, "overlap": 0, "start_pos": a, "end_pos": b}
        ),
    },
    "CLUENER": {"text": TEXT, "label": {k: {q: [[a, b - 1]]} for a, b, k, q in SPANS}},
    "nested offsets": {
        "text": TEXT,
        "entity_list": each(
            lambda a, b, k, q: {
                "entity_index": {"begin": a, "end": b},
                "entity_type": k,
                "entity": q,
            }
        ),
    },
    "pairs": {
        "sentence": TEXT,
        "entities": each(lambda a, b, k, q: {"name": q, "pos": [a, b], "type": k}),
    },
    "unknown names": {
        "story": TEXT,
        "found": each(lambda a, b, k, _: {"where": {"lo": a, "hi": b}, "sort": k}),
    },
    "unknown and inclusive": {
        "text": TEXT,
        "hits": each(lambda a, b, k, q: {"n": 99, "z": b - 1, "a": a, "w": q, "type": k}),
    },
    "length": {
        "text": TEXT,
        "annotations": each(
            lambda a, b, k, q: {
                "infons": {"type": k},
                "locations": [{"offset": a, "length": b - a}],
                "text": q,
            }
        ),
    },
    "start alone": {
        "text": TEXT,
        "mentions": each(lambda a, _, k, q: {"mention": q, "offset": str(a), "type": k}),
    },
    "DataTurks": {
        "content": TEXT,
        "annotation": each(
            lambda a, b, k, q: {"label": [k], "points": [{"start": a, "end": b - 1, "text": q}]}
        ),
    },
    "Rasa": {
        "text": TEXT,
        "intent": "ask",
        "entities": each(
            lambda a, b, k, _: {"start": a, "end": b, "entity": k, "value": "synonym"}
        ),
    },
    "long lists": {"text": TEXT, "labels": each(lambda a, b, k, q: ["T1", k, a, b, q])},
    "a list a part": {
        "text": TEXT,
        "spans": {"start": [5, 22], "end": [17, 27], "label": ["Drug", "Sign"]},
    },
    "by label": {
        "input": TEXT,
        "output": {"Drug": ["zorvex forte"], "Sign": ["cough"], "Test": []},
    },
    "by quotation": {"text": TEXT, "entities": {"zorvex forte": "Drug", "cough": "Sign"}},
    "DuIE": {
        "text": TEXT,
        "spo_list": [
            {
                "predicate": "treats",
                "subject": "zorvex forte",
                "subject_type": "Drug",
                "object": {"@value": "cough"},
                "object_type": {"@value": "Sign"},
            }
        ],
    },
    "spaCy": [TEXT, {"entities": TRIPLES}],
    "wrapped": {"classes": ["Drug"], "annotations": [None, [TEXT, {"entities": TRIPLES}]]},
    "pandas": {"text": {"0": TEXT}, "spans": {"0": TRIPLES}},
    "offsets beside tokens": {"text": TEXT, "tokens": WORDS, "spans": TRIPLES},
    "indices": {
        "text": TEXT,
        "tokens": WORDS,
        "entity": each(
            lambda a, b, k, q: {"type": k, "offset": [*range(a, b)], "text": q}, TOKEN_SPANS
        ),
    },
    "indices alone": {
        "sentence": WORDS,
        "ner": each(lambda a, b, k, _: {"index": [*range(a, b)], "type": k}, TOKEN_SPANS),
    },
    "DyGIE": {"doc_key": "a", "sentences": [WORDS], "ner": [[[1, 2, "Drug"], [4, 4, "Sign"]]]},
    "words": {"words": WORDS, "answer_key": TAGS},
    "tags on a text": {"text": TEXT, "label": " ".join(TAGS)},
    "token objects": {"tokens": [{"text": w, "tag": t} for w, t in zip(WORDS, TAGS, strict=True)]},
    "tagged tokens": [[*zip(WORDS, TAGS, strict=True)]],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_entities(form):
    value = [FORMS[form]] if form == "spaCy" else FORMS[form]
    assert found(saved(value, name="in.json")) == [FOUND]


@pytest.mark.parametrize(
    "rows",
    [
        [("text", "spans"), (TEXT, json.dumps(TRIPLES))],
        [("note", "gold"), (TEXT, {"entities": [span[:3] for span in SPANS]})],
        [("text", "entities"), (TEXT, "Drug: zorvex forte | Sign: cough")],
        [("text", "entities"), (TEXT, "zorvex forte (Drug); cough (Sign)")],
        [("tokens", "ner_tags"), (str(WORDS).replace(",", ""), str(TAGS).replace(",", "\n"))],
        [("sentence", "word_labels"), (TEXT, ",".join(TAGS))],
        [(TEXT, " ".join(TAGS))],
        [("doc", "text", "start", "end", "type"), *(("a", TEXT, *span) for span in TRIPLES)],
        [("text", "entity", "label"), (TEXT, "zorvex forte", "Drug"), ("", "cough", "Sign")],
    ],
    ids=range(9),
)
def test_tables_of_texts(rows):
    assert found(table(*rows)) == [FOUND]


@pytest.mark.parametrize(
    ("header", "row", "between"),
    [
        (
            ("Sentence #", "Word", "Tag"),
            lambda s, n: ("" if n else f"Sentence: {s}", WORDS[n], TAGS[n]),
            (),
        ),
        (("label", "token", "sent_id"), lambda s, n: (TAGS[n], WORDS[n], s), ("", "", "")),
        (("", "n", "form", "ner"), lambda s, n: (5 * s + n, n + 1, WORDS[n], TAGS[n]), ()),
        (("word", "tag"), lambda s, n: (WORDS[n], TAGS[n]), ("", "")),
        ((), lambda s, n: (s, WORDS[n], TAGS[n]), ()),
    ],
    ids=range(5),
)
def test_tables_of_tokens(header, row, between):
    rows = [each for s in range(3) for each in [*(row(s, n) for n in range(5)), between] if each]
    corpus = crfc.read(table(*[header] * bool(header), *rows))
    assert corpus.sequences == [[(word,) for word in WORDS]] * 3
    assert corpus.labels == [TAGS] * 3


def test_a_table_of_tokens_keeps_documents_fields_and_columns():
    rows = [
        (f"d{s // 2}", s % 2, f"ward {s}", word, "NN", tag)
        for s in range(4)
        for word, tag in zip(["null", "12", ","], ["B-X", "O", "O"], strict=True)
    ]
    corpus = crfc.read(table(("doc_id", "sentence", "ward", "word", "POS", "tag"), *rows))
    assert corpus.sequences == [[("null", "NN"), ("12", "NN"), (",", "NN")]] * 4
    assert [(each.id, len(each)) for each in corpus.documents()] == [("d0", 2), ("d1", 2)]
    assert corpus.fields["ward"] == ["ward 0", "ward 1", "ward 2", "ward 3"]
    assert [len(each) for each in crfc.read(saved(*written(corpus))).documents()] == [2, 2]


def test_the_rows_of_a_text_may_lie_apart():
    rows = [("a", TEXT, *TRIPLES[0]), ("b", "Rest", "", "", ""), ("a", TEXT, *TRIPLES[1])]
    path = table(("id", "text", "start", "end", "label"), *rows)
    assert found(path) == [FOUND, []] and crfc.read(path).ids == ["a", "b"]
    with pytest.raises(DataError, match="not the texts"):
        crfc.read(table(("start", "end", "label", "text"), *SPANS))


def test_groups_of_rows_span_blocks(small_samples):
    rows = [
        {"sentence": s, "word": w, "tag": t}
        for s in range(4)
        for w, t in zip(WORDS, TAGS, strict=True)
    ]
    assert in_blocks(rows, 7)[0].labels == [TAGS] * 4


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("['a' \"it's\"\n 'b\\\\']", ["a", "it's", "b\\"]),
        ("[0 1 12]", [0, 1, 12]),
        ("[(0, 4, 'X'), (5, 6, u'Y')]", [[0, 4, "X"], [5, 6, "Y"]]),
        ("[{'a': np.int64(1), 'b': None}\n {'a': 2.5}]", [{"a": 1, "b": None}, {"a": 2.5}]),
        ("[array(['0', 'X'], dtype='<U21') array([1], dtype=object)]", [["0", "X"], [1]]),
    ],
)
def test_lists_as_python_prints_them(cell, value):
    assert decoded(cell) == value


@pytest.mark.parametrize(
    "cell", ["['a' ... 'z']", "[1, 2", "[1]]", "{1}", "[" * 9999, "[f(x)]"], ids=range(6)
)
def test_a_damaged_list_is_refused(cell):
    with pytest.raises(Malformed):
        decoded(cell)


@pytest.mark.parametrize(
    ("record", "flag", "options"),
    [
        (
            {"title": TEXT, "summary": TEXT + " now", "spans": TRIPLES},
            "--column",
            {"column": "Title"},
        ),
        (
            {"text": TEXT, "spans": TRIPLES, "label": [[0, 4, "X"]]},
            "--label-column",
            {"label_column": "spans"},
        ),
        (
            {"text": TEXT, "mine": TRIPLES, "yours": [[0, 4, "X"]]},
            "--label-column",
            {"label_column": "mine"},
        ),
        (
            {"text": TEXT, "label": [], "spans": TRIPLES, "Comments": []},
            "--label-column",
            {"label_column": "spans"},
        ),
        (
            {"tokens": WORDS, "tags": list("abcde"), "ner_tags": TAGS},
            "--label-column",
            {"label_column": "ner_tags"},
        ),
        (
            {"tokens": WORDS, "ner_tags": [0, 1, 2, 0, 3]},
            "--label-names",
            {"label_names": ["O", "B-Drug", "I-Drug", "B-Sign"]},
        ),
        (
            {
                "text": TEXT,
                "Drug": [{"start": 5, "end": 17, "text": "zorvex forte"}],
                "Sign": ["cough"],
            },
            "--label-column",
            {"label_column": "Drug,Sign"},
        ),
    ],
    ids=range(7),
)
def test_two_readings_are_refused_until_an_option_settles_them(record, flag, options):
    with pytest.raises(DataError, match=f"in.jsonl.*{flag}"):
        crfc.read(saved(record))
    assert found("in.jsonl", **options) == [FOUND]


@pytest.mark.parametrize("option", ["column", "label_column", "id_column"])
def test_an_option_that_names_no_field_lists_them(option):
    for path in (saved({"text": TEXT, "spans": TRIPLES}), table(("text", "spans"), (TEXT, "[]"))):
        with pytest.raises(DataError, match=r'no \w+ "nope" for --.*"text", "spans"'):
            crfc.read(path, **{option: "nope"})


@pytest.mark.parametrize(
    "labels",
    [
        {"entity_spans": [{"x": "?"}]},
        {"span_labels": {"1;2": "Drug"}},
        {"results": [{"at": 5, "what": "zorvex"}]},
        {"labels": ["O", "B-Drug"]},
        {"entities": "zorvex"},
        {"entities": [], "ner": [{"index": [1, 2, 9], "type": "Drug"}]},
    ],
    ids=range(6),
)
def test_what_looks_labelled_is_never_read_as_having_no_entities(labels):
    with pytest.raises(DataError, match="line 1"):
        crfc.read(saved({"text": TEXT} | labels))


def test_other_fields_are_not_taken_for_labels():
    others = {"label": "urgent", "tags": ["cough"], "meta": {"topics": ["cough"]}, "size": [1, 9]}
    others |= {"sentences": [{"start": 0, "end": 27, "kind": "order"}], "who": {"first": "Take"}}
    corpus = crfc.read(saved({"text": TEXT} | others))
    assert corpus.labels is None and written(corpus) == [{"text": TEXT} | others]


def test_quotations_are_placed_at_whole_words_and_longest_first():
    spans = [{"text": quote, "label": "Sign"} for quote in ("cough", "dry cough", "rash", "咳")]
    corpus = crfc.read(saved({"text": "A dry cough, crash, cough, rash 干咳", "entities": spans}))
    assert [entity[:2] for entity in corpus.labels[0]] == [(2, 11), (20, 25), (27, 31), (33, 34)]
    with pytest.raises(DataError, match="'rash' has no offsets, and is not among the words"):
        crfc.read(saved({"text": "A crash", "entities": spans[2:3]}))
    with pytest.raises(DataError, match="which of its 3 occurrences"):
        crfc.read(saved({"text": "a a a", "entities": {"X": ["a"], "Y": ["a"]}}))


def test_inclusive_ends_show_without_quotations():
    short = {"text": TEXT, "spans": [[a, b - 1, label] for a, b, label in TRIPLES]}
    assert found(saved(short, short)) == [FOUND] * 2
    right = {"text": TEXT + ".", "spans": TRIPLES}
    assert found(saved(short, short, *[right] * 3))[2] == FOUND  # and the others stay short


def test_a_later_contradiction_is_an_error(small_samples):
    def record(shift):
        spans = each(lambda a, b, k, q: {"start": a, "end": b - shift, "label": k, "text": q})
        return {"text": TEXT, "entities": spans}

    with pytest.raises(DataError, match=r"line 4: .*but quotes"):
        in_blocks([record(0)] * 3 + [record(1)] * 3)
    unquoted = {"text": "😀 Ann met", "entities": [{"start": 3, "end": 6, "label": "P"}]}
    proof = {"text": "😀 Ann", "entities": [{"start": 3, "end": 6, "label": "P", "text": "Ann"}]}
    with pytest.raises(DataError, match=r"line 1: .*line 4 counts UTF-16.*--offsets"):
        in_blocks([unquoted] * 2 + [{"text": "Rest", "entities": []}, proof])


@pytest.mark.parametrize("options", [{}, {"label_column": "marks"}])
def test_labels_may_begin_after_the_sample(small_samples, options):
    corpus, notes = in_blocks(
        [{"text": "Rest"}] * 7 + [{"text": TEXT, "marks": TRIPLES}], **options
    )
    assert corpus.sequences == [TEXT] and "unannotated records left out: 7" in notes[-1]
    values = [{"text": "Rest", "entities": []}] * 7 + [{"text": TEXT, "entities": TRIPLES}]
    assert list(map(len, in_blocks(values)[0].labels)) == [0] * 7 + [2]


def doccano(is_annotated):
    labels = [TRIPLES * bool(flag) for flag in is_annotated]
    return saved(*({"id": n, "text": TEXT, "label": own} for n, own in enumerate(labels)))


@pytest.mark.parametrize(
    ("flags", "line"),
    [([1] * 40 + [0] * 15, 41), ([0] * 60 + [1] * 40, 1), (([1] * 20 + [0] * 80) * 30 + [1], 21)],
    ids=["end", "start", "spread"],
)
def test_a_long_run_of_empty_records_needs_a_decision(flags, line):
    with pytest.raises(DataError, match=rf"line {line}: .*--empty skip.*--empty keep"):
        crfc.read(doccano(flags))
    assert len(crfc.read("in.jsonl", empty="keep")) == len(flags)
    assert crfc.read("in.jsonl", empty="skip").ids == [n for n, flag in enumerate(flags) if flag]


@pytest.mark.parametrize("share", [0.05, 0.3, 0.9])
def test_scattered_empty_records_have_no_entities(share):
    chance = random.Random(0)
    assert len(crfc.read(doccano([chance.random() < share for _ in range(1000)]))) == 1000


def test_an_empty_list_of_entities_is_never_in_doubt():
    values = [{"text": TEXT, "entities": TRIPLES}] * 30 + [{"text": TEXT, "entities": []}] * 30
    assert len(crfc.read(saved(*values))) == 60


def test_rows_of_tokens_as_people_type_them():
    rows = [
        ("1", " Take", " O"),
        ("１", " zorvex", " B-Drug"),
        ("1.0", "", "O"),
        ("2", "Rest", "O"),
    ]
    corpus = crfc.read(table(("sentence", "word", "tag"), *rows))
    assert corpus.sequences == [[("Take",), ("zorvex",), (" ",)], [("Rest",)]]
    assert corpus.labels == [["O", "B-Drug", "O"], ["O"]]


def test_rows_of_entities_whose_offsets_are_all_wrong_are_refused():
    with pytest.raises(DataError, match="line 2: the span 50-60"):
        crfc.read(table(("text", "start", "end", "label"), (TEXT, 50, 60, "Drug")))


def test_a_row_of_totals_is_no_text():
    rows = [("n", "text", "spans"), (1, TEXT, json.dumps(TRIPLES)), ("Total", "", "")]
    assert found(table(*rows)) == [FOUND]


def test_blank_cells():
    rows = [("text", "spans"), (TEXT, json.dumps(TRIPLES)), ("Rest", "")]
    assert found(table(*rows)) == [FOUND, []]
    assert crfc.read(table(*rows, ("Walk", "[]"))).sequences == [TEXT, "Walk"]
    with pytest.raises(DataError, match="--empty"):
        crfc.read(table(rows[0], *rows[1:2] * 20, *rows[2:] * 20))


def test_doccano_with_two_users():
    def marks(user, spans):
        return [{"label": k, "start_offset": a, "end_offset": b, "user": user} for a, b, k in spans]

    both, one = marks(7, TRIPLES[:1]) + marks(2, TRIPLES), marks(2, TRIPLES[1:])
    path = saved({"text": TEXT, "annotations": both}, {"text": TEXT, "annotations": one})
    with pytest.raises(DataError, match=r"line 1: .*users 7 and 2.*--annotator"):
        crfc.read(path)
    assert found(path, annotator=7) == [FOUND[:1]]
    assert found(path, annotator="first") == [FOUND[:1], FOUND[1:]]
    copies = [
        {"id": 1, "text": TEXT, "label": own, "Comments": []} for own in (TRIPLES, TRIPLES[1:])
    ]
    with pytest.raises(DataError, match=r"line 2: .*--annotator first"):
        crfc.read(saved(*copies))
    assert found("in.jsonl", annotator="first") == [FOUND]


def test_what_was_imported_into_doccano_is_only_a_field():
    stale = [{"start": 0, "end": 4, "label": "guess"}]
    corpus = crfc.read(saved({"text": TEXT, "entities": stale, "label": TRIPLES, "Comments": []}))
    (record,) = written(corpus)
    assert record["original_entities"] == stale and found("out.jsonl") == [FOUND]
    with pytest.raises(DataError, match="--label-column"):
        crfc.read(saved({"text": TEXT, "entities": stale, "label": TRIPLES}))


def test_prodigy():
    spans = each(
        lambda a, b, k, _: {"token_start": 0, "token_end": 0, "start": a, "end": b, "label": k}
    )
    task = {
        "text": TEXT,
        "tokens": [{"text": "Take", "start": 0, "end": 4, "id": 0}],
        "spans": spans,
    }
    answers = [task | {"answer": answer} for answer in ("reject", "ignore", "accept")]
    assert found(saved(*answers, {"text": "Rest", "answer": "accept"})) == [FOUND, []]
    path = saved(
        answers[2] | {"_annotator_id": "a"}, answers[2] | {"_annotator_id": "b", "spans": []}
    )
    with pytest.raises(DataError, match=r"line 2: .*by a and b.*--annotator"):
        crfc.read(path)
    assert (found(path, annotator="first"), found(path, annotator="b")) == ([FOUND], [[]])


def task(*values, text=TEXT, **annotation):
    results = [{"id": str(value.get("start")), "value": value} for value in values]
    return {
        "id": 4,
        "data": {"text": text, "ward": 3},
        "annotations": [{"result": results} | annotation],
    }


def test_label_studio():
    regions = each(lambda a, b, k, _: {"start": a, "end": b, "labels": [k]})
    paths = each(lambda a, b, k, _: {"start": a, "end": b, "taxonomy": [["medical", k]]})
    assert (
        found(saved(task(*paths), task(*regions, paths[0] | {"taxonomy": [["x"]]}))) == [FOUND] * 2
    )
    disputed = task(regions[0], completed_by=1)
    disputed["annotations"] += task(*regions, completed_by=2, ground_truth=True)["annotations"]
    disputed["predictions"] = task(regions[1])["annotations"]
    corpus = crfc.read(saved(disputed))
    assert found("in.jsonl") == [FOUND] and found("in.jsonl", annotator=1) == [FOUND[:1]]
    assert (corpus.ids, corpus.fields["ward"], corpus.predicted[0][0].text) == ([4], [3], "cough")
    with pytest.raises(DataError, match="only the address"):
        crfc.read(saved(task(*regions, text="https://example.org/texts/the-first-note.txt")))
    with pytest.raises(DataError, match="annotated, but not with spans"):
        crfc.read(saved(task({"choices": ["urgent"]})))


def test_label_studio_as_csv():
    drug, sign = each(
        lambda a, b, k, q: json.dumps([{"start": a, "end": b, "text": q, "labels": [k]}])
    )
    header = ("annotation_id", "annotator", "id", "drugs", "signs", "note")
    path = table(
        header, (1, 1, 1, drug, sign, TEXT), (2, 1, 2, "", "", "Rest"), ("", "", 3, "", "", "New")
    )
    assert found(path) == [FOUND, []]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("fine_ner_tags", ["O", "B-a", "I-a", "O", "B-b"]),
        ("second", ["O", "pill", "pill", "O", "O"]),
        ("coarse", ["none", "thing", "thing", "none", "thing"]),
        ("is_name", ["0", "1", "1", "0", "1"]),
        ("label_2", list("abcde")),
    ],
)
@pytest.mark.parametrize("labels", [{"ner_tags": TAGS}, {"entities": [s[:3] for s in TOKEN_SPANS]}])
def test_a_second_list_of_labels_is_no_feature(name, values, labels):
    pos, lemmas = ["V", "N", "N", "P", "N"], TEXT.lower().split()
    path = saved(*[{"tokens": WORDS, "pos": pos, "lemma": lemmas, name: values} | labels] * 3)
    corpus = crfc.read(path)
    assert corpus.sequences[0] == list(zip(WORDS, lemmas, pos, strict=True))
    assert corpus.fields[name][0] == values and name in corpus.notes[-1]
    assert crfc.read(path, column=["tokens", name]).sequences[0][1] == (WORDS[1], values[1])


@pytest.mark.parametrize(
    "predicted",
    [
        [{"start": 0, "end": 4, "label": "X"}],
        [{"start": 0, "end": 4, "label": "X", "text": "Take"}],
        [{"start": 0, "end": 4, "label": "X", "text": "Take", "probability": 1.0}],
        [[0, 4, "X"]],
    ],
)
def test_ids_fields_and_predictions_survive(predicted):
    spans = each(lambda a, b, k, q: {"start": a, "end": b, "label": k, "text": q})
    record = {
        "id": "007",
        "text": TEXT,
        "entities": spans,
        "meta": {"a": [1]},
        "predicted": predicted,
    }
    corpus = crfc.read(saved(record))
    assert written(corpus) == [record] and corpus.predicted[0][0][:4] == (0, 4, "X", "Take")


def test_columns_of_tokens_keep_their_names():
    record = {"id": 1, "tokens": WORDS, "pos": list("VNNPN"), "tags": list("abcde")}
    assert written(crfc.read(saved(record | {"predicted": list("abcdd")}))) == [
        record | {"predicted": list("abcdd")}
    ]


def test_the_id():
    values = [{"patient_id": 1, "note_id": n, "text": TEXT} for n in "ab"]
    assert crfc.read(saved(*values)).ids == ["a", "b"]
    assert crfc.read("in.jsonl", id_column="patient_id").ids == [1, 1]
    assert crfc.read(saved(values[0], values[0])).ids == [1, 2]


def test_spaces_at_the_ends_of_spans_are_trimmed():
    corpus = crfc.read(
        saved({"text": "a\u3000b c\n", "entities": [[1, 4, "X"], [2, 3, "X"], [4, 6, "Y"]]})
    )
    assert [entity[:3] for entity in corpus.labels[0]] == [(2, 3, "X"), (4, 5, "Y")]
    assert corpus.notes[0].startswith("spans trimmed of the spaces at their ends: 2")
    assert found(saved({"tokens": list(" ab "), "entities": [[0, 4, "X"]]})) == [[("a b", "X")]]


def test_a_few_spans_may_cut_a_word():
    texts, spans = ["Give Ca2 now"] * 200, [[(5, 8, "X")]] * 198
    assert (
        crfc.train(texts, spans + [[(5, 7, "X")]] * 2, threads=1).entities(texts[0])[0].text
        == "Ca2"
    )
    with pytest.raises(DataError, match="inside a word"):
        crfc.train(texts, spans[1:] + [[(5, 7, "X")]] * 3, threads=1)


@pytest.mark.parametrize(
    "labels",
    [
        {"label": "5 17 Drug; 22 27 Sign"},
        {"tags": "5:17:Drug,22:27:Sign"},
        {"labels": ["5:17:Drug", "22:27:Sign"]},
        {"meta": {"entities": TRIPLES}},
        {"tokens": [{"text": word, "ner": tag} for word, tag in zip(WORDS, TAGS, strict=True)]},
        {"spans": [[0, 4, "O"], *TRIPLES, [18, 21, "O"]]},
    ],
)
def test_less_usual_labels_beside_a_text(labels):
    assert found(saved({"text": TEXT} | labels)) == [FOUND]


def test_o_is_a_type_among_other_letters():
    record = {"text": TEXT, "spans": [[5, 17, "I"], [22, 27, "O"]]}
    assert found([record]) == [[("zorvex forte", "I"), ("cough", "O")]]


def test_a_frame_saved_as_columns_and_data():
    frame = {"columns": ["text", "entities"], "index": [0, 1], "data": [[TEXT, TRIPLES]] * 2}
    assert found(saved(frame, name="in.json")) == [FOUND] * 2


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({"starts": [5], "ends": [17], "labels": ["Drug"]}, "a span is"),
        ({"spans": [[5, 11, "B-Drug"], [12, 17, "I-Drug"]]}, "'B-Drug' is a token's tag"),
    ],
)
def test_labels_that_are_no_spans_are_refused(labels, cause):
    with pytest.raises(DataError, match=cause):
        crfc.read([{"text": TEXT} | labels])


@pytest.mark.parametrize("slip", ["DRUG", "Drug.", "Ｄｒｕｇ", "Durg"])
def test_a_slip_in_a_span_type_is_named(slip):
    labels = [TRIPLES] * 10 + [[[5, 17, slip]]]
    with pytest.raises(DataError, match=f"line 11: the label '{slip}' looks like a slip"):
        crfc.read(saved(*({"text": TEXT, "entities": spans} for spans in labels)))
    with pytest.raises(DataError, match="looks like a slip for 'Drug'"):
        crfc.evaluate([TRIPLES] * 11, [TEXT] * 11, labels)


@pytest.mark.parametrize(("view", "score"), [({"_view_id": "ner"}, {}), ({}, {"score": 0.5})])
def test_a_yes_to_one_span_is_no_complete_annotation(view, score):
    span = {"start": 5, "end": 17, "label": "Drug"} | score
    task = {"text": TEXT, "spans": [span], "answer": "accept"} | view
    with pytest.raises(DataError, match=r"ner\.teach.*--label-column spans"):
        crfc.read([task])
    assert found([task], label_column="spans") == [FOUND[:1]]
    assert found([task | {"_view_id": "ner_manual"}]) == [FOUND[:1]]


def test_token_rows_need_their_order_and_their_index_is_no_feature():
    rows = [(10 * n + k, n, WORDS[k], TAGS[k]) for n in range(10) for k in range(5)]
    header = ("", "sentence", "word", "tag")
    assert crfc.read(table(header, *rows)).sequences == [[(word,) for word in WORDS]] * 10
    with pytest.raises(DataError, match='"sentence" changes in nearly every row'):
        crfc.read(table(header, *random.Random(0).sample(rows, len(rows))))
