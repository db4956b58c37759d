"""Independent references and data for the tests. Nothing here calls a kernel."""

import io
import itertools
import os
import re
import subprocess
import sys
from collections import Counter
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
import pytest

from crfc.cli import main

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
DATA = Path(os.environ.get("CRFC_DATA", ROOT.parent / "shared" / "data"))
needs_data = pytest.mark.skipif(
    not (DATA / "conll2000").is_dir(), reason="the public corpora are absent; set CRFC_DATA"
)

TEMPLATE = "U0:%x[0,0]\nU1:%x[-1,0]\nU2:%x[0,0]/%x[0,1]\nU3:%x[1,1]\nB\n"
EDGE_TEMPLATE = TEMPLATE + "B1:%x[0,1]\n"


def run_crfc(*arguments, cwd=".", **options):
    """The command's status and output.

    Starting Python takes longer than most commands, so the command has a process of its own only
    if there are options for subprocess.run, such as `input` or `env`.
    """
    words = [*map(str, arguments)]
    if options:
        command = [sys.executable, "-P", "-m", "crfc", *words]
        return subprocess.run(
            command, cwd=cwd, capture_output=True, encoding="utf-8", timeout=120, **options
        )
    out, err = (io.TextIOWrapper(io.BytesIO(), write_through=True) for _ in range(2))
    with chdir(cwd), redirect_stdout(out), redirect_stderr(err):
        try:
            status = main(words)
        except SystemExit as stop:  # from argparse
            status = stop.code
    texts = (stream.buffer.getvalue().decode() for stream in (out, err))
    return subprocess.CompletedProcess(words, status, *texts)


def toy_data(count=60, labels=("A", "C", "D"), seed=0, longest=7, words=12):
    """Two-column rows whose labels depend on the word, on the label before and on chance."""
    random = np.random.default_rng(seed)
    sequences, answers = [], []
    for _ in range(count):
        numbers = random.integers(words, size=random.integers(1, longest + 1))
        sequences.append([(f"w{n}", f"p{n % 3}") for n in numbers])
        path = [0]
        for n in numbers:
            path.append(random.choice([n, path[-1] + 1, random.integers(999)], p=[0.7, 0.2, 0.1]))
        answers.append([labels[k % len(labels)] for k in path[1:]])
    return sequences, answers


def write_columns(path, sequences, labels):
    blocks = [
        "".join(" ".join([*row, label]) + "\n" for row, label in zip(rows, tags, strict=True))
        for rows, tags in zip(sequences, labels, strict=True)
    ]
    path.write_text("\n".join(blocks), encoding="utf-8")
    return path


def all_paths(scores, transitions):
    """Every labelling of a small lattice and its score, by enumeration."""
    length, labels = scores.shape
    paths = np.array(list(itertools.product(range(labels), repeat=length))).reshape(-1, length)
    steps = np.broadcast_to(transitions, (length - 1, labels, labels)).astype(float)
    totals = scores.astype(float)[np.arange(length), paths].sum(axis=1)
    return paths, totals + steps[np.arange(length - 1), paths[:, :-1], paths[:, 1:]].sum(axis=1)


def forward_backward(scores, transitions):
    """(log Z, marginals, pair marginals) in float64 log space."""
    length, labels = scores.shape
    steps = np.broadcast_to(transitions, (length - 1, labels, labels))
    alpha, beta = scores.astype(float), np.zeros((length, labels))
    for t in range(1, length):
        alpha[t] += np.logaddexp.reduce(alpha[t - 1][:, None] + steps[t - 1], axis=0)
    for t in range(length - 2, -1, -1):
        beta[t] = np.logaddexp.reduce(steps[t] + (beta[t + 1] + scores[t + 1]), axis=1)
    log_z = np.logaddexp.reduce(alpha[-1])
    pairs = np.exp(alpha[:-1, :, None] + steps + (beta + scores)[1:, None, :] - log_z)
    return log_z, np.exp(alpha + beta - log_z), pairs


def expand(template, rows, kind):
    """Each token's attribute strings, built the way CRF++ builds them."""

    def cell(t, match):
        at = t + int(match[1])
        if 0 <= at < len(rows):
            return rows[at][int(match[2])]
        return f"_B{at}" if at < 0 else f"_B+{at - len(rows) + 1}"

    lines = [line for line in template.splitlines() if line.startswith(kind)]
    return [
        Counter(re.sub(r"%x\[(-?\d+),(\d+)\]", lambda m, t=t: cell(t, m), line) for line in lines)
        if t or kind == "U"
        else Counter()
        for t in range(len(rows))
    ]


