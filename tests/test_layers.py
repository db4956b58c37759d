"""Layered models: nested entities, and several label columns."""

import itertools
import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import crfc
from _crfc.buffer import Buffer
from _crfc.entities.spans import OVERLAPS, SPAN, fitting, merge, select
from crfc.spans import Spans
from crfc.tagger import model_of
from crfc.training.data.nesting import assign_layers, overlaps_of
from support import DATA, needs_data, run_crfc, toy_data, write_columns

PARTS, SIGNS, DRUGS = ["肺", "肝脏", "胃", "左肾"], ["内病变", "肿大", "疼痛"], ["青霉素", "布洛芬"]
TEXT = "患者肺内病变，服青霉素，胃正常"
EXPECTED = [(2, 6, "sym"), (2, 3, "bod"), (8, 11, "dru"), (12, 13, "bod")]


def notes(count=80, seed=0):
    """A symptom holds a body part, and body parts and drugs also stand alone."""
    random, texts, labels = np.random.default_rng(seed), [], []
    for _ in range(count):
        text, entities = "患者", []
        for kind in random.integers(3, size=random.integers(1, 4)):
            part, sign, drug = (str(random.choice(words)) for words in (PARTS, SIGNS, DRUGS))
            at = len(text)
            entities += [(at + 1, at + 4, "dru") if kind == 2 else (at, at + len(part), "bod")]
            entities += [(at, at + len(part + sign), "sym")] * int(kind == 0)
            text += [part + sign, part + "正常", "服" + drug][kind] + "，"
        texts.append(text[:-1])
        labels.append(entities)
    return texts, labels


def found(tagger, sequence=TEXT):
    return [entity[:3] for entity in tagger.entities(sequence)]


@pytest.fixture(scope="module")
def nested():
    return crfc.train(notes())


def random_spans(random, count, length=12, types=2):
    starts = random.integers(length, size=count).tolist()
    spans = {(s, s + int(random.integers(1, 5)), int(random.integers(types))) for s in starts}
    return [(*span, float(np.float32(random.uniform(0.2, 1)))) for span in sorted(spans, key=order)]


def order(span):
    return span[0], -span[1], span[2]


def packed(spans):
    return Buffer.of(np.array(spans, SPAN))


def unpacked(buffer):
    return np.frombuffer(buffer, SPAN).tolist()


def overlap(a, b):
    """How a lies against b."""
    first, second = set(range(*a[:2])), set(range(*b[:2]))
    if not first & second:
        return None
    if first == second:
        return "coincides"
    return "contains" if first > second else "within" if first < second else "crosses"


def are_apart(spans):
    return not any(itertools.starmap(overlap, itertools.combinations(spans, 2)))


@pytest.mark.parametrize("seed", range(20))
def test_span_lists_against_enumeration(seed):
    random = np.random.default_rng(seed)
    spans, others = random_spans(random, 9), random_spans(random, 6)
    subsets = (s for n in range(len(spans) + 1) for s in itertools.combinations(spans, n))
    best = max(filter(are_apart, subsets), key=lambda chosen: sum(s[3] - 0.2 for s in chosen))
    assert unpacked(select(packed(spans), 0.2)) == list(best)

    likeliest = {span[:3]: span for span in sorted(spans + others, key=lambda span: span[3])}
    assert unpacked(merge(packed(spans), packed(others))) == sorted(likeliest.values(), key=order)

    allowed = random.integers(8, size=(2, 2)).astype(np.uint8)

    def is_allowed(a, b):
        if (how := overlap(a, b)) == "within":
            a, b, how = b, a, "contains"
        return a[:3] != b[:3] and allowed[a[2], b[2]] & OVERLAPS[how]

    checks = [[is_allowed(a, b) for b in best if overlap(a, b)] for a in others]
    expected = [span for span, each in zip(others, checks, strict=True) if each and all(each)]
    assert unpacked(fitting(packed(others), packed(list(best)), allowed)) == expected


