"""Users' lists of terms, from files or collections."""

import os
import re
from collections.abc import Iterable, Mapping
lazy import csv

from _crfc.features.terms import MAX_LENGTH
from crfc.corpus.text import Path, read_text
from crfc.corpus.tokens import UNSPACED
from crfc.errors import DataError

type Terms = tuple[str, ...]
type TermLists = Mapping[str, Path | Iterable[str]]

# What nearly every line looks like in a file that is no plain list. A comma in a term is usually
# followed by a space, or stands between digits.
TABLES = frozendict(
    {
        "JSON": r"""[\[\]{}],?$|[\[{]["'{]|".*",$|".*":""",
        "columns separated by commas": r"(?!.*\t).*(?:\D,(?! )|,[^\d ]|,\d+$)",
        "columns separated by semicolons or bars": r"(?!.*\t).*[;|；，]",
        "columns separated by spaces": rf"{UNSPACED}\S* +\d+(?: +\w+)?$|\S+ +\d+ +[a-z]{{1,3}}$",
        "columns separated by tabs, with a code first": r"[A-Z]{0,3}[\d.:-]+[A-Z\d]*\t\D",
    }
)
TABLE_SHARE = 0.9


def read_lists(lists: TermLists) -> frozendict[str, Terms]:
    if not isinstance(lists, Mapping) or not all(isinstance(name, str) and name for name in lists):
        raise DataError('term lists are given by name, as in {"drug": "drugs.txt"}')
    return frozendict({name: read_terms(name, source) for name, source in lists.items()})


def read_terms(name: str, source: Path | Iterable[str]) -> Terms:
    """A file has a term on each line, up to any tab."""
    if isinstance(source, str | os.PathLike):
        where, items = os.fspath(source), terms_in_file(source)
    elif hasattr(source, "columns") or not isinstance(source, Iterable):
        raise DataError(
            f"the list {name!r} must be a file or a collection of terms, such as one column of a "
            f"table, not a {type(source).__name__}"
        )
    else:
        where, items = f"the list {name!r}", list(source)
    for number, term in enumerate(items, 1):
        if not isinstance(term, str) or len(term) > MAX_LENGTH:
            raise DataError(
                f"{where}, line {number}: a term is a string of at most {MAX_LENGTH} "
                f"characters, not {term!r:.40}"
            )
    if not (found := tuple(filter(None, map(str.strip, items)))):
        raise DataError(f"{where} has no terms")
    return found


def terms_in_file(path: Path) -> list[str]:
    try:
        lines = read_text(path).split("\n")
    except DataError as error:
        raise DataError(f"{str(error).partition(';')[0]}; save term lists as UTF-8") from None
    terms = [line.strip().partition("\t")[0] for line in lines]
    if os.fspath(path).lower().removesuffix(".gz").endswith(".csv"):  # a lone column may be quoted
        rows = [next(csv.reader([term[: 2 * MAX_LENGTH]])) or [""] for term in terms]
        for number in (number for number, row in enumerate(rows) if any(row[1:])):
            raise table_error(path, number, lines[number], "columns separated by commas")
        terms = [row[0] for row in rows]
        lines = [line.replace(",", "") for line in lines]
    filled = [number for number, term in enumerate(terms) if term][:1000]
    for form, pattern in TABLES.items():
        alike = [number for number in filled if re.match(pattern, lines[number].lstrip(" "))]
        if len(alike) >= max(TABLE_SHARE * len(filled[1:]), 2 - (form == "JSON")):
            raise table_error(path, alike[0], lines[alike[0]], form)
    return terms


def table_error(path: Path, number: int, line: str, form: str) -> DataError:
    return DataError(
        f"{os.fspath(path)}, line {number + 1}: {line.strip()!r:.60} looks like {form}, but a term "
        "list has one term on each line; keep only the column of terms, or end each with a tab"
    )
