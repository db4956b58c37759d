"""Opens a model file of any tool. docs/migration.md says what carries over."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

import numpy as np

from crfc.errors import Error, ModelError
from crfc.model.model import Model
from crfc.storage import reading
from crfc.storage.sources import Source, resolve

# How each tool's files begin, by the name of the module that reads them.
SIGNATURES = {
    "crfsuite": re.compile(rb"lCRF"),
    "crfpp": re.compile(rb"[\x64-\xc7]\0{7}|(?:\xef\xbb\xbf)?version:[ \t]*1\d\d\r?\n"),
    "wapiti": re.compile(rb"(?:\xef\xbb\xbf)?#mdl#\d"),
}
HEAD = 64  # bytes, enough for any of them


def load(source: Source, mapped: bool = False, encoding: str = "utf-8") -> Model:
    """`encoding` is that of the data on which another tool trained the model."""
    if isinstance(source := resolve(source), memoryview):
        where, data = "", source
    else:
        where = f"{os.fspath(source)}: "
        with open(source, "rb", buffering=0) as file:
            if not file.seekable():
                data = memoryview(file.readall())
            elif tool_of(file.read(HEAD)):
                file.seek(0)
                data = np.fromfile(file, np.uint8).data  # into huge pages, which is much quicker
            else:
                return reading.load(source, mapped)
    check_encoding(encoding)
    with blaming(where):
        if not (tool := tool_of(data)):
            return reading.load(data)
        model: Model = import_module(f"{__name__}.{tool}").read(data, encoding)
    return model


def tool_of(start: bytes | memoryview) -> str | None:
    return next((tool for tool, signature in SIGNATURES.items() if signature.match(start)), None)


def check_encoding(encoding: str) -> None:
    try:
        is_usable = b"U0:\n".decode(encoding) == "U0:\n"
    except (LookupError, TypeError, ValueError):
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