@pytest.mark.parametrize("first", ["outer", "inner"])
@pytest.mark.parametrize("seed", range(10))
def test_peeling_holds_each_span_once_and_finds_every_overlap(seed, first):
    spans = [span[:3] for span in random_spans(np.random.default_rng(seed), 12)]
    layers = assign_layers(Spans(*np.array(spans).T), first, 16)
    listed = [list(zip(*(column.tolist() for column in layer), strict=True)) for layer in layers]
    assert sorted(itertools.chain(*listed)) == sorted(spans)
    assert all(map(are_apart, listed))
    for earlier, later in itertools.combinations(listed, 2):
        assert all(any(overlap(a, b) for b in earlier) for a in later)
    pairs = {("ab"[a[2]], overlap(a, b), "ab"[b[2]]) for a, b in itertools.permutations(spans, 2)}
    assert overlaps_of(layers, ("a", "b")) == {pair for pair in pairs if pair[1] in OVERLAPS}


def test_overlapping_entities_train_layers_by_default(nested):
    assert nested.layers == nested.training.layers == 2
    assert "the model has 2 layers, the outer first" in nested.training.notes[0]
    assert found(nested) == EXPECTED
    assert [TEXT[e.start : e.end] for e in nested.entities(TEXT)] == [
        "肺内病变",
        "肺",
        "青霉素",
        "胃",
    ]
    scores = crfc.evaluate(nested, notes(seed=1))
    assert scores.f1 == scores.inner.recall == scores.outermost.recall == scores.accuracy == 1
    assert [step.layer for step in nested.training.history[:: nested.training.evaluations - 1]] == [
        0,
        1,
    ]
    done = [step.done for step in nested.training.history]
    assert done == sorted(done)
    # The curve holds the estimates that dual ascent makes during each pass.
    assert model_of(nested).history[-1][0] == pytest.approx(nested.training.objective, 0.03)


def test_a_flat_model_is_scored_against_all_spans():
    flat, (texts, labels) = crfc.train(notes(), layers=1), notes()
    total, inner = sum(map(len, labels)), sum(e[2] == "sym" for row in labels for e in row)
    assert flat.layers == 1
    assert f"{inner} of {total} entities" in flat.training.notes[0]
    assert float(flat.training.notes[0].split()[-1][:-1]) == pytest.approx(
        100 - 100 * inner / total, abs=0.1
    )
    assert crfc.evaluate(flat, texts, labels).recall == pytest.approx(1 - inner / total)


SHAPES = {
    "same type": [(0, 4, "a"), (1, 3, "a")],
    "two types": [(1, 3, "a"), (1, 3, "b")],
    "crossing": [(0, 3, "a"), (2, 5, "b")],
    "deep": [(0, 5, "a"), (0, 4, "b"), (1, 4, "a"), (2, 3, "c")],
    "no outside": [(0, 6, "a"), (0, 2, "b"), (2, 6, "b")],
}


@pytest.mark.parametrize("first", ["outer", "inner"])
@pytest.mark.parametrize("shape", SHAPES)
def test_any_overlap_can_be_learnt(shape, first):
    tagger = crfc.train(["甲乙丙丁戊己"] * 5, [SHAPES[shape]] * 5, first_layer=first)
    assert found(tagger, "甲乙丙丁戊己") == SHAPES[shape]


@pytest.mark.parametrize("first", ["outer", "inner"])
def test_layers_added_to_a_flat_model_leave_it_first(first):
    flat = crfc.train(notes(), first_layer=first, layers=1)
    grown = crfc.train(notes(), init=flat)
    assert grown.tag(TEXT) == flat.tag(TEXT)
    assert found(grown) == EXPECTED


def test_layers_bounds_the_depth_and_the_rest_is_counted():
    tagger = crfc.train(["甲乙丙丁戊己"] * 5, [SHAPES["deep"]] * 5, layers=3)
    assert found(tagger, "甲乙丙丁戊己") == SHAPES["deep"][:3]
    assert "5 of 20 entities" in tagger.training.notes[1]
    assert crfc.train(notes(), layers=9).layers == crfc.train(notes(), layers="AUTO").layers == 2


