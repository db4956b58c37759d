import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.special import logsumexp, softmax

import crfc
from _crfc.features.attributes import Attributes
from _crfc.scores.decoding import Batch, Decoder
from _crfc.table import Table
from crfc.lattice import Lattice
from crfc.model.weights import Layout, Rows
from support import all_paths, forward_backward


def random_lattice(seed, length, labels, scale=2, per_step=False, forbid=0):
    random = np.random.default_rng(seed)
    shape = (length - 1,) * per_step + (labels, labels)
    scores, transitions = (
        random.normal(0, scale, s).astype("f") for s in ((length, labels), shape)
    )
    for array in (scores, transitions):
        array[random.random(array.shape) < forbid] = -np.inf
    return scores, transitions


@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("scale", [1, 30, 10_000])
@pytest.mark.parametrize(
    ("length", "labels"),
    [(1, 1), (6, 1), (1, 2), (9, 2), (5, 5), (3, 17), (3, 33), (1, 300), (2, 300)],
)
def test_equals_enumeration(length, labels, scale, per_step):
    for seed in range(4):
        scores, transitions = random_lattice(seed, length, labels, scale, per_step, seed * 0.1)
        paths, totals = all_paths(scores, transitions)
        lattice, slack = Lattice(scores, transitions), 2e-6 * scale * length
        if totals.max() == -np.inf:
            for method in (
                lattice.viterbi,
                lattice.log_z,
                lambda lattice=lattice: lattice.nbest(2),
            ):
                with pytest.raises(crfc.DataError, match="no possible labelling"):
                    method()
            continue
        log_z = logsumexp(totals)
        assert lattice.log_z() == pytest.approx(log_z, abs=slack)
        assert_array_equal(lattice.viterbi(), paths[totals.argmax()])

        p = np.exp(totals - log_z)
        marginals, pairs = np.zeros((length, labels)), np.zeros((length - 1, labels, labels))
        np.add.at(marginals, (np.arange(length), paths), p[:, None])
        np.add.at(pairs, (np.arange(length - 1), paths[:, :-1], paths[:, 1:]), p[:, None])
        assert_allclose(lattice.marginals(), marginals, atol=2e-5)
        assert_allclose(
            lattice.transition_marginals(), pairs if per_step else pairs.sum(0), atol=2e-5
        )
        possible = np.zeros((length, labels), bool)
        possible[np.arange(length), paths[np.isfinite(totals)]] = True
        assert not lattice.marginals()[~possible].any()

        ranked = lattice.nbest(20)
        expected = np.sort(totals[np.isfinite(totals)])[::-1][:20] - log_z
        assert_allclose([log_p for _, log_p in ranked], expected, atol=slack)
        assert_allclose([lattice.log_probability(path) for path, _ in ranked], expected, atol=slack)
        assert len({path.tobytes() for path, _ in ranked}) == len(ranked)


@pytest.mark.parametrize("labels", [3, 4, 8, 15, 16, 17, 31, 33, 48, 49, 64, 65, 300])
def test_every_row_width(labels):
    scores, transitions = random_lattice(labels, 140 if labels < 300 else 12, labels, forbid=0.05)
    log_z, marginals, pairs = forward_backward(scores, transitions)
    lattice = Lattice(scores, transitions)
    assert lattice.log_z() == pytest.approx(log_z, rel=1e-6)
    assert_allclose(lattice.marginals(), marginals, atol=1e-5)
    assert_allclose(lattice.transition_marginals(), pairs.sum(0), atol=1e-4)
    repeated = Lattice(scores, np.tile(transitions, (len(scores) - 1, 1, 1)))
    assert_allclose(repeated.transition_marginals(), pairs, atol=1e-5)
    assert_array_equal(repeated.viterbi(), lattice.viterbi())


@pytest.mark.parametrize("dense", [0, 10, 40])
@pytest.mark.parametrize("labels", [2, 23])
def test_whole_and_listed_rows_add_up(labels, dense):
    """Tokens have from no attributes to several blocks of them, and rows from no weights to all."""
    random = np.random.default_rng(dense)
    matrix = random.normal(0, 0.1, (40, labels)).astype("f")
    matrix[random.random(matrix.shape) < np.linspace(1, 0, 40)[:, None]] = 0
    listed = csr_array(matrix[dense:])
    layout = Layout(labels, dense, listed.indptr.astype(np.int64), listed.indices.astype(np.uint32))
    rows = Rows.zeros(layout)
    rows.weights[: layout.size] = np.append(matrix[:dense], listed.data)
    offsets = np.cumsum([0, 0, 512, 0, 3, 1500, 0, *random.integers(0, 30, 100), 0])
    ids = random.integers(0, 40, offsets[-1], np.int32)
    values = random.normal(size=len(ids)).astype("f")
    sequences = np.array([0, 6, len(offsets) - 1])
    zeros = np.zeros((labels, labels), "f")
    decoder = Decoder(zeros, zeros[0], zeros[0], zeros[0], rows.view())
    batch = Batch(sequences, Attributes.of(sequences, offsets, ids, values))
    scores = csr_array((values, ids, offsets), (len(offsets) - 1, 40)) @ matrix.astype(float)
    assert_allclose(decoder.marginals(batch)[1], softmax(scores, axis=1), atol=1e-5)


