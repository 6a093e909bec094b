"""What a node must still know if it starts again in the air."""

import contextlib
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from muav_mec.config.schema import Format
from muav_mec.errors import InputError
from muav_mec.files import atomic_write


class Memory(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: Format = 1
    stopped: bool = False
    # How much the battery's gauge overstates the charge, which can be measured only at rest.
    overstated_share: float = Field(0.0, ge=0, le=1)


def recall(path: Path) -> Memory:
    try:
        return Memory.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Memory()
    except (OSError, ValidationError):  # It may have held a stop.
        return Memory(stopped=True)


def store(path: Path, memory: Memory) -> None:
    # A full disk must not end the flight, and the flight log beside this file reports it.
    with contextlib.suppress(InputError), atomic_write(path) as stream:
        stream.write(memory.model_dump_json().encode())
