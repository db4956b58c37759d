"""Other tools' models, with those tools as the oracles."""

import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
from peers import crf_learn, crfpp_tagged, crfsuite_model, wapiti, wapiti_file, wapiti_tagged, write

import crfc
from crfc.cli import main
from support import EDGE_TEMPLATE, TEMPLATE, toy_data

BIO = ("O", "B-X", "I-X", "B-Y", "I-Y")
WORDS = ["The", "ÉTÉ", "肺炎", "a-1", "12", "Ωx", "...", "naïve", "McD", "x\x1cy", "_x-1", "9.5%"]


def worded(count, seed=0, words=WORDS, labels=BIO):
    """Toy data with awkward tokens."""
    sequences, answers = toy_data(count, labels, seed, 9, len(words))
    return [[(words[int(w[1:])], p) for w, p in rows] for rows in sequences], answers


def chunks(labels):
    """As conlleval reads them: a stray I opens one."""
    found = []
    for t, label in enumerate(labels):
        if label[0] == "I" and t and labels[t - 1][2:] == label[2:]:
            found[-1] = (found[-1][0], t + 1, label[2:])
        elif label != "O":
            found.append((t, t + 1, label[2:]))
    return found


def check_like_our_own(tagger, sequences, answers):
    """It survives saving and pickling, and training can go on from it."""
    tagged = tagger.tag_batch(sequences)
    for copy in (crfc.Tagger.load(tagger.to_bytes()), pickle.loads(pickle.dumps(tagger))):
        assert copy.tag_batch(sequences) == tagged
        assert copy.to_bytes() == tagger.to_bytes()
    for entities, labels in zip(tagger.entities_batch(sequences), tagged, strict=True):
        assert [entity[:3] for entity in entities] == chunks(labels)
    assert tagger.explain(sequences[0])[0].label == tagged[0][0]
    return crfc.train(sequences, answers, init=tagger)


def test_crfsuite(tmp_path):
    sequences, answers = worded(80)
    sequences = [
        [{"w": word, "new\nline": {"p": tag}, "n": len(word) / 3} for word, tag in rows]
        for rows in sequences
    ]
    peer = crfsuite_model(tmp_path / "model", sequences[:60], answers[:60], c2=0.5)
    tagger = crfc.Tagger.load(tmp_path / "model")
    assert tagger.labels == peer.labels()
    for sequence in sequences:
        assert tagger.tag(sequence) == (labels := peer.tag(sequence))
        assert tagger.probability(sequence, labels) == pytest.approx(peer.probability(labels), 1e-4)
        theirs = [[peer.marginal(y, t) for y in tagger.labels] for t in range(len(sequence))]
        np.testing.assert_allclose(tagger.marginals(sequence), theirs, atol=1e-5)
    warm = check_like_our_own(tagger, sequences, answers).training
    cold = crfc.train(sequences, answers).training
    assert warm.objective == pytest.approx(cold.objective, 2e-3)
    assert warm.history[0].objective < 1.5 * cold.objective


def test_crfsuite_without_any_weight(tmp_path):
    peer = crfsuite_model(tmp_path / "model", [[["a"], ["b"]]], [["X", "Y"]], c1=100)
    assert crfc.Tagger.load(tmp_path / "model").tag([["a"], ["b"]]) == peer.tag([["a"], ["b"]])


