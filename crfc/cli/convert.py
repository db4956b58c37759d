"""crfc convert"""

import argparse
import codecs
import os
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from crfc import Corpus, DataError, Entity, Error, Tagger, importers
from crfc._arrays import offsets_of
from crfc.cli import data, models, output, saving
from crfc.corpus import formats, writing
from crfc.corpus import tag_columns as tagging
from crfc.corpus.annotations.alignment import Rows
from crfc.corpus.annotations.words import WORD
from crfc.corpus.corpus import labellings_of
from crfc.corpus.entities import entities_of, has_entities, place_of
from crfc.corpus.findings import Findings
from crfc.corpus.tokens import TOKENISERS, choose_tokeniser, tokenise
from crfc.schemes import Tagset
from crfc.storage.atomic import check_writable, replacing
from crfc.storage.container import MAGIC
from crfc.tagger import model_of

TARGETS = ("jsonl", "columns", "brat", "segmented")
MODEL_TARGETS = ("crfc", "crf++", "crf++-text")
DATA_OPTIONS = ("scheme", "tokens", "overlaps")
DEV_OPTIONS = ("format", "label_column", "task")  # with a model, these describe --dev


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="IN", help="a data file, a brat folder or a model")
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="for brat, a new folder; UTF-8"
    )
    parser.add_argument(
        "--to",
        type=str.lower,
        choices=TARGETS + MODEL_TARGETS,
        help="default: by extension; crfc for a model",
    )
    parser.add_argument(
        "--scheme", type=str.lower, choices=tagging.SCHEMES, help="default: as given, or bio"
    )
    parser.add_argument(
        "--tokens", choices=TOKENISERS, help="how to split raw text; default: by its script"
    )
    parser.add_argument(
        "--overlaps",
        choices=tagging.OVERLAPS,
        help="a label column for each layer of spans, or only the outermost; default: error",
    )
    data.add_data_arguments(parser, "default: the last; in CoNLL-U, UPOS", vectors=False)
    models.add_encoding_argument(parser)
    saving.add_arguments(parser)
    parser.add_argument("--dev", metavar="FILE", help="score the model before and after on this")


def run(options: argparse.Namespace) -> None:
    may_be_model = options.dev or not options.format
    if options.to in MODEL_TARGETS or (may_be_model and is_model(options.input)):
        convert_model(options)
    else:
        convert_data(options)


