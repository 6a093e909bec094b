"""A user's policy or algorithm, named as FILE.py:NAME.

Only a name that the user gives may lead here. A stored file or a message must never start code.
"""

import linecache
import re
import sys
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType

from muav_mec.config.schema import read_limited
from muav_mec.errors import InputError

_MAX_BYTES = 1_000_000


def split_reference(text: str) -> tuple[str, str]:
    """The file and the name of FILE.py:NAME. Any other text comes back whole, with no name."""
    found = re.fullmatch(r"(.*\.py):(\w*)", text)
    return (found[1], found[2]) if found else (text, "")


def read_code(path: Path) -> str:
    """The file's text. Reading is apart from running, as a study sends the text to other machines."""
    content = read_limited(path, _MAX_BYTES)
    try:
        return decode_source(content)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not Python: {error}") from None


def run_code(code: str, file: str) -> ModuleType:
    """Run the text as a module whose name is `file`."""
    module = sys.modules[file] = ModuleType(file)
    module.__file__ = file
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)  # For tracebacks.
    exec(compile(code, file, "exec"), vars(module))
    return module
