"""The lines of a column or CoNLL-U file that are no tokens, and the ids and documents in them."""

import re
from typing import NamedTuple, Self

import numpy as np

from _crfc.text.columns import Sequences
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.places import Places

# These match the start of a line. JNLPBA has ###MEDLINE:123, and OntoNotes #begin document.
DOCUMENT = re.compile(
    r"#[ \t]*(?:newdoc(?:[ _]id)?|doc(?:ument)?[ _.-]?id)\b[ \t]*[=:]?(?P<named>.*)"
    r"|###[A-Z]+:(?P<medline>.*)|#begin document(?P<begun>.*)|(?!#)",
    re.IGNORECASE,
)
SEQUENCE_ID = re.compile(
    r"#[ \t]*(?:sent(?:ence)?[ _.-]?)?id(?:[ \t]*[=:][ \t]*|[ \t]+)"
    r"([^\t]*?\S)(?:\s+\w+=.*|\t.*| *)$",
    re.IGNORECASE,
)


class Origins(NamedTuple):
    """Where parsed sequences come from."""

    places: Places
    ids: list[str | None] | None
    documents: dict[int, str | None]

    @classmethod
    def of(cls, parsed: Sequences, source: str, first_line: int) -> Self:
        ids: list[str | None] = [None] * parsed.cells.sequences
        documents: dict[int, str | None] = {}
        for sequence, text in parsed.remarks:
            if match := DOCUMENT.match(text):
                name = match["named"] or match["medline"] or match["begun"] or ""
                documents[sequence] = name.strip() or documents.get(sequence)
            elif sequence < len(ids) and (match := SEQUENCE_ID.match(text)):
                ids[sequence] = match[1]
        lines = np.frombuffer(parsed.lines, np.int64) + first_line
        return cls(Places.numbered(source, "line", lines), ids if any(ids) else None, documents)


def report_faults(
    parsed: Sequences, source: str, first_line: int, diagnostics: Diagnostics, advice: str = ""
) -> None:
    for line, cause in parsed.faults:
        diagnostics.error("malformed", f"{source}, line {first_line + line}", cause + advice)
