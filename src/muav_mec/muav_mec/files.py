"""Writing results so that a crash never leaves half a file."""

import io
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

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


class _DeferringFile(io.FileIO):
    """Stores a write's error instead of raising it, as torch and NumPy 1.26 would hide it behind theirs."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            self.seek(len(data), os.SEEK_CUR)  # An archive's writer relies on its position.
            return len(data)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose content replaces `path` only once all of it is on disk."""
    # Each writer has its own name. `tempfile` would make the result readable by its owner alone.
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with io.BufferedWriter(file := _DeferringFile(partial, "x")) as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if file.error:
            raise file.error
        partial.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            partial.unlink()
