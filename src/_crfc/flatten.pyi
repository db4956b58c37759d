from collections.abc import Iterable
from typing import Any

from _crfc.attributes import Attributes
from _crfc.table import Table, Vocabulary

MAX_VALUE: float

def look_up(sequences: Iterable[Any], table: Table) -> Attributes: ...
def collect(sequences: Iterable[Any], vocabulary: Vocabulary) -> Attributes: ...
