"""What the user said about a file's records."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from crfc.errors import DataError
from crfc.formats.annotations.values import listing, words_of


@dataclass(frozen=True, kw_only=True)
class Choices:
    """The reading options that concern records. Where names are empty, the data decide."""

    source: str
    table: bool = False  # whether cells may spell out lists, and be blank
    columns: tuple[str, ...] = ()
    labelled: bool = True
    label_columns: tuple[str, ...] = ()
    id_column: str | None = None
    label_names: Sequence[str] | None = None
    empty: str | None = None
    annotator: str | None = None
    offsets: str | None = None

    @classmethod
    def of(cls, options: Any, source: str, table: bool) -> Self:
        """From any object that has the options of `crfc.read` as attributes."""
        labels, names = options.label_column, options.label_names
        names = names.split(",") if isinstance(names, str) else names
        return cls(
            source=source,
            table=table,
            columns=as_names(options.column),
            labelled=labels is not None,
            label_columns=() if labels == "auto" else as_names(labels),
            id_column=None if options.id_column is None else str(options.id_column),
            label_names=[str(name).strip() for name in names] if names else None,
            empty=options.empty,
            annotator=None if options.annotator is None else str(options.annotator),
            offsets=options.offsets,
        )

    def fields(self, wanted: Sequence[str], names: Sequence[str], flag: str) -> list[str]:
        """The fields that an option means: by name, in any spelling, or by number in a table."""
        found = []
        for given in wanted:
            for part in [given] if given in names else map(str.strip, given.split(",")):
                spelt = [n for n in names if words_of(n) == words_of(part.removeprefix("data."))]
                is_number = self.table and part.removeprefix("-").isdecimal()
                if part in names:
                    found.append(part)
                elif is_number and -len(names) <= int(part) < len(names):
                    found.append(names[int(part)])
                elif len(spelt) == 1 and not is_number:
                    found += spelt
                else:
                    what = "column" if self.table else "field"
                    raise DataError(
                        f'{self.source} has no {what} "{part}" for {flag}; it has {listing(names)}'
                    )
        return found

    def id_fields(self, names: Sequence[str]) -> list[str]:
        """The one that --id-column means, if it was given."""
        return self.fields(as_names(self.id_column), names, "--id-column")[:1]


def as_names(option: Any) -> tuple[str, ...]:
    if option is None:
        return ()
    return tuple(map(str, option if isinstance(option, list | tuple | range) else [option]))


def flag(name: str) -> str:
    """An option as messages name it."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"
