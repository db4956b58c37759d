"""What crfc crf_learn and crfc crf_test share: CRF++'s way of reading a file.

CRF++ knows only bytes. Reading them as Latin-1 keeps them as they are, in any encoding.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager

from _crfc import InputError
from _crfc.text.cells import Cells
from _crfc.text.crfpp import parse_crfpp
from crfc import DataError, Error
from crfc.cli import output
from crfc.corpus.text import name_of, utf8

BYTES = "latin-1"
BOM = codecs.BOM_UTF8.decode(BYTES)
POSITIVE = (float, 1e-9, 1e9)
# The library's messages advise flags of crfc's own commands. These two have only CRF++'s.
FOREIGN_ADVICE = re.compile(r"; [^;]*(?<![\w-])--[a-z][^;]*")
OWN_ADVICE = frozendict(
    {
        "--encoding": "; save the file as UTF-8",
        "--model-encoding": "; make a crfc model of it with crfc convert, naming its encoding",
        "--min-count": "; drop rare attributes with -f, or use fewer templates",
    }
)


@contextmanager
def own_advice() -> Iterator[None]:
    """Reword the errors whose remedy is a flag that CRF++'s commands lack."""

    def instead(advice: re.Match[str]) -> str:
        return next((own for flag, own in OWN_ADVICE.items() if flag in advice[0]), "")

    try:
        yield
    except Error as error:
        # Any bytes are Latin-1, so only a NUL makes the reader refuse them.
        cause = str(error).replace(f"this is not {BYTES} text", "it has a NUL byte, as UTF-16 does")
        error.args = (FOREIGN_ADVICE.sub(instead, cause),)
        raise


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
