"""A preset as a value, and what a new source of features must do."""

from dataclasses import dataclass

import numpy as np
import pytest

import crfc
from _crfc.text.cells import pack_rows
from crfc.features import pipeline
from crfc.features.sources import COLUMN_SOURCES
from crfc.features.sources.base import ColumnSource
from crfc.features.stored import Stored
from crfc.storage import reading
from support import EXAMPLES, run_crfc


@pytest.mark.parametrize("name", ["medical.jsonl", "nested.jsonl", "chunks.txt"])
def test_a_printed_template_trains_the_same_model(name, tmp_path):
    tagger = crfc.train(EXAMPLES / name)
    tagger.save(tmp_path / "model")
    printed = run_crfc("inspect", tmp_path / "model", "--template").stdout
    (tmp_path / "template").write_text("\ufeff" + printed, newline="\r\n")
    assert (
        crfc.train(EXAMPLES / name, template=tmp_path / "template").to_bytes() == tagger.to_bytes()
    )
    preset = tagger.training.preset
    assert crfc.train(EXAMPLES / name, preset=preset.upper()).to_bytes() == tagger.to_bytes()


def test_a_preset_beside_a_template_keeps_its_settings():
    data, template = EXAMPLES / "chunks.txt", "U0:%x[0,0]\nB"
    both = crfc.train(data, template=template, preset="pos")
    assert (both.training.l1, both.training.l2) == (0.07, 0.15)
    assert all(name.startswith(("U0:", "dict:")) for name in both.attributes())
    assert crfc.train(data, template=f"#preset pos\n{template}").to_bytes() == both.to_bytes()
    with pytest.raises(crfc.Error, match="the template asks for pos"):
        crfc.train(data, template=f"#preset pos\n{template}", preset="word-ner")
    with pytest.raises(crfc.TemplateError, match="names no preset"):
        crfc.train(data, template=f"#preset nope\n{template}")


@dataclass(frozen=True)
class Initials(ColumnSource):
    kind, crfpp_obstacle = "initials", "it has initials"
    length: int

    @classmethod
    def fit(cls, cells, features, spec, old):
        return cls(min(map(len, cells.distinct(0)[0])))

    def transform(self, cells):
        rows = map(cells.rows, range(cells.sequences))
        return pack_rows([[word[: self.length] for (word,) in each] for each in rows], 1, True)

    def store(self):
        return Stored({}, {"length": np.array([self.length], np.int32)})

    @classmethod
    def load(cls, header, arrays, features):
        return cls(int(arrays.array("length", "<i4")[0]))


def test_a_source_needs_only_its_line_in_the_registry(monkeypatch):
    with monkeypatch.context() as patch:
        for module in (pipeline, reading):
            patch.setattr(module, "COLUMN_SOURCES", (*COLUMN_SOURCES, Initials))
        data = crfc.train([["ab", "cde"]], [["x", "y"]], template="U:%x[0,0]").to_bytes()
        tagger = crfc.Tagger.load(data)
    assert sorted(tagger.attributes()) == ["U:ab", "U:cd"]
    assert tagger.tag(["cdz", "abz"]) == ["y", "x"] and tagger.unknown_rate(["abc"]) == 0
    with pytest.raises(crfc.ModelError, match="new kind, 'initials'; upgrade"):
        crfc.Tagger.load(data)
