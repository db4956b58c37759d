"""Corpora to the bytes of files. What a format cannot hold is an error."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

from crfc.corpus.diagnostics import Diagnostics, shown
from crfc.corpus.entities import TokenRows, described
from crfc.errors import DataError
from crfc.spans import WORD, Entity

UNWRITABLE = re.compile(r"[\0\ud800-\udfff]")
BREAKS_ROW = re.compile(r"[ \t\r\n]")
LINE = re.compile(r"[^\r\n]+")
USE_JSON = "use --to jsonl, which holds anything"


def json_line(sequence: str | TokenRows, labels: list[Any] | None, spans: bool) -> bytes:
    record: dict[str, Any] = {"text": sequence}
    if not isinstance(sequence, str):
        tokens, *others = list(zip(*sequence, strict=True)) or [()]
        digits = len(str(len(others)))  # the reader orders columns by name
        record = {"tokens": tokens} | {f"column{n:0{digits}}": c for n, c in enumerate(others, 1)}
    if labels is not None and spans:
        keys = ("start", "end", "label", "text")
        record["entities"] = [dict(zip(keys, entity, strict=False)) for entity in labels]
    elif labels is not None:
        record["tags"] = labels
    # A lone surrogate's backslash form is also its JSON escape.
    return f"{json.dumps(record, ensure_ascii=False)}\n".encode("utf-8", "backslashreplace")


def column_block(columns: Sequence[Sequence[str]], place: str, diagnostics: Diagnostics) -> bytes:
    """One sequence, whose first column holds its tokens."""
    if not columns or not columns[0]:
        diagnostics.warn("empty", place, "a column file cannot hold an empty sequence")
        return b""
    tokens, *others = columns
    if line_ends := tokens.count("\n") + tokens.count("\r"):
        diagnostics.tallies["line ends written as spaces"] += line_ends
        tokens = [" " if token in ("\n", "\r") else token for token in tokens]
    cells = set(tokens).difference(" \t" if others else "").union(*others)
    if BREAKS_ROW.search("".join(cells)) or "" in cells or "-DOCSTART-" in tokens:
        bad = min(cell for cell in cells if BREAKS_ROW.search(cell) or cell in ("", "-DOCSTART-"))
        raise DataError(f"{place}: a column file cannot hold {shown(bad)} in a cell; {USE_JSON}")
    return encoded("\n".join(map("\t".join, zip(tokens, *others, strict=True))) + "\n\n", place)


def segmented_line(text: str, words: list[Entity], place: str) -> bytes:
    position = 0
    for word in [*words, Entity(len(text), len(text), WORD, "end")]:
        if word.label != WORD or word.start < position or word.text.split() != [word.text]:
            cause = f"{described(word)} is not a separate, unspaced span labelled {WORD!r}"
        elif gap := text[position : word.start].strip():
            cause = f"{shown(gap)} is in no word"
        else:
            position = word.end
            continue
        raise DataError(f"{place}: {cause}, so this is no segmentation; {USE_JSON}")
    return encoded(" ".join(word.text for word in words) + "\n", place)


def standoff_lines(entities: list[Entity], place: str) -> Iterator[str]:
    for number, entity in enumerate(entities, 1):
        if entity.label.split() != [entity.label]:
            raise DataError(f"{place}: a brat label cannot be {shown(entity.label)}; {USE_JSON}")
        # brat wants a fragment for each line, but fragments cannot show a break at either end.
        if entity.text != entity.text.strip():
            parts = [(0, len(entity.text))]
        else:
            parts = [line.span() for line in LINE.finditer(entity.text)]
        offsets = ";".join(f"{entity.start + start} {entity.start + end}" for start, end in parts)
        quote = re.sub(r"[\r\n]", " ", " ".join(entity.text[start:end] for start, end in parts))
        yield f"T{number}\t{entity.label} {offsets}\t{quote}\n"


def as_text(rows: TokenRows, entities: list[Entity], space: str) -> tuple[str, list[Entity]]:
    """Join tokens, and move their entities to code points."""
    tokens = [row[0] for row in rows]
    text = space.join(tokens)
    starts = list(accumulate((len(token) + len(space) for token in tokens), initial=0))
    edges = [(starts[entity.start], starts[entity.end] - len(space)) for entity in entities]
    return text, [
        Entity(start, end, entity.label, text[start:end])
        for (start, end), entity in zip(edges, entities, strict=True)
    ]


def encoded(text: str, place: str) -> bytes:
    if match := UNWRITABLE.search(text):
        raise DataError(f"{place}: a text file cannot hold {match[0]!r}; {USE_JSON}")
    return text.encode()