def test_a_probability_is_conditioned_on_the_earlier_layers(nested):
    inner = nested.entities(TEXT)[1]
    others = [label for label in nested.labels if label != "I-bod"]
    labelling = {2: "B-bod", 3: others}
    assert inner.probability == pytest.approx(nested.probability(TEXT, labelling, layer=1), 1e-4)
    assert nested.tag(TEXT)[:4] == ["O", "O", "B-sym", "I-sym"]
    assert nested.tag(TEXT, layer=1) == ["O", "O", "B-bod"] + ["O"] * 12
    assert nested.nbest(TEXT, 2, layer=1)[0][0] == nested.tag(TEXT, layer=1)
    assert nested.tag(TEXT, layer=1, allowed={2: "O"}) == ["O"] * 15
    marginals = nested.marginals(TEXT, layer=1)
    assert nested.labels[marginals[2].argmax()] == "B-bod"
    assert marginals.sum(axis=1) == pytest.approx(1, 1e-4)


@pytest.mark.parametrize("layer", [2, -1, "1", 1.0, None])
def test_a_missing_layer_is_refused(nested, layer):
    for call in (nested.tag, nested.marginals, nested.explain, nested.weights):
        with pytest.raises(crfc.Error, match="layer must be from 0 to 1"):
            call(TEXT, layer=layer)


def test_explanations_name_what_the_earlier_layer_said(nested):
    decision = nested.explain(TEXT, layer=1)[2]
    assert (decision.label, decision.layer) == ("B-bod", 1)
    reasons = {reason.name: reason.for_label for reason in decision.reasons}
    assert reasons["Ulayer0[0]:B-sym"] == nested.weights("Ulayer0[0]:B-sym", layer=1)["S-bod"] > 0
    assert nested.weights("Ulayer0[0]:B-sym") == {}


def test_a_span_that_the_first_layer_cannot_hold_passes_to_the_second():
    """The first layer is torn between 甲乙 and 甲. The second has never seen 甲."""
    texts = ["甲乙。"] * 20 + ["丙丁。"] * 10
    labels = [[(0, 2, "a")]] * 11 + [[(0, 1, "b")]] * 9 + [[(0, 2, "a"), (1, 2, "b")]] * 10
    tagger = crfc.train(texts, labels, mine=False, l2=0.1)
    assert found(tagger, "甲乙。") == [(0, 2, "a"), (0, 1, "b")]
    assert [e.probability for e in tagger.entities("甲乙。")] == pytest.approx(
        [0.55, 0.45], abs=0.03
    )
    assert [(d.label, d.layer) for d in tagger.explain("甲乙。", layer=1)[:2]] == [
        ("B-b", 0),
        ("O", 1),
    ]
    # An overlap of a kind that the data never show is not returned.
    labels[20:] = [[(0, 2, "a"), (1, 2, "c")]] * 10
    assert found(crfc.train(texts, labels, mine=False, l2=0.1), "甲乙。") == [(0, 2, "a")]


def test_batches_pickles_and_files_give_the_same(nested, tmp_path):
    texts = ["", *notes(300, seed=2)[0], "无", ""]
    expected = list(map(nested.entities, texts))
    nested.save(tmp_path / "m")
    for tagger in (nested, pickle.loads(pickle.dumps(nested)), crfc.Tagger.load(tmp_path / "m")):
        assert tagger.entities_batch(texts, threads=2) == expected
        assert tagger.tag_batch(texts, layer=1) == [nested.tag(text, layer=1) for text in texts]
    assert crfc.train(notes(), threads=3).to_bytes() == nested.to_bytes()


@pytest.mark.parametrize(
    "options",
    [
        {"algorithm": "iis", "max_passes": 60},
        {"algorithm": "sgd", "batch_size": 4},
        {"algorithm": "perceptron"},
        {"algorithm": "pa"},
        {"buckets": 50_000},
        {"pairs": "seen"},
        {"threshold": 0},
        {"piece_size": 5},
        {"dev": notes(20, seed=3)},
        {"dictionaries": {"drugs": DRUGS}},
        {"template": "U0:%x[0,0]\nU1:%x[1,0]\nB\nB2:%x[0,0]"},
    ],
    ids=lambda options: str(next(iter(options.items())))[:24],
)
def test_training_options_apply_to_all_layers(options):
    tagger = crfc.train(notes(), **options)
    assert found(crfc.Tagger.load(tagger.to_bytes())) == EXPECTED


