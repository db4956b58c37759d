"""What makes a row bad, and how to find it among others without losing them."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from crfc._options import COUNT, checked
from crfc.errors import DataError, Error

MAX_LENGTH = 500_000  # of a row, whose lattice takes about 20 bytes for each token and label


def outcomes[Rows, Result](
    attempt: Callable[[Rows], Result],
    rows: Rows,
    halves: Callable[[Rows], Sequence[Rows]],
    keep_going: bool,
) -> Iterator[tuple[Rows, Result | DataError]]:
    """Attempt all the rows, and halve what fails until each bad row is alone, with no halves.

    So a row is bad only if it fails by itself, whatever shares its part.
    """
    pending = [rows]
    while pending:
        rows = pending.pop()
        try:
            result = attempt(rows)
        except DataError as error:
            if smaller := halves(rows):
                pending += reversed(smaller)
                continue
            yield rows, DataError(*error.args)  # its traceback would keep the part alive
            if not keep_going:
                return
        else:
            yield rows, result


def halved[Sliceable: (range, list[Any])](rows: Sliceable) -> list[Sliceable]:
    return [rows[: len(rows) // 2], rows[len(rows) // 2 :]] if len(rows) > 1 else []


def handled[Substitute](
    error: DataError, on_error: Callable[[DataError], Substitute] | None
) -> Substitute:
    if on_error is None:
        raise error
    return on_error(error)


def check_handler(on_error: object) -> None:
    if on_error is not None and not callable(on_error):
        raise Error(f"on_error must be a function, such as print or a list's append: {on_error!r}")


def limit(name: str, value: int | None) -> int:
    return sys.maxsize if value is None else int(checked(name, value, COUNT))


def check_length(length: int, longest: int) -> None:
    if length > longest:
        raise DataError(
            f"its length of {length:,} is over the limit of {longest:,}; split it, or raise "
            "--max-length (max_length= in Python)"
        )
