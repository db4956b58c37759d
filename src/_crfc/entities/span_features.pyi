from collections.abc import Iterable

from _crfc.buffer import Buffer
from _crfc.features.attributes import Attributes
from _crfc.features.emitter import Parts
from _crfc.features.mentions import Documents
from _crfc.table import Table, Vocabulary

PREFIX: str
BIAS_NAME: str
LOG_ODDS_NAME: str

def parts_with(type_names: Iterable[str]) -> Parts: ...
def describe(
    documents: Documents, spans: Buffer, parts: Parts, known: Table | Vocabulary
) -> Attributes: ...
