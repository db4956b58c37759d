"""The arguments that describe data files."""

import argparse
from typing import Any

from crfc import Corpus
from crfc.cli import output
from crfc.cli.arguments.vectors import VectorFile
from crfc.corpus.diagnostics import BAD_SPANS, Diagnostics
from crfc.formats.annotations.units import OFFSETS
from crfc.formats.registry import FORMATS, TASKS
lazy from crfc.formats.reading import read_with


def add_data_arguments(
    parser: argparse.ArgumentParser, label_help: str, vectors: bool = True, spans: bool = True
) -> None:
    group = parser.add_argument_group("data (- is standard input)")
    group.add_argument(
        "--format", type=str.lower, choices=FORMATS, help="default: by extension and content"
    )
    group.add_argument("--encoding", default="utf-8", help="default: utf-8")
    group.add_argument("--label-column", metavar="COLUMN", help=label_help)
    if spans:
        add_span_arguments(group)
    if vectors:
        group.add_argument(
            "--vectors",
            metavar="FILE",
            help="a .npy array or sparse .npz matrix with a row per token",
        )


def add_span_arguments(group: Any) -> None:
    group.add_argument(
        "--task", type=str.lower, choices=TASKS, help="what word/TAG text is for; default: pos"
    )
    group.add_argument(
        "--bad-spans",
        type=str.lower,
        choices=BAD_SPANS,
        help="for a malformed or misaligned span; snap moves it to its quoted text; default: error",
    )
    group.add_argument("--annotator", metavar="ID", help="whose Label Studio annotations to take")
    group.add_argument(
        "--offsets",
        type=str.lower,
        choices=OFFSETS,
        help="what offsets count; default: as the quoted text shows",
    )


def diagnostics_for(options: argparse.Namespace, keep_going: bool = False) -> Diagnostics:
    return Diagnostics(options.bad_spans or "error", keep_going)


def read_data(
    options: argparse.Namespace,
    path: str,
    diagnostics: Diagnostics,
    label_fields: str | None = None,
) -> Corpus:
    return read_with(
        diagnostics,
        path,
        options.format,
        options.encoding,
        options.label_column or "auto",
        options.task,
        options.annotator,
        options.offsets,
        label_fields,
    )


def show_notes(corpus: Corpus, diagnostics: Diagnostics) -> None:
    for note in diagnostics.notes():
        output.note(f"{corpus.source}: {note}")


def read_labelled(
    options: argparse.Namespace, path: str, vectors: str | None, label_fields: str | None = None
) -> Corpus:
    diagnostics = diagnostics_for(options)
    corpus = read_data(options, path, diagnostics, label_fields)
    show_notes(corpus, diagnostics)
    if vectors:
        rows = VectorFile(vectors)
        corpus.sequences[:] = rows.attach(corpus.sequences)
        rows.check_used_up()
    return corpus
