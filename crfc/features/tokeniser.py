"""How a model cuts raw text into tokens, and into the chains that no entity may leave."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.table import Table
from _crfc.text.breaks import BREAKS, find_chains, first_list_of_texts
from _crfc.text.cells import Cells
from crfc.corpus.tokens import TOKENISERS, Tokenised, tokenise
from crfc.features.stored import Stored, StoredArrays, require

NEVER = "never"
BREAK_ORDER = (*BREAKS, NEVER)  # each cuts at fewer places than the one before


@dataclass(frozen=True)
class Tokeniser:
    name: str
    breaks: str | None = None  # the weakest white space that ends an entity; None in format 1
    rules: Table | None = None  # for the punctuation that stays inside tokens
    refuses_phrases: bool = False  # whether a list of tokens with several words each is a mistake

    def split(self, texts: Sequence[str]) -> Tokenised:
        return tokenise(texts, self.name, self.rules)

    def chains(self, tokenised: Tokenised) -> tuple[Buffer, Buffer] | None:
        """The `chains` and `gaps` of a Batch, or None if each text is one chain."""
        if self.breaks not in BREAKS:
            return None
        cells, places, texts = tokenised
        return find_chains(texts, cells.offsets, places, BREAKS[self.breaks])

    def check_tokens(self, cells: Cells) -> Cells:
        if (sequence := first_list_of_texts(cells, self.name == "characters")) >= 0:
            unit = "character" if self.name == "characters" else "word"
            cause = (
                f"a token is one {unit} for this model, but this list has texts such as "
                f"{cells.rows(sequence)[0][0]!r:.40}; pass one text as a string, or a list of "
                "texts to entities_batch or tag_batch"
            )
            raise InputError(cause, sequence, None)
        return cells

    def store(self) -> Stored:
        header = {"name": self.name, "breaks": self.breaks, "refuses_phrases": self.refuses_phrases}
        return Stored(header | {"has_rules": self.rules is not None}, {"": self.rules})

    @classmethod
    def load(cls, header: dict[str, Any], arrays: StoredArrays) -> Self:
        name, breaks = header["name"], header["breaks"]
        require(name in TOKENISERS and breaks in (None, *BREAK_ORDER), "its tokeniser is unknown")
        rules = arrays.table("") if header["has_rules"] else None
        require(rules is None or name == "words", "only the words tokeniser has rules")
        return cls(name, breaks, rules, header["refuses_phrases"] is True)
