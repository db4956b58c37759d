"""Which fields of a file's records hold the input, the labels and the id."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from crfc.formats.annotations.alignment import Passage
from crfc.formats.annotations.values import Record, is_list_of, is_strings, split_tags

# Words in a field's name that say what it holds.
LABEL_WORDS = "label labels tag tags ner entity entities bio iob gold annotation annotations"
PREDICTION_WORDS = "predicted prediction predictions pred preds"
GRAMMAR_WORDS = "pos upos xpos postag postags chunk chunks 词性"

# The ways in which a text may be cut into as many tokens as it has tags.
SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "words": lambda text: text.split("\x02") if "\x02" in text else text.split(),
    "characters": list,
    "characters other than spaces": lambda text: list("".join(text.split())),
}


class Input(NamedTuple):
    """A field that holds a text, or tokens, or a text that `splitter` cuts into tokens."""

    name: str
    is_text: bool
    splitter: str | None = None

    def passage(self, record: Record) -> Passage:
        """For weighing evidence, so a value of the wrong type is just empty."""
        value = record.get(self.name)
        if self.is_text or self.splitter:
            text = value if isinstance(value, str) else ""
            return SPLITTERS[self.splitter](text) if self.splitter else text
        return list(value) if value and is_strings(value) else []


@dataclass
class Layout:
    input: Input
    features: list[str] = field(default_factory=list)  # further columns of the tokens
    spans: list[str] = field(default_factory=list)
    merges_spans: bool = False  # otherwise the span fields of a record must agree
    tags: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)  # lists of labels that are only kept as fields
    id: str | None = None
    document: str | None = None
    encoded: frozenset[str] = frozenset()  # fields whose strings spell out lists
    doccano: bool = False
    is_tasks: bool = False  # of Label Studio
    has_labels: bool = False  # whether the sample shows any, and not just empty lists

    @property
    def is_labelled(self) -> bool:
        return bool(self.spans or self.tags)


def tag_list(value: Any) -> Sequence[Any]:
    """Empty if the value cannot be a tag for each token."""
    if isinstance(value, str):
        return split_tags(value)
    return value if is_strings(value) or is_list_of(value, int, float) else ()
