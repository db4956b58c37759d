"""Segmented text as `crfc tag --to words` writes it: a line for every row, even an empty one."""

from collections.abc import Iterable

from _crfc.entities.words import format_words
from crfc.errors import DataError
from crfc.formats.blocks import Tagged
from crfc.formats.targets import UNWRITABLE, USE_JSON, Target, keeping_first_mark
lazy from crfc.formats.segmented import read as read
lazy from crfc.formats.segmented import write as write


def encode(tagged: Tagged, target: Target) -> bytes:
    assert tagged.results.texts is not None
    lines = bytes(format_words(tagged.results.texts, tagged.results.offsets))
    if match := UNWRITABLE.search(lines.decode(errors="surrogatepass")):
        raise DataError(f"a text file cannot hold {match[0]!r}; {USE_JSON}")
    return lines


def write_encoded(chunks: Iterable[bytes], target: Target) -> None:
    target.write(keeping_first_mark(chunks))
