"""crfc convert"""

import argparse

from crfc import Error, Tagger, importers
from crfc._atomic import replacing
from crfc._options import options_of
from crfc.cli import output
from crfc.cli.arguments import data, models, saving
from crfc.cli.arguments.flags import add_flags, flag_values
from crfc.formats.options import WriteOptions
from crfc.formats.registry import WRITABLE
from crfc.formats.writing import write_blocks
from crfc.tagger import model_of
lazy from crfc.importers.to_crfpp import binary_file, contents_of, text_file

MODEL_TARGETS = ("crfc", "crf++", "crf++-text")
DATA_OPTIONS = ("scheme", "tokeniser", "overlaps")
DEV_OPTIONS = ("format", "column", "label_column", "task")  # with a model, these describe --dev


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", metavar="IN", nargs="+", help="data files, folders, or a model")
    parser.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="for brat, a new folder; UTF-8"
    )
    declared = options_of(WriteOptions)
    to = declared["to"]._replace(
        values=WRITABLE + MODEL_TARGETS, help="default: by extension; crfc for a model"
    )
    add_flags(parser, {**declared, "to": to})
    data.add_data_arguments(parser, "default: the last; in CoNLL-U, UPOS", vectors=False)
    models.add_encoding_argument(parser)
    saving.add_arguments(parser)
    parser.add_argument("--dev", metavar="FILE", help="score the model before and after on this")


def run(options: argparse.Namespace) -> None:
    may_be_model = options.dev or not options.format
    if options.to in MODEL_TARGETS or (may_be_model and importers.is_model(options.inputs[0])):
        convert_model(options, *options.inputs)
    else:
        convert_data(options)


def convert_model(options: argparse.Namespace, path: str, *others: str) -> None:
    if others:
        raise Error(f"{path} is a model, and models are converted one at a time")
    if options.to in WRITABLE:
        raise Error(f"{path} is a model; choose --to {'|'.join(MODEL_TARGETS)}")
    for name in DATA_OPTIONS + (() if options.dev else DEV_OPTIONS):
        if getattr(options, name):
            raise Error(f"--{name.replace('_', '-')} cannot apply to a model")
    saving.check_path(options.output, path, options.dev)
    tagger = Tagger.load(path, encoding=options.model_encoding or options.encoding or "utf-8")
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
    output.check_data_output(options.output, options.inputs)
    diagnostics = data.diagnostics_for(options)
    writing = WriteOptions(**flag_values(options, options_of(WriteOptions)))
    corpora = data.data_blocks(options, options.inputs, diagnostics)
    with output.stoppable():
        write_blocks(corpora, options.output, writing, diagnostics)
    data.show_notes(options.inputs, diagnostics)
