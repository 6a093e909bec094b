"""One writer to a folder."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from muav_mec.errors import InputError


@contextmanager
def locked_folder(out: Path, writer: str) -> Iterator[None]:
    """Make the folder, and keep any other `writer` out. The system drops the lock even after SIGKILL."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        folder = os.open(out, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"{out}: cannot be made a folder: {error.strerror}") from None
    try:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{out}: another {writer} is using this folder") from None
        if not os.access(out, os.W_OK):
            raise InputError(f"{out}: no permission to write here; choose another folder")
        yield
    finally:
        os.close(folder)


def is_unused(folder: Path) -> bool:
    """Whether it holds nothing but what a killed write left."""
    return all(entry.name.endswith(".partial") for entry in folder.iterdir())
