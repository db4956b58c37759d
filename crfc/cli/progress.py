"""Progress on standard error: a bar on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

lazy from tqdm import tqdm

from crfc.cli.output import note
from crfc.training.loop import Callback
from crfc.training.progress import Step


def describe(step: Step) -> str:
    if not step.passes:
        return step.stage
    dev = "" if step.dev_score is None else f"  dev {100 * step.dev_score:.2f}"
    layer = f"layer {step.layer}  " * bool(step.layer)
    return f"{layer}pass {step.passes}  {step.stage}  objective {step.objective:.2f}{dev}"


@contextmanager
def progress(quiet: bool) -> Iterator[Callback | None]:
    if quiet:
        yield None
    elif not (sys.stderr and sys.stderr.isatty()):
        yield lambda step: note(f"{describe(step)}  {step.seconds:.2f} s")
    else:
        layout = "{percentage:3.0f}%|{bar:20}| {elapsed}  {desc}"
        with tqdm(total=1.0, bar_format=layout, desc="extracting features", leave=False) as bar:

            def show(step: Step) -> None:
                bar.n = step.done
                bar.set_description_str(describe(step))

            yield show
