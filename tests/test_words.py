"""`words`, `words_batch` and `crfc tag --to words`."""

import json

import numpy as np
import pytest

import crfc
from crfc.cli import main
from crfc.inference.chain import Chain

VOCABULARY = ["我们", "喜欢", "的", "自然语言", "处理", "和", "𠮷野家", "。"]


def sentences(count, seed):
    random = np.random.default_rng(seed)
    return [random.choice(VOCABULARY, random.integers(1, 9)).tolist() for _ in range(count)]


def trained(scheme, **options):
    def tags(word):
        kind = f"-{'nv'[len(word) % 2]}" * (scheme == "typed")
        roles = "S" if len(word) == 1 else "B" + "M" * (len(word) - 2) + "E"
        return [role + kind for role in ("B" + "I" * len(word[1:]) if scheme == "BI" else roles)]

    rows = sentences(80, 0)
    labels = [[*(*tags(word) for word in row)] for row in rows]
    return crfc.train([list("".join(row)) for row in rows], labels, threads=1, **options)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("words")
    (folder / "train.txt").write_text("".join(" ".join(row) + "\n" for row in sentences(80, 0)))
    crfc.train(crfc.read(folder / "train.txt", format="segmented"), threads=1).save(folder / "m")
    return folder / "m"


@pytest.mark.parametrize("scheme", ["BMES", "BI", "typed"])
def test_each_kind_of_segmenter_gives_the_words(scheme):
    tagger, rows = trained(scheme), [*sentences(20, 1), []]
    texts = list(map("".join, rows))
    assert tagger.words_batch(texts) == tagger.words_batch(texts, 2) == rows
    assert list(map(tagger.words, texts)) == tagger.words_batch(map(list, texts)) == rows


def test_spaces_are_no_words_and_nothing_else_is_lost(model):
    tagger = crfc.Tagger.load(model)
    assert tagger.words(" 我们喜欢\r\n\n处理\u3000的\t") == ["我们", "喜欢", "处理", "的"]
    assert tagger.words(" \n") == tagger.words("") == tagger.words_batch([]) == []
    text = "自然 语言 abc def\ud800😀"
    assert "".join(tagger.words(text)) == "".join(text.split())


def test_words_need_no_probabilities(model, monkeypatch):
    tagger, texts = crfc.Tagger.load(model), ["".join(row)[::-1] for row in sentences(20, 2)]
    expected = [[entity.text for entity in row] for row in tagger.entities_batch(texts)]
    monkeypatch.delattr(Chain, "candidates")
    assert tagger.words_batch(texts) == expected


def test_a_word_of_several_syllables_keeps_its_spaces(tmp_path, capfd):
    tagger = crfc.train([["tôi", "ở", "Hà", "Nội"]] * 9, [["B-W", "B-W", "B-W", "I-W"]] * 9)
    assert tagger.words("tôi ở  Hà Nội") == ["tôi", "ở", "Hà Nội"]
    tagger.save(tmp_path / "m")
    (tmp_path / "in.txt").write_text("tôi ở Hà Nội\n")
    assert main(["tag", str(tmp_path / "m"), str(tmp_path / "in.txt"), "--to", "words"]) == 0
    assert capfd.readouterr().out == "tôi ở Hà_Nội\n"


@pytest.mark.parametrize("labels", [["B-PER", "O"], ["NOUN", "VERB"]])
def test_other_models_are_refused(labels, tmp_path, capfd):
    tagger = crfc.train([["Ann", "runs"]], [labels])
    for call in (lambda: tagger.words("Ann runs"), lambda: tagger.words_batch([])):
        with pytest.raises(crfc.Error, match="no segmentation model"):
            call()
    tagger.save(tmp_path / "m")
    assert main(["tag", str(tmp_path / "m"), "--to", "words"]) == 1
    assert "no segmentation model" in capfd.readouterr().err


def test_the_command_writes_a_line_for_each_row(model, tmp_path, capfd):
    texts = ["我们喜欢\n处理", None, "", "的\ud800", "𠮷野家的"]
    path = tmp_path / "in.jsonl"
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    command = ["tag", str(model), str(path), "--to", "words"]
    assert main([*command, "--bad-rows", "skip"]) == 0
    assert capfd.readouterr().out == "我们 喜欢 处理\n\n\n\n𠮷野家 的\n"
    assert main(command) == 1
    assert "line 4: a text file cannot hold" in capfd.readouterr().err
    assert main([*command, "--layer", "0"]) == 1
    source = str(model.parent / "train.txt")
    assert (
        main(["convert", source, "--format", "words", "--to", "words", "-o", str(path) + "2"]) == 0
    )