def is_model(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        head = file.read(importers.HEAD)
    return head.startswith(MAGIC) or bool(importers.tool_of(head))


def convert_model(options: argparse.Namespace) -> None:
    from crfc.importers.to_crfpp import contents_of

    if options.to in TARGETS:
        raise Error(f"{options.input} is a model; choose --to {'|'.join(MODEL_TARGETS)}")
    for name in DATA_OPTIONS + (() if options.dev else DEV_OPTIONS):
        if getattr(options, name):
            raise Error(f"--{name.replace('_', '-')} cannot apply to a model")
    if options.output == "-":
        raise Error("the model needs a file name, not -")
    output.check_output(options.output, options.input, options.dev)
    tagger = Tagger.load(options.input, encoding=options.model_encoding or options.encoding)
    model, dev = model_of(tagger), None
    if options.to in (None, "crfc"):
        if options.dev:
            options.task = options.task or model.task
            dev = data.read_labelled(options, options.dev, None, model.label_fields)
        saving.save(tagger, options.output, options, dev)
    else:
        saving.refuse(options)
        contents = contents_of(model)
        if options.to == "crf++-text" and any(len(line.split()) > 1 for line in contents.templates):
            raise Error("CRF++ misreads a text model whose template has blanks; use --to crf++")
        with replacing(options.output) as file:
            file.writelines(contents.binary() if options.to == "crf++" else contents.text())
        output.show(f"saved {options.output}")


def convert_data(options: argparse.Namespace) -> None:
    saving.refuse(options)
    if options.format == "crfsuite":
        raise Error("CRFsuite's attribute files hold no text to convert")
    target, findings = target_of(options), data.findings_for(options)
    for name in ("scheme", "tokens", "overlaps"):
        if target != "columns" and getattr(options, name):
            raise Error(f"--{name} applies only with --to columns")
    if target == "brat":
        check_new_folder(options.output)
    elif options.output != "-":
        output.check_output(options.output, options.input)
    corpus = data.read_data(options, options.input, findings)
    converter = Converter(corpus, options, findings)
    if target != "columns" or options.scheme:
        converter.check_label_columns()
    if target == "brat":
        write_folder(Path(options.output).resolve(), converter.brat())
    else:
        content = b"".join(getattr(converter, target)())
        if content.startswith(codecs.BOM_UTF8):  # a reader takes the first for a byte order mark
            content = codecs.BOM_UTF8 + content
        with output.opened(options.output) as file:
            file.write(content)
    data.show_notes(corpus, findings)


def target_of(options: argparse.Namespace) -> str:
    if options.to:
        return str(options.to)
    named = (
        "columns" if options.output.lower().endswith(".txt") else formats.by_name(options.output)
    )
    if named not in ("json", "columns"):
        raise Error(f"say which form {options.output} should have: --to {'|'.join(TARGETS)}")
    return "jsonl" if named == "json" else "columns"


def check_new_folder(path: str) -> None:
    if path == "-" or (os.path.exists(path) and (not os.path.isdir(path) or os.listdir(path))):
        raise Error(f"brat output needs a new or empty folder, and {path} is neither")
    if not os.path.exists(path):
        check_writable(Path(path))


def write_folder(folder: Path, files: Iterator[tuple[str, bytes]]) -> None:
    """Like a file, the folder appears whole or not at all."""
    with TemporaryDirectory(prefix=".crfc-", dir=folder.parent) as temporary:
        draft = Path(temporary, "draft")  # the temporary folder itself is private to its owner
        draft.mkdir()
        for name, content in files:
            (draft / name).write_bytes(content)
        os.replace(draft, folder)


class Converter:
    """A method for each target."""

    def __init__(self, corpus: Corpus, options: argparse.Namespace, findings: Findings) -> None:
        self.corpus, self.options, self.findings = corpus, options, findings
        self.places = [place_of(corpus, index) for index in range(len(corpus))]
        self.raw = any(isinstance(sequence, str) for sequence in corpus.sequences)
        self.entities = entities_of(corpus)
        has_tags = corpus.labels and not has_entities(corpus)
        self.given = labellings_of(corpus) if has_tags else ()  # the label columns

    def check_label_columns(self) -> None:
        """Several can become one set of entities, or stay as they are."""
        if len(self.given) > 1 and not all(
            Tagset.parse(column.names) or column.names == ("O",) for column in self.given
        ):
            raise Error(
                f"not every label column of {self.corpus.source} marks entities; name one, or "
                "use --to columns without --scheme"
            )

    @cached_property
    def space(self) -> str:
        """What goes between tokens to make a text: nothing if they are all characters."""
        tokens = (row[0] for rows in self.corpus.sequences for row in rows)
        return "" if all(len(token) == 1 for token in tokens) else " "

    @cached_property
    def width(self) -> int:
        return next((len(rows[0]) for rows in self.corpus.sequences if rows), 1)

    def jsonl(self) -> Iterator[bytes]:
        if self.entities is not None and (self.raw or (self.width == 1 and not self.space)):
            return (writing.json_line(text, spans, True) for text, spans, _ in self.texts())
        labels = self.entities or self.corpus.labels
        return (
            writing.json_line(sequence, labels and labels[index], self.entities is not None)
            for index, sequence in enumerate(self.corpus.sequences)
        )

    def brat(self) -> Iterator[tuple[str, bytes]]:
        for number, (text, entities, place) in enumerate(self.texts(), 1):
            name = f"{number:0{len(str(len(self.corpus)))}}"
            standoff = "".join(writing.standoff_lines(entities, place))
            yield f"{name}.txt", writing.encoded(text, place)
            yield f"{name}.ann", writing.encoded(standoff, place)

    def segmented(self) -> Iterator[bytes]:
        for text, words, place in self.texts():
            if self.entities is None:
                self.findings.tallies["tags left out"] += len(words)
                words = [word._replace(label=WORD) for word in words]
            yield writing.segmented_line(text, words, place)

    def texts(self) -> Iterator[tuple[str, list[Entity], str]]:
        """Raw texts with their entities. A tag that marks no entity makes one of its token."""
        if self.raw and self.entities is None:
            raise DataError(f"{self.corpus.source} has no labels; use --to jsonl or --to columns")
        self.findings.tallies["extra columns left out"] = self.width - 1
        for index, (sequence, tags) in enumerate(self.corpus):
            if self.entities is None:
                entities = [Entity(n, n + 1, tag) for n, tag in enumerate(tags or ())]
            else:
                entities = self.entities[index]
            if not self.raw:
                sequence, entities = writing.as_text(sequence, entities, self.space)
            yield sequence, entities, self.places[index]

    def columns(self) -> Iterator[bytes]:
        sequences, entities = self.token_rows()
        offsets = offsets_of(np.array(list(map(len, sequences)), np.int64))
        if entities is None and self.options.scheme:
            raise Error(f"--scheme cannot apply: {self.corpus.source} marks no entities")
        if entities is not None and (has_entities(self.corpus) or self.options.scheme):
            overlaps = self.options.overlaps or ("layers" if len(self.given) > 1 else "error")
            names = [name for column in self.given for name in column.names]
            scheme, spell = self.options.scheme or "bio", tagging.spelling_of(Tagset.parse(names))
            layers = tagging.layers_of(entities, self.places, overlaps, self.findings)
            labels = [tagging.tags_of(layer, offsets, scheme, spell) for layer in layers]
            if len(layers) > 1:
                numbers = ",".join(str(self.width + n) for n in range(len(layers)))
                what = f"label columns written, the outermost first (--label-column {numbers})"
                self.findings.tallies[what] = len(layers)
        else:
            labels = [np.array(column.names, object)[column.ids].tolist() for column in self.given]
        for rows, (start, end), place in zip(
            sequences, pairwise(offsets), self.places, strict=True
        ):
            table = [*zip(*rows, strict=True), *(column[start:end] for column in labels)]
            yield writing.column_block(table, place, self.findings)

    def token_rows(self) -> tuple[list[Rows], list[list[Entity]] | None]:
        """The sequences as rows, with the entities in token indices."""
        texts = self.corpus.sequences
        if not self.raw:
            if self.options.tokens:
                raise Error(f"--tokens cannot apply: {self.corpus.source} is already in tokens")
            return texts, self.entities
        tokens = tokenise(texts, self.options.tokens or choose_tokeniser(texts))
        rows = list(map(tokens.cells.rows, range(len(texts))))
        if self.entities is None:
            return rows, None
        cuts = tokens.offsets[1:-1]
        each = np.split(tokens.starts, cuts), np.split(tokens.ends, cuts), self.places
        return rows, [
            tagging.on_tokens(entities, starts, ends, place, self.findings)
            for entities, starts, ends, place in zip(self.entities, *each, strict=True)
        ]
