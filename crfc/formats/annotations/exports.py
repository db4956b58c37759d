"""JSON exports."""

from itertools import batched
from types import SimpleNamespace
from typing import Any

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.joining import joined
from crfc.formats.annotations.json_values import values
from crfc.formats.annotations.records import read_records


def options_with(**given: Any) -> SimpleNamespace:
    unset = dict.fromkeys(("column", "id_column", "label_names", "empty", "annotator", "offsets"))
    return SimpleNamespace(**unset | {"label_column": "auto"} | given)


def read_json(
    text: str, source: str, diagnostics: Diagnostics, *, labelled: bool, **given: Any
) -> Corpus:
    options = options_with(label_column="auto" if labelled else None, **given)
    blocks = batched(values(text, source, diagnostics), 2000, strict=False)
    return joined(read_records(blocks, source, options, diagnostics), one_file=True)
