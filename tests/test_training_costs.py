"""Each saving of time or memory in training, by counting what it saves."""

import weakref
from collections import Counter

import numpy as np
import pytest

import crfc
from _crfc.features.attributes import Attributes
from _crfc.training import indexing
from crfc.features.packed_strings import Names, extended
from crfc.training import assignment
from crfc.training.objective import memory, parameters
from crfc.training.objective.objective import Objective
from support import TEMPLATE, toy_data


def test_all_attributes_that_always_occur_together_share_a_row():
    tokens, together = 200, 3
    offsets = np.arange(tokens + 1) * together
    ids = np.arange(tokens * together, dtype=np.int32)
    lists = Attributes.of(offsets[:1], offsets, ids, None)
    groups, counts, _ = indexing.survey(lists, np.arange(tokens), len(ids))
    assert groups.tolist() == (ids // together).tolist()
    assert counts.tolist() == [1] * tokens


def test_a_preset_stops_short_of_the_optimum_unless_given_a_tolerance():
    data = toy_data(60)
    quick, exact = (
        crfc.train(data, preset="word-ner", tolerance=each).training for each in (None, 1e-3)
    )
    assert quick.evaluations < 0.7 * exact.evaluations
    assert exact.objective < quick.objective < 1.1 * exact.objective


def test_a_template_keeps_the_usual_tolerance():
    data = toy_data(60)
    usual, given = (
        crfc.train(data, template=TEMPLATE, **more).training for more in ({}, {"tolerance": 1e-3})
    )
    assert (usual.evaluations, usual.objective) == (given.evaluations, given.objective)


@pytest.fixture
def objectives(monkeypatch):
    """Every objective that is built from now on."""
    built, build = [], Objective.__init__

    def record(self, *arguments, **options):
        build(self, *arguments, **options)
        built.append(self)

    monkeypatch.setattr(Objective, "__init__", record)
    return built


def entity_data(count, types, seed=0):
    """Sentences of three entities, of one to three words that show their type."""
    random = np.random.default_rng(seed)
    sequences, labels = [], []
    for _ in range(count):
        words, tags = [], []
        for kind in random.integers(types, size=3):
            size, gap = random.integers(1, 4), random.integers(3)
            words += [f"t{kind}w{n}" for n in random.integers(3, size=size)]
            words += [f"o{n}" for n in random.integers(50, size=gap)]
            tags += [f"B-t{kind}", *[f"I-t{kind}"] * (size - 1), *["O"] * gap]
        sequences.append(words)
        labels.append(tags)
    return sequences, labels


def test_a_preset_ends_in_dual_ascent_with_a_sparse_model():
    data = entity_data(300, 3)
    quick, exact = (crfc.train(data, mine=False, **more) for more in ({}, {"tolerance": 1e-3}))
    assert {step.stage for step in quick.training.history} == {"warm start"}
    assert quick.training.stop_reason == "converged"
    assert quick.training.objective < 1.15 * exact.training.objective
    assert len(quick.attributes()) < 2 * len(exact.attributes())


def test_rare_attributes_get_weights_only_for_their_own_labels(monkeypatch):
    monkeypatch.setattr(parameters, "FEW_WEIGHTS", 0)
    sequences, labels = toy_data(200, labels=[f"y{n}" for n in range(12)], words=400)
    tagger = crfc.train(sequences, labels, template="U:%x[0,0]\nB\n", pairs="auto")
    counts, seen = Counter(), {}
    for rows, tags in zip(sequences, labels, strict=True):
        for (word, _), tag in zip(rows, tags, strict=True):
            counts[word] += 1
            seen.setdefault(word, set()).add(tag)
    sizes = {word: 12 if count >= 3 else len(seen[word]) for word, count in counts.items()}
    assert tagger.training.weights == sum(sizes.values()) + 12 * 12
    assert {word: len(tagger.weights(f"U:{word}")) for word in sizes} == sizes


def test_many_entity_types_are_multiplied_in_blocks_with_the_same_result(objectives):
    data = entity_data(150, 60)
    tagger = crfc.train(data, max_passes=3, threads=1)
    (objective,) = objectives
    assert objective.has_blocks
    assert objective.edge.parameters.count < len(tagger.labels) ** 2 / 20
    weights = np.random.default_rng(0).normal(0, 0.3, objective.size).astype(np.float32)
    in_blocks, whole = objective.zeros(), objective.zeros()
    loss = objective.accumulate(weights, in_blocks)
    objective.add_scores(
        np.zeros(objective.tokens * objective.labels, np.float32),
        None,
        np.zeros((objective.labels,) * 2, np.float32),
    )
    assert not objective.has_blocks
    assert loss == pytest.approx(objective.accumulate(weights, whole), rel=1e-5)
    np.testing.assert_allclose(in_blocks, whole, atol=2e-3, rtol=1e-3)
    assert crfc.train(data, max_passes=3, threads=2).to_bytes() == tagger.to_bytes()


@pytest.mark.parametrize("stop", [[], ["."]], ids=["unpunctuated", "punctuated"])
def test_a_preset_cuts_one_long_sequence_between_entities(objectives, stop):
    sequences, labels = entity_data(400, 2)
    words = [word for each in sequences for word in [*each, *stop]]
    tags = [tag for each in labels for tag in [*each, *["O"] * len(stop)]]
    tagger = crfc.train([words], [tags], weights=[2])
    offsets = objectives[0].data.gold.offsets
    assert offsets[-1] == len(words) and np.diff(offsets)[:-1].max() <= 203
    assert not any(tags[start].startswith("I-") for start in offsets[:-1])
    assert np.mean(np.array(tagger.tag(words)) == tags) > 0.95


def nested_data(count):
    sequences, _ = entity_data(count, 2)
    return sequences, [[(0, 3, "outer"), (1, 2, "inner")]] * count


def test_the_first_layer_is_chosen_on_a_sample(objectives, monkeypatch):
    monkeypatch.setattr(assignment, "TRIAL_TOKENS", 500)
    crfc.train(nested_data(250), max_passes=1)
    *trials, first, _ = objectives
    assert len(trials) == 4
    assert all(trial.tokens < 300 for trial in trials)
    assert all(len(trial.data.state.keys) < len(first.data.state.keys) / 2 for trial in trials)


def test_a_layer_is_freed_before_the_next_is_built(monkeypatch):
    earlier, build = [], Objective.__init__

    def check(self, *arguments, **options):
        assert all(each() is None for each in earlier)
        build(self, *arguments, **options)
        earlier.append(weakref.ref(self))

    monkeypatch.setattr(Objective, "__init__", check)
    crfc.train(nested_data(20))
    assert len(earlier) == 2


def test_the_extracted_lists_are_not_kept_beside_their_copy(objectives):
    crfc.train(toy_data(20), max_passes=1)
    assert len(objectives[0].data.state.attributes.arrays()[1]) == 0


def test_added_names_do_not_copy_the_earlier_ones():
    def names(*texts):
        bounds = np.cumsum([0, *map(len, texts)])
        return Names(bounds, np.frombuffer("".join(texts).encode(), np.uint8))

    first = names("a", "bb", "")
    joined = extended(extended(first, names("ccc")), names("bd"))
    assert joined.first is first
    assert list(joined.take(np.array([4, 1, 3, 0, 1, 2]))) == ["bd", "bb", "ccc", "a", "bb", ""]
    assert joined.start_with("b").tolist() == [False, True, False, False, True]


def test_a_template_starts_from_pieces_of_one_long_sequence_and_ends_at_its_optimum(monkeypatch):
    sequences, labels = toy_data(3000, words=300)
    data = [[row for rows in sequences for row in rows]], [[y for tags in labels for y in tags]]
    quick = crfc.train(data, template=TEMPLATE).training
    monkeypatch.setattr(Objective, "in_pieces", lambda self: None)
    slow = crfc.train(data, template=TEMPLATE).training
    assert quick.history[-1].stage == "L-BFGS"
    assert quick.objective == pytest.approx(slow.objective, rel=1e-3)
    assert quick.evaluations < slow.evaluations


def test_the_memory_check_counts_only_the_vectors_that_the_tolerance_needs(monkeypatch):
    data = entity_data(100, 8)
    weights = crfc.train(data).training.weights
    refused = {0.1: 0, 1e-3: 0}
    for size in range(0, 80, 8):
        monkeypatch.setattr(memory, "memory_limit", lambda size=size: size * weights)
        for tolerance in refused:
            try:
                crfc.train(data, tolerance=tolerance, max_passes=1)
            except crfc.ModelError:
                refused[tolerance] += 1
    assert 0 < refused[0.1] < refused[1e-3]


def test_attributes_are_merged_only_if_they_fire_alike():
    """Each token has attributes of its own that fire once, once, twice and four times."""
    tokens, times = 5000, [1, 1, 2, 4]
    ids = np.arange(4 * tokens, dtype=np.int32).repeat(times * tokens)
    attributes = Attributes.of(np.array([0, tokens]), sum(times) * np.arange(tokens + 1), ids, None)
    groups, _, _ = indexing.survey(attributes, np.arange(tokens), 4 * tokens)
    assert groups.tolist() == [3 * token + k for token in range(tokens) for k in (0, 0, 1, 2)]
