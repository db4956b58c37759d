"""Tagging files: read a block, predict, and write it."""

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Protocol

import numpy as np

from _crfc.text.cells import Cells
from crfc._parallel import Threads
from crfc.batch.bad_rows import MAX_LENGTH, check_length, outcomes
from crfc.batch.flat import Kind, find
from crfc.batch.guessing import check_fits, guess_format
from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.tokens import Texts
from crfc.errors import DataError, Error, placed
from crfc.formats.blocks import Block, CorpusBlock, Results, Tagged, Unreadable
from crfc.formats.options import ReadOptions, TagOptions, WriteOptions
from crfc.formats.reading import check_options, detected
from crfc.formats.registry import FORMATS, Can, Format
from crfc.formats.sources import Source
from crfc.formats.targets import Target, check_can_write, formats_for
from crfc.inference.encoding import Encoded, Sequences
from crfc.inference.engine import Inference
lazy from crfc.batch import arrow_inputs
lazy from crfc.formats import conversion
lazy from crfc.inference import readings
lazy from crfc.inference.words import check_segments

ALL, UNKNOWN = "attributes", "unknown attributes"

type Done = tuple[list[Any], list[DataError]]  # chunks of output, and the errors of bad rows


class VectorSource(Protocol):
    """Hands out its rows in order, once each."""

    def attach(self, sequences: list[Any]) -> list[Any]: ...
    def check_used_up(self) -> None: ...


