"""The parts of learning from text and of reading vectors, each against a plain computation."""

import gzip
import math
import random
import struct
from collections import Counter

import numpy as np
import pytest
from scipy.sparse import csr_array

from _crfc.text.cells import pack_strings
from crfc import DataError
from crfc.corpus.tokens import tokenise
from crfc.representations import algebra, counting, embeddings, similarity, unlabelled
from crfc.representations.lexicon import Lexicon, Spellings

ROWS = {"the": [0.5, -1.25, 3e-5], "1990": [1.0, 2.0, -300.0], "肺\u3000炎": [0.0, 0.125, 7.0]}
CLEAN = "the 0.5 -1.25 0.00003\n1990 1 2 -300\n肺\u3000炎 0 0.125 7\n"


def read(tmp_path, content, name="words.vec"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return embeddings.read_vectors(tmp_path / name, lambda stage: None)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "3 3\n" + CLEAN,
        "3 3\n" + CLEAN.replace("\n", " \n"),
        "\ufeff3 3\r\n" + CLEAN.replace("\n", "\r\n\r\n"),
        "\n\n" + CLEAN.replace(" ", "\t").rstrip(),
        "the +.5 -125E-2 3e-05\n1990 1. 2.000000000000000000000001 -3e+2\n肺\u3000炎 -0 .125 07\n",
        "5 3\n" + CLEAN + ". . . 1 2 3\n 1 2 3\n",
    ],
)
def test_vectors_are_read_as_people_have_them(tmp_path, content):
    for name, data in (("a.txt", content), ("a.vec.gz", gzip.compress(content.encode()))):
        words, vectors = read(tmp_path, data, name)
        assert words == list(ROWS)
        np.testing.assert_allclose(vectors, list(ROWS.values()), rtol=1e-7)


def test_a_large_file_is_checked_beyond_the_words_that_are_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(embeddings, "MOST_WORDS", 2500)
    values = np.random.default_rng(0).normal(size=(3000, 9)) * 10.0 ** np.arange(-12, 15, 3)
    lines = [" ".join([f"w{n}", *map(str, row)]) for n, row in enumerate(values)]
    words, vectors = read(tmp_path, "\n".join(lines))
    assert words == [f"w{n}" for n in range(2500)]
    np.testing.assert_allclose(vectors, values[:2500], rtol=2e-7)
    lines[2990] += " 1"
    with pytest.raises(DataError, match=r"words\.vec, line 2991: .* 9 numbers, but found 10"):
        read(tmp_path, "\n".join(lines))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN + "cut 1 2", "line 4: expected a word and 3 numbers, but found 2"),
        (CLEAN + "1 2 3\n", "line 4: .* found 2"),
        (CLEAN + "a 1 2 3b 1 2 3\n", "line 4: .* found '3b'"),
        (CLEAN + "a 1 nan 3\n", "line 4: .* found 'nan'"),
        (CLEAN + "a 1 1e39 3\n", "line 4: .* found '1e39'"),
        (CLEAN + "a 1 - 3\n", "line 4: .* found '-'"),
        (CLEAN + "a 1 2e 3\n", "line 4: .* found '2e'"),
        ("a 0,5 1,5\n", "line 1: .* found '0,5'"),
        ("a,0.5,1.5\n", "line 1: .* separated by spaces"),
        ("3 4\n" + CLEAN, "line 2: expected a word and 4 numbers, but found 3"),
        ("4 3\n" + CLEAN, "line 4: the file ends after 3 words, but its first line announces 4"),
        ("2 99999999999\n" + CLEAN, "line 1: .* 1 to 4,096 numbers"),
        (CLEAN.encode("gbk"), "line 3: this is not UTF-8"),
        (b"1 3\nthe " + struct.pack("<3f", 0.1, -0.7, 0.3) + b"\n", "line 2: this is binary"),
        (struct.pack("<4i", 793712314, 12, 300, 5), "line 1: this is binary"),
        (gzip.compress(CLEAN.encode(), mtime=0), "line 1: this is binary.* named .gz"),
        (b"a " * 600_000, "line 1: this is too long"),
        ("\n", "has no vectors"),
        ("0 3\n", "has no vectors"),
    ],
    ids=lambda value: repr(value)[-24:],
)
def test_a_damaged_file_is_refused_with_its_line(tmp_path, content, cause):
    with pytest.raises(DataError, match=cause):
        read(tmp_path, content)


def test_random_damage_is_read_or_refused(tmp_path):
    choose, refused = random.Random(0), 0
    for _ in range(300):
        data = bytearray(("3 3\n" + CLEAN).encode())
        for _ in range(choose.randint(1, 3)):
            data[choose.randrange(len(data))] = choose.choice(b"\0\n\r\t\v -+.e9\xff")
        try:
            words, vectors = read(tmp_path, bytes(data))
            assert len(words) == len(vectors) and np.isfinite(vectors).all()
        except DataError:
            refused += 1
    assert 100 < refused < 300


def plain_text(tmp_path, lines):
    (tmp_path / "text").write_text("\n".join(lines))
    return counting.PlainText(
        [tmp_path / "text"], lambda lines: tokenise(lines, "characters").cells, lambda stage: None
    )


def random_lines(count=400):
    choose = random.Random(0)
    weights = [2.0**-k for k in range(10)]
    return [
        "".join(choose.choices("abcdAefghi", weights, k=choose.randrange(9))) for _ in range(count)
    ]


