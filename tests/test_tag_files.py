"""crfc tag in batch jobs. Most run it in this process, which is quicker."""

import datetime
import gzip
import json
import os
import signal
import subprocess
import sys
import tracemalloc

import pytest

import crfc
from crfc.cli import main
from crfc.corpus import text as text_module
from support import EXAMPLES

TEXTS = [*crfc.read(EXAMPLES / "medical.jsonl").sequences[:12], "", '"咳嗽"\\\t\x01😀']
TEXTS = [text.replace("\n", " ") for text in TEXTS]
LINES = [text.encode() + b"\n" for text in TEXTS]
RECORDS = [json.dumps({"id": n, "text": text}).encode() + b"\n" for n, text in enumerate(TEXTS)]
SENTENCES = [
    part + b"\n\n" for part in (EXAMPLES / "chunks.txt").read_bytes().strip().split(b"\n\n")
]
WORD = "1\t{}\t_\t_\t_\t_\t0\troot\t_\t_\n\n"

posix = pytest.mark.skipif(os.name == "nt", reason="uses POSIX pipes and signals")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    crfc.train(EXAMPLES / "medical.jsonl").save(folder / "medical")
    crfc.train(EXAMPLES / "chunks.txt", template=EXAMPLES / "chunks.template").save(
        folder / "chunks"
    )
    crfc.train([["He", "runs", "."]], [["PRON", "VERB", "PUNCT"]]).save(folder / "pos")
    return folder


@pytest.fixture
def tag(models, tmp_path, monkeypatch, capfd):
    """Gives the status, the output and the notes."""
    monkeypatch.chdir(tmp_path)

    def run(model, name, content, *options):
        if content is not None:
            (tmp_path / name).write_bytes(content)
        status = main(["tag", str(models / model), name, *map(str, options)])
        return status, *capfd.readouterr()

    return run


def predicted(tagger, sequence):
    entities = tagger.entities(sequence)
    return [e._replace(probability=round(e.probability, 4))._asdict() for e in entities]


def objects(output):
    return [json.loads(line) for line in output.split("\n")[:-1]]


def test_lines_and_records_get_what_python_gives(tag, models):
    tagger = crfc.Tagger.load(models / "medical")
    expected = [{"text": text, "predicted": predicted(tagger, text)} for text in TEXTS]
    assert objects(tag("medical", "in.txt", b"".join(LINES))[1]) == expected
    expected = [{"id": n} | record for n, record in enumerate(expected)]
    assert objects(tag("medical", "in.jsonl", b"".join(RECORDS))[1]) == expected

    mixed = b'{"text": "He runs."}\n{"tokens": ["He", "runs"]}\n'
    first, second = (record["predicted"] for record in objects(tag("pos", "in.jsonl", mixed)[1]))
    assert (first[2], second) == ({"text": ".", "label": "PUNCT"}, ["PRON", "VERB"])


def test_a_record_keeps_its_own_text(tag):
    kept = (
        '{"id": 0.10000000000000000001, "big":1E400, "n": -0, "a": 1, "a": 2.50, "text": "\\ud800"'
    )
    status, output, _ = tag("medical", "in.jsonl", f"{kept}}}\n".encode())
    assert (status, output) == (0, f'{kept}, "predicted": []}}\n')
    again = '{"predicted": [{"x": "}"}], "id": 1.10, "in": {"predicted": 1}, "text": ""}\n'
    output = tag("medical", "in.jsonl", again.encode())[1]
    assert output == '{"id": 1.10, "in": {"predicted": 1}, "text": "", "predicted": []}\n'


def test_named_fields(tag):
    record = b'{"w": ["He"], "t": ["PRP"], "text": 7}\n'
    output = tag("chunks", "in.jsonl", record, "--column", "w", "--column", "t")[1]
    assert [e["text"] for e in objects(output)[0]["predicted"]] == ["He"]


