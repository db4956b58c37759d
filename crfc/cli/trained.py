"""Runs a training, saves its model, and reports on it."""

import argparse
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from itertools import count
from typing import Any

from crfc import Corpus, Tagger
from crfc.api import Interrupted, Tuning
from crfc.cli import output
from crfc.cli.arguments import saving
from crfc.cli.progress import progress
from crfc.cli.signals import StopRequests
from crfc.training.loop import Callback


def train_and_save(
    options: argparse.Namespace,
    corpus: Corpus,
    dev: Corpus | None,
    train: Callable[[Callback | None], Tagger | Tuning],
) -> int:
    """Returns the exit status. A request to stop saves the best model so far."""
    with StopRequests() as requests:
        try:
            with progress(options.quiet) as callback:
                result = train(callback)
                requests.hold()
        except KeyboardInterrupt as interrupted:
            if isinstance(interrupted, Interrupted):
                finish(options, interrupted.tagger, unused_name(options.output), corpus, dev)
            output.note("crfc: interrupted")
            return requests.status
        finish(options, result, options.output, corpus, dev)
        return 0


def unused_name(path: str) -> str:
    """An unfinished model must not replace a finished one."""
    stem, extension = os.path.splitext(path)
    names = (
        f"{stem}.interrupted{f'-{n}' if n > 1 else ''}{extension}" if n else path for n in count()
    )
    return next(name for name in names if not os.path.isfile(name))


def finish(
    options: argparse.Namespace,
    result: Tagger | Tuning,
    path: str,
    corpus: Corpus,
    dev: Corpus | None,
) -> None:
    tagger = result.tagger if isinstance(result, Tuning) else result
    more: dict[str, Any] = {}
    if isinstance(result, Tuning):
        more["trials"] = [asdict(trial) for trial in result.trials]
        if not options.json:
            with suppress(OSError):  # the model matters more
                output.show(f"{result}\n")
    compaction = saving.save_trained(tagger, path, options, dev)
    run = tagger.training
    assert run
    for note in run.notes:
        if note not in corpus.notes:  # those were shown when it was read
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