@pytest.mark.parametrize(
    ("template", "flags", "encoding"),
    [
        (TEMPLATE, [], "utf-8"),
        (EDGE_TEMPLATE + "U%x[-8,0]\nU%x[2,0]\nU\nB\n", ["-f", 2, "-c", 4], "gb18030"),
        ("U0:%x[0,0]\r\nU0:%x[,1] # 注\r\n u:%x[1,0]\n*\nU2:%x[1,0]  \nB\r\nB\r\nB2", [], "utf-8"),
        (EDGE_TEMPLATE, ["-a", "CRF-L1"], "utf-8"),
        ("U:%x[0,1]", ["-a", "MIRA", "-m", 5], "utf-8"),
    ],
)
def test_crfpp(tmp_path, template, flags, encoding):
    sequences, answers = worded(120, labels=(*BIO[:3], "B-病", "I-病"))
    train = write(tmp_path / "train", sequences[:80], answers[:80], encoding)
    model = crf_learn(template.encode(encoding), train, "-t", *flags)
    test = write(tmp_path / "test", sequences, answers, encoding)
    expected = crfpp_tagged(model, test, encoding)
    text = Path(f"{model}.txt").read_bytes()
    on_windows = b"\xef\xbb\xbf" + text[:-1].replace(b"\n", b"\r\n")
    for source in (model, text, on_windows):
        tagger = crfc.Tagger.load(source, encoding=encoding)
        for rows, (labels, probability, marginals) in zip(sequences, expected, strict=True):
            np.testing.assert_allclose(tagger.marginals(rows), marginals, atol=1e-5)
            assert tagger.probability(rows, labels) == pytest.approx(probability, abs=1e-5)
            assert tagger.tag(rows) == labels
    warm = check_like_our_own(tagger, sequences, answers)
    assert {*tagger.attributes()} <= {*warm.attributes(), "B\r", "B2"}
    if encoding != "utf-8":
        with pytest.raises(crfc.ModelError, match="model: the model's text is not utf-8; name"):
            crfc.Tagger.load(model)


PATTERNS = r"""
*  # a bias and the transitions
U:w=%x[ 0,0]
u:l=%X[-1,0]/%X[+1,0]
U:far=%x[-7,1]/%x[6,1]
*:pre=%m[0,0,"^.?.?"]
U:suf=%M[-1,0,".?.?$"]
U:short=%m[0,0,"\a*\d"]
B:p=%x[0,1]/%t[1,0,"\d"]
U:classes=%t[0,0,"\u"]%t[-1,0,"^\p"]%t[0,0,"\s"]%t[2,0,"\W$"]%T[0,0,"^\l*$"]%t[0,0,"炎?$"]
U:at=%x[@1,1]/%X[@-1,0]/%m[@4,0,".$"]/%x[@-9,1]/%x[@0,1]
b
"""


@pytest.mark.parametrize(
    ("patterns", "flags"),
    [
        (PATTERNS, ["-1", 0, "-2", 1]),
        (PATTERNS, ["-c"]),
        (TEMPLATE + "*\nb\n", []),
        (PATTERNS, ["-T", "maxent"]),
        ("u:%x[0,0]\nu1:%x[-1,1]", ["-T", "memm"]),
        ("u:%x[0,0]\n*:%x[0,1]\nb", ["--me"]),
        (None, []),
        (None, ["--me"]),
    ],
)
def test_wapiti(tmp_path, patterns, flags):
    sequences, answers = worded(120)
    if patterns is None:
        sequences = [[(f"u{word}", f"*{tag}", "b") for word, tag in rows] for rows in sequences]
    train, model = write(tmp_path / "train", sequences[:80], answers[:80]), tmp_path / "model"
    if patterns:
        (tmp_path / "patterns").write_text(patterns, "utf-8")
        flags = [*flags, "-p", tmp_path / "patterns"]
    wapiti("train", "-i", 15, *flags, train, model)
    test, tagger = write(tmp_path / "test", sequences, None), crfc.Tagger.load(model)
    found = [label for labels in tagger.tag_batch(sequences) for label in labels]
    assert found == wapiti_tagged(model, test)[0]
    if "memm" not in flags:  # for which Wapiti prints no marginals
        marginals = np.concatenate([tagger.marginals(rows).max(axis=1) for rows in sequences])
        np.testing.assert_allclose(marginals, wapiti_tagged(model, test, "-p")[1], atol=1e-5)
    check_like_our_own(tagger, sequences, answers)
    assert crfc.Tagger.load(model.read_bytes().replace(b"\n", b"\r\n")).to_bytes() == (
        tagger.to_bytes()
    )


