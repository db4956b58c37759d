"""Feature dicts, lists and vectors."""

import itertools

import numpy as np
import pytest
import scipy.sparse

import crfc
from _crfc.hashing import key_of
from crfc.features.extraction import DictFeatures
from support import TEMPLATE, Reference, toy_data

TOKENS = [
    ["a", "b", b"c"],
    {"k": "v", "e": "", "bytes": b"x", "肺": "炎"},
    {"yes": True, "no": False, "n": 3, "x": -0.5, "numpy": np.float32(0.25)},
    {"numpy": np.float32(2), "again": np.float32(3), "array": np.array(4), "word": np.str_("w")},
    {"list": ["p", "q"], "set": {"r", "s"}},
    {"k": {"m": "v", "n": 2, "deep": {"er": ["z"]}}},
    {},
]


def flattened(tokens):
    collected, _ = DictFeatures().collect([tokens])
    names, (offsets, ids, values) = list(collected.names), collected.attributes.arrays()
    pairs = [(names[k], value) for k, value in zip(ids, values.tolist(), strict=True)]
    return [dict(pairs[a:b]) for a, b in itertools.pairwise(offsets)]


def test_flattening_equals_python_crfsuites():
    pycrfsuite = pytest.importorskip("pycrfsuite")
    assert flattened(TOKENS) == pycrfsuite.ItemSequence(TOKENS).items()


def test_names_of_every_length_have_the_keys_that_models_store():
    names = ["é\ud800", *("abcdefghijklmnopqrst"[:length] for length in range(20))]
    collected, _ = DictFeatures().collect([[names, {"k": names[0]}, {"k": names[1:]}]])
    spelt = [*names, *(f"k:{name}" for name in names)]
    assert collected.keys.tolist() == [key_of(x.encode("utf-8", "surrogatepass")) for x in spelt]


def test_a_pair_and_its_joined_name_are_one_feature():
    tagger = crfc.train([[{"k": {"m": "v"}}, {"k": "w"}]], [["A", "C"]])
    np.testing.assert_array_equal(
        tagger.marginals([["k:w"], ["k:m:v", "unknown"]]),
        tagger.marginals([{"k": "w"}, {"k:m": "v"}]),
    )
    assert tagger.weights("k:m:v")["A"] > 0


def cyclic():
    token = {}
    token["again"] = token
    return token


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ({"x": float("nan")}, "feature 'x': the value nan"),
        ({"a": {"b": 10**400}}, "feature 'a:b'"),
        ({"x": None}, "feature 'x': .*found NoneType"),
        ({1: "x"}, "expected a feature name, found int"),
        ({"x": [0.5]}, "expected a feature name, found float"),
        ("word", "expected a dict or list of features, found str"),
        (cyclic(), "nested more than"),
    ],
)
def test_bad_features_are_located(token, message):
    with pytest.raises(crfc.DataError, match=f"sequence 1, token 1: .*{message}"):
        crfc.train([[{"a": 1}], [{"a": 1}, token]], [["A"], ["A", "C"]])


def test_lists_are_columns_unless_told():
    data = [[["a", "b"], ["c"]]], [["A", "C"]]
    with pytest.raises(crfc.DataError, match='kind="features"'):
        crfc.train(data)
    assert crfc.train(data, kind="features").tag([["c"], ["a"]]) == ["C", "A"]


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix, scipy.sparse.coo_array])
@pytest.mark.parametrize("beside", [False, True])
def test_vectors_are_real_valued_features(form, beside):
    random = np.random.default_rng(0)
    rows, labels = toy_data(20)
    matrices = [random.normal(size=(len(s), 5)) * (random.random((len(s), 5)) < 0.6) for s in rows]
    tokens = [[{word: 1} if beside else {} for word, _ in s] for s in rows]
    given = [
        crfc.WithVectors(t, form(m)) if beside else form(m)
        for t, m in zip(tokens, matrices, strict=True)
    ]
    spelt = [
        [
            token | {f"vector[{d}]": x for d, x in enumerate(row)}
            for token, row in zip(t, m, strict=True)
        ]
        for t, m in zip(tokens, matrices, strict=True)
    ]
    tagger = crfc.Tagger.load(crfc.train(given, labels, tolerance=1e-6).to_bytes())
    reference = Reference.of_features(spelt, labels)
    assert reference.objective(reference.vector_of(tagger))[0] == pytest.approx(
        reference.minimum(), rel=1e-4
    )
    same = crfc.train(spelt, labels, tolerance=1e-6)
    np.testing.assert_allclose(tagger.marginals(given[3]), same.marginals(spelt[3]), atol=5e-3)
    assert (
        crfc.evaluate(tagger, given, labels).accuracy == crfc.evaluate(same, spelt, labels).accuracy
    )


def test_vectors_that_do_not_fit():
    rows, labels = toy_data(5)
    tagger = crfc.train(
        [crfc.WithVectors(s, np.ones((len(s), 3))) for s in rows], labels, template=TEMPLATE
    )
    one = rows[0][:1]
    for sequence, message in [
        (one, "vectors are missing"),
        (crfc.WithVectors(one, np.ones((2, 3))), "1 tokens but 2 vectors"),
        (crfc.WithVectors(one, np.ones((1, 4))), "expected 3 numbers"),
        (crfc.WithVectors(one, [[0, np.nan, 0]]), r"vector\[1\] is nan"),
    ]:
        with pytest.raises(crfc.DataError, match=message):
            tagger.tag(sequence)


@pytest.mark.parametrize("options", [{}, {"algorithm": "sgd"}, {"algorithm": "pa"}], ids=str)
def test_unseen_pairs_of_frequent_attributes_stay_zero(options):
    rows, labels = toy_data(300)
    sequences = [
        [
            {word: 1, f"is {'A' if label == 'A' else 'C'}": 1}
            for (word, _), label in zip(*pair, strict=True)
        ]
        for pair in zip(rows, labels, strict=True)
    ]
    everything = crfc.train(sequences, labels)
    assert everything.weights("is A").keys() == {"A", "C", "D"}
    tagger = crfc.train(sequences, labels, pairs="seen", **options)
    assert tagger.weights("is A").keys() == {"A"}
    updated = crfc.train(sequences[:9], labels[:9], pairs="seen", init=everything, **options)
    assert updated.weights("is A")["C"] == everything.weights("is A")["C"]
    assert crfc.check_gradient(sequences, labels, pairs="seen")


def test_a_value_may_empty_its_own_dict():
    class Destructive:
        def __float__(self):
            token.clear()
            return 2.0

    token = {"".join(["long", "name"] * 99): {"".join("ab"): Destructive(), "c": 1}, "lost": 1}
    assert flattened([token]) == [{f"{'longname' * 99}:ab": 2, f"{'longname' * 99}:c": 1}]
