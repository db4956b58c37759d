from _crfc.buffer import Buffer
from _crfc.text.cells import Cells

BREAKS: dict[str, int]

def find_chains(
    texts: Cells, offsets: Buffer, places: Buffer | None, weakest: int
) -> tuple[Buffer, Buffer] | None: ...
def count_phrases(cells: Cells, by_characters: bool) -> int: ...
def first_list_of_texts(cells: Cells, by_characters: bool) -> int: ...
