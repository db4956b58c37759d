"""All the options of training: the settings, the choice of trainer, and the trainers' own."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, TypedDict

from crfc._options import Option, checked_options, options_of
from crfc.corpus.text import Path
from crfc.errors import Error
from crfc.training.settings import Settings
from crfc.training.trainers import TRAINERS
from crfc.training.trainers.base import Trainer

DEFAULT_ALGORITHM = "lbfgs"


class TuneOptions(TypedDict, total=False):
    """The keyword options of `tune`, for type checkers. None asks for an option's default."""

    preset: (
        Literal[
            "character-ner",
            "word-ner",
            "nested-character-ner",
            "nested-word-ner",
            "segmentation",
            "pos",
        ]
        | None
    )
    effort: Literal["fast", "standard", "thorough"] | None
    kind: Literal["columns", "features"] | None
    partial: bool | None
    tokeniser: Literal["characters", "words", "spaces"] | None
    bad_spans: Literal["error", "skip", "snap"] | None
    piece_size: int | None
    mine: bool | None
    unlabelled: Path | Iterable[Path] | None
    embeddings: Path | None
    threshold: float | None
    layers: int | Literal["auto"] | None
    first_layer: Literal["outer", "inner"] | None
    min_count: int | None
    pairs: Literal["all", "seen", "auto"] | None
    transitions: Literal["all", "seen"] | None
    min_total: float | None
    buckets: int | None
    constrain: bool | None
    tolerance: float | None
    max_passes: int | None
    seed: int | None
    algorithm: Literal["lbfgs", "iis", "sgd", "perceptron", "pa", "arow"] | None
    accelerate: bool | None
    batch_size: int | None
    average: bool | None
    update: Literal["adagrad", "momentum"] | None
    learning_rate: float | None
    momentum: float | None
    decay: float | None
    decay_every: int | None
    clip: float | None
    margin: Literal["one", "root", "count"] | None
    slack: Literal["none", "linear", "squared"] | None
    aggressiveness: float | None
    variance: float | None
    gamma: float | None


class TrainOptions(TuneOptions, total=False):
    """The keyword options of `train` and `check_gradient`."""

    l1: float | None
    l2: float | None
    patience: int | None


def owners(name: str) -> str:
    """The trainers that have an option."""
    return ", ".join(each for each, cls in TRAINERS.items() if name in options_of(cls))


OPTIONS: frozendict[str, Option] = frozendict(
    algorithm=Option(DEFAULT_ALGORITHM, (*TRAINERS,), "the trainer; pa is passive-aggressive"),
    **options_of(Settings),
    **{
        name: option._replace(help=f"{owners(name)}: {option.help}")
        for cls in TRAINERS.values()
        for name, option in options_of(cls).items()
    },
)


def parse_options(given: Mapping[str, Any]) -> tuple[Settings, Trainer]:
    """Check what the user gave. None stands for an option's default."""
    chosen = checked_options(OPTIONS, given)
    algorithm = chosen.pop("algorithm", DEFAULT_ALGORITHM)
    cls = TRAINERS[algorithm]
    trainer = cls(**{name: chosen.pop(name) for name in options_of(cls) if name in chosen})
    for name in chosen:
        if name not in options_of(Settings):
            raise Error(f"{name} cannot apply: it is for algorithm {owners(name)}")
    settings = Settings(**chosen, traits=trainer.traits)
    if not trainer.traits.takes_l2 and (settings.l1 or settings.l2):
        raise Error(f"l1 and l2 cannot apply to {algorithm}, which has no penalty")
    if not trainer.traits.takes_l1 and settings.l1:
        raise Error(
            f"l1 cannot apply to {algorithm}: its update needs a differentiable penalty; use lbfgs"
        )
    return settings, trainer
