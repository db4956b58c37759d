"""Which labels mark entities, and which are slips."""

import random

import pytest

import crfc
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.labels import Labelling
from crfc.corpus.stray_labels import check_labels
from crfc.corpus.tagsets import tagset_of
from support import DATA, needs_data


def rows_of(text):
    return [row.split() for row in text.split("/")]


def entities(rows):
    labelling = Labelling.of_lists(rows)
    if (tagset := tagset_of(labelling)) is None:
        return None
    spans = zip(*tagset.spans(labelling.ids, labelling.offsets), strict=True)
    return [(start, end, tagset.type_names[number]) for start, end, number in spans]


def strays(rows):
    diagnostics = Diagnostics(keep_going=True)
    check_labels(crfc.Corpus(rows, rows), diagnostics)
    return [error.message.split()[2] for error in diagnostics.errors], diagnostics.tally_lines()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("PER PER O LOC / LOC O", [(0, 2, "PER"), (3, 4, "LOC"), (4, 5, "LOC")]),
        ("nr nr o ns o", [(0, 2, "nr"), (3, 4, "ns")]),
        ("0 0 PER 0", [(2, 3, "PER")]),
        ("Other Other Drug Other", [(2, 3, "Drug")]),
        ("O OTHER O PER", [(1, 2, "OTHER"), (3, 4, "PER")]),
        ("O e-mail O phone", [(1, 2, "e-mail"), (3, 4, "phone")]),
        ("O HEP_B O FLU FLU O", [(1, 2, "HEP_B"), (3, 5, "FLU")]),
        ("road road road city city O zip", [(0, 3, "road"), (3, 5, "city"), (6, 7, "zip")]),
        ("I-<a> <a> I-<a> I-<other> <other> I-<b>", [(0, 2, "<a>"), (2, 3, "<a>"), (5, 6, "<b>")]),
        ("I-PER I-PER O I-LOC", [(0, 2, "PER"), (3, 4, "LOC")]),
        ("[CLS] B-ORG X I-ORG O [SEP]", [(1, 2, "ORG"), (3, 4, "ORG")]),
        ("O B:PER I:PER B:PER", [(1, 3, "PER"), (3, 4, "PER")]),
        ("_ PER PER _ _", [(1, 3, "PER")]),
        ("_ _ Number=Plur _", None),
        ("O V D N / O V", None),
        ("r v o u n w / n v", None),
        ("S V O / S V O", None),
        ("0 0 1 0 2", None),
        ("title title author year", None),
    ],
)
def test_what_marks_entities(labels, expected):
    assert entities(rows_of(labels)) == expected
    assert strays(rows_of(labels)) == ([], [])


@needs_data
@pytest.mark.parametrize("renamed", ["NN", "IN", "DT", "NNP"])
def test_parts_of_speech_stay_so_whichever_is_called_o(renamed):
    sequences = crfc.read(DATA / "conll2000/test.txt")[:200].sequences
    rows = [["O" if tag == renamed else f"t{tag}" for _, tag in rows] for rows in sequences]
    assert entities(rows) is None and strays(rows) == ([], [])


TYPED = "O B-Drug I-Drug O B-Sign I-Sign O / O B-Sign O B-Drug O / "
BARE = "O B I O B O / B I I O O / "
PLAIN = "O Drug Drug O Sign O / O Sign O Drug O / "
OPENED = "I-<drug> <drug> I-<sign> <sign> <sign> / I-<sign> I-<drug> <drug> / "
SLIPS = {
    TYPED: "0 o \uff2f O. OO BSign b-Sign B- B I Sign sign B-Sign, B-Sign. B-sign B-SIGN B--Sign "
    'B-Sign" B-Sign\u200b N-Sign O-Sign BB-Sign Sign-B B:Sign \uff22-Sign the',
    BARE: "0 o b i B- B. the _",
    "B M E S B E / S B M E B E / ": "0 X s",
    PLAIN: "0 o B-Drug I-Sign drug Sign, _",
    OPENED: "<Drug> I-<drug>, B-<drug>",
}


@pytest.mark.parametrize("copies", [1, 50])
@pytest.mark.parametrize(
    ("clean", "slip"), [(clean, slip) for clean, slips in SLIPS.items() for slip in slips.split()]
)
def test_a_slip_is_named(clean, slip, copies):
    assert strays(rows_of(clean * copies)) == ([], [])
    assert strays(rows_of(f"{clean * copies} {slip}"))[0] == [repr(slip)]


def test_a_misspelt_type_is_refused_where_that_is_sure_and_else_noted():
    assert strays(rows_of(TYPED * 9 + "B-Sing"))[0] == ["'B-Sing'"]
    assert strays(rows_of(TYPED + "B-Sign I-Sig"))[0] == ["'I-Sig'"]
    errors, (note,) = strays(rows_of(TYPED * 9 + "B-Signs"))
    assert not errors and "'B-Signs', which may be a slip for 'B-Sign'" in note


@pytest.mark.parametrize(
    "extra",
    [
        "B-Drugderiv B-Drugpart",
        "X [CLS] [SEP] <pad> _",
        "? B-Drug|O",
        "B-PRP B-PRP$ B-ARG0 B-ARG1 B-Ng B-ng B-. B-,",
        "B-1.10 B-110 B-11.0",
        "I-ADVP I-ADJP",
        "B_Drug I_Drug",
        "B-O I-O",
        "OTHER",
        "PUNCT " * 10,
    ],
)
def test_unusual_labels_are_not_slips(extra):
    assert strays(rows_of(TYPED * 20 + extra)) == ([], [])


@pytest.mark.parametrize(
    "labels", ["ABC", "BIX", "ABCDEIO", "BMESNV", ["N_S", "N_P", "V-I", "D", "P"]]
)
def test_arbitrary_labels_are_left_alone(labels):
    chance = random.Random(0)
    assert strays([chance.choices(labels, k=8) for _ in range(40)]) == ([], [])


@pytest.mark.parametrize(
    "labels",
    ["O BPER IPER O", "O Begin-X Inside-X O", "O X:B X:I O", "_ X[1] X[1] _ _", "* (X* *) * *"],
)
def test_roles_in_an_unknown_spelling_are_no_plain_types(labels):
    assert strays(rows_of(labels))[0] == [repr(labels.split()[1])]