def test_feature_dicts_and_vectors_can_nest():
    texts, labels = notes()

    def dicts(text):
        return [{"c": c, "next": d} for c, d in zip(text, text[1:] + " ", strict=True)]

    def vectors(text):
        return crfc.WithVectors(list(text), np.ones((len(text), 2)))

    for kind in (dicts, vectors):
        tagger = crfc.train(list(map(kind, texts)), labels)
        assert found(crfc.Tagger.load(tagger.to_bytes()), kind(TEXT)) == EXPECTED


def test_version_1_still_opens():
    tagger = crfc.Tagger.load(Path(__file__).with_name("golden") / "v1-layers.crfc")
    entities = tagger.entities("复查见肺内病变，伴发热")
    assert [e[:3] for e in entities] == [(3, 7, "symptom"), (3, 4, "body"), (9, 11, "symptom")]
    assert [e.probability for e in entities] == pytest.approx([0.9484, 0.9310, 0.4080], abs=1e-4)


def test_tuning():
    for judge in ({"dev": notes(20, seed=3)}, {"folds": 2}):
        result = crfc.tune(notes(), l1=0, l2=[1, 1e5], **judge)
        assert result.best.l2 == 1 and result.best.score == 1
        assert found(result.tagger) == EXPECTED


def test_warm_starts(nested):
    more = ["见头晕眼花"] * 5, [[(1, 5, "sym"), (3, 4, "organ")]] * 5
    grown = crfc.train((notes()[0] + more[0], notes()[1] + more[1]), init=nested)
    assert found(grown) == EXPECTED and found(grown, more[0][0]) == more[1][0]
    assert found(crfc.train(notes(), init=crfc.train(notes(), layers=1))) == EXPECTED
    plain = crfc.train(notes(), mine=False)  # what a profile has added cannot be told apart again
    assert crfc.train(notes(), init=plain).training.evaluations < plain.training.evaluations
    again, cold = (crfc.train(notes(), init=init, tolerance=1e-3) for init in (nested, None))
    assert again.training.objective == pytest.approx(cold.training.objective, 2e-3)
    flat_data = crfc.train(["用头孢"] * 3, [[(1, 3, "dru")]] * 3, init=nested)
    assert flat_data.layers == 2
    kept, old = (each.weights("Uchar[0]:肺", layer=1) for each in (flat_data, nested))
    assert old and kept == pytest.approx(old)


def test_an_interruption_keeps_the_layers_so_far():
    def interrupt(step):
        if (step.layer, step.passes) == (1, 4):
            raise KeyboardInterrupt

    with pytest.raises(crfc.Interrupted) as caught:
        crfc.train(notes(), callback=interrupt)
    assert caught.value.tagger.training.stop_reason == "converged, interrupted"
    assert found(crfc.Tagger.load(caught.value.tagger.to_bytes())) == EXPECTED


def test_adjustments(nested):
    assert found(nested.adjusted(bias={"B-bod": -50})) == [EXPECTED[0], EXPECTED[2]]
    assert found(nested.adjusted(threshold=0)) == EXPECTED
    forced = crfc.Tagger.load(nested.adjusted(force={"who": ["患者"]}).to_bytes())
    assert found(forced) == [(0, 2, "who"), *EXPECTED]


@pytest.mark.parametrize("first", ["outer", "inner"])
@pytest.mark.parametrize(("term", "label", "at"), [("肺", "bod", 1), ("肺内病变", "sym", 0)])
def test_forcing_keeps_what_nests_with_the_forced_entity(first, term, label, at):
    forced = crfc.train(notes(), first_layer=first).adjusted(force={label: [term]})
    assert found(forced) == EXPECTED
    assert forced.entities(TEXT)[at].probability == 1
    assert forced.tag(TEXT)[2] == f"B-{label}"


