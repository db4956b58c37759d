"""Tagging files with a model that reads documents, wherever the blocks happen to end.

The reading thread regroups a file's blocks into runs of whole contexts. Any thread tags a run at
once, and gives each block its share of the results.
"""

from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np

from _crfc.text.cells import Cells
from crfc._arrays import Offsets, offsets_of
from crfc.batch.bad_rows import outcomes
from crfc.batch.files import Done, FileTagger
from crfc.batch.flat import find
from crfc.corpus.corpus import Corpus
from crfc.corpus.documents import complete_length, context_offsets
from crfc.errors import DataError, placed
from crfc.formats.blocks import Block, Results
from crfc.inference.encoding import Encoded, Sequences
lazy from crfc.formats.annotations import document_fields


class Piece(NamedTuple):
    """Sound rows, or one bad row. That keeps its place in its document, but is no context."""

    block: Block
    size: int  # in sequences
    error: DataError | None = None


class Run(NamedTuple):
    pieces: list[Piece]
    contexts: Offsets  # the first sequence of each, and the end


class HeldPieces:
    """The rows of a file that wait for the end of their context."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []
        self.size = 0
        self.starts: list[int] = []  # of documents. Once a file has marked one, there is one.
        self.last_id: Any = None  # the last record's document

    def add(self, piece: Piece) -> None:
        block, size, error = piece
        starts = [min(start, size) for start in block.document_starts()]
        if not error and size and (ids := block.document_ids()):
            starts = [*document_fields.starts_of(ids, self.last_id), *[size] * (ids[-1] is None)]
            self.last_id = ids[-1]
        self.starts += [self.size + start for start in starts]
        self.pieces.append(piece)
        self.size += size

    def released(self, at_end: bool) -> Iterator[Run]:
        """The whole contexts among them, if there are any."""
        outline = Corpus(range(self.size), documents=self.starts)
        count = left = self.size if at_end else complete_length(outline)
        pieces = []
        for piece in self.pieces:
            if piece.size > left:
                break
            pieces.append(piece)
            left -= piece.size
        rest = self.pieces[len(pieces) :]
        if left:
            block, size, _ = rest[0]
            if not (parts := block.cut(left)):
                return
            for part, before in zip(parts, (0, left), strict=True):
                part.first, part.has_fixed_columns = block.first + before, block.has_fixed_columns
            pieces.append(Piece(parts[0], left))
            rest[0] = Piece(parts[1], size - left)
        if pieces:
            contexts = context_offsets(outline)
            self.starts = sorted({max(start - count, 0) for start in self.starts})
            self.pieces, self.size = rest, self.size - count
            yield Run(pieces, contexts[contexts <= count])


class DocumentFileTagger(FileTagger):
    def jobs(self, blocks: Iterable[Block]) -> Iterator[Block | Run]:
        """Until a file marks a document, its blocks are neither parsed here nor held back."""
        held = HeldPieces()
        try:
            for block in blocks:
                if not (held.starts or block.may_mark_documents):
                    yield block
                    continue
                for rows, outcome in outcomes(self.size_of, block, self.halves, True):
                    held.add(piece_of(rows, outcome))
                yield from held.released(at_end=False)
        except Exception:  # which is raised after the output before it
            yield from held.released(at_end=True)
            raise
        yield from held.released(at_end=True)

    def size_of(self, block: Block) -> int:
        parsed = block.sequences
        return parsed.sequences if isinstance(parsed, Cells) else len(parsed)

    def work(self, job: Any) -> Done:
        if not isinstance(job, Run):
            return super().work(job)
        try:
            encoded = self.encoded(job)
        except DataError:
            job = job._replace(pieces=[*self.sifted(job.pieces)])
            encoded = self.encoded(job)
        self.count_unknown(encoded)
        results, first = find(self.inference, encoded, self.kind, self.layer), 0
        chunks: list[Any] = []
        errors: list[DataError] = []
        for piece in job.pieces:
            if piece.error:  # alone, it gives its error, or its results if it is just raw text
                done = super().work(piece.block)
            else:
                done = self.answer(piece.block, results.part(first, first := first + piece.size))
            chunks += done[0]
            errors += done[1]
            if errors and not self.skips_bad_rows:
                break
        return chunks, errors

    def encoded(self, run: Run) -> Encoded:
        """Of the sound rows."""
        inputs = [self.tokens_of(piece.block) for piece in run.pieces if not piece.error]
        is_sound = np.array([not piece.error for piece in run.pieces])
        sound_before = offsets_of(is_sound.repeat([piece.size for piece in run.pieces]))
        return self.inference.encode(joined(inputs), None, sound_before[run.contexts])

    def tokens_of(self, block: Block) -> Sequences:
        inputs = self.checked(block.sequences, block)
        if not isinstance(inputs, Cells) and any(isinstance(each, str) for each in inputs):
            raise DataError("a raw text among records of tokens is a document alone")
        return inputs

    def sifted(self, pieces: list[Piece]) -> Iterator[Piece]:
        """With each row that the model refuses as a piece of its own."""

        def size_if_sound(block: Block) -> int:
            return self.inference.encode(self.tokens_of(block)).batch.sequences

        for piece in pieces:
            if piece.error:
                yield piece
                continue
            for rows, outcome in outcomes(size_if_sound, piece.block, self.halves, True):
                error = outcome if isinstance(outcome, DataError) else None
                yield Piece(rows, self.size_of(rows), error)

    def answer(self, block: Block, results: Results) -> Done:
        """A row can still be bad here, if the output's format cannot hold it."""

        def written(rows: tuple[Block, Results]) -> list[Any]:
            try:
                return self.written(*rows)
            except DataError as error:
                raise placed(error, rows[0].place) from None

        def halves(rows: tuple[Block, Results]) -> list[tuple[Block, Results]]:
            blocks = self.halves(rows[0])
            bounds = pairwise(accumulate(map(self.size_of, blocks), initial=0))
            return [(half, rows[1].part(*ends)) for half, ends in zip(blocks, bounds, strict=True)]

        found = outcomes(written, (block, results), halves, self.skips_bad_rows)
        return self.collected((rows[0], outcome) for rows, outcome in found)


def piece_of(rows: Block, size: int | DataError) -> Piece:
    return Piece(rows, 1, size) if isinstance(size, DataError) else Piece(rows, size)


def joined(inputs: list[Sequences]) -> Sequences:
    packed = [each for each in inputs if isinstance(each, Cells)]
    if len(inputs) == 1:
        return inputs[0]
    if len({cells.columns for cells in packed}) != 1 or len(packed) < sum(map(bool, inputs)):
        return [sequence for each in inputs for sequence in Corpus(each).sequences]
    whole = Cells(packed[0].columns)
    for cells in packed:
        whole.extend(cells)
    return whole
