"""CSV, TSV, Excel, Parquet, frames and folders, in and out."""

import csv
import datetime
import gzip
import json
from decimal import Decimal
from pathlib import Path

import pytest

import crfc
from crfc.cli import main
from crfc.formats import sources
from support import EXAMPLES

TEXTS = ["Take zorvex, 5 mg; then rest", '"Rash" after\r\nmelotab\ttoday', "=1+1 患者咳嗽", "007"]
SPANS = [[(5, 11, "drug")], [(1, 5, "sign"), (14, 21, "drug")], [(7, 9, "sign")], []]
IDS = ["001", "-2x", "'=3", "@4"]
WARDS = ["A", "+44", "-5", "<r>a</r>"]
RECORDS = [
    {"id": id, "text": text, "entities": [list(span) for span in spans], "ward": ward}
    for id, text, spans, ward in zip(IDS, TEXTS, SPANS, WARDS, strict=True)
]
NEEDS = {".xlsx": "python_calamine", ".parquet": "pyarrow"}
TABLES = [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet", ".jsonl", ".json"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "medical.crfc"
    crfc.train(EXAMPLES / "medical.jsonl", threads=1).save(path)
    return str(path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def write_csv(name, rows, **dialect):
    with open(name, "w", newline="") as file:
        csv.writer(file, **dialect).writerows(rows)
    return name


def csv_rows(name, **dialect):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, **dialect))


def check(corpus, ids=IDS):
    assert corpus.sequences == TEXTS
    assert [[entity[:3] for entity in row] for row in corpus.labels] == SPANS
    assert corpus.ids == ids


@pytest.mark.parametrize("extension", TABLES)
def test_own_tables_are_read_back_without_loss(extension):
    pytest.importorskip(NEEDS.get(extension, "json"))
    corpus = crfc.read(RECORDS)
    corpus.fields["meta"] = [{"bed": n} for n in range(4)]
    predicted = [[crfc.Entity(0, 2, "x", text[:2], 0.25)] for text in TEXTS]
    corpus = crfc.Corpus(TEXTS, SPANS, ids=IDS, fields=corpus.fields, predicted=predicted)
    assert corpus.write(f"out{extension}") == []
    check(again := crfc.read(f"out{extension}"))
    assert (again.fields, again.predicted) == (corpus.fields, predicted)


@pytest.mark.parametrize("extension", TABLES[2:])
def test_tokens_and_documents_are_read_back(extension):
    pytest.importorskip(NEEDS.get(extension, "json"))
    text = '-DOCSTART-\t-X-\tO\n\n{}\t{}\tNUM\n,\t,\tP\n\n"\tq\tP\n\n'
    write("in.conll", text := text.format("007", "=a") + text.format("nan", "1.0"))
    assert main(["convert", "in.conll", "-o", f"mid{extension}"]) == 0
    assert main(["convert", f"mid{extension}", "-o", "out.conll"]) == 0
    assert Path("out.conll").read_text() == text


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("title", [[], [["Ward 3, notes"], []], [["Notes", "", ""], ["Day", "2"]]])
def test_separators_and_titles(separator, title):
    rows = [
        [n, text, json.dumps(spans)]
        for n, (text, spans) in enumerate(zip(TEXTS, SPANS, strict=True))
    ]
    for name in ("in.csv", "in.tsv", "in.txt"):
        write_csv(name, [*title, ["ID", "Text", "Spans"], *rows, [], [""] * 3], delimiter=separator)
        check(crfc.read(name), ["0", "1", "2", "3"])


@pytest.mark.parametrize("end", ["\r", "\r\r\n"])
def test_other_line_ends(end):
    content = f"sep=;{end}id; text{end}1; a, b{end}2; c{end}"
    assert crfc.read(write("in.csv", content)).sequences == ["a, b", "c"]


def test_a_table_with_no_header_or_one_column():
    write_csv(
        "in.csv", [[text, json.dumps(spans)] for text, spans in zip(TEXTS, SPANS, strict=True)]
    )
    check(crfc.read("in.csv"), [1, 2, 3, 4])
    assert crfc.read(write("in.csv", "text\nA rash, then fever\nNo; rest\n")).sequences == [
        "A rash, then fever",
        "No; rest",
    ]


