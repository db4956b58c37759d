"""crfc check"""

import argparse
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from crfc.cli import output
from crfc.cli.arguments import data
from crfc.corpus.audit import Audit
from crfc.corpus.corpus import given_labels
from crfc.corpus.diagnostics import Diagnostic, Diagnostics
from crfc.corpus.tokens import TOKENISERS
from crfc.errors import DataError
from crfc.training.data.refusals import Refusals


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", metavar="FILE", nargs="+", help="labelled data; several are compared for overlap"
    )
    parser.add_argument("--json", action="store_true", help="print the report as one JSON object")
    parser.add_argument(
        "--tokeniser", type=str.lower, choices=TOKENISERS, help="as it will be for crfc train"
    )
    data.add_data_arguments(parser, "default: found; in CoNLL-U, UPOS", vectors=False)


@dataclass
class Checked:
    source: str
    counts: dict[str, Any]
    diagnostics: Diagnostics
    audit: Audit

    def problems(self) -> dict[str, list[Diagnostic]]:
        """Each list is in the order of the file."""
        both = {"warnings": self.diagnostics.warnings, "errors": self.diagnostics.errors}
        return {severity: sorted(found, key=position) for severity, found in both.items()}

    def to_dict(self) -> dict[str, Any]:
        listed = {key: [one._asdict() for one in found] for key, found in self.problems().items()}
        notes, totals = self.diagnostics.tally_lines(), dict(self.diagnostics.warning_counts)
        return {
            "source": self.source,
            **self.counts,
            "notes": notes,
            "warning_counts": totals,
        } | listed


def run(options: argparse.Namespace) -> int:
    files: list[Checked] = []
    for path in options.files:
        files.append(latest := checked(options, path))
        for earlier in files[:-1]:
            copies, origins = latest.audit.shared_with(earlier.audit)
            latest.audit.warn_of_copies("overlap", copies, origins, earlier.audit)
            latest.counts.setdefault("overlap", {})[earlier.source] = len(copies)
    if not options.json:
        output.show(report(files))
    elif len(files) == 1:
        output.show_json(files[0].to_dict())
    else:
        output.show_json({"files": [each.to_dict() for each in files]})
    return 1 if any(each.diagnostics.errors for each in files) else 0


def checked(options: argparse.Namespace, path: str) -> Checked:
    diagnostics, source = data.diagnostics_for(options, keep_going=True), data.name_of_all(path)
    audit, refusals = Audit(diagnostics), Refusals(diagnostics, options.tokeniser)
    is_labelled = False
    try:
        for block in data.data_blocks(options, path, diagnostics):
            audit.add(block)
            refusals.add(block)
            is_labelled |= len(block) > 0 and given_labels(block) is not None
    except DataError as error:  # the rest of this file cannot be read, but other files can
        place, _, cause = str(error).partition(": ")
        is_placed = place.startswith(f"{source}, ") and cause
        diagnostics.error("unreadable", *(place, cause) if is_placed else (source, str(error)))
    else:
        refusals.finish()
    counts = audit.finish()
    if not diagnostics.errors and not is_labelled and options.format != "text":
        diagnostics.error("unlabelled", source, "there are no labelled sequences")
    if not diagnostics.errors and counts.get("entities") == 0:
        diagnostics.warn("no entities", source, "every token is outside")
    return Checked(source, counts, diagnostics, audit)


def position(problem: Diagnostic) -> list[str]:
    """Orders places by their text, with line 9 before line 10."""
    return [
        part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", problem.place)
    ]


def report(files: list[Checked]) -> str:
    """The errors and the summaries come last, where a long list leaves them on the screen."""
    lines = [
        f"{place}: {severity[:-1]}: {message} [{kind}]"
        for severity in ("warnings", "errors")
        for each in files
        for kind, place, message in each.problems()[severity]
    ]
    for each in files:
        diagnostics = each.diagnostics
        lines += [""] * bool(lines) + [each.source]
        lines += [f"  {name.replace('_', ' ')}: {spelt(x)}" for name, x in each.counts.items()]
        lines += [f"  {line}" for line in diagnostics.tally_lines()]
        errors = Counter(problem.kind for problem in diagnostics.errors)
        for severity, kinds in (("warnings", diagnostics.warning_counts), ("errors", errors)):
            lines.append(f"  {severity}: {kinds.total():,}" + f" ({spelt(kinds)})" * bool(kinds))
        if unlisted := diagnostics.warning_counts.total() - len(diagnostics.warnings):
            lines.insert(-1, f"  warnings not listed: {unlisted:,}")
    return "\n".join(lines)


def spelt(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {count:,}" for name, count in value.items()) or "none"
    return f"{value:,}" if isinstance(value, int) else str(value or "none")
