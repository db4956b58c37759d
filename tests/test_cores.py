"""How many threads crfc takes when it is given no number."""

import os
import threading

import pytest

import crfc
from crfc import _cores, pycrfsuite
from crfc._cores import available_cores, cpu_quota
from crfc.cli import main
from support import TEMPLATE, toy_data, write_columns


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    monkeypatch.setattr(_cores, "cpu_quota", lambda: None)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)


@pytest.mark.parametrize(
    ("value", "expected"),
    [("1", 1), (" 3 ", 3), ("4,2", 4), ("+02, 1", 2), ("64", 8)]
    + [(junk, 8) for junk in ("", "0", "-2", "auto", "2.5", "2x", "2,", "2,0", "٢", "9" * 5000)],
    ids=lambda value: str(value)[:9],
)
def test_omp_num_threads_is_read_as_openmp_reads_it(eight_cores, monkeypatch, value, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", value)
    assert available_cores() == expected


def test_the_tightest_limit_wins(eight_cores, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "5")
    for quota, expected in ((3, 3), (6, 5)):
        monkeypatch.setattr(_cores, "cpu_quota", lambda quota=quota: quota)
        assert available_cores() == expected


V2, V1 = "cgroup2 cgroup2 rw,nsdelegate", "cgroup cgroup rw,cpu,cpuacct"


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": "100000"}


@pytest.mark.parametrize(
    ("cgroups", "root", "file_system", "files", "expected"),
    [
        ("0::/", "/", V2, {"cpu.max": "200000 100000"}, 2),
        ("0::/", "/", V2, {"cpu.max": "150000 100000"}, 2),
        ("0::/", "/", V2, {"cpu.max": "1000 50000"}, 1),
        ("0::/", "/", V2, {"cpu.max": "max 100000"}, None),
        ("0::/", "/", V2, {"cpu.max": "junk"}, None),
        ("0::/a/b", "/", V2, {"a/b/cpu.max": "max 9", "a/cpu.max": "27 9", "c/cpu.max": "1 9"}, 3),
        ("0::/a/b:c", "/", V2, {"a/b:c/cpu.max": "18 9", "a/cpu.max": "27 9"}, 2),
        ("0::/../other", "/", V2, {"cpu.max": "1 9"}, None),
        ("3:cpuset:/c\n2:cpu,cpuacct:/a/b", "/", V1, v1("a/b", "-1") | v1("a", "400000"), 4),
        ("3:cpuset:/c\n2:cpu,cpuacct:/\n0::/c", "/", V1, v1(".", "-1") | v1("c", "1000"), None),
        ("2:cpu,cpuacct:/docker/1f", "/docker/1f", V1, v1(".", "300000"), 3),
        ("2:cpu,cpuacct:/docker/1f/job", "/docker/1f", V1, v1("job", "50000"), 1),
        ("2:cpu,cpuacct:/", "/docker/1f", V1, v1(".", "300000"), 3),
    ],
)
def test_cpu_quotas(tmp_path, cgroups, root, file_system, files, expected):
    mounted = tmp_path / "control groups"
    for name, content in files.items():
        (mounted / name).parent.mkdir(parents=True, exist_ok=True)
        (mounted / name).write_text(f"{content}\n")
    point = str(mounted).replace(" ", r"\040")
    (tmp_path / "cgroup").write_text(f"{cgroups}\n")
    (tmp_path / "mountinfo").write_text(
        "27 1 254:0 / / rw shared:1 - ext4 /dev/vda rw\n"
        f"37 36 0:33 {root} {point} rw,relatime shared:9 - {file_system}\n"
    )
    assert cpu_quota(str(tmp_path)) == expected


def test_a_system_without_cgroups_has_no_quota(tmp_path):
    assert cpu_quota(str(tmp_path)) is None


@pytest.mark.parametrize("limit", [1, 2])
def test_every_default_heeds_the_limit(eight_cores, monkeypatch, tmp_path, limit):
    monkeypatch.setenv("OMP_NUM_THREADS", str(limit))
    monkeypatch.chdir(tmp_path)
    rows, labels = toy_data(3000)
    write_columns(tmp_path / "data", rows, labels)
    (tmp_path / "template").write_text(TEMPLATE)
    tagger = crfc.train(rows, labels, template=TEMPLATE, max_passes=1, threads=1)
    trainer = pycrfsuite.Trainer(params={"max_iterations": 1}, verbose=False)
    trainer.threads = None
    for tokens, tags in zip(rows, labels, strict=True):
        trainer.append(tokens, tags)
    started, start = [], threading.Thread.start
    monkeypatch.setattr(threading.Thread, "start", lambda self: (started.append(self), start(self)))
    counts = []
    for job in (
        lambda: crfc.train(rows, labels, template=TEMPLATE, max_passes=1),
        lambda: tagger.tag_batch(rows, threads=None),
        lambda: trainer.train(""),
        lambda: main(["crf_learn", "-m1", "template", "data", "model"]),
    ):
        started.clear()
        job()
        counts.append(sum(thread.name.startswith("crfc_") for thread in started))
    assert max(counts) == 0 if limit == 1 else 0 < max(counts) <= limit