def test_older_wapiti_files_and_decimal_weights():
    weights = ["1=-1.5e-1", "2=0x1.8p+1", "7=-0xap-4"]
    tagger = crfc.Tagger.load(
        wapiti_file(["*%x[0,0]"], ["ua", "*a"], weights, "#mdl#{}\n#rdr#{}/0")
    )
    assert tagger.weights("*a") == {"A": 3, ("B", "B"): -0.625}
    assert tagger.weights("ua") == {"B": pytest.approx(-0.15)}


def crfpp_text(entries):
    head = b"version: 100\ncost-factor: 1\nmaxid: 6\nxsize: 1\n\nA\nB\n\nU%x[0,0]\nB\n\n"
    return head + entries + b"\n\n" + b"0.5\n" * 6


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (wapiti_file(["b"], ["b"], ["1=1"], "#mdl#1#{}\n#rdr#{}/0/0"), "utf-8", "this is a MEMM"),
        (wapiti_file(["u%x[1,0]"], [], [], "#mdl#0#{}\n#rdr#{}/0/1"), "utf-8", "read other lines"),
        (wapiti_file(["u%X[1,0]"], [], []), "shift_jis", "only in UTF-8"),
        (wapiti_file(["b"], ["b"], ["4=1"]), "utf-8", "belongs to no observation"),
        (wapiti_file(["b"], ["b"], ["1=nan"]), "utf-8", "line 9: expected a weight"),
        (wapiti_file(["b"], ["b"], ["1=1e99"]), "utf-8", "not finite"),
        (wapiti_file(["b"], ["b", "b"], ["1=1", "5=1"]), "utf-8", "an attribute twice"),
        (b"#mdl#2#0\n#rdr#0/0\n#qrk#99999999999\n", "utf-8", "too short for"),
        (b"lCRF" + struct.pack("<I", 99) + bytes(50), "utf-8", "truncated: it has 58 of 99"),
        (b"version: 100\nsomething else", "utf-8", "CRF\\+\\+'s four fields"),
        (crfpp_text(b"0 Ua\n0 Ub"), "utf-8", "overlap or end early"),
        (crfpp_text(b"0 Ua\n3 Ub"), "utf-8", "overlap or end early"),
        (crfpp_text(b"0 B\n2 Ub"), "utf-8", "overlap or end early"),
        (crfpp_text(b"0 Ua\n4 B"), "utf-8", "overlap or end early"),
        (crfpp_text(b"0 Ua\n6 Ub"), "utf-8", "overlap or end early"),
        (crfpp_text(b"0 Ua\n2 Ua"), "utf-8", "an attribute twice"),
    ],
)
def test_refusals_say_why(data, encoding, message):
    with pytest.raises(crfc.ModelError, match=message):
        crfc.Tagger.load(data, encoding=encoding)


@pytest.mark.parametrize("encoding", ["utf-16", "no such", "hex", None])
def test_unusable_encodings(encoding):
    with pytest.raises(crfc.Error, match="extends ASCII"):
        crfc.Tagger.load(wapiti_file(["b"], [], []), encoding=encoding)


@pytest.mark.parametrize(
    ("words", "text", "tokens"),
    [
        (list("右肺炎伴咳嗽"), "右肺 炎", ["右", "肺", " ", "炎"]),
        (["the", "cat", ",", "sat"], "the cat, sat", ["the", "cat", ",", "sat"]),
        (["肺炎", "咳嗽", "伴"], "肺炎 伴", ["肺炎", "伴"]),
    ],
)
def test_a_model_of_one_column_takes_text(tmp_path, words, text, tokens):
    train = write(tmp_path / "train", *worded(40, words=words))
    tagger = crfc.Tagger.load(crf_learn(b"U1:%x[-1,0]\nU10:%x[0,0]/%x[1,0]\nU2:%x[0,0]\nB", train))
    assert tagger.tokenise(text) == tokens
    assert tagger.tag(text) == tagger.tag(tokens)


