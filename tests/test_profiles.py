"""Weights shared by attributes that were seen on the same labels."""

import math
import random
from collections import Counter

import numpy as np
import pytest

import crfc
from crfc._parallel import Threads
from crfc.inference.engine import Inference
from crfc.training.data import profiles
from crfc.training.data.dataset import Extraction
from crfc.training.objective.export import export, unmerged
from crfc.training.objective.objective import Objective
from crfc.training.settings import Settings

# So many texts of one length that each is a part of its own. The last is held out.
COUNT, LENGTH = 19, 12
WEIGHTS = np.array([1] * (COUNT - 1) + [0], np.float32)


def corpus(is_nested=False):
    choose = random.Random(0)
    texts = ["".join(choose.choices("甲乙丙丁戊己庚", k=LENGTH)) for _ in range(COUNT)]
    labels = [
        [(n % 3, 3 + n % 2, "a"), (7, 8, "b")] + [(2, 3, "b")] * (is_nested and n % 3 == 0)
        for n in range(COUNT)
    ]
    return crfc.Corpus(texts, labels)


def dataset(data, template=None, **options):
    return Extraction(data, template, Settings(**options)).dataset(WEIGHTS)


def lists(attributes):
    offsets, ids, values = attributes.arrays()
    values = np.ones(len(ids)) if values is None else values
    return list(zip(np.split(ids, offsets[1:-1]), np.split(values, offsets[1:-1]), strict=True))


def marks_at(entities, t):
    return [
        1 + 4 * "ab".index(label) + (t == start) + 2 * (t == end - 1)
        for start, end, label, *_ in entities
        if start <= t < end
    ] or [0]


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("min_count", [1, 4])
def test_a_token_has_the_profiles_of_the_other_parts(is_nested, min_count):
    texts = list(given := corpus(is_nested))
    state = dataset(given, "character-ner", min_count=min_count).state
    names, checked = list(state.names), 0
    for token, (ids, values) in enumerate(lists(state.attributes)):
        (n, t), expected = divmod(token, LENGTH), {}
        for line, window in enumerate([slice(1, 2), slice(0, 2), slice(1, 3)]):
            alike = [
                marks_at(entities, u)
                for m, (text, entities) in enumerate(texts[:-1])
                for u in range(LENGTH)
                if m != n and f"^{text}$"[u:][window] == f"^{texts[n][0]}$"[t:][window]
            ]
            for mark, count in Counter(mark for each in alike for mark in each).items():
                share = count / (len(alike) + profiles.PRIOR)
                if share >= profiles.LEAST_SHARE and len(alike) >= max(2, min_count):
                    expected[f"profile:{line}:{mark}"] = profiles.SCALE * math.sqrt(share)
        found = {names[k]: v for k, v in zip(ids, values, strict=True) if "profile" in names[k]}
        assert found == pytest.approx(expected)
        checked += len(expected)
    assert checked > COUNT * LENGTH


@pytest.mark.parametrize("template", ["character-ner", "nested-character-ner", "word-ner"])
@pytest.mark.parametrize("most", [profiles.MOST_WEIGHTS, 100])
@pytest.mark.parametrize("zeros", [0, 0.9])
def test_the_model_scores_new_text_as_training_would(template, most, zeros, monkeypatch):
    monkeypatch.setattr(profiles, "MOST_WEIGHTS", most)
    given, generator = corpus(True), np.random.default_rng(0)
    data = dataset(given, template)
    problem = Objective(data, Settings(), Threads(1))
    weights = generator.normal(size=problem.size) * (generator.random(problem.size) >= zeros)
    weights = weights.astype(np.float32)
    known, rows = unmerged(problem.state.parameters, weights[problem.state.span])
    expected = [
        values @ rows.to_dense(known.table.find(data.state.keys[ids]))
        for ids, values in lists(data.state.attributes)[-LENGTH:]
    ]

    model = export(problem, weights)
    attributes = Inference(model).encode(given.sequences[-1:]).batch.state
    found = [values @ model.layers[0].state.to_dense(ids) for ids, values in lists(attributes)]
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert any("profile" in name for name in known.names)
    assert not any("profile" in name for name in model.state.names)
    (folded,) = data.shared_weights
    assert 0 < folded.owners.table.size <= len(folded.shared) * most / 9**2


def test_an_unknown_label_does_not_count_as_outside():
    rows = [[f"w{n}", "x", "y"] for n in range(COUNT)]
    data = dataset(crfc.Corpus(rows, [["B-a", "O", None]] * COUNT))
    profiled = {*data.shared_weights[0].owners.names}
    assert "Uword[0]:x" in profiled
    assert "Uword[0]:y" not in profiled


@pytest.mark.parametrize(
    "options",
    [
        {"mine": False},
        {"pairs": "seen"},
        {"buckets": 99},
        {"template": "U:%x[0,0]\nB", "mine": True},
    ],
)
def test_profiles_give_way(options):
    assert not dataset(corpus(), **options).shared_weights
