"""How to model some data, as one value."""

from dataclasses import dataclass

from crfc.features.term_lists import Terms

SPAN_THRESHOLD = 0.3


@dataclass(frozen=True, kw_only=True)
class ModelSpec:
    """A preset, or the result of applying a user's options to one. The defaults are CRF++'s."""

    name: str | None = None
    lines: tuple[str, ...] = ()  # the template for the first column
    l1: float = 0
    l2: float = 1
    tolerance: float | None = None  # for L-BFGS, if a model short of the optimum is as good
    pairs: str = "all"
    all_pairs_limit: int = 0  # up to this many weights, "auto" means all pairs
    bioes: bool = False  # whether entities are learnt as BIOES labels, under that scheme's rules
    threshold: float | None = None  # for decoding by span probability; None: only if given spans
    hides_numbers: bool = False  # whether the template sees only the shape of a long number
    mine: bool = False  # whether the training entities become a dictionary
    documents: bool = False  # whether words get context from their documents, if there are any
    profiled: tuple[str, ...] = ()  # the lines whose attributes share weights by their profiles
    dictionaries: frozendict[str, Terms] = frozendict()
    temperature: float = 1  # divides the trained weights, which are too confident
    firm_l2: float = 0  # from this penalty on, they no longer are

    def temperature_at(self, l2: float) -> float:
        return self.temperature if l2 < self.firm_l2 else 1
