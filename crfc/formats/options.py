"""The options of reading and of writing. The commands' flags are derived from them."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from _crfc.text.cells import Cells
from crfc._options import checked_options, option, options_of
from crfc.corpus.text import Path
from crfc.corpus.tokens import TOKENISERS
from crfc.errors import Error
from crfc.formats.registry import READABLE, WRITABLE

type LabelColumn = int | str | Sequence[int | str] | None
type BadSpans = Literal["error", "skip", "snap"]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ReadOptions:
    """`crfc.read` describes them."""

    format: str | None = option(
        None, "default: by extension and content", choices=READABLE, metavar="NAME"
    )
    encoding: str = option("utf-8", "of text files", metavar="NAME")
    column: tuple[str, ...] | None = None
    label_column: LabelColumn = "auto"  # None asks for no labels
    id_column: str | None = option(None, "the field that names each record", metavar="NAME")
    labels: Path | None = None
    label_names: tuple[str, ...] | None = None
    task: Literal["pos", "segment"] | None = option(None, "what word/TAG text is for; default: pos")
    bad_spans: Literal["error", "skip", "snap"] = option(
        "error", "for a malformed or misaligned span; snap moves it to its quoted text"
    )
    empty: Literal["keep", "skip"] | None = option(
        None, "whether a record with an empty list of spans has no entities, or is not annotated"
    )
    annotator: str | None = option(None, "whose annotations to take, or first", metavar="ID")
    offsets: Literal["code-points", "utf-16"] | None = option(
        None, "what offsets count; default: as the quoted text shows"
    )
    # Where a model's training file had its labels, as in Corpus.label_fields.
    default_label_column: str | None = None

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        """Check what a user gave. Other than for `label_column`, None asks for the default."""
        rest = {name: value for name, value in given.items() if name not in UNCHECKED}
        if isinstance(rest.get("annotator"), int):
            rest["annotator"] = str(rest["annotator"])
        if not isinstance(labels := given.get("labels"), str | os.PathLike | None):
            raise Error(f"labels must be the path of a file of labels, not {labels!r:.40}")
        names = given.get("label_names")
        names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
        return cls(
            **checked_options(options_of(ReadOptions), rest),
            column=strings("column", given.get("column")),
            label_column=given.get("label_column", "auto"),
            labels=labels,
            label_names=strings("label_names", names),
            default_label_column=given.get("default_label_column"),
        )


UNCHECKED = ("column", "label_column", "labels", "label_names", "default_label_column")


def strings(name: str, value: Any) -> tuple[str, ...] | None:
    if value is None:
        return None
    values = (
        tuple(value) if isinstance(value, Sequence) and not isinstance(value, str) else (value,)
    )
    if not values or not all(isinstance(each, str | int) and each != "" for each in values):
        raise Error(f"{name} must be one or more names, none of them empty, not {value!r:.60}")
    return tuple(map(str, values))


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WriteOptions:
    """`Corpus.write` describes them."""

    to: str | None = option(None, "default: by extension", choices=WRITABLE)
    scheme: Literal["bio", "iob1", "bioes", "bmes", "bilou", "bie", "ioe"] | None = option(
        None, "of the tags in columns; default: as given, or bio"
    )
    tokeniser: str | None = option(
        None, "how to split raw text into columns; default: by its script", choices=TOKENISERS
    )
    overlaps: Literal["error", "layers", "outermost"] | None = option(
        None, "a label column for each layer of spans, or only the outermost; default: error"
    )

    @property
    def for_columns(self) -> list[str]:
        """Those that were given, of the options that only column files have."""
        return [name for name in ("scheme", "tokeniser", "overlaps") if getattr(self, name)]


class TagOptions(NamedTuple):
    """What a format must know to give a model its input."""

    columns: int = 1  # in the rows that the model was trained on
    longest: int = sys.maxsize  # the characters in a row, with all its fields
    skips_bad_rows: bool = False
    # Whether the model reads a column file's rows as written, rather than as `read` cleans them.
    prefers_written: Callable[[Cells, Cells], bool] = lambda cleaned, written: False
