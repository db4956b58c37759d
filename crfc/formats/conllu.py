"""CoNLL-U, the format of Universal Dependencies. A token is a word's FORM."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from _crfc.buffer import Buffer
from _crfc.text import conllu
from _crfc.text.cells import Cells, pack_rows
from crfc._arrays import Ids
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.labels import Labelling
from crfc.corpus.text import utf8
from crfc.errors import DataError, Error
from crfc.formats.blocks import Block, Results
from crfc.formats.options import ReadOptions, TagOptions
from crfc.formats.sources import Source
from crfc.formats.streams import GAP
from crfc.formats.token_lines import MarkedLines, arriving
lazy from _crfc.text.columns import Sequences
lazy from crfc.formats.remarks import Origins, report_faults
lazy from crfc.formats.tables import without_column

FIELDS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
START = re.compile(
    r"(?:[ \t]*+(?:#.*)?\n)*+1(?:-\d+)?(?:\t[^\t\n]+){5}\t(?:\d+|_)(?:\t[^\t\n]+){3}$", re.M
)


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
class Sentences:
    """Whole sentences of a file."""

    data: bytes
    source: str
    first_line: int
    label_fields: str

    @property
    def numbers(self) -> Ids:
        return np.array([FIELDS.index(name) for name in self.label_fields.split("+")], np.int32)

    def parse(self, diagnostics: Diagnostics) -> Sequences:
        """Each word's form and label."""
        parsed = conllu.parse(self.data, self.numbers)
        report_faults(parsed, self.source, self.first_line, diagnostics)
        return parsed

    def format_tagged(self, labels: Sequence[str], path: Ids) -> Buffer:
        """The same lines with the predicted labels in their fields."""
        count = len(self.numbers)
        rows = [label.split("+") if count > 1 else [label] for label in labels]
        for row in rows:
            if len(row) != count:
                raise DataError(f"the label {'+'.join(row)!r} does not fit {self.label_fields}")
        return conllu.fill(self.data, self.numbers, pack_rows([rows], count, True), path)


def sniff(source: Source, options: ReadOptions) -> bool:
    return bool(START.match(source.sample))


def chosen_fields(options: ReadOptions) -> str:
    default = options.default_label_column
    default = default if default and not default[0].isdigit() else "UPOS"
    choice = options.label_column
    return label_fields(default if choice is None or choice == "auto" else choice)


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    name, fields = source.name, chosen_fields(options)
    for line, text in source.blocks(GAP):
        parsed = Sentences(utf8(text), name, line, fields).parse(diagnostics)
        places, ids, documents = Origins.of(parsed, name, line)
        forms = without_column(parsed.cells, 1)
        if options.label_column is None:
            yield Corpus(forms, None, name, None, places, ids=ids, documents=documents)
        else:
            labels = Labelling.of_column(parsed.cells, 1)
            yield Corpus(forms, labels, name, fields, places, ids=ids, documents=documents)


def blocks(
    source: Source, options: ReadOptions, tagging: TagOptions, diagnostics: Diagnostics
) -> Iterator[Block]:
    fields = chosen_fields(options)
    for line, text in arriving(source, tagging):
        block = ConlluBlock(source, line, text, tagging)
        block.fields = fields
        yield block


class ConlluBlock(MarkedLines):
    fields: str

    def parse_lines(self) -> Sequences:
        self._sentences = Sentences(utf8(self.text), self.source.name, self.line, self.fields)
        return conllu.parse(self._sentences.data, self._sentences.numbers)

    def parse(self) -> Cells:
        self.checked_text()
        report_faults(self.parsed, self.source.name, self.line, Diagnostics())
        return without_column(self.parsed.cells, 1)

    def filled(self, results: Results) -> list[Buffer | bytes]:
        if len(results.labels) > 1:
            raise Error("CoNLL-U has room for one of the model's layers; choose it with --layer")
        return [self._sentences.format_tagged(results.names.strings(), results.labels[0])]
