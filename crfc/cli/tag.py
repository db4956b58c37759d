"""crfc tag"""

import argparse
import sys
from contextlib import nullcontext

from _crfc.buffer import Buffer
from _crfc.text import Cells
from crfc import DataError, Error
from crfc._arrays import Ids
from crfc._parallel import Threads
from crfc.cli import data, models, output
from crfc.corpus import columns, conllu
from crfc.corpus.reading import format_of, without_column
from crfc.corpus.text import name_of, numbered, read_text, utf8, whole_sequences
from crfc.inference import Inference
from crfc.storage.atomic import replacing
from crfc.tagger import model_of


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model_arguments(parser)
    parser.add_argument("input", metavar="INPUT", nargs="?", default="-")
    parser.add_argument("-o", "--output", default="-", help="default: standard output; UTF-8")
    parser.add_argument("--threads", type=int, default=1, metavar="N", help="default: 1")
    data.add_data_arguments(
        parser, "a column of gold labels to pass over; in CoNLL-U, the fields to fill in"
    )


class FileTagger:
    """Turns a block of a file into its output."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.inference = Inference(model_of(models.load_tagger(options)))
        self.label_column = options.label_column
        self.vectors = data.VectorFile(options.vectors) if options.vectors else None

    def columns(self, block: columns.Block) -> list[Buffer | bytes]:
        cells, documents = block.parse()
        inputs = cells
        if self.label_column is not None and cells.tokens:
            inputs = without_column(cells, block.label_index(self.label_column))
        path = self.best_path(
            inputs, f"{block.source}, from line {max(block.first_line, block.defining_line)}"
        )
        return list(columns.format_tagged(cells, documents, self.inference.labels, path[None]))

    def conllu(self, block: conllu.Block) -> list[Buffer | bytes]:
        forms = without_column(block.parse(), 1)
        path = self.best_path(forms, f"{block.source}, from line {block.first_line}")
        return [block.format_tagged(self.inference.labels, path)]

    def best_path(self, cells: Cells, where: str) -> Ids:
        sequences = map(cells.rows, range(cells.sequences))
        inputs = self.vectors.attach(list(sequences)) if self.vectors else cells
        try:
            return self.inference.paths(inputs if cells.tokens else [], None)[0]
        except DataError as error:
            raise DataError(f"{where}: {error}") from None


def run(options: argparse.Namespace) -> None:
    if options.output != "-":
        output.check_output(options.output, options.model, options.input, options.vectors)
    if options.vectors and options.threads != 1:
        raise Error("threads cannot apply with vectors, which are read in order")
    tagger, source = FileTagger(options), name_of(options.input)
    texts = whole_sequences(read_text(options.input, options.encoding))
    target = nullcontext(sys.stdout.buffer) if options.output == "-" else replacing(options.output)
    with target as file, Threads(options.threads) as threads:
        if format_of(options.input, options.format) == "conllu":
            chosen = options.label_column or tagger.inference.model.label_fields or "UPOS"
            fields = conllu.label_fields(chosen)
            blocks = (
                conllu.Block(utf8(text), source, line, fields) for line, text in numbered(texts)
            )
            results = threads.map(tagger.conllu, blocks)
        else:
            results = threads.map(tagger.columns, columns.blocks(texts, source))
        for pieces in results:
            file.writelines(pieces)
            file.flush()
        if tagger.vectors:
            tagger.vectors.check_used_up()