def test_commands_take_other_tools_models(tmp_path, capsys):
    sequences, answers = worded(60, words=["肺", "炎", "伴", "咳", "嗽"])
    data = write(tmp_path / "data", sequences, answers, "gbk")
    model, ours = crf_learn(EDGE_TEMPLATE.encode(), data), tmp_path / "ours.crfc"
    expected = [label for labels, _, _ in crfpp_tagged(model, data, "gbk") for label in labels]

    def run(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    run("convert", model, "--encoding", "gbk", "-o", ours)
    foreign = [model, "--model-encoding", "gbk"]
    for which in (foreign, [ours]):
        assert run("tag", *which, data, "--encoding", "gbk").split()[3::4] == expected
        assert "U0:肺" in run("inspect", *which, "--top", 50)
    assert run("eval", *foreign, data, "--encoding", "gbk") == (
        run("eval", ours, data, "--encoding", "gbk")
    )
    run("adjust", *foreign, "--bias", "O=99", "-o", ours)
    assert crfc.Tagger.load(ours).tag(sequences[0]) == ["O"] * len(sequences[0])


@pytest.mark.parametrize("target", ["crf++", "crf++-text"])
@pytest.mark.parametrize("template", [TEMPLATE + "B\n", EDGE_TEMPLATE + "*:%x[-1,1]\n", "U%x[0,0]"])
def test_crfpp_runs_an_exported_model(tmp_path, template, target):
    sequences, _ = worded(80)
    tags = {"p0": ["O"], "p1": ["S-X"], "p2": ["B-X", "I-X", "E-X"]}
    answers = [[tag for _, p in rows for tag in tags[p]] for rows in sequences]
    sequences = [[row for row in rows for _ in tags[row[1]]] for rows in sequences]
    # CRF++ can never meet the last token, whose line end would break a text model.
    tagger = crfc.train([*sequences, [("a \n", "p0")]], [*answers, ["O"]], template=template)
    tagger.adjusted(bias={"O": -0.5}).save(tmp_path / "ours")
    tagger, model = crfc.Tagger.load(tmp_path / "ours"), tmp_path / "model"
    assert main(["convert", str(tmp_path / "ours"), "--to", target, "-o", str(model)]) == 0
    again = crfc.Tagger.load(model)
    if target == "crf++-text":
        model = crf_learn(None, model, "-C")
    unlike, _ = worded(60, seed=1)  # so that the scheme's constraints matter
    expected = crfpp_tagged(model, write(tmp_path / "test", unlike, None))
    for rows, (labels, _, marginals) in zip(unlike, expected, strict=True):
        assert tagger.probability(rows, labels) == pytest.approx(tagger.nbest(rows, 1)[0][1], 1e-5)
        np.testing.assert_allclose(tagger.marginals(rows), marginals, atol=1e-5)
        np.testing.assert_allclose(again.marginals(rows), marginals, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "uses functions"),
        ({"kind": "features"}, "not columns"),
        ({"template": "U%x[9,0]"}, "beyond 8 rows"),
        ({"template": "#dialect wapiti\nu%x[1,0]"}, "Wapiti's markers"),
        ({"template": "U a=%x[0,0]"}, "has blanks"),
        ({"template": TEMPLATE, "buckets": 50}, "buckets"),
        ({"template": TEMPLATE, "dictionaries": {"d": ["The"]}}, "dictionaries"),
        ({"template": TEMPLATE, "threshold": 0.4}, "span probability"),
    ],
)
def test_what_crfpp_cannot_express_is_refused(tmp_path, capsys, options, message):
    crfc.train(*worded(20), **options).save(tmp_path / "ours")
    assert (
        main(["convert", str(tmp_path / "ours"), "--to", "crf++-text", "-o", str(tmp_path / "m")])
        == 1
    )
    assert message in capsys.readouterr().err
    assert not (tmp_path / "m").exists()