def spelt(spellings):
    cells = spellings.cells
    return ["".join(token for (token,) in cells.rows(n)) for n in range(cells.sequences)]


def test_occurrences_are_those_of_the_text(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "BLOCK", 300)
    lines = random_lines()
    found = list(counting.sample_occurrences(plain_text(tmp_path, lines), 3, 5))
    tokens = [*spelt(found[0].spellings), "?", "|"]
    assert len(tokens) < 12
    for length, (spellings, counts, sampled, neighbours) in enumerate(found, 1):
        windows = [
            f"||{line}||"[t : t + length + 4]
            for line in lines
            for t in range(len(line) - length + 1)
        ]
        totals = Counter(window[2:-2] for window in windows)
        names = spelt(spellings)
        assert dict(zip(names, counts, strict=True)) == {k: n for k, n in totals.items() if n >= 5}
        assert len(set(spellings.items)) == len({name.lower() for name in names})
        assert [
            tokens[a] + tokens[b] + names[n] + tokens[c] + tokens[d]
            for n, a, b, c, d in zip(sampled, *neighbours, strict=True)
        ] == [
            "".join(c if c in tokens else "?" for c in each)
            for each in windows
            if each[2:-2] in names
        ]


def test_memory_does_not_grow_with_the_text(tmp_path, monkeypatch):
    for name, value in {"BLOCK": 2000, "MOST_COUNTERS": 40, "MOST_SAMPLES": 1000}.items():
        monkeypatch.setattr(counting, name, value)
    line = "".join(random_lines(40_000))  # with no line break
    text = plain_text(tmp_path, [line])
    assert max(cells.tokens for cells in text.blocks("")) <= 2000
    *_, (spellings, counts, sampled, _) = counting.sample_occurrences(text, 3, 5)
    totals = Counter(line[t : t + 3] for t in range(len(line)) if t % 2000 < 1998)
    names = spelt(spellings)
    assert len(names) <= 40 and 500 < len(sampled) < 1100
    assert all(count >= totals[name] >= 5 for name, count in zip(names, counts, strict=True))
    assert {name for name, _ in totals.most_common(10)} <= {*names}


def test_branching_entropy(tmp_path):
    text = plain_text(tmp_path, [f"{letter}xy" for letter in "abcdefgh" * 5])
    single, *_ = unlabelled.learn(text, pack_strings(["x"]), 1, 1)
    x = single.spellings.items[spelt(single.spellings).index("x")]
    assert single.bins["entropy[-1]"][x] == int(math.log(8) / unlabelled.ENTROPY_STEP)
    assert single.bins["entropy[1]"][x] == 0


def test_the_leading_axes_are_those_of_lapack():
    matrix = np.random.default_rng(0).normal(size=(300, 80)) * 0.8 ** np.arange(80)
    gram = matrix.T @ matrix
    values, axes = algebra.leading_axes(gram.dot, 80, 8)
    wanted_values, wanted_axes = np.linalg.eigh(gram)
    np.testing.assert_allclose(values, wanted_values[:-9:-1], rtol=1e-3)
    np.testing.assert_allclose(np.abs(axes.T @ wanted_axes[:, :-9:-1]), np.eye(8), atol=1e-2)
    assert len(algebra.leading_axes(np.diag([2.0, 0, 1]).dot, 3, 8)[0]) == 2
    assert len(algebra.leading_axes(np.zeros((3, 3)).dot, 3, 8)[0]) == 0


def test_products_do_not_depend_on_the_order_of_addition():
    generator = np.random.default_rng(0)
    rows, order = generator.normal(size=(300, 700)) + 1, generator.permutation(700)
    mixed = rows[:, order]
    assert np.array_equal(algebra.product(rows, rows.T), algebra.product(mixed, mixed.T))
    unit = algebra.unit_rows(rows)
    exact = unit.astype(float) @ unit[:99].astype(float).T
    ids, cosines = algebra.nearest(unit, unit[:99], 7)
    assert np.array_equal(ids, np.argsort(-exact, kind="stable")[:, :7])
    assert np.array_equal(cosines, np.take_along_axis(exact, ids, 1))


def test_the_neighbours_profile_leaves_the_item_itself_out(monkeypatch):
    monkeypatch.setattr(similarity, "CLUSTER_COUNTS", ())
    names, tokens, labels = list("abcde"), list("aabcdz"), [0, 1, 1, 2, None, 0]
    vectors = algebra.unit_rows(np.random.default_rng(0).normal(size=(5, 4)) + 2)
    lexicon = Lexicon(Spellings.of(pack_strings(*([name] for name in names)), 1), vectors)
    marks = csr_array(np.float32([[label == k for k in range(3)] for label in labels]))
    found = similarity.Neighbourhood(lexicon, pack_strings(tokens), 5).features(marks).toarray()
    for item, name in enumerate(names):
        votes = np.zeros(3)
        for token, label in zip(tokens[:4], labels, strict=False):
            cosine = vectors[item] @ vectors[names.index(token)]
            weight = math.exp(cosine / similarity.TEMPERATURE) / (tokens.count(token) + 1)
            votes[label] += weight * (token != name)
        shares = votes / votes.sum()
        wanted = similarity.PROFILE_SCALE * np.sqrt(shares) * (shares > similarity.LEAST_SHARE)
        np.testing.assert_allclose(found[item, :3], wanted, rtol=1e-4)
