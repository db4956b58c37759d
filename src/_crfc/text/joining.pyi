from _crfc.buffer import Buffer
from _crfc.table import Table
from _crfc.text.cells import Cells

LETTER: str
DIGIT: str
EXCEPTION: str
CLITIC: str

def join(cells: Cells, old_places: Buffer, rules: Table) -> tuple[Cells, Buffer]: ...
