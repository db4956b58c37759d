import itertools
import pickle
import random
import threading
import time

import numpy as np
import pytest
import scipy.sparse

import crfc
from crfc.batch import streams as streaming
from crfc.formats.streams import GAP, LINE_END, OVERLONG, halves_of, whole_rows
from support import EXAMPLES

TEXTS = [*crfc.read(EXAMPLES / "medical.jsonl").sequences, "", "\ud800伴咳嗽", " "]


@pytest.fixture(scope="module")
def tagger():
    return crfc.train(EXAMPLES / "medical.jsonl")


@pytest.mark.parametrize(("threads", "batch_size"), [(1, None), (1, 1), (3, 7), (2, None)])
def test_a_stream_equals_single_calls(tagger, threads, batch_size):
    rows = [*TEXTS, *map(list, TEXTS[:5]), *TEXTS]  # text and tokens may be mixed
    labels = tagger.tag_stream(iter(rows * 12), threads, batch_size=batch_size)
    assert list(labels) == [tagger.tag(row) for row in rows] * 12
    entities = tagger.entities_stream(iter(rows * 12), threads, batch_size=batch_size)
    assert list(entities) == [tagger.entities(row) for row in rows] * 12


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    "bad",
    [None, np.array(7), b"x", ["a", None], [("a",), ("b", "c")], "a" * 10**6],
    ids=lambda bad: repr(bad)[:12],
)
def test_a_bad_row_costs_one_row(tagger, threads, bad):
    rows, places = TEXTS * 3, [0, 40, 41, len(TEXTS) * 3 - 1]
    expected = tagger.tag_batch(rows)
    for place in places:
        rows[place], expected[place] = bad, None
    errors = []
    assert list(tagger.tag_stream(rows, threads, on_error=errors.append)) == expected
    assert [pickle.loads(pickle.dumps(error)).row for error in errors] == places

    stream = tagger.tag_stream(rows[1:], threads)
    assert list(itertools.islice(stream, 39)) == expected[1:40]
    with pytest.raises(crfc.DataError, match=r"^sequence 39[:,]"):
        next(stream)


def test_rows_that_can_be_read_only_once_survive_a_bad_neighbour(tagger):
    rows = [iter("伴咳嗽"), None, iter("肺炎")]
    results = list(tagger.tag_stream(rows, on_error=lambda error: error.row))
    assert results == [tagger.tag("伴咳嗽"), 1, tagger.tag("肺炎")]


def test_the_limit_on_length_is_exact(tagger):
    rows = ["a" * 10, "a" * 11, ["a"] * 11, ["abc"] * 10]
    results = tagger.tag_stream(rows, max_length=10, on_error=lambda _: ())
    assert [len(labels) for labels in results] == [10, 0, 0, 10]
    assert streaming.length_of(scipy.sparse.csr_matrix((5, 2))) == 5


@pytest.mark.parametrize("threads", [1, 2])
def test_reading_ahead_is_bounded_by_size(tagger, threads):
    taken, readers = itertools.count(), set()

    def endless():
        for _ in taken:
            readers.add(threading.get_ident())
            yield "咳" * streaming.PART_SIZE

    before = threading.active_count()
    stream = tagger.tag_stream(endless(), threads)
    assert len(list(itertools.islice(stream, 3))) == 3
    stream.close()
    assert next(taken) <= 3 + 2 * threads
    assert (readers, threading.active_count()) == ({threading.get_ident()}, before)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_slow_source_is_answered_row_by_row(tagger, threads):
    events = []

    def slow():
        for number in range(3):
            time.sleep(1.5 * streaming.PATIENCE)
            events.append(f"read {number}")
            yield "咳嗽"

    for _ in tagger.tag_stream(slow(), threads):
        events.append("answer")
    assert events == ["read 0", "answer", "read 1", "answer", "read 2", "answer"]


@pytest.mark.parametrize("threads", [1, 2])
def test_a_failing_source_loses_no_earlier_row(tagger, threads):
    def failing():
        yield from TEXTS
        raise ConnectionError

    results = []
    with pytest.raises(ConnectionError):
        for labels in tagger.tag_stream(failing(), threads, batch_size=8):
            results.append(labels)
    assert results == tagger.tag_batch(TEXTS)


@pytest.mark.parametrize(
    "options", [{"on_error": "skip"}, {"batch_size": 0}, {"max_length": 1.5}, {"threads": 0}]
)
def test_bad_options_are_refused_at_the_call(tagger, options):
    with pytest.raises(crfc.Error, match=next(iter(options))):
        tagger.tag_stream([], **options)


def test_the_unknown_rate_is_a_share_of_attributes():
    tagger = crfc.train([["aa", "b"]], [["X", "Y"]], template="U0:%x[0,0]\nU1:%x[-1,0]\nB")
    assert tagger.unknown_rate([["aa", "b"]]) == tagger.unknown_rate([]) == 0
    assert tagger.unknown_rate(["aa z", "aa b"]) == 1 / 8  # U0:z alone
    tagger = crfc.train([[{"w": "a"}, {"w": "b"}]], [["X", "Y"]])
    assert tagger.unknown_rate([[{"w": "a", "W": "a"}]]) == 1 / 2


@pytest.mark.parametrize("end", [LINE_END, GAP], ids=["lines", "sequences"])
def test_rows_do_not_depend_on_how_the_text_arrives(end):
    def single_rows(line, text):
        halves = halves_of(line, text, end)
        return [row for half in halves for row in single_rows(*half)] if halves else [(line, text)]

    chance = random.Random(0)
    for _ in range(300):
        bodies = [chance.choice(["a", "b c", "x" * 40]) for _ in range(8)]
        if end is GAP:
            bodies = [
                f"{body}\n" * chance.randint(1, 2) + chance.choice(["", " \t"]) for body in bodies
            ]
        text, expected = "", []
        for body in bodies:
            expected.append((text.count("\n") + 1, OVERLONG if "x" in body else body + "\n"))
            text += body + "\n"
        cuts = [0, *itertools.accumulate(chance.randint(1, 25) for _ in text)]
        pieces = [text[start:stop] for start, stop in itertools.pairwise(cuts)]
        found = [row for block in whole_rows(pieces, end, 30) for row in single_rows(*block)]
        assert found == expected


def test_a_table_is_not_tagged_by_the_names_of_its_columns():
    pandas = pytest.importorskip("pandas")
    tagger, table = crfc.train(["ab"], [["x", "y"]]), {"text": ["ab"]}
    for given in (table, pandas.DataFrame(table)):
        with pytest.raises(crfc.DataError, match="pass one column"):
            tagger.tag_batch(given)
    assert tagger.tag_batch(pandas.DataFrame(table)["text"]) == [["x", "y"]]
