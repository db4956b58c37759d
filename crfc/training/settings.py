"""The options that hold for every trainer, each declared once with its limits and its help."""

from dataclasses import dataclass
from typing import Literal

from crfc._options import File, Files, option
from crfc.corpus.tokens import TOKENISERS
from crfc.features.presets import PRESETS
from crfc.model.model import MAX_LAYERS

DEFAULT_PIECE_SIZE = 200


@dataclass(frozen=True, kw_only=True)
class Traits:
    """What the rest of training must know about a trainer. Most defaults are those of L-BFGS."""

    takes_l1: bool = True
    takes_l2: bool = True
    probabilistic: bool = True  # whether its scores make probabilities
    takes_masks: bool = True  # whether it can hold some weights of a dense row at zero
    measures_steps: bool = False  # whether it needs a batch's gradient norm before the update
    vectors_per_weight: int = 11  # float32 arrays as long as the weights
    takes_preset_tolerance: bool = False  # whether a preset's tolerance replaces its own
    ordinary_size: float = 64  # the root mean square above which a feature needs a scale
    tolerance: float = 1e-3  # this and the next two are the defaults of those options
    max_passes: int = 5000
    patience: int = 10


@dataclass(frozen=True, kw_only=True)
class Settings:
    preset: str | None = option(
        None, "features and penalties for a task (default: as suits the data)", choices=PRESETS
    )
    effort: Literal["fast", "standard", "thorough"] = option(
        "standard", "fast tags quickest; thorough is the most accurate, and trains much longer"
    )
    kind: Literal["columns", "features"] | None = option(
        None, "what a row of strings is (default: columns)"
    )
    partial: bool = option(False, "read the label ? as unknown, and A|B as either A or B")
    tokeniser: str | None = option(
        None, "for raw text (default: chosen from the data)", choices=TOKENISERS
    )
    bad_spans: Literal["error", "skip", "snap"] = option("error", "for entities that cut a word")
    piece_size: int | None = option(
        None,
        f"cut raw text at punctuation, about this often (default: {DEFAULT_PIECE_SIZE} tokens)",
        low=1,
    )
    mine: bool | None = option(
        None, "make a dictionary of the training entities (default: with a preset)"
    )
    unlabelled: Files | None = option(
        None, "plain text to learn from, like the labelled text; may be repeated", metavar="FILE"
    )
    embeddings: File | None = option(
        None, "word vectors, as text in the format of word2vec, GloVe or fastText", metavar="FILE"
    )
    threshold: float | None = option(
        None,
        "return entities this probable; 0: those of the best path (default: the preset's)",
        high=0.999,
    )
    layers: int | None = option(
        None,
        "the most layers for entities that overlap; 1 is flat (default: auto, as the data need)",
        low=1,
        high=MAX_LAYERS,
        default_word="auto",
    )
    first_layer: Literal["outer", "inner"] | None = option(
        None, "which of those come first (default: by a short trial)"
    )
    l1: float | None = option(
        None, "the penalty l1 * sum|w| (default: 0, or the preset's)", high=1e9
    )
    l2: float | None = option(
        None, "the penalty l2 / 2 * sum(w^2) (default: 1, or the preset's)", high=1e9
    )
    min_count: int = option(1, "drop attributes that occur less often", low=1)
    pairs: Literal["all", "seen", "auto"] | None = option(
        None,
        "give weights to all (attribute, label) pairs, only to those seen in training, or to the "
        "seen ones for rare attributes of a large model (default: auto with a preset, else all)",
    )
    transitions: Literal["all", "seen"] | None = option(
        None, "the same choice for pairs of labels (default: as for pairs)"
    )
    min_total: float = option(0.0, "drop pairs and transitions whose values add up to less")
    buckets: int | None = option(None, "hash attributes into this many rows", low=1, high=2**31 - 1)
    constrain: bool = option(False, "forbid what the tag scheme forbids in training too")
    tolerance: float | None = option(
        None,
        "stop this close to the optimum (default: 0.001, or the preset's; for iis 0.01); for "
        "perceptron, pa and arow, below this loss per sequence",
        high=1,
    )
    max_passes: int | None = option(
        None, "the most passes over the data (default: 5000; online 20)", low=1
    )
    patience: int | None = option(
        None,
        "stop after this many passes without a better dev score (default: 10; for iis 50)",
        low=1,
    )
    seed: int = option(0, "for the order of the sequences")
    traits: Traits = Traits()  # of the chosen trainer

    @property
    def pass_limit(self) -> int:
        return self.max_passes or self.traits.max_passes