class Reference:
    """A CRF's objective in plain float64. A token's attributes are a dict of values."""

    def __init__(self, states, edges, labels, weights=None, min_count=1):
        members = [[{y} if isinstance(y, str) else y or set() for y in row] for row in labels]
        self.labels = sorted({y for row in members for choice in row for y in choice})
        self.masks = [
            np.where([[not c or y in c for y in self.labels] for c in row], 0, -np.inf)
            for row in members
        ]
        self.weights = np.ones(len(labels)) if weights is None else weights
        self.state_names, self.state_values = self._matrices(states, min_count)
        self.edge_names, self.edge_values = self._matrices(edges, min_count)
        self.split = len(self.state_names) * len(self.labels)
        self.size = self.split + len(self.edge_names) * len(self.labels) ** 2
        self.forbidden = np.zeros((len(self.labels),) * 2)
        self.forbidden_start = np.zeros(len(self.labels))

    @classmethod
    def of_template(cls, template, sequences, labels, **options):
        expanded = ([expand(template, rows, kind) for rows in sequences] for kind in "UB")
        return cls(*expanded, labels, **options)

    @classmethod
    def of_features(cls, sequences, labels, **options):
        edges = [[{"B": 1} if t else {} for t in range(len(tokens))] for tokens in sequences]
        return cls(sequences, edges, labels, **options)

    @staticmethod
    def _matrices(sequences, min_count):
        counts = Counter()
        for token in itertools.chain(*sequences):
            counts.update(token if isinstance(token, Counter) else list(token))
        names = sorted(name for name, count in counts.items() if count >= min_count)
        return names, [
            np.array([[token.get(name, 0) for name in names] for token in tokens], float)
            for tokens in sequences
        ]

    def vector_of(self, tagger):
        state = [tagger.weights(name).get(y, 0) for name in self.state_names for y in self.labels]
        pairs = list(itertools.product(self.labels, repeat=2))
        edge = [tagger.weights(name).get(pair, 0) for name in self.edge_names for pair in pairs]
        return np.array(state + edge, float)

    def counts(self, vector, s, clamped):
        """(log Z, expected feature values) of sequence s, over all or only the allowed paths."""
        count = len(self.labels)
        x, e = self.state_values[s], self.edge_values[s][1:]
        scores = x @ vector[: self.split].reshape(-1, count) + (self.masks[s] if clamped else 0)
        scores[0] += self.forbidden_start
        steps = (e @ vector[self.split :].reshape(-1, count**2)).reshape(-1, count, count)
        log_z, marginals, pairs = forward_backward(scores, steps + self.forbidden)
        return log_z, np.append(x.T @ marginals, e.T @ pairs.reshape(-1, count**2))

    def objective(self, vector, l1=0.0, l2=1.0):
        """The value, and the gradient of all but the L1 part."""
        value, gradient = l1 * np.abs(vector).sum() + l2 / 2 * vector @ vector, l2 * vector
        for s, weight in enumerate(self.weights):
            (log_z, expected), (gold, observed) = (self.counts(vector, s, c) for c in (False, True))
            value, gradient = (
                value + weight * (log_z - gold),
                gradient + weight * (expected - observed),
            )
        return value, gradient

    def minimum(self, l1=0.0, l2=1.0, free=None):
        """By SciPy's L-BFGS-B, with w = plus - minus. Weights that are not `free` stay zero."""
        from scipy.optimize import minimize

        def split_objective(parts):
            value, gradient = self.objective(parts[: self.size] - parts[self.size :], 0, l2)
            return value + l1 * parts.sum(), np.append(gradient, -gradient) + l1

        free = np.ones(self.size, bool) if free is None else free
        bounds = [(0, None if movable else 0) for movable in free] * 2
        start = np.zeros(2 * self.size)
        return minimize(split_objective, start, jac=True, bounds=bounds, tol=1e-9).fun


def marked(*lines):
    """Texts and their spans, from lines such as "Take [zorvex|drug] daily"."""
    texts, spans = [], []
    for line in lines:
        text, found = "", []
        for plain, words, label in re.findall(r"([^\[]+)|\[([^|]+)\|([^\]]+)\]", line):
            found += [(len(text), len(text) + len(words), label)] if words else []
            text += plain + words
        texts.append(text)
        spans.append(found)
    return texts, spans


def key_of(name):
    """As docs/model-format.md defines it."""
    key = 0
    for byte in name.encode():
        key = (key * 0x0B5AD4ECEDA1CE2B + byte + 1) % (2**61 - 1)
    return key
