"""The HTML report, read back with a parser."""

import base64
import hashlib
import math
from html.parser import HTMLParser

import numpy as np
import pytest

from crfc.corpus.sequence_texts import SequenceTexts
from crfc.evaluation.comparison import Comparison
from crfc.evaluation.scores import Evaluation
from crfc.evaluation.span_alignment import LocatedSpans


class Page(HTMLParser):
    """The tags, the text, and the bars of each table row as (classes, text that they span)."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.text, self.style, self.open, self.tables = [], "", "", [], []
        self.feed(source.encode().decode())
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag != "meta":
            self.open.append(tag)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag == "td":
            self.tables[-1][-1].append({"text": "", **dict(attributes)})

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if "style" in self.open:
            self.style += data
        else:
            self.text += data
        if "td" in self.open:
            self.tables[-1][-1][-1]["text"] += data

    def last_error(self):
        rows = self.tables[-1]
        words = next(row for row in rows if any(cell.get("class") == "focus" for cell in row))
        drawing = []
        for row in rows:
            column = 0
            for cell in row:
                width = int(cell.get("colspan", 1))
                if "colspan" in cell:
                    text = "".join(word["text"] for word in words[column : column + width])
                    drawing.append((cell["class"].removeprefix("bar "), text, cell["text"]))
                column += width
        return drawing


def report(gold, predicted, sequences, names=("A", "B"), has_entities=True, **options):
    def found(rows):
        numbers, starts, ends, types = np.array(rows, np.int64).reshape(-1, 4).T
        return LocatedSpans(numbers, starts, ends, types.astype(np.int32), None)

    compared = Comparison(found(gold), found(predicted), names, 9, [4], has_entities)
    result = Evaluation.of(compared, SequenceTexts(sequences), **options)
    return Page(result.html())


@pytest.mark.parametrize("as_tokens", [False, True])
@pytest.mark.parametrize(
    ("text", "shown"),
    [
        *((text, text) for text in ("<script>x()</script>", '"><img src=x>', "&amp;<!--", "肺😀")),
        ("\ud800\0\r\x85\u202e", r"\ud800\x00\r\x85\u202e"),
    ],
    ids=["script", "attribute", "comment", "chinese", "unshowable"],
)
def test_user_text_stays_text(text, shown, as_tokens):
    def page(text):
        sequence, end = ([text] * 3, 2) if as_tokens else (text, len(text))
        return report([(0, 0, end, 0)], [(0, 0, end, 1)], [sequence], [text, text + "2"])

    hostile = page(text)
    assert hostile.tags == page("plain").tags
    (_, words, gold), (_, _, predicted) = hostile.last_error()
    assert (words.strip(), gold, predicted) == (
        f"{shown} {shown}" if as_tokens else shown,
        shown,
        shown + "2",
    )


def test_the_page_is_self_contained():
    page = report([(0, 0, 1, 0)], [], ["ab", "c"], history=[(9.0, 0.5), (3.0, 0.7)])
    policy = next(fields["content"] for _, fields in page.tags if "http-equiv" in fields)
    digest = base64.b64encode(hashlib.sha256(page.style.encode()).digest()).decode()
    assert policy.startswith(f"default-src 'none'; style-src 'sha256-{digest}'")
    assert "url(" not in page.style
    targets = {f"#{fields['id']}" for _, fields in page.tags if "id" in fields}
    for tag, fields in page.tags:
        assert tag not in ("script", "link") and not {"src", "style"} & set(fields)
        assert "href" not in fields or fields["href"] in targets


def test_outer_entities_are_drawn_further_from_the_text():
    gold, predicted = [(0, 1, 5, 0), (0, 1, 2, 1)], [(0, 1, 2, 1), (0, 0, 5, 0)]
    assert report(gold, predicted, ["右肺内病变。"]).last_error() == [
        ("gold focus", "肺内病变", "A"),
        ("gold", "肺", "B"),
        ("predicted", "肺", "B"),
        ("predicted focus", "右肺内病变", "A"),
    ]


def test_a_huge_entity_is_cut_to_the_context():
    outer = (0, 0, 1_000_000, 0)
    page = report([outer, (0, 500, 501, 1)], [outer], ["x" * 1_000_000])
    assert page.last_error()[0] == ("gold", "x" * 65, "… A …")
    assert len(report([outer], [], ["x" * 1_000_000]).text) < 2000


def test_hundreds_of_labels_and_errors_are_capped_aloud():
    gold, predicted = ([(0, k, k + 1, (k + shift) % 300) for k in range(900)] for shift in (0, 1))
    names = [f"T{k}" for k in range(300)]
    page = report(gold, predicted, [["word"] * 900], names, has_entities=False)
    assert "Showing 100 of 900" in page.text and "25 of 300 types" in page.text
    assert sum(fields.get("class") == "error" for _, fields in page.tags) == 100
    assert all(name in page.text for name in names)


@pytest.mark.parametrize(
    ("history", "curves"),
    [
        ([], 0),
        ([(math.nan, None)], 0),
        ([(0.0, None)], 1),
        ([(1e6, None), (math.inf, 0.5), (10.0, 0.5)], 2),
    ],
)
def test_training_curves(history, curves):
    page = report([(0, 0, 1, 0)], [(0, 0, 1, 0)], ["a"], history=history)
    lines = [fields["points"] for tag, fields in page.tags if tag == "polyline"]
    assert len(lines) == curves and ("Training" in page.text) == bool(curves)
    assert not any("nan" in line or "inf" in line for line in lines)
