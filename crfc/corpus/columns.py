"""Column files: one token a line, and an empty line after each sequence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from _crfc import InputError, columns
from _crfc.buffer import Buffer
from _crfc.text import Cells, pack_rows
from crfc._arrays import Ids
from crfc.errors import DataError

FIELD = re.compile(r"[^ \t\n]+")
ROW = re.compile(r"^(?![ \t]*-DOCSTART-\s)[^\S\n]*\S.*", re.MULTILINE)
UP_TO_LAST_GAP = re.compile(r".*\n[ \t]*\n", re.DOTALL)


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
        try:
            return columns.parse(self.text.encode("utf-8", "surrogatepass"), self.columns)
        except InputError as error:
            cause, line, _ = error.args
            raise DataError(
                f"{self.source}, line {self.first_line + line}: {cause}; every row needs as many "
                f"as line {self.defining_line}, separated by spaces or tabs"
            ) from None


def blocks(texts: Iterable[str], source: str) -> Iterator[Block]:
    """Number the lines of consecutive texts, each of whole sequences and whole lines."""
    line, width, defining_line = 1, 0, 0
    for text in texts:
        if not width and (row := defining_row(text)):
            width = len(FIELD.findall(row[0]))
            defining_line = line + text.count("\n", 0, row.start())
        yield Block(text, source, line, width or 1, defining_line)
        line += text.count("\n")


def whole_sequences(pieces: Iterable[str]) -> Iterator[str]:
    """Regroup pieces of text so that none cuts a sequence."""
    pending = ["\n"]  # the line end before the pending text
    for piece in filter(None, pieces):
        if gap := UP_TO_LAST_GAP.match(pending[-1][-1:] + piece):
            cut = gap.end() - 1
            yield "".join([*pending[1:], piece[:cut]])
            pending, piece = ["\n"], piece[cut:]
        if piece:
            pending.append(piece)
    yield "".join([*pending[1:], "\n"])


def defining_row(text: str) -> re.Match[str] | None:
    """The first row, passing over those whose token may be a space or a tab."""
    unindented = (row for row in ROW.finditer(text) if row[0][0] not in " \t")
    return next(unindented, None) or ROW.search(text)


def format_tagged(
    cells: Cells, documents: list[tuple[int, str]], labels: Sequence[str], paths: Ids
) -> Iterator[Buffer | bytes]:
    """UTF-8 for parsed rows, with one more column for each row of `paths`."""
    label_cells = pack_rows([labels], 1, True)
    done = 0
    for sequences_before, line in documents:
        yield columns.format_rows(cells, done, sequences_before, label_cells, paths)
        yield "\t".join(FIELD.findall(line) + ["O"] * len(paths)).encode() + b"\n\n"
        done = sequences_before
    yield columns.format_rows(cells, done, cells.sequences, label_cells, paths)
