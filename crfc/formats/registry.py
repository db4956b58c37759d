"""Which format a file has."""

import os
import re
from collections import Counter
from itertools import islice

from crfc._options import checked
from crfc.corpus.text import Path
from crfc.formats.columns import FIELD
from crfc.schemes import Tagset

EXTENSIONS = {
    ".conllu": "conllu",
    ".ann": "brat",
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".conll", ".tsv", ".bio", ".iob", ".bmes"), "columns"),
}
SAMPLE_SIZE, SAMPLE_ROWS = 1 << 16, 1000
JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
CONLLU_START = re.compile(
    r"(?:[ \t]*+(?:#.*)?\n)*+1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}$", re.M
)
WORD_AND_TAG = re.compile(r".+/[^/\d][^/]*")
ROWS_THEN_GAP = re.compile(r"\S[ \t]*\n.*\S[ \t]*\n\s*\n\s*\S")


def by_name(path: Path) -> str | None:
    if path != "-" and os.path.isdir(path):
        return "brat"
    return EXTENSIONS.get(os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1])


def by_content(text: str) -> str:
    """JSON, CoNLL-U and word/TAG text are unmistakable. Anything else is taken for columns."""
    if JSON_START.match(text):
        return "json"
    if CONLLU_START.match(text):
        return "conllu"
    if "/" not in text[:SAMPLE_SIZE]:
        return "columns"
    rows = sample_rows(text)
    widths = set(map(len, rows))
    tagged = [bool(WORD_AND_TAG.fullmatch(field)) for row in rows for field in row]
    if len(widths) == 1:
        is_tagged = widths != {1} and all(tagged) and not has_sequences_of_rows(text)
    else:  # a few untagged words are mistakes for the reader to report
        is_tagged = 3 * sum(tagged) > 2 * len(tagged)
    return "tagged" if is_tagged else "columns"


def may_be_segmented(text: str) -> bool:
    """Whether the lines look more like sentences than like rows that end in a label."""
    rows = sample_rows(text)
    last = [row[-1] for row in rows]
    if not rows or max(map(len, rows)) == 1 or Tagset.parse(sorted(set(last))):
        return False
    ((_, usual),) = Counter(map(len, rows)).most_common(1)
    if usual < len(rows):
        return 4 * usual < 3 * len(rows)
    unspaced_script = not any(field.isascii() for field in last)
    return unspaced_script and "\t" not in text[:SAMPLE_SIZE] and not has_sequences_of_rows(text)


def sample_rows(text: str) -> list[list[str]]:
    lines = text[:SAMPLE_SIZE].split("\n")
    if len(text) >= SAMPLE_SIZE and len(lines) > 1:
        lines.pop()  # probably cut short
    rows = map(FIELD.findall, islice(filter(str.strip, lines), SAMPLE_ROWS))
    return [row for row in rows if row[0] != "-DOCSTART-"]


def has_sequences_of_rows(text: str) -> bool:
    return bool(ROWS_THEN_GAP.search(text, 0, SAMPLE_SIZE))


FORMATS = ("columns", "conllu", "json", "jsonl", "brat", "tagged", "segmented", "text", "crfsuite")
TASKS = ("pos", "segment")


def declared(path: Path, format: str | None) -> str | None:
    """The format that the user or the file's name states."""
    if format is None:
        return by_name(path)
    return str(checked("format", format, FORMATS)).replace("jsonl", "json")
