"""Rows of strings, read through a template."""

from typing import Any

from _crfc.features.extract import Extractor
from _crfc.scores.decoding import Batch
from _crfc.table import Table, Vocabulary
from _crfc.text.cells import Cells, pack_rows
from crfc.corpus.text import utf8
from crfc.features.extraction import Inputs, NamedAttributes, collect_names
from crfc.features.functions import compile_sources, own_markers
from crfc.features.template import Pattern, Template


class ColumnFeatures:
    """The training data had rows of `columns` strings."""

    kind = "columns"

    def __init__(self, template: Template, columns: int) -> None:
        template.check_columns(columns)
        self.template, self.columns = template, columns
        self.constant_edges = not any(pattern.macros for pattern in template.edge)
        sources = sorted({macro.source for macro in template.macros})
        self.needed = max([min(columns, 1)] + [source.column + 1 for source in sources])
        has_functions = any(source.calls for source in sources)
        self._deriver = compile_sources(sources) if has_functions else None
        self._column_of = {s: n if has_functions else s.column for n, s in enumerate(sources)}
        self._state, self._edge = self._compile(template.state, 0), self._compile(template.edge, 1)
        self.expectation = (
            "this model takes raw text, or tokens that are strings"
            if self.needed <= 1
            else f"this model takes tokens that are rows of at least {self.needed} strings"
        )

    def describe(self) -> dict[str, Any]:
        return {"kind": self.kind, "columns": self.columns, "template": self.template.text}

    def collect(self, inputs: Inputs) -> tuple[NamedAttributes, NamedAttributes]:
        cells = pack_rows(inputs, self.needed, False)
        cells = self._deriver.derive(cells) if self._deriver else cells
        if self.constant_edges:
            edge = collect_names(pattern.literals[0] for pattern in self.template.edge)
            return collect(self._state, cells), edge
        return collect(self._state, cells), collect(self._edge, cells)

    def look_up(self, inputs: Inputs, state: Table, edge: Table) -> Batch:
        cells = pack_rows(inputs, self.needed, False)
        cells = self._deriver.derive(cells) if self._deriver else cells
        edges = None if self.constant_edges else self._edge.look_up(cells, edge)
        return Batch(cells.offsets, self._state.look_up(cells, state), edges)

    def _compile(self, patterns: list[Pattern], first_position: int) -> Extractor:
        return Extractor(
            [
                (
                    [utf8(literal) for literal in pattern.literals],
                    [(macro.row, self._column_of[macro.source]) for macro in pattern.macros],
                )
                for pattern in patterns
            ],
            first_position,
            own_markers(self._column_of),
        )


def collect(extractor: Extractor, cells: Cells) -> NamedAttributes:
    vocabulary = Vocabulary()
    return NamedAttributes.of(extractor.collect(cells, vocabulary), vocabulary)
