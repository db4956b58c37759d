"""Real Spark in local mode, and the manual's Dask recipe on a real LocalCluster."""

import os
import re
import shutil
import subprocess
import sys

import pytest

import crfc
from support import EXAMPLES, ROOT

TEXTS = [*crfc.read(EXAMPLES / "medical.jsonl").sequences, "", None]
ROWS = crfc.read(EXAMPLES / "chunks.txt").sequences
SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    # In so short a run, Java's optimising compiler costs more than it saves.
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "4",
}


@pytest.fixture(scope="module")
def spark():
    sql = pytest.importorskip("pyspark.sql")
    if not shutil.which("java"):
        pytest.skip("Spark needs Java")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with sql.SparkSession.builder.config(map=SETTINGS).getOrCreate() as session:
            yield session


@pytest.fixture(scope="module")
def medical():
    return crfc.train(EXAMPLES / "medical.jsonl")


def recipe(name):
    """The manual's block that begins with this comment."""
    page = (ROOT / "docs" / "batch.md").read_text("utf-8")
    return re.search(rf"^```py\n(# {name}\n.*?)^```", page, re.MULTILINE | re.DOTALL)[1]


def test_entities_equal_serial_ones(spark, medical):
    from crfc.spark import with_entities

    frame = spark.createDataFrame(enumerate(TEXTS), "id int, text string")
    rows = with_entities(frame, medical, "text").collect()
    assert [(row.id, row.text) for row in rows] == list(enumerate(TEXTS))
    assert [row.entities and list(map(tuple, row.entities)) for row in rows] == [
        None if text is None else medical.entities(text) for text in TEXTS
    ]


def test_labels_from_several_columns(spark):
    from crfc.spark import with_labels

    tagger = crfc.train(EXAMPLES / "chunks.txt", template=EXAMPLES / "chunks.template")
    data = [[list(column) for column in zip(*rows, strict=True)] for rows in ROWS]
    frame = spark.createDataFrame(data, "words array<string>, tags array<string>")
    rows = with_labels(frame, tagger, "words", frame.tags, name="chunks").collect()
    assert [row.chunks for row in rows] == tagger.tag_batch(ROWS)
    with pytest.raises(crfc.DataError, match="at least 2 strings"):  # before any job runs
        with_labels(frame, tagger, "words")


def test_a_bad_row_fails_the_job_or_costs_one_row(spark, medical):
    from pyspark.errors import PythonException

    from crfc.spark import with_labels

    data = [["咳嗽".encode()], [b"\xed\xa0\x80"], [b"a" * 10**6], [None], [b"a"]]
    frame = spark.createDataFrame(data, "raw binary").selectExpr("cast(raw as string) text")
    tagged = with_labels(frame, medical, "text", errors="cause").select("labels", "cause")
    labels, causes = zip(*tagged.collect(), strict=True)
    assert labels == (medical.tag("咳嗽"), None, None, None, ["O"])
    assert [c and c[:12] for c in causes] == [None, "this is not ", "its length o", None, None]
    plan = tagged._jdf.queryExecution().executedPlan().toString()
    assert plan.count("crfc_tag(") == 1  # one call serves both columns
    with pytest.raises(PythonException, match="errors= would show which"):
        with_labels(frame, medical, "text").collect()


def test_a_worker_loads_a_model_once(spark, medical, tmp_path):
    from crfc.spark import with_labels

    def load(data, log=tmp_path / "loads"):
        with open(log, "a") as file:
            print(os.getpid(), file=file)
        return crfc.Tagger.load(data)

    from pyspark import cloudpickle

    class Counted(crfc.Tagger):
        def __reduce_ex__(self, protocol):
            call = type("Call", (), {"__reduce__": lambda _: (load, (self.to_bytes(),))})()
            return cloudpickle.loads, (cloudpickle.dumps(call),)

    tagger = Counted.load(medical.adjusted(bias={"O": 1}).to_bytes())
    frame = spark.range(24, numPartitions=8).selectExpr("string(id) text")
    for _ in range(2):
        assert len(with_labels(frame, tagger, "text").collect()) == 24
        with_labels(frame, medical, "text").collect()
    loads = (tmp_path / "loads").read_text().split()
    assert 0 < len(loads) == len(set(loads)) < 8


def run_recipe(name, folder, medical):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    medical.save(folder / "medical.crfc")
    (folder / "notes").mkdir()
    table = pa.table({"id": range(len(TEXTS)), "text": TEXTS})
    for start in range(0, len(TEXTS), 12):
        pq.write_table(table[start : start + 12], folder / "notes" / f"{start}.parquet")
    yield recipe(name)
    found = pq.read_table(folder / "tagged").sort_by("id")
    assert found["entities"].to_pylist() == medical.entities_arrow(table["text"]).to_pylist()


def test_the_spark_recipe(spark, medical, tmp_path):
    for code in run_recipe("Spark", tmp_path, medical):
        exec(re.sub(r'"(notes|tagged|medical.crfc)"', rf'"{tmp_path.as_posix()}/\1"', code), {})


@pytest.mark.parametrize(("name", "needs"), [("Arrow", "polars"), ("Dask", "distributed")])
def test_the_other_recipes(medical, tmp_path, name, needs):
    pytest.importorskip(needs)
    for code in run_recipe(name, tmp_path, medical):
        (tmp_path / "job.py").write_text(code, "utf-8")
        subprocess.run([sys.executable, "job.py"], cwd=tmp_path, check=True, timeout=400)


def test_spark_sees_the_column_that_the_command_adds(spark, medical, tmp_path):
    from crfc.cli import main

    medical.save(tmp_path / "model")
    frame = spark.sql("select '咳嗽' text, timestamp'9999-12-31 01:02:03.456789' at")
    frame.write.parquet(str(tmp_path / "in"))
    (part,) = (tmp_path / "in").glob("*.parquet")
    assert main(["tag", str(tmp_path / "model"), str(part), "-o", str(tmp_path / "o.parquet")]) == 0
    tagged = spark.read.parquet(str(tmp_path / "o.parquet"))
    assert tagged.dtypes[:2] == frame.dtypes
    assert tagged.selectExpr("string(at)", "predicted[0].text").first() == (
        "9999-12-31 01:02:03.456789",
        "咳嗽",
    )
