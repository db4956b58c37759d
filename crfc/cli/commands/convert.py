"""crfc convert"""

import argparse
import codecs
import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from crfc import Error, Tagger, importers
from crfc.cli import output
from crfc.cli.arguments import data, models, saving
from crfc.corpus.tokens import TOKENISERS
from crfc.formats import registry, tag_columns
from crfc.formats.conversion import Converter
from crfc.storage.atomic import check_writable, replacing
from crfc.tagger import model_of
lazy from crfc.importers.to_crfpp import binary_file, contents_of, text_file

TARGETS = ("jsonl", "columns", "brat", "segmented")
MODEL_TARGETS = ("crfc", "crf++", "crf++-text")
DATA_OPTIONS = ("scheme", "tokeniser", "overlaps")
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
        "--scheme", type=str.lower, choices=tag_columns.SCHEMES, help="default: as given, or bio"
    )
    parser.add_argument(
        "--tokeniser",
        type=str.lower,
        choices=TOKENISERS,
        help="how to split raw text; default: by its script",
    )
    parser.add_argument(
        "--overlaps",
        type=str.lower,
        choices=tag_columns.OVERLAPS,
        help="a label column for each layer of spans, or only the outermost; default: error",
    )
    data.add_data_arguments(parser, "default: the last; in CoNLL-U, UPOS", vectors=False)
    models.add_encoding_argument(parser)
    saving.add_arguments(parser)
    parser.add_argument("--dev", metavar="FILE", help="score the model before and after on this")


def run(options: argparse.Namespace) -> None:
    may_be_model = options.dev or not options.format
    if options.to in MODEL_TARGETS or (may_be_model and importers.is_model(options.input)):
        convert_model(options)
    else:
        convert_data(options)


def convert_model(options: argparse.Namespace) -> None:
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
            file.writelines((binary_file if options.to == "crf++" else text_file)(contents))
        output.show(f"saved {options.output}")


def convert_data(options: argparse.Namespace) -> None:
    saving.refuse(options)
    if options.format == "crfsuite":
        raise Error("CRFsuite's attribute files hold no text to convert")
    target, diagnostics = target_of(options), data.diagnostics_for(options)
    for name in DATA_OPTIONS:
        if target != "columns" and getattr(options, name):
            raise Error(f"--{name} applies only with --to columns")
    if target == "brat":
        check_new_folder(options.output)
    elif options.output != "-":
        output.check_output(options.output, options.input)
    corpus = data.read_data(options, options.input, diagnostics)
    converter = Converter(corpus, diagnostics)
    if target != "columns" or options.scheme:
        converter.check_label_columns()
    if target == "brat":
        write_folder(Path(options.output).resolve(), converter.brat())
    else:
        if target == "columns":
            pieces = converter.columns(options.scheme, options.tokeniser, options.overlaps)
        else:
            pieces = getattr(converter, target)()
        content = b"".join(pieces)
        if content.startswith(codecs.BOM_UTF8):  # a reader takes the first for a byte order mark
            content = codecs.BOM_UTF8 + content
        with output.opened(options.output) as file:
            file.write(content)
    data.show_notes(corpus, diagnostics)


def target_of(options: argparse.Namespace) -> str:
    if options.to:
        return str(options.to)
    named = (
        "columns" if options.output.lower().endswith(".txt") else registry.by_name(options.output)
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
