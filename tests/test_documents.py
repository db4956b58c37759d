"""Document context: what it adds, and that a result depends on its own document alone."""

from itertools import pairwise

import numpy as np
import pytest

import crfc
from crfc.corpus import documents
from crfc.corpus.joining import joined
from crfc.evaluation import testset
from crfc.tagger import model_of


def made_up_documents(count, seed):
    """Only one sentence of a document shows whether its name is a person's or a place's."""
    random, sequences, labels, starts = np.random.default_rng(seed), [], [], []
    for _ in range(count):
        name = "".join(random.choice(list("bcdfglmnrstaeiou"), 7)).title()
        cue, tag = [("Mr", "B-PER"), ("near", "B-LOC")][random.integers(2)]
        starts.append(len(sequences))
        for before in random.permutation([cue, "saw", "liked"]).tolist():
            sequences.append(["we", before, name, "today", "."])
            labels.append(["O", "O", tag, "O", "O"])
    return crfc.Corpus(sequences, labels, documents=starts)


@pytest.fixture(scope="module")
def tagger():
    return crfc.train(made_up_documents(150, 0), threads=1)


@pytest.fixture(scope="module")
def held_out():
    return made_up_documents(60, 1)


def test_other_mentions_decide_what_a_sentence_cannot(tagger, held_out):
    assert crfc.evaluate(tagger, held_out).f1 > 0.97
    assert crfc.evaluate(tagger, held_out.sequences, held_out.labels).f1 < 0.8
    assert tagger.tag_batch(held_out) == held_out.labels


def test_a_lone_sentence_does_as_well_as_without_context(tagger, held_out):
    train = made_up_documents(150, 0)
    plain = crfc.train(train.sequences, train.labels, threads=1)
    assert not model_of(plain).pipeline.reads_documents
    cued = [k for k, words in enumerate(held_out.sequences) if words[1] in ("Mr", "near")]
    for k in cued:
        words, labels = held_out[k]
        assert tagger.tag(words) == plain.tag(words) == labels


@pytest.mark.parametrize("threads", [1, 2])
def test_a_result_depends_on_its_own_document_alone(tagger, held_out, threads, monkeypatch):
    alone = [found for part in held_out.documents() for found in tagger.entities_batch(part)]
    monkeypatch.setattr("crfc.batch.streams.PART_SIZE", 100)
    assert tagger.entities_batch(held_out, threads) == alone
    assert list(tagger.entities_stream(held_out, threads, batch_size=1)) == alone
    assert tagger.entities_batch(held_out + held_out, threads) == alone * 2
    assert crfc.Tagger.load(tagger.to_bytes()).entities_batch(held_out) == alone


def test_a_bad_row_does_not_part_its_document(tagger, held_out):
    rows = held_out.sequences[:6]
    expected = tagger.entities_batch(crfc.Corpus(rows, documents=[0, 3]))
    corpus, errors = crfc.Corpus([rows[0], [1, 2], *rows[1:]], documents=[0, 4]), []
    found = list(tagger.entities_stream(corpus, on_error=errors.append))
    assert found == [expected[0], None, *expected[1:]]
    assert "sequence 1" in str(*errors)


def test_scoring_in_blocks_keeps_documents_whole(tagger, held_out, monkeypatch):
    whole = crfc.evaluate(tagger, held_out)
    monkeypatch.setattr(testset, "BLOCK_TOKENS", 7)
    assert str(crfc.evaluate(tagger, held_out)) == str(whole)


@pytest.mark.parametrize("seed", range(30))
def test_blocks_are_cut_anew_between_contexts(seed, monkeypatch):
    monkeypatch.setattr(documents, "LONGEST_CONTEXT", 4)
    random, rows = np.random.default_rng(seed), [[str(k)] for k in range(30)]
    starts = sorted({*random.integers(30, size=random.integers(6)).tolist()})
    cuts = [0, *sorted(random.integers(31, size=5).tolist()), 30]
    blocks = [
        crfc.Corpus(rows[a:b], documents=[k - a for k in starts if a <= k < b])
        for a, b in pairwise(cuts)
    ]
    expected, opened = [], None
    for k, row in enumerate(rows):
        opened = k if k in starts else opened
        if opened is None or (k - opened) % 4 == 0:
            expected.append([])
        expected[-1].append(row)

    def contexts(corpus):
        offsets = documents.context_offsets(corpus).tolist()
        return [corpus.sequences[a:b] for a, b in pairwise(offsets)]

    assert contexts(joined(blocks, one_file=True)) == expected
    assert [x for block in documents.whole_contexts(blocks) for x in contexts(block)] == expected


def test_an_abbreviation_takes_after_its_long_form():
    def abstracts(count, seed):
        random, texts, spans = np.random.default_rng(seed), [], []
        for _ in range(count):
            short = "".join(random.choice(list("BCDFGKLMNPRST"), 3))
            head, label = [("syndrome", "Disease"), ("acid", "Chemical")][random.integers(2)]
            long = f"{short.lower()}al {head}"
            text = f"We studied {long} ({short}) in rats. Later {short} was measured."
            mentions = (11, long), (text.index(short), short), (text.rindex(short), short)
            texts.append(text)
            spans.append([(a, a + len(x), label) for a, x in mentions])
        return crfc.Corpus(texts, spans)

    tagger, test = crfc.train(abstracts(120, 0), threads=1), abstracts(40, 1)
    assert crfc.evaluate(tagger, test).f1 > 0.98
    names = tagger.attributes()
    assert "document:abbreviation of a phrase that ends in:syndrome" in names


def test_a_template_gets_no_context():
    tagger = crfc.train(made_up_documents(30, 0), template="U0:%x[0,0]\nB", threads=1)
    assert not model_of(tagger).pipeline.sources