@pytest.mark.parametrize("fill", [0.6, 0.999])
def test_a_table_finds_its_keys_and_no_others(fill):
    keys = np.random.default_rng(0).integers(0, 2**61 - 1, 5000, np.uint64)
    for size in (0, 1, 7, 3000):
        expected = np.where(np.arange(5000) < size, np.arange(5000), -1)
        assert_array_equal(Table.of(keys[:size], fill=fill).find(keys), expected)


@pytest.mark.parametrize(("labels", "scale"), [(1, 2), (2, 10_000), (17, 2), (17, 10_000), (33, 2)])
def test_a_hundred_thousand_tokens(labels, scale):
    """With transitions a[i] + b[j] the tokens are independent, so the answers are known."""
    scores, _ = random_lattice(0, 100_000, labels, scale)
    leave, enter = np.random.default_rng(1).integers(-8, 8, (2, labels)) / 4
    alone = scores.astype(float)
    alone[:-1] += leave
    alone[1:] += enter
    lattice = Lattice(scores, leave[:, None] + enter)
    assert lattice.log_z() == pytest.approx(logsumexp(alone, axis=1).sum(), rel=1e-6, abs=0.05)
    expected = np.exp(alone - logsumexp(alone, axis=1, keepdims=True))
    assert_allclose(lattice.marginals(), expected, atol=1e-4)
    assert lattice.transition_marginals().sum(dtype=float) == pytest.approx(99_999, rel=1e-4)
    chosen = alone[np.arange(100_000), lattice.viterbi()]
    assert_allclose(chosen, alone.max(axis=1), atol=2e-5 * scale)


def test_a_path_that_underflows_at_both_ends_is_not_lost():
    scores = np.zeros((60, 2))
    scores[[0, -1], 1], scores[1:-1, 0] = -200, -10
    lattice = Lattice(scores, [[0, -np.inf], [-np.inf, 0]])
    assert lattice.log_z() == pytest.approx(-400)
    assert_allclose(lattice.marginals()[:, 1], 1)


def test_ties_go_to_the_lowest_label_and_do_not_slow_nbest():
    lattice = Lattice(np.zeros((500, 20)), np.zeros((20, 20)))
    assert not lattice.viterbi().any()
    assert len({path.tobytes() for path, _ in lattice.nbest(200)}) == 200


def test_a_batch_equals_its_sequences_and_ignores_padding():
    random = np.random.default_rng(0)
    scores, transitions = random.normal(size=(4, 6, 5)), random.normal(size=(5, 5))
    start, end, lengths = *random.normal(size=(2, 5)), [6, 0, 1, 3]
    scores[3, 3:] = np.nan
    batch = Lattice(scores, transitions, start=start, end=end, lengths=lengths)
    assert batch.log_z()[1] == 0
    for s, length in [(0, 6), (2, 1), (3, 3)]:
        own = scores[s, :length].copy()
        own[0] += start
        own[-1] += end
        paths, totals = all_paths(own, transitions)
        assert batch.log_z()[s] == pytest.approx(logsumexp(totals), abs=1e-5)
        assert batch.viterbi()[s].tolist() == [*paths[totals.argmax()], *[-1] * (6 - length)]
        assert batch.score(batch.viterbi())[s] == pytest.approx(totals.max(), abs=1e-5)
        assert_array_equal(batch.nbest(1)[s][0][0], paths[totals.argmax()])
        assert_allclose(batch.marginals()[s].sum(axis=1), np.arange(6) < length, atol=1e-6)


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("per_step", [False, True])
@pytest.mark.parametrize("scale", [1, 300])
def test_the_gradient_equals_enumeration(scale, per_step, partial):
    scores, transitions = random_lattice(5, 5, 3, scale, per_step)
    path = np.array([2, 0, 0, 1, 2])
    possible = np.eye(3, dtype=bool)[path]
    possible[[0, 2, 2], [1, 1, 2]] = partial
    paths, totals = all_paths(scores, transitions)
    fitting = np.where(possible[np.arange(5), paths].all(axis=1), totals, -np.inf)
    shares = np.exp(fitting - logsumexp(fitting)) - np.exp(totals - logsumexp(totals))
    labels = np.eye(3)[paths]
    singles = np.tensordot(shares, labels, 1)
    pairs = np.einsum("p,pti,ptj->tij", shares, labels[:, :-1], labels[:, 1:])
    found = Lattice(scores, transitions).gradient(possible if partial else path)
    assert found.log_probability == pytest.approx(logsumexp(fitting) - logsumexp(totals), rel=1e-5)
    expected = (singles, pairs if per_step else pairs.sum(0), singles[0], singles[-1])
    for ours, theirs in zip(found[1:], expected, strict=True):
        assert_allclose(ours, theirs, atol=2e-5)


