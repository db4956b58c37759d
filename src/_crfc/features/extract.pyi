from _crfc.features.attributes import Attributes
from _crfc.features.templates import Templates
from _crfc.table import Table, Vocabulary
from _crfc.text.cells import Cells

class Extractor(Templates):
    def look_up(self, cells: Cells, table: Table) -> Attributes: ...
    def collect(self, cells: Cells, vocabulary: Vocabulary) -> Attributes: ...
