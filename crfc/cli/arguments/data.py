"""The arguments that describe data files."""

import argparse
from collections.abc import Iterator, Sequence

from crfc import Corpus
from crfc._options import options_of
from crfc.cli import output
from crfc.cli.arguments.flags import add_flags, flag_values
from crfc.cli.arguments.vectors import VectorFile
from crfc.corpus.diagnostics import Diagnostics
from crfc.corpus.text import name_of
from crfc.formats.options import UNCHECKED, ReadOptions
from crfc.formats.reading import read_blocks, read_corpus

type Paths = str | Sequence[str]

ABOUT_LABELS = ("task", "bad_spans", "empty", "annotator", "offsets")


def add_data_arguments(
    parser: argparse.ArgumentParser, label_help: str, vectors: bool = True, spans: bool = True
) -> None:
    """Without `spans`, the command reads no labels."""
    group = parser.add_argument_group("data (- is standard input)")
    declared = options_of(ReadOptions)
    add_flags(group, {name: declared[name] for name in declared if name not in ABOUT_LABELS})
    group.add_argument(
        "--column",
        action="append",
        metavar="NAME",
        help="the field with the text, or with the tokens and, repeated, their further columns",
    )
    group.add_argument("--label-column", metavar="COLUMN", help=label_help)
    if spans:
        group.add_argument("--labels", metavar="FILE", help="a line of labels for each of words")
        group.add_argument(
            "--label-names", metavar="A,B", help="of labels that are numbers, from that of 0 on"
        )
        add_flags(group, {name: declared[name] for name in ABOUT_LABELS})
    if vectors:
        group.add_argument(
            "--vectors",
            metavar="FILE",
            help="a .npy array or sparse .npz matrix with a row per token",
        )


def read_options(options: argparse.Namespace, label_fields: str | None = None) -> ReadOptions:
    """`label_fields` is where a model's training file had its labels."""
    given = flag_values(options, [*options_of(ReadOptions), *UNCHECKED])
    return ReadOptions.of(given | {"default_label_column": label_fields})


def diagnostics_for(options: argparse.Namespace, keep_going: bool = False) -> Diagnostics:
    return Diagnostics(options.bad_spans or "error", keep_going)


def read_data(
    options: argparse.Namespace,
    paths: Paths,
    diagnostics: Diagnostics,
    label_fields: str | None = None,
) -> Corpus:
    return read_corpus(paths, read_options(options, label_fields), diagnostics)


def data_blocks(
    options: argparse.Namespace,
    paths: Paths,
    diagnostics: Diagnostics,
    label_fields: str | None = None,
) -> Iterator[Corpus]:
    return read_blocks(paths, read_options(options, label_fields), diagnostics)


def show_notes(source: Corpus | Paths, diagnostics: Diagnostics) -> None:
    for note in diagnostics.notes():
        output.note(f"{name_of_all(source)}: {note}")


def name_of_all(source: Corpus | Paths) -> str:
    if isinstance(source, Corpus):
        return source.source
    first, *others = [source] if isinstance(source, str) else source
    return name_of(first) + f" and {len(others)} more" * bool(others)


def read_labelled(
    options: argparse.Namespace, paths: Paths, vectors: str | None, label_fields: str | None = None
) -> Corpus:
    diagnostics = diagnostics_for(options)
    corpus = read_data(options, paths, diagnostics, label_fields)
    show_notes(corpus, diagnostics)
    if vectors:
        rows = VectorFile(vectors)
        corpus.sequences[:] = rows.attach(corpus.sequences)
        rows.check_used_up()
    return corpus
