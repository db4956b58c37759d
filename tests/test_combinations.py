"""Random mixtures of options and later changes, after which all the calls must still agree."""

import pickle
import random

import numpy as np
import pytest

import crfc
from support import EXAMPLES

DATA = [
    ("medical.jsonl", {}),
    ("nested.jsonl", {}),
    ("chunks.txt", {}),
    ("chunks.txt", {"label_column": [2, 1]}),
]
TEMPLATES = [None, None, "U0:%x[0,0]\nU0:%x[1,0]\nB", "U0:%x[0,0|lower]\nB1:%x[0,0|shape]"]
OPTIONS = {
    "algorithm": ["sgd", "iis", "pa"],
    "min_count": [2, 1000],
    "pairs": ["seen"],
    "mine": [True, False],
    "constrain": [True],
    "threshold": [0, 0.1],
    "dictionaries": [{"terms": ["肺", "the", "咳嗽"]}],
}


def some_options(choose):
    chosen = {name: choose.choice(each) for name, each in OPTIONS.items() if choose.random() < 0.25}
    return {"max_passes": 3, "threads": 1, **chosen}


def changed(tagger, corpus, path, choose):
    match choose.choice(["init", "smaller", "force", "bias", "no names"]):
        case "init":
            return crfc.train(corpus[3:20], init=tagger, **some_options(choose))
        case "smaller":
            tagger.save(path, **choose.choice([{"quantise": True}, {"prune": 0.05}]))
        case "force":
            return tagger.adjusted(force={"new": ["咳嗽", "the"]}, force_patterns={"n": r"\d+"})
        case "bias":
            return tagger.adjusted(bias={tagger.labels[-1]: 1})
        case "no names":
            tagger.save(path, names=False)
    return crfc.Tagger.load(path)


def check_agreement(tagger, test):
    copy, sequences = pickle.loads(pickle.dumps(tagger)), test.sequences
    first = sequences[0]
    for layer in range(tagger.layers):
        labels = tagger.tag_batch(sequences, layer=layer)
        assert labels == [copy.tag(each, layer=layer) for each in sequences]
        assert labels[0] == [decision.label for decision in tagger.explain(first, layer=layer)]
        assert np.allclose(tagger.marginals(first, layer=layer).sum(axis=1), 1, atol=1e-4)
        for path, probability in tagger.nbest(first, 2, layer=layer):
            assert tagger.probability(first, path, layer=layer) == pytest.approx(probability, 1e-3)
    entities = tagger.entities_batch(sequences)
    assert entities == list(map(copy.entities, sequences))
    assert crfc.evaluate(tagger, test).predicted == sum(map(len, entities))


@pytest.mark.parametrize("seed", range(32))
def test_the_calls_agree(seed, tmp_path):
    choose, (name, how) = random.Random(seed), DATA[seed % len(DATA)]
    corpus = crfc.read(EXAMPLES / name, **how)
    buckets = choose.choice([None, None, 300])
    template = choose.choice(TEMPLATES)
    tagger = crfc.train(corpus[:6], template=template, buckets=buckets, **some_options(choose))
    for _ in range(3):
        tagger = changed(tagger, corpus, tmp_path / "model", choose)
        check_agreement(tagger, corpus[-4:])
