"""Labels that a text file gives as numbers."""

import numpy as np

from crfc.corpus.corpus import Corpus, labellings_of, replaced
from crfc.corpus.diagnostics import shown
from crfc.corpus.labels import LabelColumns, Labelling
from crfc.corpus.stray_labels import TokenPlace, first_place, token_places
from crfc.errors import DataError
from crfc.formats.options import ReadOptions

FLAG = "--label-names (label_names= in Python)"


def with_label_names(corpus: Corpus, options: ReadOptions, token_lines: bool = False) -> Corpus:
    place, columns = token_places(corpus, token_lines), labellings_of(corpus)
    if options.label_names:
        named = (with_names(column, options.label_names, place) for column in columns)
        return replaced(corpus, labels=LabelColumns(tuple(named)))
    for column in columns:
        if may_mark_entities(column):
            raise DataError(
                f"{place(0, 0)}: the labels are numbers, mostly 0, as those of entities are; give "
                f"their names, from that of 0 on, with {FLAG}, or {','.join(column.names[:3])} "
                "and so on to keep the numbers"
            )
    return corpus


def may_mark_entities(labels: Labelling) -> bool:
    """Two numbers are a yes and a no. More, with 0 for most tokens, stand for O, B-X and I-X."""
    names = labels.names
    if len(names) < 3 or "0" not in names or not all(x.lstrip("-").isdigit() for x in names):
        return False
    return bool(np.mean(labels.ids == names.index("0")) > 0.5)


def with_names(labels: Labelling, names: tuple[str, ...], place: TokenPlace) -> Labelling:
    """Labels that are among the names already stay as they are."""
    meanings = {name: name for name in names} | {str(n): name for n, name in enumerate(names)}
    for number, label in enumerate(labels.names):
        if label not in meanings:
            raise DataError(
                f"{first_place(labels, number, place)}: the label {shown(label)} is not a number "
                f"from 0 to {len(names) - 1}, for the names in {FLAG}"
            )
    return labels._replace(names=tuple(meanings[label] for label in labels.names)).including(())
