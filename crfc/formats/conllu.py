"""CoNLL-U, the format of Universal Dependencies. A token is a word's FORM."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from _crfc import InputError
from _crfc.buffer import Buffer
from _crfc.text import conllu
from _crfc.text.cells import Cells, pack_rows
from crfc._arrays import Ids
from crfc.errors import DataError, Error

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
NEWDOC = re.compile(rb"^#[ \t]*newdoc\b(?:[ \t]+id[ \t]*=(.*))?", re.MULTILINE)


def label_fields(choice: int | str | Sequence[int | str]) -> str:
    """Normalise a field's name or number, or several, to a form such as "UPOS+FEATS"."""
    names = []
    for item in choice if isinstance(choice, list | tuple) else str(choice).split("+"):
        name = str(item).strip().upper()
        names.append(FIELDS[int(name)] if name in map(str, range(len(FIELDS))) else name)
    if not names or not set(names) <= set(FIELDS[2:]) or len(set(names)) < len(names):
        raise Error(
            f"the label column of a CoNLL-U file is one of {', '.join(FIELDS[2:])}, or several "
            f"joined by +, not {choice!r}"
        )
    return "+".join(names)


@dataclass(frozen=True)
class Block:
    """Whole sentences of a file."""

    data: bytes
    source: str
    first_line: int
    label_fields: str

    @property
    def numbers(self) -> Ids:
        return np.array([FIELDS.index(name) for name in self.label_fields.split("+")], np.int32)

    def parse(self) -> Cells:
        """Each word's form and label."""
        try:
            return conllu.parse(self.data, self.numbers)
        except InputError as error:
            cause, line, _ = error.args
            raise DataError(f"{self.source}, line {self.first_line + line}: {cause}") from None

    def parse_documents(self) -> tuple[Cells, list[tuple[int, str]]]:
        """The words, and the id of each `# newdoc` with the number of sentences before it."""
        cells, documents, at, line = Cells(2), [], 0, self.first_line
        for match in [*NEWDOC.finditer(self.data), None]:
            data = self.data[at : match.start() if match else None]
            if data:
                cells.extend(replace(self, data=data, first_line=line).parse())
            if match:
                documents.append((cells.sequences, (match[1] or b"").decode().strip()))
            at, line = at + len(data), line + data.count(b"\n")
        return cells, documents

    def format_tagged(self, labels: Sequence[str], path: Ids) -> Buffer:
        """The same lines with the predicted labels in their fields."""
        count = len(self.numbers)
        rows = [label.split("+") if count > 1 else [label] for label in labels]
        for row in rows:
            if len(row) != count:
                raise DataError(f"the label {'+'.join(row)!r} does not fit {self.label_fields}")
        return conllu.fill(self.data, self.numbers, pack_rows([rows], count, True), path)
