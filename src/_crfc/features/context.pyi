from _crfc.buffer import Buffer
from _crfc.text.cells import Cells

def with_labels(
    inputs: Cells | None,
    copied: int,
    columns: int,
    offsets: Buffer,
    names: Cells,
    paths: list[Buffer],
) -> Cells: ...
