"""Annotations as tools export them: JSON, brat, and text divided into words."""

from crfc.corpus.annotations.exports import records
from crfc.corpus.annotations.values import lines

__all__ = ["lines", "records"]
