"""What cannot be read back from a model's file."""

import random
import re

import numpy as np
import pytest

import crfc
from support import key_of, marked


def keys_in(model):
    """The low 61 bits of every u64 that starts at a multiple of 4 bytes."""
    words = [np.frombuffer(model, "<u8", (len(model) - at) // 8, at) for at in (0, 4)]
    return set((np.concatenate(words) & np.uint64(2**61 - 1)).tolist())


def strings(alphabet, length):
    chance = random.Random(0)
    return ["".join(chance.choices(alphabet, k=length)) for _ in range(12)]


@pytest.mark.parametrize("route", ["mined", "trained", "added", "forced", "warm"])
@pytest.mark.parametrize(
    ("frame", "secrets", "anchor"),
    [
        ("患者姓名[{}|name]已登记。", strings("赵钱孙李周吴郑王冯陈", 7), 2),
        ("患者证件号是[{}|name]已经登记在册。", strings("abcdefgh", 9), 2),
        (
            "We saw [{}|name] today.",
            [" ".join(re.findall("...", s)) for s in strings("bdgo", 12)],
            3,
        ),
    ],
    ids=["han", "code", "words"],
)
def test_no_partial_guess_of_a_term_is_confirmed(frame, secrets, anchor, route):
    own = secrets if route in ("mined", "warm") else [secret[::-1] for secret in secrets]
    data, lists = marked(*map(frame.format, own)), {"name": secrets}
    tagger = crfc.train(*data, dictionaries=lists if route == "trained" else None, max_passes=3)
    if route == "warm":
        tagger = crfc.train(data[0][:2], data[1][:2], init=tagger, max_passes=3)
    elif route in ("added", "forced"):
        tagger = tagger.adjusted(**{"dictionaries" if route == "added" else "force": lists})
    keys = keys_in(tagger.to_bytes(names=False))
    for secret in (each.replace(" ", "") for each in secrets):
        assert key_of(secret) in keys
        assert not [n for n in range(anchor + 1, len(secret)) if key_of(secret[:n]) in keys]


@pytest.mark.parametrize("spelling", ["{}{}{}", "{}-{}-{}", "({}) {} {}", "MRN{}{}{}x", "{}.{}.{}"])
@pytest.mark.parametrize(
    "frames",
    [
        ("Call [{}|phone] about [zorvex|drug].", "Record {} shows [melotab|drug]."),
        ("请拨打电话[{}|phone]询问病情和用药。", "住院号{}的患者今日服用[甲芬|drug]后好转。"),
    ],
    ids=["words", "characters"],
)
def test_a_default_model_is_the_same_whatever_the_long_numbers(frames, spelling):
    def model(digits):
        numbers = [spelling.format(n[:3], n[3:6], n[6:]) for n in strings(digits, 10)]
        lines = [frame.format(number) for number in numbers for frame in frames]
        return crfc.train(*marked(*lines), max_passes=5), marked(lines[0])

    (first, ((text,), spans)), (second, _) = model("12345"), model("67890")
    assert first.to_bytes() == second.to_bytes()
    assert [entity[:3] for entity in first.entities(text)] == spans[0]


def test_further_columns_and_layers_hide_numbers_too():
    def model(digits):
        rows = [[("id", "id"), (n, n), ("ward", f"w{n}")] for n in strings(digits, 8)]
        return crfc.train(rows, [[("O", "N"), ("B-id", "CD"), ("O", "N")]] * 12).to_bytes()

    assert model("１２３") == model("789")


def test_short_numbers_codes_and_cluster_paths_are_still_seen():
    for pair in (
        (["in", "12345"], ["in", "54321"]),
        (["17", "4", "230", "11"], ["17", "4", "231", "11"]),
        ([("a", "0110101")], [("a", "0110100")]),
    ):
        labels = [[label] * len(pair[0]) for label in "xy"]
        assert crfc.train(pair * 3, labels * 3, mine=False).tag_batch(pair) == labels
    own = crfc.train([["123456"], ["654321"]], [["x"], ["y"]], template="U:%x[0,0]")
    assert own.tag(["123456"]) + own.tag(["654321"]) == ["x", "y"]


def test_a_listed_term_with_a_long_number_matches_only_itself():
    tagger = crfc.train(*marked("See [rs123456|gene] now.", "See rs654321 now."))
    forcing = tagger.adjusted(force={"x": ["rs777777"]})
    assert [e.text for e in forcing.entities("rs777777 rs777778") if e.label == "x"] == ["rs777777"]
