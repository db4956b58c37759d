"""The PyTorch layer beside pytorch-crf, on ragged batches."""

import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

lazy import torch
lazy import torchcrf

from benchmarks import process
from benchmarks.table import Figure, row
lazy from crfc._cores import available_cores
lazy from crfc.torch import CRF

# Batch, length and labels. The other shapes have a target of 3x.
TARGETS = [(32, 128, 9), (32, 128, 23)]
OTHERS = [(32, 128, 2), (32, 128, 50), (8, 128, 300), (1, 128, 9), (32, 3, 9), (4, 2000, 9)]


def _seconds(call: Callable[[], object]) -> float:
    """The median of five rounds of about 40 ms."""
    call()
    number = max(1, int(0.04 / timeit.timeit(call, number=1)))
    return median(timeit.repeat(call, number=number, repeat=5)) / number


def _compare(
    batch: int, length: int, labels: int, device: str, compiled: bool = False
) -> list[str]:
    torch.manual_seed(0)
    emissions = torch.randn(batch, length, labels, device=device, requires_grad=True)
    tags = torch.randint(labels, (batch, length), device=device)
    lengths = torch.linspace(length, (length + 1) // 2, batch, device=device)
    mask = torch.arange(length, device=device) < lengths[:, None]

    def learn(layer: torch.nn.Module) -> None:
        torch.autograd.grad(-layer(emissions, tags, mask), [emissions, *layer.parameters()])
        if device == "cuda":
            torch.cuda.synchronize()

    def decode(layer: torch.nn.Module) -> None:
        with torch.inference_mode():
            layer.decode(emissions, mask)

    def figure(work: Callable[[torch.nn.Module], None], kind: type, who: str = "") -> Figure:
        layer, times = kind(labels, batch_first=True).to(device), []
        # We run with torch's usual thread for each core. The peer may use one if that is quicker.
        for threads in {available_cores(), 1} if who else {available_cores()}:
            torch.set_num_threads(threads)
            if who and compiled:
                layer.compile()
            times.append(_seconds(lambda: work(layer)))
        return Figure(min(times), f"{who} {1000 * min(times):.3g} ms")

    target = (30 if device == "cpu" else 25) if (batch, length, labels) in TARGETS else 3
    works = [("Forward and backward", learn)] + [("`decode`", decode)] * (not compiled)
    return [
        row(
            f"{title}, batch {batch} x {length}, {labels} labels, {device}",
            figure(work, CRF),
            [figure(work, torchcrf.CRF, "compiled " * compiled + "pytorch-crf")],
            target,
        )
        for title, work in works
    ]


def _compare_all(shapes: list[tuple[int, int, int]]) -> list[str]:
    devices = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]
    return [line for device in devices for shape in shapes for line in _compare(*shape, device)]


def layer(data: Path, work: Path) -> Iterator[str]:
    yield from process.isolated(_compare_all, TARGETS + OTHERS)


def layer_compiled(data: Path, work: Path) -> Iterator[str]:
    """The peer under torch.compile, which unrolls its loop: minutes of work for each length."""
    yield from process.isolated(_compare, *TARGETS[0], "cpu", True)