class FileTagger:
    """One thread reads blocks, any thread tags and encodes them, and the caller's writes them."""

    def __init__(
        self,
        inference: Inference,
        reading: ReadOptions,
        note: Callable[[str], None],
        *,
        layer: int | None = None,
        max_length: int = MAX_LENGTH,
        skips_bad_rows: bool = False,
        counts_unknown: bool = False,
        vectors: VectorSource | None = None,
    ) -> None:
        self.inference, self.reading, self.note = inference, reading, note
        self.layer, self.max_length, self.vectors = layer, max_length, vectors
        self.skips_bad_rows, self.counts_unknown = skips_bad_rows, counts_unknown
        self.diagnostics = Diagnostics("snap")  # a forced entity may cut a token of a column file
        self.counts: Counter[str] = Counter()  # by the words that report them
        self._counting = threading.Lock()

    def run(self, paths: Sequence[str], output: str, to: str | None, threads: Threads) -> None:
        options = WriteOptions(to=to)
        self.inference.layer(self.layer or 0)
        wanted = formats_for(output, options)
        if to == "words":
            check_segments(self.inference)
            if self.layer is not None:
                raise Error("--layer cannot apply with --to words")
        inputs = self.inputs(paths, wanted)
        source, format = first = next(inputs)
        # Formats with a token on each line are written back as they came.
        self.is_filled_in = Can.FILL_IN in format.can and (not wanted or format in wanted)
        if not self.is_filled_in:
            check_can_write(output, format := [*wanted, FORMATS["jsonl"]][0])
        if format.name == "columns":
            options = replace(options, overlaps="layers")
        self.target, writer = Target(output, format, options, self.diagnostics), format.load()
        self.encode = getattr(writer, "encode", None)
        blocks = self.blocks(chain([first], inputs), len(paths) > 1 or source.path != paths[0])
        spread = threads.map_live if source.may_stall or len(paths) > 1 else threads.map
        chunks = self.chunks(spread(self.work, blocks))
        if self.is_filled_in:
            self.target.write(chunks)
        elif self.encode:
            writer.write_encoded(chunks, self.target)
        else:
            writer.write(conversion.in_blocks(chunks), self.target)

    def inputs(self, paths: Sequence[str], wanted: list[Format]) -> Iterator[tuple[Source, Format]]:
        for source, known in detected(paths, self.reading, self.diagnostics, is_live=True):
            if known == FORMATS["markup"] and not self.reading.format:
                known = FORMATS["text"]  # offsets must count the marks, which may be just HTML
            format = known or guess_format(source, self.inference, self.reading, wanted, self.note)
            if len(paths) == 1:
                check_options(source, format, self.reading)
            if self.vectors and format.name not in ("columns", "conllu"):
                raise Error(
                    f"--vectors cannot apply to {source.name}, whose format is {format.name}"
                )
            check_fits(source, format, self.inference, self.reading)
            yield source, format

    def blocks(self, inputs: Iterable[tuple[Source, Format]], are_several: bool) -> Iterator[Any]:
        """At least one, as a table needs its header."""
        tagging = TagOptions(
            columns=self.inference.model.features.columns,
            longest=64 * max(self.max_length, MAX_LENGTH),
            skips_bad_rows=self.skips_bad_rows,
            prefers_written=lambda *both: readings.prefers_written(self.inference, *both),
        )
        block, first = None, 1

        def numbered(blocks: Iterable[Block]) -> Iterator[Block]:
            nonlocal block, first
            for block in blocks:
                block.first, block.has_fixed_columns = first, block.has_fixed_columns > are_several
                first += 0 if self.is_filled_in else block.count()
                yield block

        for source, format in inputs:
            if self.is_filled_in and format != self.target.format:
                raise Error(
                    f"{source.name} has the format {format.name}, unlike the inputs before it; "
                    "tag them apart, or write .jsonl or .csv"
                )
            yield from self.jobs(numbered(self.blocks_of(source, format, tagging)))
        if block is None and not self.is_filled_in:
            yield CorpusBlock(Corpus([]))

    def blocks_of(self, source: Source, format: Format, tagging: TagOptions) -> Iterator[Block]:
        reader = format.load()
        if hasattr(reader, "blocks"):
            yield from reader.blocks(source, self.reading, tagging, self.diagnostics)
        else:
            unlabelled = replace(self.reading, label_column=None)
            for corpus in reader.read(source, unlabelled, self.diagnostics):
                yield from CorpusBlock.cut_from(corpus)

    def jobs(self, blocks: Iterable[Block]) -> Iterable[Any]:
        """What `work` takes, from the blocks of one file."""
        return blocks

    def work(self, job: Any) -> Done:
        return self.collected(outcomes(self.tag, job, self.halves, self.skips_bad_rows))

    def collected(self, found: Iterable[tuple[Block, list[Any] | DataError]]) -> Done:
        chunks, errors = [], []
        for rows, outcome in found:
            if isinstance(outcome, DataError):
                errors.append(outcome)
                outcome = self.skipped(rows) if self.skips_bad_rows else []
            chunks += outcome
        return chunks, errors

    def halves(self, block: Block) -> Sequence[Block]:
        halves, first = [] if self.vectors else block.halves(), block.first
        for half in halves:
            half.first, half.has_fixed_columns = first, block.has_fixed_columns
            first += half.count()
        return halves

    def chunks(self, done: Iterable[Done]) -> Iterator[Any]:
        """A bad row is raised after the output before it."""
        for chunks, errors in done:
            yield from chunks
            for error in errors:
                if not self.skips_bad_rows:
                    raise error
                self.note(f"crfc: skipped: {error}")
            self.tally({"bad rows skipped": len(errors)})
        if self.vectors:
            self.vectors.check_used_up()

    @property
    def kind(self) -> Kind:
        if self.is_filled_in:
            return "labels"
        if self.target.format.name == "words":
            return "words"
        return "entities" if self.inference.type_names and self.layer is None else "tokens"

    def tag(self, block: Block) -> list[Any]:
        parsed = block.sequences
        try:
            encoded = self.inference.encode(self.checked(parsed, block))
            chunks = self.written(block, find(self.inference, encoded, self.kind, self.layer))
        except DataError as error:
            raise placed(error, block.place) from None
        self.count_unknown(encoded)
        return chunks

    def written(self, block: Block, results: Results) -> list[Any]:
        if self.is_filled_in:
            chunks = [self.target.packed(each) for each in block.filled(results)]
        else:
            tagged = Tagged(block, results, block.is_null)
            chunks = [self.encode(tagged, self.target) if self.encode else tagged.corpus()]
        self.tally(block.tallies)  # nothing can fail now, so these rows will not be counted twice
        return chunks

    def count_unknown(self, encoded: Encoded) -> None:
        if self.counts_unknown and encoded.batch.sequences:
            unknown, attributes = self.inference.count_unknown(encoded)
            rows, tokens = encoded.batch.sequences, encoded.batch.tokens
            self.tally({"rows": rows, "tokens": tokens, ALL: attributes, UNKNOWN: unknown})

    def checked(self, parsed: Any, block: Block) -> Sequences:
        """What a block gave, as the model takes it, if no row is too long."""
        if hasattr(parsed, "schema"):
            return arrow_inputs.unpack_table(self.inference, parsed, self.max_length, block.place)
        if isinstance(parsed, Cells):
            lengths = np.diff(np.frombuffer(parsed.offsets, np.int64))
            check_length(int(lengths.max(initial=0)), self.max_length)
            if self.vectors:
                return self.vectors.attach([*map(parsed.rows, range(len(lengths)))])
            return parsed if len(lengths) else []
        if (
            not isinstance(parsed, Texts)
            or memoryview(parsed.cells.buffers()[1]).nbytes > self.max_length
        ):
            check_length(max(map(len, parsed), default=0), self.max_length)
        sequences: Sequences = parsed
        return sequences

    def skipped(self, row: Block) -> list[Any]:
        """Records keep a bad row, with null for its results. Other formats leave it out."""
        if self.is_filled_in or not self.encode or not row.count():
            return []
        results = find(self.inference, self.inference.encode([]), self.kind, self.layer)
        results, is_null = results._replace(offsets=np.zeros(2, np.int64)), np.ones(1, bool)
        try:
            return [self.encode(Tagged(row, results, is_null), self.target)]
        except DataError:
            return [self.encode(Tagged(Unreadable(row), results, is_null), self.target)]

    def tally(self, counts: Mapping[str, int]) -> None:
        with self._counting:
            self.counts.update(counts)

    def notes(self) -> list[str]:
        counts = self.counts.copy()
        rate = counts.pop(UNKNOWN, 0) / max(counts.pop(ALL, 0), 1)
        notes = [f"{what}: {count:,}" for what, count in sorted(counts.items()) if count]
        return self.diagnostics.notes() + notes + [f"{UNKNOWN}: {rate:.1%}"] * self.counts_unknown
