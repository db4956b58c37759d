"""Smaller models, by pruning and quantising."""

from crfc.compaction.pruning import compact
from crfc.compaction.report import Compaction

__all__ = ["Compaction", "compact"]
