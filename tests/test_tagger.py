import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import softmax

import crfc
from support import EDGE_TEMPLATE, TEMPLATE, all_paths, expand, toy_data

ROWS = [("w1", "p1"), ("w5", "p2"), ("unseen", "p0"), ("w3", "p0")]


@pytest.fixture(scope="module")
def tagger():
    return crfc.train(toy_data(), template=TEMPLATE)


@pytest.mark.parametrize("options", [{}, {"l1": 0.3}, {"pairs": "seen"}], ids=str)
@pytest.mark.parametrize("template", [TEMPLATE, EDGE_TEMPLATE])
def test_inference_equals_enumeration_over_the_weights(template, options):
    tagger = crfc.train(toy_data(labels=tuple("ACDFGHJ")), template=template, **options)
    labels, pairs = tagger.labels, list(itertools.product(tagger.labels, repeat=2))
    scores, steps = (
        np.array(
            [
                [sum(tagger.weights(a).get(key, 0) for a in token) for key in keys]
                for token in expand(template, ROWS, kind)
            ]
        )
        for kind, keys in (("U", labels), ("B", pairs))
    )
    paths, totals = all_paths(scores, steps[1:].reshape(3, 7, 7))
    p, order = softmax(totals), np.argsort(-totals, kind="stable")
    assert tagger.tag(ROWS) == [labels[k] for k in paths[order[0]]]
    np.testing.assert_allclose([q for _, q in tagger.nbest(ROWS, 9)], p[order[:9]], rtol=1e-4)
    assert tagger.probability(ROWS, [labels[k] for k in paths[99]]) == pytest.approx(
        p[99], rel=1e-4
    )
    np.testing.assert_allclose(tagger.marginals(ROWS)[2], np.bincount(paths[:, 2], p), atol=1e-5)

    fits = (paths[:, 0] == 3) & np.isin(paths[:, 3], (1, 2))
    for allowed in ({0: "F", -1: {"C", "D"}}, ["F", None, None, ("C", "D")]):
        assert tagger.tag(ROWS, allowed=allowed) == [
            labels[k] for k in paths[fits][p[fits].argmax()]
        ]
        assert tagger.probability(ROWS, allowed) == pytest.approx(p[fits].sum(), rel=1e-4)
        expected = np.bincount(paths[:, 1], p * fits) / p[fits].sum()
        np.testing.assert_allclose(tagger.marginals(ROWS, allowed=allowed)[1], expected, atol=1e-5)

    best = paths[order[0]]
    for decision in tagger.explain(ROWS):
        rival = best.copy()
        rival[decision.position] = labels.index(decision.rival)
        margin = totals[order[0]] - totals[(paths == rival).all(axis=1)][0]
        assert sum(r.for_label - r.for_rival for r in decision.reasons) == pytest.approx(
            margin, abs=1e-4
        )


def test_batches_threads_and_pickles_agree(tagger):
    sequences = [*toy_data(700, seed=1)[0], []]
    expected = [tagger.tag(sequence) for sequence in sequences]
    assert tagger.tag_batch(iter(sequences)) == tagger.tag_batch(sequences, threads=3) == expected
    assert pickle.loads(pickle.dumps(tagger)).tag_batch(sequences) == expected
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, sequences)) == expected


def test_empty_and_odd_input(tagger):
    assert tagger.tag([]) == []
    assert tagger.nbest([], 2) == [([], 1.0)]
    assert tagger.marginals([]).shape == (0, 3)
    assert len(tagger.tag([("\ud800", ""), ("\0", "x" * 100_000)])) == 2
    assert (
        tagger.tag(np.array(ROWS))
        == tagger.tag([[*row, "gold"] for row in ROWS])
        == tagger.tag(ROWS)
    )


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        (["w1"], "token 0: expected 2 columns, found 1; this model takes .* rows of at least 2"),
        ([("w1", "p1"), ("w1", 3)], "token 1: expected a string, found int"),
        ([{"word": "w1"}], "found dict"),
        ("raw text", "expected a list of tokens, found str"),
        (None, "found NoneType"),
    ],
)
def test_input_of_another_kind_is_refused(tagger, sequence, message):
    with pytest.raises(crfc.DataError, match=message):
        tagger.tag(sequence)
    with pytest.raises(crfc.DataError, match="sequence 300"):
        tagger.tag_batch([ROWS] * 300 + [sequence])


def test_bias_shifts_the_odds(tagger):
    before, after = (t.marginals(ROWS[:1])[0] for t in (tagger, tagger.adjusted(bias={"C": 2})))
    assert after[1] / after[0] == pytest.approx(np.exp(2) * before[1] / before[0], rel=1e-4)
    with pytest.raises(crfc.DataError, match="no label 'Z'"):
        tagger.adjusted(bias={"Z": 1})


@pytest.mark.parametrize(
    ("tags", "illegal"),
    [
        ("B-X I-X O", ["O", "I-X"]),
        ("B_X I_X O", ["I_X", "O"]),
        ("X-B X-E X-S O", ["X-B", "O"]),
        ("B M E S", ["S", "M"]),
        ("B-X L-X U-X O", ["U-X", "L-X"]),
        ("I-X I-X B-X O I-X", ["O", "B-X"]),
    ],
)
def test_the_scheme_forbids_transitions_despite_a_stray_label(tags, illegal):
    tags = tags.split()
    tagger = crfc.train([tags] * 9 + [illegal], [tags] * 9 + [illegal], template="U:%x[0,0]\nB\n")
    assert tagger.tag(tags) == tags
    assert tagger.probability(illegal, illegal) == 0
    assert illegal not in [labels for labels, _ in tagger.nbest(illegal, 99)]
    with pytest.raises(crfc.DataError, match="no possible labelling"):
        tagger.tag(illegal, allowed=illegal)


@pytest.mark.parametrize("tags", ["B E n v S m", "S NP VP", "A B", "B E"])
def test_other_tagsets_have_no_constraints(tags):
    tags = tags.split()
    tagger = crfc.train([tags], [tags], template="U:%x[0,0]\nB\n")
    assert len(tagger.nbest(["x"] * 3, 999)) == len(tags) ** 3
