"""Output files that appear whole or not at all."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from crfc.errors import Error

ARCHIVES = (".gz", ".tgz", ".zip", ".bz2", ".xz", ".zst", ".lz4", ".7z", ".rar", ".tar")


def check_writable(path: str | os.PathLike[str], may_be_gzip: bool = False) -> None:
    """Raise now what writing to `path` would raise after hours of work."""
    if (extension := os.path.splitext(path)[1].lower()) in ARCHIVES[may_be_gzip:]:
        raise Error(
            f"{os.fspath(path)} would not be the compressed file that its name says; take "
            f"{extension} off the name" + ", or use .gz" * may_be_gzip
        )
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise IsADirectoryError(errno.EISDIR, "this is a folder; name a file", os.fspath(path))
    if not os.path.isdir(folder):
        raise FileNotFoundError(errno.ENOENT, "the output folder does not exist", folder)
    if not is_stream(path) and not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, "the output folder is not writable", folder)


def is_stream(path: str | os.PathLike[str]) -> bool:
    """A pipe or a device, such as /dev/null, which must be written and not replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


@contextmanager
def replacing(path: str | os.PathLike[str], may_be_gzip: bool = False) -> Iterator[BinaryIO]:
    """Write beside `path`, then rename over it. A link is followed, and permissions are kept."""
    check_writable(path, may_be_gzip)
    if is_stream(path):
        with open(path, "wb") as stream:
            yield stream
        return
    target = os.path.realpath(path)
    temporary = os.path.join(os.path.dirname(target), f".crfc-{os.urandom(8).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            with suppress(FileNotFoundError):
                os.chmod(temporary, stat.S_IMODE(os.stat(target).st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(FileNotFoundError):
            os.remove(temporary)
