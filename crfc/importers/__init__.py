"""Opens a model file of any tool. docs/migration.md says what carries over."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from crfc.errors import Error, ModelError
from crfc.model.model import Model
from crfc.storage import container, reading
from crfc.storage.sources import ModelSource, Path, bytes_of, read_whole

# How each tool's files begin. The others' names are those of the modules that read them.
SIGNATURES = {
    "crfc": re.compile(re.escape(container.MAGIC)),
    "crfsuite": re.compile(rb"lCRF"),
    "crfpp": re.compile(rb"[\x64-\xc7]\0{7}|(?:\xef\xbb\xbf)?version:[ \t]*1\d\d\r?\n"),
    "wapiti": re.compile(rb"(?:\xef\xbb\xbf)?#mdl#\d"),
}
HEAD = 64  # bytes, enough for any of them


def load(source: ModelSource, mapped: bool = False, encoding: str = "utf-8") -> Model:
    """`encoding` is that of the data on which another tool trained the model."""
    check_encoding(encoding)
    if isinstance(source, str | os.PathLike):
        where, data = f"{os.fspath(source)}: ", read_file(source, mapped)
    else:
        where, data = "", bytes_of(source)
    with blaming(where):
        if (tool := tool_of(data)) in ("crfc", None):  # ours says what is wrong with the rest
            return reading.read(data)
        model: Model = import_module(f"{__name__}.{tool}").read(data, encoding)
    return model


def read_file(path: Path, mapped: bool) -> memoryview:
    """The bytes of a model. Of anything else, which may be gigabytes, only the first."""
    with open(path, "rb") as file:
        if not file.seekable():
            return memoryview(file.read())
        head = file.read(HEAD)
        return read_whole(file, mapped) if tool_of(head) else memoryview(head)


def is_model(path: Path) -> bool:
    if not os.path.isfile(path):  # a pipe can be read only once
        return False
    with open(path, "rb") as file:
        return tool_of(file.read(HEAD)) is not None


def tool_of(start: bytes | memoryview) -> str | None:
    return next((tool for tool, signature in SIGNATURES.items() if signature.match(start)), None)


def check_encoding(encoding: str) -> None:
    try:
        is_usable = b"U0:\n".decode(encoding) == "U0:\n"
    except LookupError, TypeError, ValueError:
        is_usable = False
    if not is_usable:
        raise Error(
            f"the other tools' models need an encoding that extends ASCII, not {encoding!r}"
        )


@contextmanager
def blaming(where: str) -> Iterator[None]:
    """Whatever a reader finds wrong becomes a ModelError that names the file."""
    try:
        yield
    except ModelError as error:
        raise ModelError(f"{where}{error}") from None
    except UnicodeDecodeError as error:
        raise ModelError(
            f"{where}the model's text is not {error.encoding}; name the encoding of its training "
            "data with --model-encoding (encoding= in Python), for example euc-jp or gb18030"
        ) from None
    except ValueError as error:
        raise ModelError(f"{where}the model is malformed: {error}") from None
