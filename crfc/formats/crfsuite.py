"""CRFsuite's data files: a token a line, as its label and its attributes, separated by tabs."""

from _crfc import InputError
from _crfc.text.items import Parser
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.text import utf8
from crfc.errors import DataError

ODD_VALUES = "values that are not numbers and count as in CRFsuite, mostly as 0 (write : as \\:)"


def read_items(text: str, source: str, diagnostics: Diagnostics, first_line: int = 1) -> Corpus:
    """`text` holds whole sequences."""
    parser = Parser()
    try:
        sequences, labels = parser.parse(utf8(text + "\n"))
    except InputError as error:
        raise DataError(f"{source}, line {first_line + error.args[1]}: {error.args[0]}") from None
    diagnostics.tallies[ODD_VALUES] += parser.odd_values
    diagnostics.tallies["lines that end in a space, which is part of any name"] += text.count(" \n")
    return Corpus(sequences, labels, source)
