"""`crfc tag` and the other commands read documents as `entities_batch` reads a Corpus."""

import csv
import json
import os
import subprocess
import sys
from itertools import pairwise

import pytest
from test_documents import made_up_documents

import crfc
from crfc.batch.documents import DocumentFileTagger
from crfc.cli import main
from crfc.corpus import documents

ROWS = made_up_documents(14, 1).sequences
STARTS = [3, 6, 9, 10, 12, 15, 18, 21, 36, 39]  # three lone sentences first, and a long document
IDS = [max((f"d{start:02}" for start in STARTS if start <= k), default=None) for k in range(42)]


@pytest.fixture(scope="module")
def tagger():
    return crfc.train(made_up_documents(150, 0), threads=1)


@pytest.fixture(autouse=True)
def folder(tagger, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(documents, "LONGEST_CONTEXT", 6)
    tagger.save("model")
    return tmp_path


def lines_of(marker, row_of, rows=ROWS, gap="\n"):
    return "".join(
        ("" if not k else gap if k in STARTS else "\n")
        + marker * (k in STARTS)
        + "".join(row_of(n, word) + "\n" for n, word in enumerate(row, 1))
        for k, row in enumerate(rows)
    )


def column_row(n, word):
    return f"{word}\tO"


def conllu_row(n, word):
    return f"{n}\t{word}\t_\tX\t_\t_\t0\troot\t_\t_"


RECORDS = [
    {"tokens": row} | ({"doc_id": id} if id else {}) for row, id in zip(ROWS, IDS, strict=True)
]
FILES = {
    "a.conll": lines_of("-DOCSTART- O\n\n", column_row),
    "tight.conll": lines_of("-DOCSTART- O\n", column_row, gap=""),
    "newdoc.conll": lines_of("# newdoc id = x\n# sent_id = 1\n", column_row),
    "a.conllu": lines_of("# newdoc\n", conllu_row),
    "a.jsonl": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "a.json": json.dumps(RECORDS, indent=1),
    "a.csv": "doc_id,tokens\n"
    + "".join(f'{id or ""},"{row}"\n' for row, id in zip(ROWS, IDS, strict=True)),
    "tokens.csv": "document,sentence_id,word\n"
    + "".join(f"{IDS[k] or k},{k},{word}\n" for k, row in enumerate(ROWS) for word in row),
}


def written(name):
    if name.endswith(".parquet"):
        pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
        pq.write_table(pa.table({"tokens": ROWS, "document": IDS}), name, row_group_size=4)
    else:
        with open(name, "w") as file:
            file.write(FILES[name])
    return name


def tagged(*arguments):
    assert main(["tag", "model", *map(str, arguments), "-o", "out.jsonl"]) == 0
    with open("out.jsonl") as file:
        found = [json.loads(line)["predicted"] for line in file]
    return [row and [(e["text"], e["label"], e["probability"]) for e in row] for row in found]


def expected(tagger, corpus):
    return [
        [(e.text, e.label, pytest.approx(e.probability, abs=1e-4)) for e in row]
        for row in tagger.entities_batch(corpus)
    ]


@pytest.mark.parametrize("size, threads", [(7, 1), (150, 2), (700, 1), (1 << 17, 1)])
@pytest.mark.parametrize("name", [*FILES, "a.parquet"])
def test_every_format_and_block_size_gives_the_same(tagger, name, size, threads, monkeypatch):
    wanted = expected(tagger, crfc.Corpus(ROWS, documents=STARTS))
    assert wanted != expected(tagger, ROWS)
    assert wanted == expected(tagger, crfc.read(written(name), label_column=None))
    monkeypatch.setattr("crfc.corpus.text.READ_SIZE", size)
    monkeypatch.setattr("crfc.formats.streams.PART_SIZE", max(size, 400 * (name == "tokens.csv")))
    monkeypatch.setattr("crfc.formats.blocks.ROW_SIZE", 2**21 // size // 64)
    assert tagged(name, "--threads", threads) == wanted


@pytest.mark.parametrize("size", [7, 150, 700])
@pytest.mark.parametrize("name", ["a.conll", "tight.conll", "newdoc.conll", "a.conllu"])
def test_lines_are_filled_in_alike_however_they_are_cut(tagger, folder, name, size, monkeypatch):
    assert main(["tag", "model", written(name), "-o", f"whole-{name}"]) == 0
    monkeypatch.setattr("crfc.corpus.text.READ_SIZE", size)
    assert main(["tag", "model", name, "-o", f"cut-{name}"]) == 0
    text = (folder / f"cut-{name}").read_text()
    assert text == (folder / f"whole-{name}").read_text()
    rows = [line.split("\t") for line in text.split("\n") if "\t" in line and line[0] != "-"]
    labels = tagger.tag_batch(crfc.Corpus(ROWS, documents=STARTS))
    assert [row[3 if name == "a.conllu" else -1] for row in rows] == [*(*each for each in labels)]


def test_a_document_ends_with_its_file(tagger, monkeypatch):
    monkeypatch.setattr("crfc.corpus.text.READ_SIZE", 300)
    names = [written("a.jsonl"), "a.jsonl", written("a.conll")]
    assert tagged(*names) == expected(tagger, crfc.Corpus(ROWS, documents=STARTS)) * 3
    assert main(["tag", "model", *names, "-o", "out.csv"]) == 0
    with open("out.csv", encoding="utf-8-sig") as file:
        assert [int(row["id"]) for row in csv.DictReader(file)] == [*range(1, 127)]


@pytest.mark.parametrize("size", [40, 1 << 17])
@pytest.mark.parametrize(
    "bad", ["{", '{"other": 1}', json.dumps({"doc_id": "d03", "tokens": ROWS[3] * 3})]
)
def test_a_bad_record_is_no_context_and_parts_nothing(
    tagger, folder, bad, size, monkeypatch, capfd
):
    monkeypatch.setattr("crfc.formats.streams.PART_SIZE", size)
    lines = FILES["a.jsonl"].splitlines()
    (folder / "bad.jsonl").write_text("\n".join([*lines[:4], bad, *lines[4:]]))
    wanted = expected(tagger, crfc.Corpus(ROWS, documents=STARTS))
    flags = ["bad.jsonl", "--max-length", "9"]
    assert tagged(*flags, "--bad-rows", "skip") == [*wanted[:4], None, *wanted[4:]]
    capfd.readouterr()
    assert main(["tag", "model", *flags]) != 0
    output, errors = capfd.readouterr()
    assert output.splitlines() == (folder / "out.jsonl").read_text().splitlines()[:4]
    assert "bad.jsonl, line 5" in errors


def test_a_bad_sentence_still_opens_its_document(tagger, folder):
    rows = [["too\tmany\tcells", *row] if k == 6 else row for k, row in enumerate(ROWS)]
    (folder / "bad.conll").write_text(lines_of("# newdoc\n", column_row, rows))
    corpus = crfc.Corpus(ROWS[:6] + ROWS[7:], documents=[k - (k > 6) for k in STARTS])
    found = tagged("bad.conll", "--bad-rows", "skip")
    assert [row for row in found if row is not None] == expected(tagger, corpus)


def test_few_rows_are_held_and_none_of_an_unmarked_file(folder, monkeypatch):
    jobs, work = [], DocumentFileTagger.work
    monkeypatch.setattr(DocumentFileTagger, "work", lambda s, job: work(s, jobs.append(job) or job))
    monkeypatch.setattr("crfc.corpus.text.READ_SIZE", 100)
    plain = lines_of("", column_row) + "\n"
    (folder / "long.conll").write_text("-DOCSTART- O\n\n" + plain * 60)
    tagged("long.conll")
    assert max(sum(piece.size for piece in run.pieces) for run in jobs[1:]) == 6
    jobs.clear()
    (folder / "plain.conll").write_text(plain)
    tagged("plain.conll")
    assert not any(hasattr(job, "pieces") for job in jobs)


@pytest.mark.skipif(os.name == "nt", reason="uses POSIX pipes")
def test_a_pipe_is_answered_as_each_document_ends():
    command = [sys.executable, "-P", "-m", "crfc", "tag", "model", "--format", "columns"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        for text, lines in ("a\nb\n\n", 3), ("-DOCSTART-\n\nc\n\nd\n\n-DOCSTART-\n\ne\n\n", 6):
            process.stdin.write(text)
            process.stdin.flush()
            answer = "".join(process.stdout.readline() for _ in range(lines))
            assert answer.split()[::2] == text.split()[: lines // 2 + lines % 2]
        process.stdin.close()
        assert process.stdout.read().split()[-2] == "e"


@pytest.mark.parametrize("names", [("b.jsonl", "c.conll"), ("b.conll", "c.csv", "d.jsonl")])
def test_conversion_keeps_the_contexts(tagger, names):
    for source, target in pairwise([written("a.conll"), *names]):
        assert main(["convert", source, "-o", target]) == 0
        assert crfc.read(target).document_offsets.tolist() == [0, 1, 2, *STARTS, 42]


@pytest.mark.parametrize("target", ["b.conll", "b.jsonl"])
def test_conversion_does_not_run_a_document_into_the_next_file(folder, target):
    (folder / "plain.conll").write_text(lines_of("", column_row))
    assert main(["convert", written("a.conll"), "plain.conll", "-o", target]) == 0
    assert crfc.read(target).document_offsets.tolist() == [0, 1, 2, *STARTS, *range(42, 85)]


def test_a_document_field_may_first_appear_late(monkeypatch, folder):
    monkeypatch.setattr("crfc.formats.annotations.records.SAMPLE_RECORDS", 1)
    lone = json.dumps({"tokens": ["word" * 100] * 100}) + "\n"
    (folder / "late.jsonl").write_text(lone * 40 + FILES["a.jsonl"])
    offsets = crfc.read("late.jsonl", label_column=None).document_offsets
    assert (offsets[43:] - 40).tolist() == [*STARTS, 42]


def test_every_way_of_scoring_reads_the_documents(tagger, folder, capfd):
    corpus = made_up_documents(20, 1)
    corpus.write("gold.conll")
    assert crfc.evaluate(tagger, corpus.sequences, corpus.labels).f1 < 0.85
    assert main(["eval", "model", "gold.conll", "gold.conll", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["f1"] == crfc.evaluate(tagger, corpus).f1 == 1
    assert "100.0" in str(tagger.save("small", dev="gold.conll"))
    for part in (*corpus.split(0.5, 0.5), corpus[3:30]):
        assert tagger.tag_batch(part) == part.labels
    tuning = crfc.tune(made_up_documents(90, 2), l1=[0.1], l2=[0.1], threads=1)
    assert tuning.trials[0].score > 0.9
