"""Outputs are checked before the work, never replace an input, and appear whole or not at all."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

TABLE_SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".xlsx")
PAGE_SUFFIXES = (".html", ".htm")

PathLike = str | os.PathLike[str]


def check_output(
    path: PathLike, inputs: Iterable[PathLike] = (), suffixes: Sequence[str] = TABLE_SUFFIXES
) -> Path:
    """Returns `path`, or raises a ValueError if writing there would fail or replace an input.

    Args:
        path: Where a file is about to be written.
        inputs: The files and folders that are read.
        suffixes: The endings that the name may have.
    """
    path = Path(path).expanduser()
    target = real_path(path)
    if not path.name.lower().endswith(tuple(suffixes)):
        raise ValueError(f"{path}: the output's name must end in {', '.join(suffixes)}.")
    if not target.parent.is_dir():
        raise ValueError(f"{path}: the folder {target.parent} does not exist.")
    if target.exists():
        if not target.is_file():
            raise ValueError(f"{path}: the output must be a file, and this is a folder or a device.")
        files = (file for source in map(real_path, inputs) for file in (source, *source.rglob("*")))
        if any(file.exists() and target.samefile(file) for file in files):
            raise ValueError(f"{path}: the output would replace an input. Choose another name or folder.")
        if not os.access(target, os.W_OK):
            raise ValueError(f"{path}: the file is read-only.")
    if not os.access(target.parent, os.W_OK | os.X_OK):
        raise ValueError(f"{path}: the folder {target.parent} is not writable.")
    return path


def real_path(path: PathLike) -> Path:
    """The one spelling of a path, without `~` or links."""
    return Path(os.path.realpath(Path(path).expanduser()))


@contextlib.contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yields a scratch path of the same name, which replaces `path` if the block ends normally."""
    target = real_path(path)
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
            scratch = Path(folder) / Path(path).name
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            if target.exists():
                shutil.copymode(target, scratch)
            scratch.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise OSError(f"{path}: it could not be written: {cause}.") from error
