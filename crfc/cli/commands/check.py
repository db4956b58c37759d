"""crfc check"""

import argparse
from collections import Counter
from typing import Any

from crfc.cli import output
from crfc.cli.arguments import data
from crfc.corpus.audit import audit
from crfc.corpus.diagnostics import Diagnostics


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="labelled data")
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    data.add_data_arguments(parser, "default: the last; in CoNLL-U, UPOS", vectors=False)


def run(options: argparse.Namespace) -> int:
    diagnostics = data.diagnostics_for(options, keep_going=True)
    corpus = data.read_data(options, options.file, diagnostics)
    counts = audit(corpus, diagnostics)
    if not diagnostics.errors and not corpus.labels and options.format != "text":
        diagnostics.error("unlabelled", corpus.source, "there are no labelled sequences")
    problems = {"errors": diagnostics.errors, "warnings": diagnostics.warnings}
    if options.json:
        listed = {key: [one._asdict() for one in found] for key, found in problems.items()}
        output.show_json(
            {"source": corpus.source, **counts, "notes": diagnostics.tally_lines(), **listed}
        )
    else:
        output.show(report(corpus.source, counts, diagnostics))
    return 1 if diagnostics.errors else 0


def report(source: str, counts: dict[str, Any], diagnostics: Diagnostics) -> str:
    """The errors and the summary come last, where a long list leaves them on the screen."""
    lines, totals = [], []
    for severity, problems in (("warning", diagnostics.warnings), ("error", diagnostics.errors)):
        lines += [f"{place}: {severity}: {message} [{kind}]" for kind, place, message in problems]
        kinds = Counter(problem.kind for problem in problems)
        totals.append(
            f"  {severity}s: {len(problems):,}" + (f" ({spelt(kinds)})" if problems else "")
        )
    lines += [""] * bool(lines) + [source]
    lines += [f"  {name.replace('_', ' ')}: {spelt(value)}" for name, value in counts.items()]
    return "\n".join([*lines, *(f"  {line}" for line in diagnostics.tally_lines()), *totals])


def spelt(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {count:,}" for name, count in value.items()) or "none"
    return f"{value:,}" if isinstance(value, int) else str(value or "none")