def test_a_template_reads_layers_as_columns():
    template = "U0:%x[0,0]\nU1:%x[1,0]\nUabove:%x[0,1]/%x[0,0]\nB"
    tagger = crfc.train(notes(), template=template)
    assert found(tagger) == EXPECTED
    assert tagger.weights("Uabove:B-sym/肺", layer=1)["S-bod"] > 0
    assert not any(name.startswith("Ulayer") for name in tagger.attributes())
    assert (
        "1 template lines read beyond"
        in crfc.train(notes(), template=template, layers=1).training.notes[0]
    )
    with pytest.raises(crfc.TemplateError, match=r"line 2.*column 2 does not exist"):
        crfc.train(notes(), template="U0:%x[0,0]\nU1:%x[0,2]")
    with pytest.raises(crfc.TemplateError, match="must be a U line"):
        crfc.train(notes(), template="U0:%x[0,0]\nB1:%x[0,1]")


def test_the_trial_puts_the_predictable_entities_first():
    """The outer entities end at random, so only the inner ones can be learnt."""
    random = np.random.default_rng(0)
    texts = ["肺" + "".join(random.choice(list("甲乙丙丁"), 9)) for _ in range(250)]
    labels = [[(0, 1, "bod"), (0, int(random.integers(2, 10)), "sym")] for _ in texts]
    assert model_of(crfc.train(texts, labels, max_passes=3)).stacking.first == "inner"
    labels = [[(0, 10, "sym"), (n, n + 1, "bod")] for n in random.integers(10, size=250).tolist()]
    assert model_of(crfc.train(texts, labels, max_passes=3)).stacking.first == "outer"


@pytest.fixture
def two_columns(tmp_path):
    """Word, class, label."""
    return write_columns(tmp_path / "train.txt", *toy_data(labels=("O", "B-X", "B-Y")))


def test_label_columns_equal_models_that_are_trained_and_run_apart(two_columns):
    first, second = "U0:%x[0,0]\nU1:%x[-1,0]\nB\n", "U2:%x[-1,1]/%x[0,0]\nU3:%x[1,1]\n"
    corpus, plain = crfc.read(two_columns, label_column=[1, 2]), crfc.read(two_columns)
    stack = crfc.train(corpus, template=first + second, tolerance=1e-7)
    below = crfc.train(
        corpus.sequences,
        [[p for _, p in s] for s in plain.sequences],
        template=first,
        tolerance=1e-7,
    )
    above = crfc.train(plain, template=first + second, tolerance=1e-7)
    total = below.training.objective + above.training.objective
    assert stack.training.objective == pytest.approx(total, 1e-5)
    assert stack.labels == sorted(below.labels + above.labels)
    for words in [*corpus.sequences[:10], [("unknown",), ("w1",)]]:
        assert stack.tag(words) == below.tag(words)
        rows = [(word, label) for (word,), label in zip(words, below.tag(words), strict=True)]
        assert stack.tag(words, layer=1) == above.tag(rows)
        assert found(stack, words) == found(above, rows)
        columns = [stack.labels.index(label) for label in above.labels]
        assert stack.marginals(words, layer=1)[:, columns] == pytest.approx(
            above.marginals(rows), abs=2e-3
        )


def test_label_columns_survive_as_lists(two_columns):
    corpus = crfc.read(two_columns, label_column=[1, 2])
    expected = crfc.train(corpus[:40], dev=corpus[40:], template="U:%x[0,0]\nB")
    assert corpus.labels[0][0] == (
        crfc.read(two_columns).sequences[0][0][1],
        crfc.read(two_columns).labels[0][0],
    )
    copy = pickle.loads(pickle.dumps(corpus))
    tagger = crfc.train(copy[:40], dev=copy[40:], template="U:%x[0,0]\nB")
    assert tagger.fingerprint == expected.fingerprint
    assert crfc.train([["a", "b"]], [[("x", "B-X"), ("y", None)]]).layers == 2
    with pytest.raises(crfc.DataError, match="sequence 0: each token needs a tuple of 2"):
        crfc.train([["a", "b"]], [[("x", "B-X"), "y"]])
    assert tagger.training.dev_score == crfc.evaluate(tagger, copy[40:]).f1


