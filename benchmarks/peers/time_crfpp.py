"""Times CRF++'s tagger in a process, under CRF++'s own Python: time_crfpp.py FLAGS FILE SECONDS

Takes as many of the file's sequences as fill SECONDS, and prints their number and the best time
of five calls on them.
"""

import sys
import timeit
from pathlib import Path

import CRFPP

flags, path, limit = sys.argv[1:]
tagger, inputs, spent = CRFPP.Tagger(flags), [], 0.0
for block in Path(path).read_bytes().decode().split("\n\n")[:-1]:
    inputs.append(f"{block}\n\n")
    spent += timeit.timeit(lambda: tagger.parse(inputs[-1]), number=1)
    if spent >= float(limit):
        break
print(len(inputs), min(timeit.repeat(lambda: list(map(tagger.parse, inputs)), number=1, repeat=5)))
