"""Writing results so that a crash never leaves half a file."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from muav_mec.errors import InputError


def check_writable(path: Path, suffix: str = "") -> None:
    """Refuse a destination before the work starts. The suffix keeps a typo from replacing an input."""
    if not path.name.endswith(suffix):
        raise InputError(f"{path}: the name must end in {suffix}")
    if path.is_dir():
        raise InputError(f"{path}: is a folder; give a file name")
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist; create it first")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: no permission to write in {path.parent}; choose another folder")


def protect_foreign_file(
    path: Path, kind: str, is_ours: Callable[[Path], bool], advice: str = "give another name, or remove it"
) -> None:
    """Refuse to replace a file unless it is empty, or is of the kind that is about to be written."""
    if not path.exists():
        return
    with suppress(Exception):  # A reader can fail in any way on a file of another kind.
        if path.is_file() and (path.stat().st_size == 0 or is_ours(path)):
            return
    raise InputError(f"{path}: exists, and is not {kind}; {advice}")


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` only once all of it is on disk."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