def test_long_cells_and_stray_characters(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_SIZE", 1000)
    limit, long = csv.field_size_limit(), "a long\nnote " * 30_000
    write("in.csv", f'id,text\n1,"{long}"\n2,stray\rreturn\n3,last')
    assert crfc.read("in.csv").sequences == [long, "stray\rreturn", "last"]
    assert csv.field_size_limit() == limit
    write("in.tsv", 'id\ttext\tward\n1\t"Rash" he said\tA\n2\t"open\tB\n3\tshut"\tC\n')
    assert crfc.read("in.tsv").sequences == ['"Rash" he said', '"open', 'shut"']


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,fine\n2,too, many\n", "in.csv, line 3: the row has 3 cells"),
        ('id,text\n1,fine\n2,"open\n3,lost\n', "in.csv, line 3: a quoted cell is not"),
        ('id,text\n1,"a"b\n', "in.csv, line 2: there is text after the quote"),
        ("id,text\n1,肺\n".encode("gbk"), "in.csv, line 2: this is not utf-8"),
    ],
)
def test_a_bad_table_names_its_line(content, message):
    with pytest.raises(crfc.DataError, match=message):
        crfc.read(write("in.csv", content))


def test_a_tsv_file_may_hold_columns():
    corpus = crfc.read(write("in.tsv", 'text\tNN\n"\tO\n\nid\tNN\n"\tO\n'))
    assert corpus.sequences == [[("text",), ('"',)], [("id",), ('"',)]]
    crfc.Corpus(["a b"], [[(0, 1, "X")]]).write("out.tsv")
    assert Path("out.tsv").read_text() == "a\tB-X\nb\tO\n\n"


def test_what_a_format_cannot_hold_is_said():
    notes = crfc.read(RECORDS).write("out.conll")
    assert ["ids" in notes[0], "'ward'" in notes[1]] == [True, True]
    with pytest.raises(crfc.Error, match="extension says csv"):
        crfc.read(RECORDS).write("out.csv", to="jsonl")
    for name in ("out.xls", "out.conllu", "out.xlsx.gz", "out.jsonl.zip"):
        with pytest.raises(crfc.Error):
            crfc.read(RECORDS).write(name, to="jsonl" if name.endswith("zip") else None)
        assert not Path(name).exists()


