"""The sources of features beside the template. A new one is a module, and a line here."""

from crfc.features.sources.base import AttributeSource, ColumnSource
from crfc.features.sources.constants import ConstantColumns
from crfc.features.sources.documents import DocumentContext
from crfc.features.sources.numbers import LongNumbers
from crfc.features.sources.representations import FoldedRepresentations
from crfc.features.sources.terms import TermMatches

# Each kind runs in this order.
COLUMN_SOURCES: tuple[type[ColumnSource], ...] = (
    ConstantColumns,
    LongNumbers,
    FoldedRepresentations,
)
ATTRIBUTE_SOURCES: tuple[type[AttributeSource], ...] = (TermMatches, DocumentContext)
