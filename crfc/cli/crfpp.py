"""What crfc crf_learn and crfc crf_test share: CRF++'s way of reading a file.

CRF++ knows only bytes. Reading them as Latin-1 keeps them as they are, in any encoding.
"""

import codecs

from _crfc import InputError
from _crfc.text.cells import Cells
from _crfc.text.crfpp import parse_crfpp
from crfc import DataError
from crfc.cli import output
from crfc.corpus.text import name_of, utf8

BYTES = "latin-1"
BOM = codecs.BOM_UTF8.decode(BYTES)
POSITIVE = (float, 1e-9, 1e9)


def parse(text: str, width: int, exact: bool, path: str, line: int) -> tuple[Cells, Cells]:
    try:
        cells, rows, passed_over = parse_crfpp(utf8(text), width, exact)
    except InputError as error:
        raise DataError(f"{name_of(path)}, line {line + error.args[1]}: {error.args[0]}") from None
    if passed_over:
        output.note(
            f"{name_of(path)}, line {line + passed_over[0]}: as in CRF++, a line that starts with "
            f"a blank only ends the sentence ({len(passed_over):,} such lines hereabouts)"
        )
    return cells, rows
