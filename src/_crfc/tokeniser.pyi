from _crfc.buffer import Buffer
from _crfc.text import Cells

def split(texts: Cells, tokeniser: str) -> tuple[Cells, Buffer]: ...
