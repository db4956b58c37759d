"""Saves a trained model, and reports on its training."""

import argparse
from dataclasses import asdict
from typing import Any

from crfc import Corpus, Tagger
from crfc.cli import output
from crfc.cli.arguments import saving


def finish(
    options: argparse.Namespace, tagger: Tagger, path: str, dev: Corpus | None, **more: Any
) -> None:
    compaction = saving.save_trained(tagger, path, options, dev)
    run = tagger.training
    assert run
    for note in run.notes:
        output.note(note)
    if options.json:
        more |= {"compaction": asdict(compaction)} if compaction else {}
        output.show_json({"model": path, **more, **asdict(run)})
        return
    lines = [
        f"saved {path}: {len(tagger.labels):,} labels, {run.weights:,} weights ({run.pairs} pairs)",
        f"objective {run.objective:.2f} after {run.evaluations} passes and {run.seconds:.2f} s; "
        f"stopped: {run.stop_reason}",
    ]
    if run.preset:
        lines.insert(0, f"preset {run.preset}, l1 = {run.l1:g}, l2 = {run.l2:g}")
    if run.dev_score is not None:
        lines.append(f"dev score {100 * run.dev_score:.2f}, at pass {run.best_pass}")
    if run.collision_rate is not None:
        lines.append(f"{run.collision_rate:.1%} of the attributes share a bucket")
    if run.repaired_labels or options.constrain:
        lines.append(f"{run.repaired_labels:,} gold labels were changed to fit the tag scheme")
    if compaction:
        lines.append(str(compaction))
    output.show("\n".join(lines))