def test_blocks_agree_on_columns_and_schemes(monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_SIZE", 100)
    monkeypatch.setattr("crfc.corpus.text.READ_SIZE", 100)
    write("in.conll", "a O\n\n" * 200 + "ab B-X\n\n")
    assert main(["convert", "in.conll", "-o", "out.jsonl"]) == 0
    lines = Path("out.jsonl").read_text().splitlines()
    assert json.loads(lines[0]) == {"tokens": ["a"], "entities": []}
    first, last = {"text": "a b", "entities": [[0, 1, "X"]]}, {"text": "c", "entities": []}
    write("a.jsonl", json.dumps(first | {"n": 1}))
    write("b.jsonl", json.dumps(last | {"n": "two", "late": True}))
    assert main(["convert", "a.jsonl", "b.jsonl", "-o", "out.csv"]) == 0
    assert [row[2:] for row in csv_rows("out.csv")] == [["n", "late"], ["1", ""], ["two", "true"]]
    pq = pytest.importorskip("pyarrow.parquet")
    assert main(["convert", "a.jsonl", "b.jsonl", "-o", "out.parquet"]) == 0
    assert pq.read_table("out.parquet")["n"].to_pylist() == ["1", "two"]


def test_some_sequences_may_lack_predictions():
    tagged = crfc.Corpus(["ab"], [[]], predicted=[[crfc.Entity(0, 1, "x", "a", 0.5)]])
    (tagged + crfc.Corpus(["c"], [[]])).write("out.jsonl")
    first, second = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert (first["predicted"][0]["probability"], second["predicted"]) == (0.5, None)


def test_json_may_wrap_its_records():
    lines = ",\n".join(map(json.dumps, RECORDS))
    for content in (f'{{"data": [\n{lines}]}}', f'{{"version": 1,\n"data": [{lines}]}}'):
        check(crfc.read(write("in.json", content)))


def test_frames_and_several_sources():
    pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
    keys = ("start", "end", "label")
    records = [
        r | {"entities": [dict(zip(keys, s, strict=True)) for s in r["entities"]]} for r in RECORDS
    ]
    table = pa.Table.from_pylist(records)
    frames = [pd.DataFrame(RECORDS).set_index("id"), table.to_pandas(), pl.DataFrame(records)]
    for data in (RECORDS, iter(records), table, *frames):
        check(crfc.read(data))
    crfc.read(RECORDS[:1]).write("first.csv")
    check(crfc.read(["first.csv", RECORDS[1:3], table[3:]]))
    assert crfc.train(frames[2], threads=1).labels == crfc.train(RECORDS, threads=1).labels


def test_class_labels_have_their_names():
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    features = {
        name: {"feature": {"names": names, "_type": "ClassLabel"}, "_type": "List"}
        for name, names in (("pos_tags", ["N", "V"]), ("ner_tags", ["O", "B-X"]))
    }
    table = pa.table(
        {"tokens": [["a", "b"]], "pos_tags": [[0, 1]], "ner_tags": [[1, 0]]},
        metadata={"huggingface": json.dumps({"info": {"features": features}})},
    )
    pq.write_table(table, "in.parquet")
    for data in (table, "in.parquet"):
        assert crfc.read(data)[0] == ([("a",), ("b",)], ["B-X", "O"])
        assert crfc.read(data, label_column="pos_tags").labels == [["N", "V"]]


def test_folders(model, capsys):
    write("notes/b/2.txt.gz", gzip.compress("伴咳嗽".encode()))
    write("notes/a.txt", "\ufeff患者\r\n伴咳嗽\n")
    write("notes/.hidden.txt", b"\xff")
    write("notes/scan.png", b"\xff")
    assert main(["tag", model, "notes", "-o", "out.csv"]) == 0
    assert [row[:5] for row in csv_rows("out.csv")[1:]] == [
        ["a", "5", "7", "symptom", "咳嗽"],
        ["b/2", "1", "3", "symptom", "咳嗽"],
    ]
    assert "files of other kinds left out: 1" in capsys.readouterr().err
    write("columns/train.txt", "a B-X\nb O\n")
    write("columns/test.txt", "c B-X\nd O\n")
    assert crfc.read("columns").labels == [["B-X", "O"]] * 2
    for n, record in enumerate(RECORDS):
        write(f"parts/{n}.jsonl", json.dumps(record))
    check(crfc.read("parts"))


@pytest.mark.parametrize("source", TABLES[:6])
def test_tag_writes_a_row_an_entity(model, source):
    pytest.importorskip(NEEDS.get(source, "json"))
    texts, tagger = ["患者伴咳嗽，口服布洛芬", "无", "咳嗽"], crfc.Tagger.load(model)
    crfc.Corpus(texts, ids=["007", "b", "=c"], fields={"ward": [*"xyz"]}).write(f"in{source}")
    expected = [
        [id, *entity[:4], round(entity.probability, 4)]
        for id, text in zip(["007", "b", "=c"], texts, strict=True)
        for entity in tagger.entities(text)
    ]
    header = ["id", "start", "end", "label", "text", "probability"]
    assert main(["tag", model, f"in{source}", "-o", "out.csv"]) == 0
    assert Path("out.csv").read_bytes().startswith(b"\xef\xbb\xbfid,") and len(expected) == 3
    assert csv_rows("out.csv") == [header] + [
        [id.replace("=", "'="), *map(str, rest), f"{chance:.4f}"] for id, *rest, chance in expected
    ]
    assert main(["tag", model, f"in{source}", "-o", "out.json"]) == 0
    assert [each["ward"] for each in json.loads(Path("out.json").read_text())] == [*"xyz"]
    calamine = pytest.importorskip("python_calamine")
    assert main(["tag", model, f"in{source}", "-o", "out.xlsx"]) == 0
    sheet = calamine.load_workbook("out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [header, *expected]


def test_tag_takes_and_gives_other_formats(model):
    write("a.txt", "患者伴咳嗽\n无\n")
    assert main(["tag", model, "a.txt", "a.txt", "--format", "text", "-o", "out.tsv"]) == 0
    assert [row[0] for row in csv_rows("out.tsv", delimiter="\t")] == ["id", "1", "3"]
    assert main(["tag", model, "a.txt", "--format", "text", "-o", "docs", "--to", "brat"]) == 0
    assert main(["tag", model, "docs", "-o", "out.bio"]) == 0
    assert crfc.read("out.bio").labels[0][2:] == ["O", "B-symptom", "I-symptom"]
    assert main(["tag", model, "out.bio", "-o", "out.jsonl"]) == 0
    assert crfc.read("out.jsonl").predicted[0][0][:3] == (3, 5, "symptom")


def test_a_sheet_has_limits(monkeypatch, capsys):
    pytest.importorskip("xlsxwriter")
    with pytest.raises(crfc.Error, match="row 2: a cell cannot hold over 32,767"):
        crfc.Corpus(["a" * 40_000]).write("out.xlsx")
    monkeypatch.setattr("crfc.formats.excel.MOST_ROWS", 4)
    with pytest.raises(crfc.Error, match="more than the 4 rows"):
        crfc.read(RECORDS).write("out.xlsx")
    assert not list(Path().iterdir())
    monkeypatch.setattr(sources, "find_spec", lambda name: None)
    with pytest.raises(crfc.Error, match=r"pip install 'crfc\[excel\]'"):
        crfc.read(write("in.xlsx", b""))


def test_a_workbook_as_people_keep_it():
    pytest.importorskip("python_calamine")
    with pytest.importorskip("xlsxwriter").Workbook("in.xlsx") as book:
        book.add_worksheet("About").write_row(0, 0, ["Made by", "ward 3"])
        for first in (0, 2):
            sheet = book.add_worksheet()
            sheet.write(1, 1, "Notes of March")
            sheet.write_row(3, 1, ["id", "note", "spans"])
            for row, n in enumerate((first, first + 1), 4):
                sheet.write_row(row, 1, [n, "", json.dumps(SPANS[n])])
                sheet.write_string(row, 2, TEXTS[n])
    check(corpus := crfc.read("in.xlsx"), [0, 1, 2, 3])
    assert corpus.places[2] == "in.xlsx, sheet 'Sheet3', row 5"
    with pytest.raises(crfc.DataError, match="cannot be read as a workbook"):
        crfc.read(write("cut.xlsx", Path("in.xlsx").read_bytes()[:900]))


def test_parquet_values_pass_through(model, capsys):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    moments = pa.array([[1_700_000_000_123_456_789]], pa.list_(pa.timestamp("ns")))
    nested = [{"x": float("nan"), "sum": Decimal("0.00000000"), "digest": b"abc"}]
    table = pa.table({"text": ["NaN"], "seen": moments, "more": nested})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True)
    assert main(["tag", model, "in.parquet"]) == 0
    assert json.loads(capsys.readouterr().out) == {
        "text": "NaN",
        "seen": ["2023-11-14 22:13:20.123456789"],
        "more": {"x": None, "sum": "0.00000000", "digest": "YWJj"},
        "predicted": [],
    }
    far = pa.table({"text": ["a"], "seen": [datetime.datetime(9999, 1, 1)]})
    pq.write_table(far, "far.parquet", use_deprecated_int96_timestamps=True)
    for name, unit, given in (("in.parquet", "ns", table), ("far.parquet", "us", far)):
        assert main(["tag", model, name, "-o", "out.parquet"]) == 0
        copied = pq.read_table("out.parquet", coerce_int96_timestamp_unit=unit)
        assert copied["seen"].cast(given["seen"].type) == given["seen"]
