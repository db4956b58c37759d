"""Every training option, declared once with its default, its limits and its help."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, Self
lazy import difflib

from crfc._options import checked
from crfc.corpus.tokens import TOKENISERS
from crfc.errors import Error
from crfc.model.model import MAX_LAYERS

MISTAKE_DRIVEN = ("perceptron", "pa", "arow")
ONLINE = ("sgd", *MISTAKE_DRIVEN)
DEFAULT_RATE = {"adagrad": 0.3, "momentum": 0.01}
DEFAULT_PIECE_SIZE = 200
AUTO_PAIRS_LIMIT = 50_000_000  # weights


def option(default: Any, values: Any, help: str, only: tuple[str, ...] | None = None) -> Any:
    """`values` is bool, a tuple of words, or (int or float, lowest, highest).

    `only` is another option's name, and the values of it with which this one applies.
    """
    return field(default=default, metadata={"values": values, "help": help, "only": only})


SGD, PA, AROW = (("algorithm", name) for name in ("sgd", "pa", "arow"))


@dataclass(frozen=True)
class Settings:
    kind: str | None = option(
        None, ("columns", "features"), "what a row of strings is (default: columns)"
    )
    partial: bool = option(False, bool, "read the label ? as unknown, and A|B as either A or B")
    tokeniser: str | None = option(None, TOKENISERS, "for raw text (default: chosen from the data)")
    bad_spans: str = option("error", ("error", "skip", "snap"), "for entities that cut a word")
    piece_size: int | None = option(
        None,
        (int, 1, math.inf),
        f"cut raw text at punctuation, about this often (default: {DEFAULT_PIECE_SIZE} tokens)",
    )
    mine: bool | None = option(
        None, bool, "make a dictionary of the training entities (default: with a preset)"
    )
    threshold: float | None = option(
        None,
        (float, 0, 0.999),
        "return entities this probable; 0: those of the best path (default: the preset's)",
    )
    layers: int | None = option(
        None,
        (int, 1, MAX_LAYERS),
        "the most layers for entities that overlap; 1 is flat (default: auto, as the data need)",
    )
    first_layer: str | None = option(
        None, ("outer", "inner"), "which of those come first (default: by a short trial)"
    )
    algorithm: str = option(
        "lbfgs", ("lbfgs", "iis", *ONLINE), "the optimiser; pa is passive-aggressive"
    )
    l1: float | None = option(
        None, (float, 0, 1e9), "the penalty l1 * sum|w| (default: 0, or the preset's)"
    )
    l2: float | None = option(
        None, (float, 0, 1e9), "the penalty l2 / 2 * sum(w^2) (default: 1, or the preset's)"
    )
    min_count: int = option(1, (int, 1, math.inf), "drop attributes that occur less often")
    pairs: str | None = option(
        None,
        ("all", "seen", "auto"),
        "give weights to all (attribute, label) pairs, only to those seen in training, or to the "
        f"seen ones above {AUTO_PAIRS_LIMIT:,} weights (default: auto with a preset, else all)",
    )
    transitions: str | None = option(
        None, ("all", "seen"), "the same choice for pairs of labels (default: as for pairs)"
    )
    min_total: float = option(
        0.0, (float, 0, math.inf), "drop pairs and transitions whose values add up to less"
    )
    buckets: int | None = option(None, (int, 1, 2**31 - 1), "hash attributes into this many rows")
    constrain: bool = option(False, bool, "forbid what the tag scheme forbids in training too")
    tolerance: float | None = option(
        None,
        (float, 0, 1),
        "stop this close to the optimum (default: 0.001; for iis 0.01); for perceptron, pa and "
        "arow, below this loss per sequence",
    )
    max_passes: int | None = option(
        None, (int, 1, math.inf), "the most passes over the data (default: 5000; online 20)"
    )
    patience: int | None = option(
        None,
        (int, 1, math.inf),
        "stop after this many passes without a better dev score (default: 10; for iis 50)",
    )
    seed: int = option(0, (int, 0, math.inf), "for the order of the sequences")
    accelerate: bool = option(True, bool, "extrapolate along the step", ("algorithm", "iis"))
    update: str = option("adagrad", ("adagrad", "momentum"), "the update rule", SGD)
    learning_rate: float | None = option(
        None, (float, 1e-12, 1e12), "the step size (default: 0.3; for momentum 0.01)", SGD
    )
    momentum: float = option(
        0.9, (float, 0, 0.9999), "the velocity's decay", ("update", "momentum")
    )
    decay: float = option(1.0, (float, 1e-6, 1), "multiplies the learning rate at intervals", SGD)
    decay_every: int = option(1, (int, 1, math.inf), "that interval, in passes", SGD)
    clip: float | None = option(None, (float, 1e-12, 1e30), "the largest norm of a gradient", SGD)
    batch_size: int | None = option(
        None,
        (int, 1, math.inf),
        "sequences per mini-batch, on average (default: for sgd 32, else 1)",
        ("algorithm", *ONLINE),
    )
    average: bool = option(
        True,
        bool,
        "return an average of the weights over time",
        ("algorithm", "sgd", "perceptron", "pa"),
    )
    margin: str = option(
        "root", ("one", "root", "count"), "the gold path's lead, from the count of wrong labels", PA
    )
    slack: str = option("linear", ("none", "linear", "squared"), "PA, PA-I or PA-II", PA)
    aggressiveness: float = option(1.0, (float, 1e-12, 1e12), "the price C of slack", PA)
    variance: float = option(1.0, (float, 1e-12, 1e12), "of each weight at the start", AROW)
    gamma: float = option(1.0, (float, 1e-12, 1e12), "larger values make smaller steps", AROW)

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """Check what the user gave. None stands for an option's default."""
        known = {option.name: option.metadata for option in fields(cls)}
        for name in given.keys() - known.keys():
            guess = "".join(
                f"; did you mean {n}?" for n in difflib.get_close_matches(name, known, 1)
            )
            raise Error(f"there is no option {name}{guess}")
        chosen = {
            name: checked(name, value, known[name]["values"])
            for name, value in given.items()
            if value is not None and (name, str(value).lower()) != ("layers", "auto")
        }
        settings = cls(**chosen)
        for name in chosen:
            if (only := known[name]["only"]) and getattr(settings, only[0]) not in only[1:]:
                raise Error(f"{name} cannot apply: it is for {only[0]} {', '.join(only[1:])}")
        if settings.algorithm in MISTAKE_DRIVEN and (settings.l1 or settings.l2):
            raise Error(f"l1 and l2 cannot apply to {settings.algorithm}, which has no penalty")
        if settings.algorithm == "iis" and settings.l1:
            raise Error(
                "l1 cannot apply to iis: its update needs a differentiable penalty; use lbfgs"
            )
        if "decay_every" in chosen and "decay" not in chosen:
            raise Error("decay_every cannot apply without decay")
        return settings

    @property
    def goal(self) -> float:
        usual = {"lbfgs": 1e-3, "iis": 1e-2, "sgd": 1e-3}.get(self.algorithm, 0)
        return usual if self.tolerance is None else self.tolerance

    @property
    def pass_limit(self) -> int:
        return self.max_passes or (20 if self.algorithm in ONLINE else 5000)

    @property
    def rate(self) -> float:
        return self.learning_rate or DEFAULT_RATE[self.update]
