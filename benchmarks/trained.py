"""Models to tag with. The peers' are kept in the work folder between runs."""

from functools import cache
from pathlib import Path

from benchmarks import ours, process
from benchmarks.data import Job
from benchmarks.race import Peer


@cache
def our_model_for(job: Job, work: Path) -> Path:
    model = work / "tagging.crfc"
    process.run(ours.command(job, model))
    return model


def peer_model_for(peer: Peer, job: Job, work: Path, iterations: int) -> Path:
    model = work / f"tagging.{peer.NAME}"
    if not model.exists():
        unfinished = work / "unfinished.model"
        process.run(peer.command(job, unfinished, iterations))
        unfinished.rename(model)
    return model
