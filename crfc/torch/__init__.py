"""The CRF as the output layer of a PyTorch network, with pytorch-crf's interface."""

import warnings
from collections.abc import Mapping, Sequence, Set

import torch
from torch import Tensor, nn

from crfc.errors import DataError
from crfc.lattice import Lattice
from crfc.model.layer import MAX_LABELS
from crfc.schemes import PREFIXED_SCHEMES
from crfc.spans import Entity
from crfc.torch.host import (
    LogLikelihood,
    constrained,
    constraints_of,
    lattice_of,
    to_device,
    to_host,
    untraced,
)

__all__ = ["CRF"]

REDUCTIONS = ("none", "sum", "mean", "token_mean")
SCHEME_NAMES = {name: name for name in PREFIXED_SCHEMES} | {
    "IOB2": "BIO",
    **dict.fromkeys(("IOBES", "BMES", "BILOU"), "BIOES"),
}


class CRF(nn.Module):
    """A linear-chain CRF over a network's scores.

    `emissions` has shape (length, batch, num_tags), or with `batch_first` (batch, length,
    num_tags). `tags` and `mask` have the first two of those axes. The chain steps over the
    positions that are off in `mask`, wherever they are, and nothing there is read.

    Parameters
    ----------
    labels
        The name of each tag, such as "B-PER". `scheme` and `entities` need them.
    scheme
        "BIO", "IOB1", "BIOES" (also "BMES" and "BILOU"), "BIE" or "IOE". What it forbids is
        impossible in `decode`, `nbest`, `marginals` and `entities`.
    constrain
        Apply the scheme in the likelihood too. Tags that break it are then an error.
    """

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        *,
        labels: Sequence[str] | None = None,
        scheme: str | None = None,
        constrain: bool = False,
    ) -> None:
        if num_tags not in range(1, MAX_LABELS + 1):
            raise DataError(f"num_tags must be from 1 to {MAX_LABELS}, not {num_tags!r}")
        if isinstance(labels, Mapping | Set):
            raise DataError("labels must be a list of names, in the order of the tags' numbers")
        super().__init__()
        self.num_tags, self.batch_first, self.constrain = num_tags, batch_first, constrain
        # Names, not buffers: checkpoints lack them, and `to_empty` would leave them undefined.
        self.labels = () if labels is None else tuple(labels)
        self.scheme = None if scheme is None else SCHEME_NAMES.get(str(scheme).upper())
        if labels is not None and len(self.labels) != num_tags:
            raise DataError(f"labels must name all {num_tags} tags, not {len(self.labels)}")
        if scheme is not None and not self.scheme:
            raise DataError(f"scheme must be one of {', '.join(SCHEME_NAMES)}, not {scheme!r}")
        if constrain and not self.scheme:
            raise DataError("constrain cannot apply without a scheme")
        if self.scheme:
            constraints_of(self._labels_for("a scheme"), self.scheme)
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Uniform between -0.1 and 0.1. A seed gives the same values as in pytorch-crf."""
        for weights in (self.start_transitions, self.end_transitions, self.transitions):
            nn.init.uniform_(weights, -0.1, 0.1)

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """The log likelihood of `tags`: negate it for a loss.

        For partly labelled data, `tags` is boolean, shaped like `emissions`, and marks the tags
        that are possible. `reduction` is "none", "sum", "mean" or "token_mean".
        """
        if reduction not in REDUCTIONS:
            raise DataError(f"reduction must be one of {', '.join(REDUCTIONS)}, not {reduction!r}")
        scores, present = self._inputs(emissions, mask)
        check_shape("tags", tags, emissions.shape[: 3 if is_boolean(tags) else 2])
        if tags.is_floating_point() or tags.is_complex():
            raise DataError(f"tags must be integers, not {tags.dtype}")
        rules = (list(self.labels), self.scheme) if self.constrain else ([], None)
        log_p: Tensor = LogLikelihood.apply(
            scores, self._swap(tags), present, *self._weights(), *rules, reduction != "none"
        )
        log_p = widened(log_p, emissions)
        if reduction == "token_mean":
            tokens = emissions.shape[0] * emissions.shape[1]
            return log_p / (max(tokens, 1) if mask is None else mask.bool().sum().clamp(1))
        return log_p / scores.shape[0] if reduction == "mean" else log_p

    @untraced
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """Each sequence's best tags, one for each position that is on."""
        return self._lattice(emissions, mask).decode()

    @untraced
    def nbest(
        self, emissions: Tensor, n: int, mask: Tensor | None = None
    ) -> list[list[tuple[list[int], float]]]:
        """Each sequence's n best lists of tags with their log probabilities, best first."""
        ranked = self._lattice(emissions, mask).nbest(n)
        return [[(path.tolist(), float(log_p)) for path, log_p in paths] for paths in ranked]

    @untraced
    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """P(tag) at each position, shaped like `emissions`; 0 where it is off. No gradient."""
        (marginals,) = to_device([self._lattice(emissions, mask).marginals()], emissions.device)
        return widened(self._swap(marginals), emissions)

    @untraced
    def entities(
        self, emissions: Tensor, mask: Tensor | None = None, threshold: float = 0
    ) -> list[list[Entity]]:
        """Each sequence's entities with their exact probabilities. Offsets index `decode`'s lists.

        With a threshold: not those of the best path, but those that do not overlap and have the
        largest sum of probability minus threshold.
        """
        return self._lattice(emissions, mask).entities(self._labels_for("entities"), threshold)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}" + (f", scheme={self.scheme!r}" if self.scheme else "")

    def _weights(self) -> tuple[Tensor, Tensor, Tensor]:
        return self.transitions, self.start_transitions, self.end_transitions

    def _labels_for(self, purpose: str) -> tuple[str, ...]:
        if not self.labels:
            raise DataError(f"for {purpose}, name the tags: CRF(..., labels=['O', 'B-PER', ...])")
        return self.labels

    def _swap(self, tensor: Tensor) -> Tensor:
        """Between the caller's order of axes and batch first."""
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _inputs(self, emissions: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
        if not isinstance(emissions, Tensor) or emissions.shape[2:] != (self.num_tags,):
            axes = "batch, length" if self.batch_first else "length, batch"
            raise DataError(
                f"emissions must be a tensor of shape ({axes}, {self.num_tags}), "
                f"not {described(emissions)}"
            )
        if mask is not None:
            check_shape("mask", mask, emissions.shape[:2])
        return self._swap(emissions), None if mask is None else self._swap(mask)

    def _lattice(self, emissions: Tensor, mask: Tensor | None) -> Lattice:
        scores, present, *weights = to_host(*self._inputs(emissions, mask), *self._weights())
        lattice, broken = lattice_of(
            scores, present, constrained(weights, self.labels, self.scheme)
        )
        if broken.size:
            cause = f"sequence {broken[0]}: emissions has NaN or +inf"
            if not self.training:
                raise DataError(cause)
            # Models often decode at every step, and one that overflows must not end the run.
            warnings.warn(f"{cause}, so its result means nothing", RuntimeWarning, stacklevel=2)
        return lattice


def is_boolean(tags: object) -> bool:
    return isinstance(tags, Tensor) and tags.dtype == torch.bool


def check_shape(name: str, tensor: object, shape: torch.Size) -> None:
    if not isinstance(tensor, Tensor) or tensor.shape != shape:
        raise DataError(
            f"{name} must be a tensor of shape {tuple(shape)} to match emissions, "
            f"not {described(tensor)}"
        )


def described(value: object) -> str:
    return str(tuple(value.shape)) if isinstance(value, Tensor) else f"a {type(value).__name__}"


def widened(result: Tensor, emissions: Tensor) -> Tensor:
    """Results stay float32 for half precision, in which a sum over a batch could overflow."""
    return result.double() if emissions.dtype == torch.float64 else result