def test_an_array_is_read_in_pieces(tag, monkeypatch):
    expected = tag("medical", "in.jsonl", b"".join(RECORDS))[1]
    array = json.dumps(list(map(json.loads, RECORDS)), indent=2).encode()
    monkeypatch.setattr(text_module, "READ_SIZE", 7)
    assert tag("medical", "in.json", array)[1] == expected
    for cut, message in [(-1, "not closed"), (-4, "not valid JSON")]:
        status, _, notes = tag("medical", "in.json", array[:cut], "--bad-rows", "skip")
        assert status == 1 and message in notes


@pytest.mark.parametrize(
    ("model", "name", "rows", "bad", "message"),
    [
        ("medical", "in.txt", LINES, b"\xed\xa0\x80\n", "not utf-8"),
        ("medical", "in.txt", LINES, b"a" * 10**6 + b"\n", "length of 1,000,000"),
        ("medical", "in.jsonl", RECORDS, b'{"text": "a\n', "not valid JSON"),
        ("medical", "in.jsonl", RECORDS, b'{"text": {}}\n', "must be"),
        ("medical", "in.jsonl", RECORDS, b"[1]\n", "expected an object"),
        ("medical", "in.jsonl", RECORDS, b'{"text": "\xff"}\n', "not utf-8"),
        ("chunks", "in.conll", SENTENCES, b"stray\n\n", "expected 3 columns"),
        ("chunks", "in.conll", SENTENCES, b"\xff A O\n\n", "not utf-8"),
        ("pos", "in.conllu", [WORD.format(n).encode() for n in range(9)], b"1\tx\n\n", "10 fields"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_costs_one_row(tag, monkeypatch, model, name, rows, bad, message):
    def tagged(rows):
        return tag(model, name, b"".join(rows), *options)

    options = ["--format", "text"] * name.endswith(".txt")
    clean, before = tagged(rows)[1], tagged(rows[:5])[1]
    line = b"".join(rows[:5]).count(b"\n") + 1
    status, output, notes = tagged([*rows[:5], bad, *rows[5:]])
    assert (status, output) == (1, before)
    assert notes.startswith(f"crfc: error: {name}, line {line}: ") and message in notes

    options += ["--bad-rows", "skip"]
    status, output, notes = result = tagged([bad, *rows[:5], bad, *rows[5:], bad])
    lines = output.splitlines(keepends=True)
    nulls = [n for n, each in enumerate(lines) if each.endswith('"predicted": null}\n')]
    assert nulls == ([0, 6, len(rows) + 2] if model == "medical" else [])
    assert (status, "".join(each for n, each in enumerate(lines) if n not in nulls)) == (0, clean)
    assert notes.count(message) == 3 and notes.endswith("bad rows skipped: 3\n")

    monkeypatch.setattr(text_module, "READ_SIZE", 61)
    options += ["--threads", 3]
    if name != "in.conll":  # where the first rows to arrive settle the width
        assert tagged([bad, *rows[:5], bad, *rows[5:], bad]) == result


def test_a_wrong_option_is_not_a_bad_row(tag):
    options = ["--label-column", 9, "--bad-rows", "skip"]
    status, _, notes = tag("chunks", "in.conll", b"".join(SENTENCES), *options)
    assert (status, notes.count("no label column")) == (1, 1)


def test_an_endless_line_is_not_kept(tag, tmp_path):
    with gzip.open(tmp_path / "in.gz", "wb", 1) as file:
        file.writelines([LINES[0], *[b"a" * 10**6] * 100, b"\n", b"\xff\n", LINES[1]])
    tracemalloc.start()
    _, output, notes = tag("medical", "in.gz", None, "--format", "text", "--bad-rows", "skip")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [record["text"] for record in objects(output)] == [TEXTS[0], None, None, TEXTS[1]]
    assert "line 2: this row runs on" in notes and "line 3: this is not" in notes
    assert peak < 50e6


def test_gzip(tag, tmp_path):
    content = b"".join(RECORDS) * 300
    expected = tag("medical", "in.jsonl", content)[1]
    tag("medical", "in.jsonl.GZ", gzip.compress(content), "-o", "out.gz", "--threads", 2)
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()).decode() == expected
    tag("medical", "empty", b"", "-o", "out.gz")
    assert (packed := (tmp_path / "out.gz").read_bytes()) and not gzip.decompress(packed)

    status, _, notes = tag("medical", "cut.gz", gzip.compress(content)[:-9], "-o", "lost")
    assert status == 1 and "not a whole gzip file" in notes and not os.path.exists("lost")


def test_stats(tag, models):
    texts = [*TEXTS[:3], "Hello"]
    rate = crfc.Tagger.load(models / "medical").unknown_rate(texts)
    content = b"".join([*LINES[:3], b"\xff\n", b"Hello"])
    notes = tag("medical", "in", content, "--format", "text", "--stats", "--bad-rows", "skip")[2]
    assert notes.splitlines()[-3:] == [
        "in: rows: 4",
        f"in: tokens: {sum(map(len, texts))}",
        f"in: unknown attributes: {rate:.1%}",
    ]


def test_parquet(tag, models, monkeypatch):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    monkeypatch.setattr("crfc.formats.parquet.GROUP_BYTES", 1000)
    tagger, texts = crfc.Tagger.load(models / "medical"), [*TEXTS, None, "a" * 900] * 3
    table = pa.table({"body": texts, "day": [datetime.date(2020, 1, 2)] * len(texts)})
    pq.write_table(table, "in.parquet", row_group_size=10)
    options = ["--column", "body", "--max-length", 800]
    assert "row 16: its length" in tag("medical", "in.parquet", None, *options)[2]

    options += ["--bad-rows", "skip", "--threads", 2]
    found = tagger.entities_arrow(table["body"], max_length=800, on_error=id)
    for source, target in [("in.parquet", "once.parquet"), ("once.parquet", "twice.parquet")]:
        assert tag("medical", source, None, "-o", target, *options)[0] == 0
        assert (
            pq.read_table(target).to_pylist() == table.append_column("predicted", found).to_pylist()
        )
    assert pq.ParquetFile("twice.parquet").num_row_groups > 1
    records = objects(tag("medical", "in.parquet", None, *options)[1])
    assert records[0] == {
        "body": TEXTS[0],
        "day": "2020-01-02",
        "predicted": predicted(tagger, TEXTS[0]),
    }
    assert [record["predicted"] is None for record in records] == found.is_null().to_pylist()

    assert "--column" in tag("medical", "in.parquet", None, "--column", "note")[2]
    assert (
        "cannot tag a column of date32" in tag("medical", "in.parquet", None, "--column", "day")[2]
    )
    assert "cannot be read as Parquet" in tag("medical", "cut.parquet", b"PAR1" * 9)[2]
    pq.write_table(table[:0], "none.parquet")
    tag("medical", "none.parquet", None, "-o", "out.parquet", *options)
    assert pq.read_schema("out.parquet") == pq.read_schema("once.parquet")


def test_text_and_json_to_parquet(tag, models):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    found = crfc.Tagger.load(models / "medical").entities_arrow(pa.array([*TEXTS, None]))
    records = [record.decode().strip() for record in RECORDS]
    for name, rows, first in [
        ("in.txt", LINES, [*TEXTS, None]),
        ("in.jsonl", RECORDS, [*records, "{}"]),
    ]:
        tag("medical", name, b"".join([*rows, b"\xff"]), "-o", "out.parquet", "--bad-rows", "skip")
        table = pq.read_table("out.parquet")
        assert (table[0].to_pylist(), table[1].to_pylist()) == (first, found.to_pylist())
    tag("chunks", "in.conll", SENTENCES[0], "-o", "out.parquet")
    assert pq.read_table("out.parquet")["predicted"][0][0]["label"].as_py() == "NP"


def start(models, *arguments):
    command = [sys.executable, "-P", "-m", "crfc", "tag", models / "medical", *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0)


@posix
@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_slow_pipe_is_answered_at_once(models, threads):
    import select

    with start(models, "--threads", threads) as child:
        for number, record in enumerate(RECORDS[:3]):
            child.stdin.write(record)
            assert select.select([child.stdout], [], [], 200)[0]
            assert json.loads(child.stdout.readline())["id"] == number
        child.stdin.write(b"{\n")
        assert child.wait(200) == 1  # though the pipe is still open
        assert child.stderr.read().decode().count("\n") == 1


@posix
@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_closed_pipe_ends_quietly(models, tmp_path, threads):
    (tmp_path / "in").write_bytes(b"".join(RECORDS) * 2000)
    with start(models, tmp_path / "in", "--threads", threads) as child:
        child.stdout.readline()
        child.stdout.close()
        assert (child.wait(200), child.stderr.read()) == (141, b"")


@posix
@pytest.mark.parametrize("threads", ["1", "3"])
def test_sigterm_leaves_the_old_output(models, tmp_path, threads):
    (tmp_path / "out").write_bytes(b"old")
    with start(models, "-o", tmp_path / "out", "--threads", threads, "--bad-rows", "skip") as child:
        child.stdin.write(RECORDS[0] + b"{\n")
        assert b"skipped" in child.stderr.readline()  # so the first row has been written
        child.send_signal(signal.SIGTERM)
        assert (child.wait(200), child.stderr.read()) == (143, b"")
    assert (os.listdir(tmp_path), (tmp_path / "out").read_bytes()) == (["out"], b"old")


def test_a_layered_model_gives_all_its_entities_and_a_column_a_layer(tag, models):
    texts = ["右肺肺炎伴咳嗽", "左肺肺炎", "胃溃疡"] * 4
    spans = [[(0, 4, "dis"), (0, 2, "body"), (5, 7, "sym")], [(0, 4, "dis"), (0, 2, "body")]]
    tagger = crfc.train(texts, [*spans, [(0, 3, "dis"), (0, 1, "body")]] * 4)
    tagger.save(models / "nested")
    assert tagger.layers == 2 and len(tagger.entities(texts[0])) == 3
    assert list(tagger.entities_stream(texts)) == list(map(tagger.entities, texts))

    output = tag("nested", "in.txt", "\n".join(texts).encode(), "--format", "text")[1]
    assert [each["predicted"] for each in objects(output)] == [predicted(tagger, t) for t in texts]
    rows = zip(texts[0], *(tagger.tag(texts[0], layer=k) for k in range(2)), strict=True)
    output = tag("nested", "in.conll", "\n".join(texts[0]).encode())[1]
    assert output == "".join("\t".join(row) + "\n" for row in rows) + "\n"

    column = pytest.importorskip("pyarrow").array(texts)
    assert tagger.tag_arrow(column, layer=1).to_pylist() == tagger.tag_batch(texts, layer=1)
    assert tagger.entities_arrow(column).to_pylist() == [
        [entity._asdict() for entity in tagger.entities(text)] for text in texts
    ]


def test_several_label_columns(tag, models, tmp_path):
    content = b"he PRON one\nruns VERB one\n\nwe PRON many\nrun VERB many\n\n"
    (tmp_path / "train").write_bytes(content * 5)
    crfc.train(crfc.read("train", label_column=[1, 2])).save(models / "two")
    lines = [line.split("\t") for line in tag("two", "in.conll", content)[1].splitlines() if line]
    assert [line[3:] for line in lines] == [line[1:3] for line in lines] != []

    records = b'{"tokens": ["we", "run"]}\n{"text": "he"}\n'
    labels, tokens = (
        [["PRON", "many"], ["VERB", "many"]],
        [{"text": "he", "label": ["PRON", "one"]}],
    )
    assert [r["predicted"] for r in objects(tag("two", "in.jsonl", records)[1])] == [labels, tokens]
    pq = pytest.importorskip("pyarrow.parquet")
    tag("two", "in.jsonl", records, "-o", "out.parquet")
    assert pq.read_table("out.parquet")["predicted"][1].as_py() == tokens
