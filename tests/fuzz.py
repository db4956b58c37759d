"""Damage models of every format. Each must raise ModelError, or load and then behave.

    python tests/fuzz.py FIRST COUNT

runs that many numbered cases, each the same every time. tests/fuzz.sh does so under sanitisers.
"""

import faulthandler
import os
import random
import re
import resource
import signal
import struct
import sys
import tempfile
import warnings
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xxhash
from peers import crfsuite_model, wapiti_file

import crfc
from _crfc import InputError
from _crfc.text import crfpp, items
from crfc.importers.to_crfpp import binary_file, contents_of, text_file
from crfc.storage import container
from crfc.tagger import model_of
from support import EDGE_TEMPLATE, ROOT, TEMPLATE, toy_data

SECONDS_EACH = 20  # of processor time
MEMORY = 4 << 30
NUMBERS = [0, 1, 2, 7, 255, 256, 4096, 4097, 2**16, 2**24, 2**31 - 1, 2**31, 2**32 - 1, 2**63]
WORDS = [*b'%x[ %m[@ ,"\\u*$"] ] | \\ : , = \0 0x p - . nan 1e999 # * u b U B \xff \xe8'.split()]
WORDS += [b"\n", b"\n\n", b"\r", b" ", b"\t"]
VALUES = [None, True, -1, 0.5, float("nan"), 1e300, "", "\ud800", "B-X", [], [[]], {}, *NUMBERS]
ROWS, LABELS = toy_data(12, ("O", "B-X", "I-X"), words=5)
TEXTS = ["w1 w2 右肺肺炎 Élan 12", ""]
DICTS = [[{"w": word, tag: 0.5} for word, tag in rows] for rows in ROWS]
INPUTS = [*TEXTS, ROWS[0], DICTS[0], [["uw1", "*p1", "b"]] * 3, np.ones((2, 3))]


def originals():
    """Small valid files, by name."""
    files = {path.stem: path.read_bytes() for path in sorted(ROOT.glob("tests/golden/*.crfc"))}
    plain = crfc.train(ROWS, LABELS, template=TEMPLATE, l1=0.1, threads=1)
    for name, tagger in (("", plain), (" edges", crfc.train(ROWS, LABELS, template=EDGE_TEMPLATE))):
        contents = contents_of(model_of(tagger))
        files[f"CRF++{name}"] = b"".join(binary_file(contents))
        files[f"CRF++ text{name}"] = b"".join(text_file(contents))
    weights = [f"{k}={float(k - 4.5).hex()}" for k in (0, 1, 3, 4, 7, 9, 10)]
    patterns = ['*%m[-1,0,"^.?\\a*$"]', "u%X[@-1,0]", "b"]
    files["Wapiti"] = wapiti_file(patterns, ["*w1", "uw2", "b"], weights)
    files["Wapiti observations"] = wapiti_file([], ["*p1", "uw1", "b"], weights)
    if find_spec("pycrfsuite"):
        with tempfile.TemporaryDirectory() as folder:
            crfsuite_model(Path(folder, "model"), DICTS, LABELS).close()
            files["CRFsuite"] = Path(folder, "model").read_bytes()
    nested = [[(0, len(rows), "X"), (0, 1, "Y")] for rows in ROWS]
    files["layers"] = crfc.train(ROWS, nested, template=TEMPLATE, threads=1).to_bytes()
    for name in [name for name in files if name.startswith(("Wapiti", "CRFsuite"))]:
        files[f"{name}, saved"] = crfc.Tagger.load(files[name]).to_bytes()
    files["data"] = b"A\ta:1\tb\\:c\n@weight:1\n\nw1 p1\tB\n w2\n\xe8\x82\xba p2\n"
    return files


def damaged(data, choose):
    """With some bytes changed. Positions favour what is not zero, as the rest is mostly unread."""
    data = bytearray(data)
    for _ in range(choose.choice([1, 1, 1, 2, 4])):
        places = [choose.randrange(len(data) + 1) for _ in range(4)]
        at = next((at for at in places if any(data[at : at + 1])), places[0])
        at = choose.randrange(64) if choose.random() < 0.1 else at
        number = choose.choice([*NUMBERS, len(data), at, choose.randrange(len(data) + 1)])
        match choose.randrange(8):
            case 0:
                data[at : at + 1] = choose.randbytes(1)
            case 1:
                data[at : at + 1] = bytes((b + choose.choice([1, -1])) % 256 for b in data[at:][:1])
            case 2 | 3:
                at -= at % choose.choice([1, 4])
                data[at : at + 4] = struct.pack("<I", (number - choose.randrange(2)) % 2**32)
            case 4:
                data[at : at + choose.randrange(3)] = choose.choice(WORDS)
            case 5:
                data[at:] = re.sub(rb"\d+", b"%d" % number, data[at:], count=1)
            case 6:
                piece = data[places[1] :][: choose.choice([4, 8, 20])]
                data[at : at + len(piece)] = piece
            case 7:
                del data[at : at + choose.choice([1, 8, len(data)])]
    return bytes(data)


