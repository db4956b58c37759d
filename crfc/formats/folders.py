"""Folders. In one of texts, each file is a document with no labels."""

import os
from collections.abc import Iterator
from pathlib import Path

from crfc.corpus.corpus import Corpus
from crfc.corpus.diagnostics import Diagnostics
from crfc.errors import DataError
from crfc.formats import columns
from crfc.formats.options import ReadOptions
from crfc.formats.registry import FORMATS, by_extension, detect, extension_of
from crfc.formats.sources import BLOCK_SIZE, Source

TEXT_EXTENSIONS = (".txt", ".text")
NOT_DATA = ("readme", "license", "licence")
SAMPLED = 8  # files


def members(folder: Source) -> list[Path]:
    """The files of a folder and its subfolders, in order, other than hidden ones."""

    def fail(error: OSError) -> None:
        raise error

    found = []
    for parent, subfolders, names in Path(folder.data).walk(on_error=fail, follow_symlinks=False):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__MACOSX"))]
        # Office keeps a "~$" file beside each one that is open, and Spark leaves "_SUCCESS".
        found += [parent / name for name in names if not name.startswith((".", "~$", "_SUCCESS"))]
    return sorted(found)


def is_text(path: Path) -> bool:
    return extension_of(path) in TEXT_EXTENSIONS and path.stem.lower() not in NOT_DATA


def chosen(source: Source, paths: list[Path], diagnostics: Diagnostics) -> list[Path]:
    if not paths:
        raise DataError(
            f"{source.name} is a folder with no brat .ann files, .txt files or data files; name "
            "the files to read"
        )
    diagnostics.tallies["files of other kinds left out"] += len(members(source)) - len(paths)
    return paths


def data_files(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> list[Path]:
    """Those to read one by one. With a format named, those with its extension, if any have."""
    paths = [path for path in members(source) if by_extension(path) or is_text(path)]
    named = [path for path in paths if FORMATS.get(options.format or "") in by_extension(path)]
    return chosen(source, named or paths, diagnostics)


def sniff(source: Source, options: ReadOptions) -> bool:
    """Whether most of the files are texts, and those do not hold labels."""
    paths = members(source)
    texts = list(filter(is_text, paths))
    if len(texts) <= sum(bool(by_extension(path)) for path in paths):
        return False
    samples = [Source(path, source.encoding) for path in texts[:: len(texts) // SAMPLED + 1]]
    labelled = [detect(each, options) or columns.looks_labelled(each.sample) for each in samples]
    return 2 * sum(map(bool, labelled)) <= len(samples)


def read(source: Source, options: ReadOptions, diagnostics: Diagnostics) -> Iterator[Corpus]:
    """A text is exact, so that offsets count its CRLFs. Its id is its path, less the extension."""
    root, paths = Path(source.data), [Path(source.data)]
    if source.is_folder:
        paths = members(source)
        paths = chosen(source, list(filter(is_text, paths)) or paths, diagnostics)
    else:
        root = root.parent
    texts: dict[Path, str] = {}
    size = 0
    for number, path in enumerate(paths, 1):
        texts[path] = "".join(Source(path, source.encoding).checked_pieces("exact"))
        if (size := size + len(texts[path])) >= BLOCK_SIZE or number == len(paths):
            names = (each.relative_to(root).as_posix().removesuffix(".gz") for each in texts)
            ids = [os.path.splitext(name)[0] for name in names]
            yield Corpus(texts.values(), None, source.name, places=list(map(str, texts)), ids=ids)
            texts, size = {}, 0
