"""A study's folder. A task is finished once its result is there, and that is written last."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from muav_mec.config.schema import Format, Section, read_yaml, validate
from muav_mec.errors import InputError
from muav_mec.files import atomic_write
from muav_mec.folder_lock import is_unused, locked_folder
from muav_mec.study.runs.names import without_folders
from muav_mec.study.runs.tasks import Result, Task

_MARKER_NAME = ".study"


class _Marker(Section):
    """Says that the folder is a study's, and in which layout."""

    format: Format


class Store(NamedTuple):
    out: Path

    def folder(self, task: Task) -> Path:
        """What `muav-mec train` leaves."""
        return self.out / "runs" / task.name

    def error_path(self, task: Task) -> Path:
        return self.out / "runs" / f"{task.name}.error.txt"

    def result(self, task: Task) -> Result | None:
        """None if the task has not finished, or if its result is damaged."""
        try:
            return Result.model_validate_json(self._result_path(task).read_bytes())
        except (OSError, ValueError):
            return None

    def save(self, task: Task, result: Result) -> None:
        write_text(self._result_path(task), result.model_dump_json(indent=1, by_alias=True))
        self.error_path(task).unlink(missing_ok=True)

    def save_error(self, task: Task, traceback: str) -> None:
        write_text(self.error_path(task), without_folders(traceback))

    def _result_path(self, task: Task) -> Path:
        return self.out / "runs" / f"{task.name}.json"


@contextmanager
def open_store(out: Path) -> Iterator[Store]:
    with locked_folder(out, "study"):
        marker = out / _MARKER_NAME
        if marker.exists():
            validate(_Marker, read_yaml(marker), str(marker))
        elif is_unused(out):
            write_text(marker, "format: 1\n")
        else:
            raise InputError(f"{out}: is not empty, and not a study's folder; give another with --out")
        (out / "runs").mkdir(exist_ok=True)
        yield Store(out)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as stream:
        stream.write(text.encode(errors="replace"))
