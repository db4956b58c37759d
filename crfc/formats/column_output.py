"""Writing column files. What they cannot hold is an error."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from _crfc.text.cells import Cells, pack_rows, pack_strings
from crfc.corpus.corpus import Corpus, given_documents, has_texts, replaced, take
from crfc.corpus.diagnostics import shown
from crfc.corpus.entities import has_entities, place_of
from crfc.corpus.labels import LabelColumns, Labelling
from crfc.corpus.tagsets import tagset_of
from crfc.corpus.token_spans import Annotations
from crfc.corpus.tokens import SAMPLE, choose_tokeniser, tokenise
from crfc.errors import DataError, Error
from crfc.formats import tag_columns
from crfc.formats.blocks import lengths_of
from crfc.formats.columns import format_tagged
from crfc.formats.conversion import Survey, cells_of, spooled, surveyed, tags_of
from crfc.formats.targets import USE_JSON, Target, keeping_first_mark

UNWRITABLE = re.compile(r"[ \t\r\n\0\ud800-\udfff]|^$")


def write(corpora: Iterable[Corpus], target: Target) -> None:
    survey = surveyed(target.without_fields(corpora))
    rest, tokeniser = with_tokeniser(survey.corpora, target.options.tokeniser)
    layers, width = 0, 1

    def tagged(corpus: Corpus) -> Corpus:
        nonlocal layers, width
        corpus = with_tags(corpus, survey, tokeniser, target)
        layers, width = max(layers, len(tags_of(corpus))), cells_of(corpus).columns
        return corpus

    def chunks() -> Iterator[bytes]:
        document = None
        for corpus in spooled(map(tagged, rest)):  # each block needs a column for every layer
            corpus = without_empty(corpus, target)
            documents = sorted(given_documents(corpus).items())
            starts = [at for at, id in documents if at < len(corpus) and (at or id != document)]
            document = next((id for at, id in documents[::-1] if at < len(corpus)), document)
            yield rows_of(corpus, layers, starts, target)

    target.write(keeping_first_mark(chunks()))
    if layers > 1 and (target.options.scheme or not survey.marks_entities):
        numbers = ",".join(str(width + n) for n in range(layers))
        what = f"label columns written, the outermost first (--label-column {numbers})"
        target.diagnostics.tallies[what] = layers


def with_tokeniser(corpora: Iterator[Corpus], named: str | None) -> tuple[Iterator[Corpus], str]:
    """Unless it is named, the tokeniser is chosen by texts from all the blocks."""
    if (first := next(corpora, None)) is None:
        return corpora, ""
    if named and not has_texts(first):
        raise Error(f"--tokeniser cannot apply: {first.source} is already in tokens")
    if named or not has_texts(first):
        return chain([first], corpora), named or ""
    sample: list[str] = []

    def sampled(corpus: Corpus) -> Corpus:
        sample[:] = sample[:: len(sample) // SAMPLE + 1] + corpus.sequences
        return corpus

    held = spooled(map(sampled, chain([first], corpora)))
    return chain([next(held)], held), choose_tokeniser(sample)


def with_tags(corpus: Corpus, survey: Survey, tokeniser: str, target: Target) -> Corpus:
    """As Cells, with a column of tags for each layer of the entities."""
    options, given = target.options, tags_of(corpus)
    tokenised = tokenise(corpus.sequences, tokeniser) if has_texts(corpus) else None
    cells = tokenised.cells if tokenised else cells_of(corpus)
    spans = survey.as_spans(corpus) if options.scheme else corpus
    if not has_entities(spans):
        if options.scheme:
            raise Error(f"--scheme cannot apply: {corpus.source} marks no entities")
        return replaced(corpus, sequences=cells)
    offsets, entities = np.frombuffer(cells.offsets, np.int64), Annotations.of(spans)
    overlaps = options.overlaps or ("layers" if len(given) > 1 else "error")
    spell = tag_columns.spelling_of(next(filter(None, map(tagset_of, given)), None))
    columns = []
    for layer in tag_columns.layers_of(entities, offsets, tokenised, overlaps, target.diagnostics):
        tags = tag_columns.tags_of(
            layer, entities.type_names, offsets, options.scheme or "bio", spell
        )
        columns.append(Labelling.of_lists([tags])._replace(offsets=offsets))
    return replaced(corpus, sequences=cells, labels=LabelColumns(tuple(columns)))


def without_empty(corpus: Corpus, target: Target) -> Corpus:
    if (lengths := lengths_of(corpus)).all():
        return corpus
    for index in np.flatnonzero(lengths == 0).tolist():
        message = "a column file cannot hold an empty sequence"
        target.diagnostics.warn("empty", place_of(corpus, index), message)
    return take(corpus, np.flatnonzero(lengths))


def rows_of(corpus: Corpus, layers: int, document_starts: list[int], target: Target) -> bytes:
    cells, names = without_line_ends(cells_of(corpus), target), ["O"]
    for column in range(cells.columns):
        blanks = (" ", "\t") if column == 0 and cells.columns + layers > 1 else ()
        check_cells(corpus, Labelling.of_column(cells, column), blanks)
    paths = np.zeros((layers, cells.tokens), np.int32)
    for path, labels in zip(paths, tags_of(corpus), strict=False):
        check_cells(corpus, labels, ())
        path += labels.ids + len(names)
        names += labels.names
    marker = " ".join(["-DOCSTART-", *["-X-"] * (cells.columns - 1)])
    documents = [(start, marker) for start in document_starts]
    return b"".join(format_tagged(cells, documents, pack_strings(names), paths))


def without_line_ends(cells: Cells, target: Target) -> Cells:
    """A token that is a line end becomes a space."""
    tokens, ids = cells.distinct(0)
    if not (ends := [number for number, token in enumerate(tokens) if token in ("\n", "\r")]):
        return cells
    target.diagnostics.tallies["line ends written as spaces"] += int(np.isin(ids, ends).sum())
    for number in ends:
        tokens[number] = " "
    columns = [np.array(tokens, object)[ids].tolist(), *map(cells.strings, range(1, cells.columns))]
    flat = pack_rows([list(zip(*columns, strict=True))], cells.columns, True)
    return flat.recut(np.frombuffer(cells.offsets, np.int64))


def check_cells(corpus: Corpus, column: Labelling, allowed: tuple[str, ...]) -> None:
    bad = [
        number
        for number, cell in enumerate(column.names)
        if (UNWRITABLE.search(cell) and cell not in allowed) or cell == "-DOCSTART-"
    ]
    for token in np.flatnonzero(np.isin(column.ids, bad))[:1]:
        place = place_of(corpus, int(np.searchsorted(column.offsets, token, "right")) - 1)
        cell = shown(column.names[column.ids[token]])
        raise DataError(f"{place}: a column file cannot hold {cell} in a cell; {USE_JSON}")
