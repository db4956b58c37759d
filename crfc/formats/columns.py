"""Column files: one token a line, and an empty line after each sequence."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.text import columns
from _crfc.text.cells import Cells, pack_strings
from crfc._arrays import Ids
from crfc.corpus.text import utf8
from crfc.errors import DataError
from crfc.formats.streams import OVERLONG

JOINED_FILE = re.compile(r"^\ufeff(?![ \t\n])", re.MULTILINE)  # its byte order mark
FIELD = re.compile(r"[^ \t\n]+")
ROW = re.compile(r"^(?![ \t]*-DOCSTART-\s)[^\S\n]*\S.*", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    """Whole sequences of a file, not yet parsed."""

    text: str
    source: str
    first_line: int
    columns: int
    defining_line: int  # where the number of columns comes from

    def parse(self) -> tuple[Cells, list[tuple[int, str]]]:
        """The rows, and each -DOCSTART- line with the number of sequences before it."""
        text = JOINED_FILE.sub("", self.text) if "\ufeff" in self.text else self.text
        try:
            return columns.parse(utf8(text), self.columns)
        except InputError as error:
            cause, line, _ = error.args
            raise DataError(
                f"{self.source}, line {self.first_line + line}: {cause}; every row needs as many "
                f"as line {self.defining_line}, separated by spaces or tabs"
            ) from None

    def label_index(self, choice: object) -> int:
        """Check the user's label column, which counts from the end if it is negative."""
        if self.columns == 1:
            raise DataError(
                f"{self.source}, line {self.defining_line}: a row needs a token and a label, "
                "separated by spaces or tabs, but this has one column"
            )
        if str(choice) not in map(str, range(-self.columns, self.columns)):
            raise DataError(
                f"{self.source} has no label column {choice!r}: its columns are 0 to "
                f"{self.columns - 1}"
            )
        return int(str(choice)) % self.columns


def block_of(text: str, source: str) -> Block:
    """A whole file."""
    return next(blocks([(1, text + "\n")], source, defining_row))


def blocks(
    texts: Iterable[tuple[int, str]], source: str, choose: Callable[[str], re.Match[str] | None]
) -> Iterator[Block]:
    """All rows must be as wide as the first that `choose` finds."""
    width, defining_line = 0, 0
    for line, text in texts:
        if not width and text is not OVERLONG and (row := choose(text)):
            width = len(FIELD.findall(row[0]))
            defining_line = line + text.count("\n", 0, row.start())
        yield Block(text, source, line, width or 1, defining_line)


def defining_row(text: str) -> re.Match[str] | None:
    """The first row, passing over those whose token may be a space or a tab."""
    unindented = (row for row in ROW.finditer(text) if row[0][0] not in " \t")
    return next(unindented, None) or ROW.search(text)


def usual_row(text: str) -> re.Match[str] | None:
    """The first row of the commonest width, so that a bad first row does not condemn the rest."""
    rows = list(islice(ROW.finditer(text), 1000))
    widths = [len(FIELD.findall(row[0])) for row in rows]
    return rows[widths.index(Counter(widths).most_common(1)[0][0])] if rows else None


def format_tagged(
    cells: Cells, documents: list[tuple[int, str]], labels: Sequence[str], paths: Ids
) -> Iterator[Buffer | bytes]:
    """UTF-8 for parsed rows, with one more column for each row of `paths`."""
    label_cells = pack_strings(labels)
    done = 0
    for sequences_before, line in documents:
        yield columns.format_rows(cells, done, sequences_before, label_cells, paths)
        yield "\t".join(FIELD.findall(line) + ["O"] * len(paths)).encode() + b"\n\n"
        done = sequences_before
    yield columns.format_rows(cells, done, cells.sequences, label_cells, paths)
