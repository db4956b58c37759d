"""A long chain is decoded in windows, with the results of decoding it whole."""

import subprocess
import sys

import pytest

import crfc
from crfc.tagger import inference_of
from support import EXAMPLES

TEXT = "".join(crfc.read(EXAMPLES / "medical-test.jsonl").sequences) + "复查见肺内病变"


@pytest.mark.parametrize("threshold", [0, 0.02, 0.3])
@pytest.mark.parametrize(
    ("data", "template"),
    [("medical", None), ("nested", None), ("medical", "U:%x[0,0]\nB:%x[0,0|shape]\nB")],
    ids=["flat", "nested", "edges"],
)
def test_windows_change_nothing(data, template, threshold):
    tagger = crfc.train(EXAMPLES / f"{data}.jsonl", template=template, l2=3, max_passes=8)
    tagger = tagger.adjusted(threshold=threshold, force_patterns={"x": "治疗.{3}"})
    whole, labels = tagger.entities(TEXT), tagger.tag(TEXT)
    assert len(whole) > 2
    for window in (1, 2, 7, len(TEXT) - 2, len(TEXT) - 1):
        for chain in inference_of(tagger).layers:
            chain.decoder.window = window
        found = tagger.entities_batch(["", TEXT, TEXT])[2]
        assert [e[:4] for e in found] == [e[:4] for e in whole] and tagger.tag(TEXT) == labels
        assert [e[4] for e in found] == pytest.approx([e[4] for e in whole], abs=1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_a_long_row_takes_bounded_memory():
    program = """
import crfc
texts = [f"的{chr(0x4E00 + 2 * k)}{chr(0x4E01 + 2 * k)}了。" for k in range(25)]
tagger = crfc.train(texts, [[(1, 3, f"type{k}")] for k in range(25)], threads=1)
tagger = tagger.adjusted(force={"type0": [texts[0][1:3]]})
assert len(tagger.entities("".join(texts) * 4000)) == 100_000
with open("/proc/self/status") as status:
    print(status.read().partition("VmHWM:")[2].split()[0])
"""
    # A whole lattice would take 500,000 tokens x 51 labels x 20 bytes.
    assert int(subprocess.check_output([sys.executable, "-P", "-c", program])) < 350_000
