"""Between tensors on any device and `crfc.lattice`. Everything here is batch first."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from _crfc.training.padded import MAX_SCORE
from crfc._arrays import Array, Flags
from crfc.errors import DataError
from crfc.lattice import Lattice
from crfc.lattice.arguments import entity_tagset
from crfc.schemes import Constraints

NONE = np.empty(0, int)


def untraced[Function: Callable[..., Any]](function: Function) -> Function:
    """torch.compile must not rewrite the NumPy calls on the way to the kernels."""
    return cast(Function, cast(Any, torch.compiler).disable(function))


def to_host(*tensors: Tensor | None) -> list[Any]:
    """As arrays, with floats as float32. Those on a device share one copy, and so one wait."""
    remote = [tensor for tensor in tensors if tensor is not None and not tensor.is_cpu]
    if remote:
        joined = torch.cat([tensor.detach().flatten().float() for tensor in remote])
        pieces = iter(torch.split(joined.cpu(), [tensor.numel() for tensor in remote]))

    def array(tensor: Tensor) -> Array:
        dtype = torch.float32 if tensor.is_floating_point() else tensor.dtype
        local = tensor if tensor.is_cpu else next(pieces).view(tensor.shape)
        return (local if local.dtype == dtype else local.to(dtype)).numpy(force=True)

    return [None if tensor is None else array(tensor) for tensor in tensors]


def to_device(arrays: Sequence[Array], device: torch.device) -> list[Tensor]:
    """The way back for float32 arrays, again in one copy."""
    tensors = [torch.from_numpy(array) for array in arrays]
    if device.type == "cpu":
        return tensors
    joined = torch.cat([tensor.flatten() for tensor in tensors]).to(device)
    pieces = torch.split(joined, [array.size for array in arrays])
    # An operator's results may not share memory.
    return [piece.view(array.shape).clone() for piece, array in zip(pieces, arrays, strict=True)]


@lru_cache(16)
def constraints_of(labels: tuple[str, ...], scheme: str) -> Constraints:
    allowed = entity_tagset(labels).constraints(scheme)
    reached = allowed.start | allowed.start @ allowed.transitions
    usable = reached & (allowed.end | allowed.transitions @ allowed.end)
    if not usable.all():
        raise DataError(
            f"under {scheme} these labels give {labels[usable.argmin()]!r} no place in any "
            "sequence; is the scheme another, or is a label missing?"
        )
    return allowed


def constrained(weights: list[Array], labels: Sequence[str], scheme: str | None) -> list[Array]:
    """The transitions, start and end, with -inf for what the scheme forbids."""
    if not scheme:
        return weights
    pairs = zip(constraints_of(tuple(labels), scheme), weights, strict=True)
    return [np.where(allowed, values, np.float32(-np.inf)) for allowed, values in pairs]


def is_right_padded(mask: Array) -> bool:
    return bool((mask[:, 1:] <= mask[:, :-1]).all())


def check_axes(mask: Array) -> None:
    """Since holes are allowed, a forgotten `batch_first` would otherwise pass for them."""
    starts_late = not mask[:, :1].all()
    if starts_late and mask[0].all() and is_right_padded(mask.T) and not is_right_padded(mask):
        warnings.warn("the mask looks padded along the batch axis; check batch_first", stacklevel=1)


def lattice_of(scores: Array, mask: Array | None, weights: list[Array]) -> tuple[Lattice, Array]:
    """The lattice, and the sequences that have NaN or +inf. Their scores are taken as zeros."""
    transitions, start, end = weights
    if mask is not None:
        check_axes(mask)
    try:
        return Lattice(scores, transitions, start=start, end=end, mask=mask), NONE
    except DataError:
        broken: Any = ~(scores <= MAX_SCORE).all(axis=2)
        overflowed: Any = (broken if mask is None else broken & (mask != 0)).any(axis=1)
        if not overflowed.any():
            raise
    zeroed = np.where(overflowed[:, None, None], np.float32(0), scores)
    return lattice_of(zeroed, mask, weights)[0], np.flatnonzero(overflowed)


def check_legal(sequence: int, tags: Array, positions: Array, weights: list[Array]) -> None:
    """Raise if no emissions could make these tags possible."""
    transitions, start, end = (values >= -MAX_SCORE for values in weights)
    possible: Flags = start
    for t in positions:
        possible = possible & (tags[t] if tags.ndim == 2 else np.arange(len(start)) == tags[t])
        if not (possible & end if t == positions[-1] else possible).any():
            raise DataError(
                f"sequence {sequence}, token {t}: the constraints forbid this tag here; correct "
                "the data, or train without them"
            )
        possible = possible @ transitions


# An operator is opaque to torch.compile, and the tag keeps it out of CUDA graphs.
torch.library.define(
    "crfc::log_likelihood",
    "(Tensor emissions, Tensor tags, Tensor? mask, Tensor transitions, Tensor start, Tensor end,"
    " str[] labels, str? scheme, bool summed) -> (Tensor, Tensor, Tensor, Tensor, Tensor)",
    tags=(torch.Tag.cudagraph_unsafe, torch.Tag.pt2_compliant_tag),
)


@untraced
def log_likelihood(*arguments: Any) -> tuple[Tensor, ...]:
    """Each sequence's log likelihood, and its gradients in the emissions and the weights.

    If `summed`, the whole batch's instead.
    """
    *tensors, labels, scheme, summed = arguments
    scores, tags, mask, *weights = to_host(*tensors)
    weights = constrained(weights, labels, scheme)
    lattice, overflowed = lattice_of(scores, mask, weights)
    log_p, *gradients = lattice.gradient(tags, summed=summed)
    if not math.isfinite(total := log_p.sum()):
        for s in np.flatnonzero(~np.isfinite(log_p)).tolist():
            positions = np.arange(tags.shape[1]) if mask is None else np.flatnonzero(mask[s])
            check_legal(s, tags[s], positions, weights)
    if overflowed.size:  # NaN tells a GradScaler to skip the step
        total = log_p[overflowed] = gradients[0][overflowed] = np.nan
        for gradient in gradients[1:]:
            gradient[... if summed else overflowed] = np.nan
    results = [np.array(total if summed else log_p, np.float32), *gradients]
    return tuple(to_device(results, tensors[0].device))


def result_shapes(emissions: Tensor, *others: Any) -> tuple[Tensor, ...]:
    batch, labels = () if others[-1] else emissions.shape[:1], emissions.shape[2]
    shapes = batch, emissions.shape, (*batch, labels, labels), (*batch, labels), (*batch, labels)
    return tuple(emissions.new_empty(shape, dtype=torch.float32) for shape in shapes)


torch.library.impl("crfc::log_likelihood", "default", log_likelihood)
torch.library.register_fake("crfc::log_likelihood", result_shapes)


class LogLikelihood(torch.autograd.Function):
    """The forward pass finds the gradients too, so the backward pass stays on the device."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> Any:
        log_p, *gradients = torch.ops.crfc.log_likelihood.default(*arguments)
        ctx.save_for_backward(*gradients)
        return log_p

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        if torch.is_grad_enabled():
            raise NotImplementedError("crfc's CRF has no second derivative (create_graph=True)")
        emissions, transitions, start, end = ctx.saved_tensors
        if upstream.dim():  # not by matrix products, which autocast and TF32 would round
            rows, upstream = upstream[:, None], upstream[:, None, None]
            weights = (transitions * upstream).sum(0), (start * rows).sum(0), (end * rows).sum(0)
        else:
            weights = transitions * upstream, start * upstream, end * upstream
        return emissions * upstream, None, None, *weights, None, None, None
