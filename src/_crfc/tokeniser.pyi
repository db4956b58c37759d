from _crfc.buffer import Buffer
from _crfc.text import Cells

def split(texts: Cells, words: bool) -> tuple[Cells, Buffer]: ...