@pytest.mark.parametrize("per_step", [False, True])
def test_summed_gradients_add_up_what_the_sequences_share(per_step):
    random = np.random.default_rng(0)
    scores, path = random.normal(size=(3, 4, 5)), random.integers(5, size=(3, 4))
    transitions = random.normal(size=(3, 3, 5, 5) if per_step else (5, 5))
    for is_broken in (False, True):
        scores[2, 0] = -np.inf if is_broken else 0
        lattice = Lattice(scores, transitions, lengths=[4, 0, 2])
        each, summed = lattice.gradient(path), lattice.gradient(path, summed=True)
        assert np.isnan(summed.start).all() == is_broken
        for k, (found, parts) in enumerate(zip(summed, each, strict=True)):
            np.testing.assert_allclose(
                found, parts.sum(0) if k > 1 + per_step else parts, atol=1e-6
            )


def test_a_gradient_with_no_path_to_average_over_is_nan():
    lattice = Lattice([[[0, -np.inf]], [[0, 0]], [[-np.inf, -np.inf]]], np.zeros((2, 2)))
    whole, partial = lattice.gradient([[1]] * 3), lattice.gradient([[[False, True]]] * 3)
    assert_allclose(whole.log_probability, [-np.inf, np.log(0.5), np.nan], rtol=1e-6)
    assert_allclose(whole.scores[:, 0], [[-1, 1], [-0.5, 0.5], [np.nan] * 2], rtol=1e-6)
    assert_allclose(partial.end, [[np.nan] * 2, [-0.5, 0.5], [np.nan] * 2], rtol=1e-6)


def test_the_chain_steps_over_holes_with_each_tokens_own_transitions():
    scores, transitions = random_lattice(0, 6, 3, per_step=True)
    mask, path = np.array([0, 1, 0, 1, 1, 0], bool), np.array([-9, 2, 77, 0, 1, 3])
    holed = Lattice(scores, transitions, mask=mask)
    closed = Lattice(scores[mask], transitions[[2, 3]])
    assert holed.decode("abc") == ["abc"[label] for label in closed.viterbi()]
    found, expected = holed.gradient(path), closed.gradient(path[mask])
    assert found.log_probability == expected.log_probability
    assert_array_equal(found.scores[mask], expected.scores)
    assert_array_equal(found.transitions[[2, 3]], expected.transitions)
    assert not found.scores[~mask].any()
    assert not found.transitions[[0, 1, 4]].any()


def test_the_arrays_are_copied_and_left_alone():
    scores, transitions = np.array([[1, -1e35]], "f"), np.full((2, 2), -1e35, "f")
    lattice = Lattice(scores, transitions)
    assert scores.min() == transitions.min() == np.float32(-1e35)
    scores[:] = 0
    assert lattice.marginals().tolist() == [[1, 0]]


def test_an_empty_sequence_has_one_labelling():
    lattice = Lattice(np.zeros((0, 3)), np.zeros((3, 3)))
    assert lattice.log_z() == 0
    assert lattice.viterbi().shape == (0,)
    assert lattice.marginals().shape == (0, 3)
    assert [log_p for _, log_p in lattice.nbest(3)] == [0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Lattice([[np.nan, 0]], np.zeros((2, 2))), "scores has NaN"),
        (lambda: Lattice([[0, 0]], [[np.inf, 0], [0, 0]]), "transitions has NaN"),
        (lambda: Lattice([[0, 0]], np.zeros((3, 3))), r"shape \(2, 2\)"),
        (lambda: Lattice([0, 0], np.zeros((2, 2))), r"shape \(T, L\)"),
        (lambda: Lattice([["a"]], [[0]]), "real numbers"),
        (lambda: Lattice(np.zeros((1, 2, 2)), np.zeros((2, 2)), lengths=[3]), "lengths"),
        (lambda: Lattice([[0, 0]], np.zeros((2, 2))).score([2]), "labels from 0 to 1"),
        (lambda: Lattice([[0, 0]], np.zeros((2, 2))).score([0, 0]), "shape"),
        (lambda: Lattice([[0, 0]], np.zeros((2, 2))).nbest(0), "whole number"),
        (lambda: Lattice([[1e300, 0]], np.zeros((2, 2))), "above 1e"),
        (lambda: Lattice([[0, 0]], np.zeros((2, 2)), mask=[1, 1]), "mask must have shape"),
        (lambda: Lattice([[0, 0]], np.zeros((2, 2)), mask=[1], lengths=1), "not both"),
        (lambda: Lattice([[0, 0]], np.zeros((2, 2))).decode("a"), "name all 2"),
        (lambda: Lattice([[0, 0]], np.zeros((2, 2))).entities(["B", "B"]), "distinct"),
    ],
)
def test_bad_arrays_are_refused(call, message):
    with pytest.raises(crfc.Error, match=message):
        call()