def test_a_column_is_scored_only_against_its_own_layer(two_columns):
    both, rows = crfc.read(two_columns, label_column=[1, 2]), crfc.read(two_columns)
    stack, classes = crfc.train(both), [[row[1] for row in each] for each in rows.sequences]
    expected = [
        np.mean(np.concatenate(stack.tag_batch(both, layer=n)) == np.concatenate(gold))
        for n, gold in enumerate([classes, rows.labels])
    ]
    assert crfc.evaluate(stack, two_columns).column_accuracies == pytest.approx(expected)
    assert crfc.evaluate(stack, both.sequences, classes).f1 == pytest.approx(expected[0])
    first = crfc.train(both, layers=1)
    assert crfc.evaluate(first, two_columns).f1 == pytest.approx(expected[0])


@pytest.mark.parametrize("choice", [[1, 1], [0, 1, 2], [], "1,5"])
def test_impossible_label_columns(two_columns, choice):
    with pytest.raises(crfc.DataError, match="label column"):
        crfc.read(two_columns, label_column=choice)


def test_the_commands_on_nested_columns(tmp_path):
    texts, labels = notes()
    records = ({"text": text, "label": row} for text, row in zip(texts, labels, strict=True))
    source, columns, model = (tmp_path / name for name in ("n.jsonl", "n.txt", "m"))
    source.write_text("\n".join(map(json.dumps, records)))
    assert run_crfc("convert", source, "-o", columns, "--overlaps", "layers").returncode == 0
    for data, options in ((source, ["--layers", "auto"]), (columns, ["--label-column", "1,2"])):
        trained = run_crfc("train", data, "-o", model, "--json", *options)
        assert json.loads(trained.stdout)["layers"] == 2
        assert "layer" in trained.stderr
        rows = [
            line.split("\t") for line in run_crfc("tag", model, columns).stdout.splitlines() if line
        ]
        assert len(rows) == sum(map(len, texts))
        assert all(row[1:3] == row[3:] for row in rows)
        scores = json.loads(run_crfc("eval", model, data, "--json").stdout)
        assert scores["f1"] == scores["inner"]["recall"] == 1
    inner = json.loads(run_crfc("tag", model, "--layer", 1, input=TEXT).stdout)["predicted"]
    assert [token["text"] for token in inner if token["label"] != "O"] == ["肺"]
    outer = tmp_path / "outer.txt"
    run_crfc("convert", source, "-o", outer, "--overlaps", "outermost")
    assert json.loads(run_crfc("eval", model, outer, "--json").stdout)["recall"] == 1
    assert crfc.evaluate(crfc.train(source), columns).inner.recall == 1
    assert crfc.train(columns).layers == 2
    last = crfc.read(columns, label_column=2)
    with pytest.raises(crfc.DataError, match="pass --label-column 1,2"):
        crfc.evaluate(crfc.train(source), last)
    assert "column 1 is read as input" in crfc.train(last).training.notes[0]
    with pytest.raises(crfc.Error, match="2 columns beside the labels"):
        crfc.train(last, init=crfc.train(source))
    facts = json.loads(run_crfc("inspect", model, "--layer", 1, "--json").stdout)
    assert facts["layers"] == 2 and "Ulayer0[0]:%x[0,1]" in facts["template"]


@needs_data
def test_layers_beat_a_flat_model_on_real_text():
    corpus = crfc.read(DATA / "cmeee/train.json")
    layered, flat = (
        crfc.evaluate(crfc.train(corpus[:1000], max_passes=10, layers=layers), corpus[3000:])
        for layers in ("auto", 1)
    )
    assert layered.f1 > flat.f1
    assert layered.inner.recall > flat.inner.recall + 0.1


def test_a_column_of_ends_alone_marks_entities():
    gold = [["E-body", "O", "E-body"]]
    result = crfc.evaluate([["E-body", "O", "O"]], [list("肺和胃")], gold)
    assert (result.correct, result.gold) == (1, 2)
