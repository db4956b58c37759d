import json
import os
import struct
from pathlib import Path

import numpy as np
import pytest
import xxhash

import crfc
from support import EDGE_TEMPLATE, TEMPLATE, toy_data

GOLDEN = Path(__file__).with_name("golden")
ROWS = toy_data(1, seed=5, longest=30)[0][0]


@pytest.fixture(scope="module")
def tagger():
    return crfc.train(toy_data(labels=tuple("ACDFGHJK")), template=EDGE_TEMPLATE, l1=0.2)


def resealed(data):
    """A file that was damaged before its checksum was taken."""
    return (
        bytes(data[:24]) + struct.pack("<Q", xxhash.xxh3_64_intdigest(data[32:])) + bytes(data[32:])
    )


def test_round_trips(tagger, tmp_path):
    tagger.save(path := tmp_path / "肺.crfc")
    for source, mapped in [
        (path, False),
        (str(path), True),
        (path.read_bytes(), False),
        (bytearray(path.read_bytes()), False),
    ]:
        loaded = crfc.Tagger.load(source, mmap=mapped)
        np.testing.assert_array_equal(loaded.marginals(ROWS), tagger.marginals(ROWS))
        assert loaded.to_bytes() == path.read_bytes()
    assert os.listdir(tmp_path) == ["肺.crfc"]


def test_names_can_be_left_out(tagger):
    assert b"U0:w3" in tagger.to_bytes()
    assert b"w3" not in tagger.to_bytes(names=False)
    nameless = crfc.Tagger.load(tagger.to_bytes(names=False))
    np.testing.assert_array_equal(nameless.marginals(ROWS), tagger.marginals(ROWS))
    with pytest.raises(crfc.ModelError, match="without the names"):
        nameless.attributes()


def test_size_follows_the_non_zero_weights():
    data = toy_data(400, labels=[f"y{n}" for n in range(40)], words=300)
    sparse, dense = (crfc.train(data, template=TEMPLATE, l1=l1) for l1 in (0.7, 0))
    nonzero = sum(len(sparse.weights(name)) for name in sparse.attributes())
    assert 0 < nonzero < dense.training.weights / 10
    assert len(sparse.to_bytes()) < 10_000 + 40 * nonzero < len(dense.to_bytes()) * 0.6


def test_truncated_damaged_newer_and_foreign_files(tagger, tmp_path):
    data = tagger.to_bytes()
    cases = [(data[:size], "truncated") for size in (1, 31, 32, 500, len(data) - 1)]
    cases += [
        (data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :], "damaged")
        for at in (25, 40, len(data) - 99)
    ]
    cases += [(data + b"\0", "damaged"), (data[:8] + b"\3" + data[9:], "version 3.*upgrade")]
    for content, message in [*cases, (b"", "empty"), (b"U0:%x[0,0]\n" * 9, "not a crfc model")]:
        (tmp_path / "bad").write_bytes(content)
        for source, mapped in [
            (content, False),
            (tmp_path / "bad", False),
            (tmp_path / "bad", True),
        ]:
            with pytest.raises(crfc.ModelError, match=message):
                crfc.Tagger.load(source, mmap=mapped)
    with pytest.raises(FileNotFoundError):
        crfc.Tagger.load(tmp_path / "missing")


def golden(name):
    """What the release that wrote this file made of one sequence."""
    version, case = name.split("-")
    return json.loads((GOLDEN / f"{version}.json").read_text())[case]


@pytest.mark.parametrize(
    "name",
    ["v1-text", "v1-edges", "v1-quantised", "v1-packed", "v2-words", "v2-packed", "v2-thorough"],
)
def test_any_resealed_damage_is_refused_or_harmless(name):
    data, random, refused = (GOLDEN / f"{name}.crfc").read_bytes(), np.random.default_rng(0), 0
    sequence = golden(name)["sequence"]
    header_end = 32 + struct.unpack_from("<I", data, 12)[0]
    for trial in range(600):
        damaged = bytearray(data)
        at = random.integers(32, header_end if trial % 2 else len(data))
        damaged[at] = random.choice([*b'019-"[', 0, 0x7F, 0xFF])
        try:
            loaded = crfc.Tagger.load(resealed(damaged))
        except crfc.ModelError:
            refused += 1
            continue
        try:
            assert len(loaded.tag(sequence)) == len(loaded.marginals(sequence)) > 0
        except crfc.Error:
            refused += 1
    assert 200 < refused < 600


@pytest.mark.parametrize("name", sorted({p.stem for p in GOLDEN.glob("*.crfc")} - {"v1-layers"}))
def test_every_version_still_opens(name):
    expected, path = golden(name), GOLDEN / f"{name}.crfc"
    tagger, sequence = crfc.Tagger.load(path), expected["sequence"]
    sequence = crfc.WithVectors(sequence, expected["vectors"]) if "vectors" in name else sequence
    assert tagger.to_bytes()[:12] == path.read_bytes()[:12]  # the same version
    assert tagger.tag(sequence) == expected["labels"]
    np.testing.assert_allclose(tagger.marginals(sequence), expected["marginals"], atol=1e-4)
    if "probabilities" in expected:
        found = [entity.probability for entity in tagger.entities(sequence)]
        np.testing.assert_allclose(found, expected["probabilities"], atol=1e-4)


def test_a_failed_save_keeps_the_old_model(tagger, tmp_path, monkeypatch):
    (path := tmp_path / "model").write_bytes(b"old")
    path.chmod(0o600)

    def full_disk(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", full_disk)
        tagger.save(path)
    assert (os.listdir(tmp_path), path.read_bytes()) == (["model"], b"old")
    tagger.save(path)
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(FileNotFoundError):
        tagger.save(tmp_path / "nowhere" / "model")
