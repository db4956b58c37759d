from _crfc.buffer import Buffer
from _crfc.text.cells import Cells

def split(texts: Cells, tokeniser: str) -> tuple[Cells, Buffer]: ...