def changed(value, choose):
    """A JSON value with one part changed."""
    if isinstance(value, dict | list) and value and choose.random() < 0.9:
        key = choose.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value = value.copy()
        if choose.random() < 0.1:
            del value[key]
        elif isinstance(value, list) and choose.random() < 0.2:
            value.append(value[key])
        else:
            value[key] = changed(value[key], choose)
        return value
    if isinstance(value, str) and choose.random() < 0.7:
        return damaged(value.encode(errors="replace"), choose).decode(errors="surrogateescape")
    return choose.choice(VALUES)


def forged(data, other, choose):
    """One of our own files, damaged but with the right checksum."""
    if choose.random() < 0.2:
        data = bytearray(damaged(data, choose).ljust(32))
        data[16:32] = struct.pack("<QQ", len(data), xxhash.xxh3_64_intdigest(bytes(data[32:])))
        return bytes(data)
    header, arrays, version = container.parse(np.frombuffer(data, np.uint8))
    other_header, other_arrays, _ = container.parse(np.frombuffer(other, np.uint8))
    del header["arrays"]
    for _ in range(choose.choice([1, 1, 2])):
        array = arrays[name := choose.choice(list(arrays))]
        match choose.randrange(7):
            case 0 | 1:
                header = changed(header, choose) if len(header) > 1 else header
                header = header if isinstance(header, dict) else {}
            case 2 | 3:
                content = damaged(array.tobytes(), choose).ljust(array.nbytes, b"\0")
                arrays[name] = np.frombuffer(content, array.dtype, array.size)
            case 4:
                size = choose.choice([0, 1, 12, array.size - 1, array.size + 1, array.size + 12])
                arrays[name] = choose.choice([np.resize(array, max(size, 0)), *arrays.values()])
            case 5:  # parts of another model are valid in themselves
                key = choose.choice([key for key in other_header if key != "arrays"])
                header[key] = other_header[key]
            case 6:
                part = choose.choice(list(other_arrays)).rpartition(".")[0]
                arrays |= {key: each for key, each in other_arrays.items() if key.startswith(part)}
    return b"".join(container.serialise(header, arrays, version))


def exercise(tagger):
    crfc.Tagger.load(tagger.to_bytes())
    for sequence in INPUTS:
        with suppress(crfc.Error):
            assert {*tagger.tag(sequence)} <= {*tagger.labels}
            assert np.isfinite(tagger.marginals(sequence)).all()
            tagger.nbest(sequence, 3)
            tagger.explain(sequence)
            tagger.entities(sequence)
    with suppress(crfc.ModelError):
        for name in tagger.attributes()[:3]:
            tagger.weights(name)
        crfc.Tagger.load(b"".join(binary_file(contents_of(model_of(tagger)))))


def run_case(name, files, choose):
    """Whether the damaged file was accepted."""
    ours = [data for data in files.values() if data.startswith(container.MAGIC)]
    data = files[name]
    data = forged(data, choose.choice(ours), choose) if data in ours else damaged(data, choose)
    if name == "data":
        text = data.decode(errors="replace").encode() + b"\n"
        with suppress(InputError):
            items.Parser().parse(text)
        with suppress(InputError):
            crfpp.parse_crfpp(text, choose.randrange(3), False)
        return True
    try:
        tagger = crfc.Tagger.load(data, encoding=choose.choice(["utf-8"] * 4 + ["latin-1", "gbk"]))
    except crfc.ModelError:
        return False
    exercise(tagger)
    return True


def main(first, count):
    files, tally = originals(), Counter()
    if "ASAN_OPTIONS" not in os.environ:  # which reserves terabytes, and has limits of its own
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    warnings.simplefilter("error")
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)  # show where it hangs, then die
    for number in range(first, first + count):
        name = list(files)[number % len(files)]
        signal.setitimer(signal.ITIMER_PROF, SECONDS_EACH)
        print(f"\rcase {number}", end="", file=sys.stderr)
        tally[name, run_case(name, files, random.Random(number))] += 1
    print(file=sys.stderr)
    for name in files:
        print(f"{name}: {tally[name, False]} refused, {tally[name, True]} accepted")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
