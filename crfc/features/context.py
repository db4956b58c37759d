"""How a layer sees the earlier layers: as columns that follow those of the input."""

from dataclasses import replace

from _crfc.buffer import Buffer
from _crfc.features.context import with_labels
from _crfc.text.cells import Cells
from crfc.errors import TemplateError
from crfc.features.columns import ColumnFeatures
from crfc.features.extraction import Features
from crfc.features.presets import layer_lines
from crfc.features.template import CRFPP, WAPITI, Macro, Template


class Context:
    """The template lines that read layers. With inputs of C columns, layer j is column C + j.

    A layer uses the lines that read only layers before it.
    """

    def __init__(
        self, text: str | None, features: Features, layers: int, is_nested: bool = False
    ) -> None:
        """Without `text`, the usual lines."""
        self.columns = columns = features.columns
        readable = features.needed if isinstance(features, ColumnFeatures) else 0
        text = text or "\n".join(layer_lines(columns, layers, is_nested, readable > 0))
        self.template = template = Template.parse(text, "the lines that read layers")
        self._copied = max(
            (m.source.column + 1 for m in template.macros if m.source.column < columns), default=0
        )
        if template.edge or self._copied > readable:
            raise TemplateError(
                "a line that reads a layer must be a U line, and may read no column of the input "
                "beyond those that the other lines read"
            )
        self.features = {
            width - columns: ColumnFeatures(
                replace(template, state=[p for p in template.state if reach(p.macros) <= width]),
                width,
            )
            for width in range(columns + 1, columns + layers)
        }

    def rows(self, inputs: object, offsets: Buffer, labels: Cells, paths: list[Buffer]) -> Cells:
        """What `features[len(paths)]` reads. Path j numbers sequence j of `labels`."""
        cells = inputs if isinstance(inputs, Cells) else None
        return with_labels(cells, self._copied, self.columns, offsets, labels, paths)


def reach(macros: list[Macro]) -> int:
    return max((macro.source.column + 1 for macro in macros), default=0)


def split(template: Template, columns: int, layers: int) -> tuple[Template, str | None]:
    """The lines that read only the input's columns, and the text of any others."""
    if layers == 1 or reach(template.macros) <= columns:
        template.check_columns(columns)
        return template, None
    for _, (column, *_), place in template.macros:
        if column >= columns + layers - 1:
            raise TemplateError(
                f"{place}: column {column} does not exist; a template may read columns 0 to "
                f"{columns + layers - 2}, of which those from {columns} on are earlier layers"
            )
    lines = template.text.removesuffix("\n").split("\n")
    dialect = lines.pop(0) if lines[0] in (CRFPP, WAPITI) else None
    own, others = [dialect or ""], [dialect or ""]
    for line in lines:
        reads_layer = reach(Template.parse(line, "", dialect).macros) > columns
        (others if reads_layer else own).append(line)
    return Template.parse("\n".join(own), "the template, apart from layers"), "\n".join(others)
