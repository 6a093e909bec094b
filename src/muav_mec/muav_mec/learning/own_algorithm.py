"""A user's algorithm, named as FILE.py:Class. Its code travels with the job, and is never stored."""

import ast
import linecache
import sys
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from muav_mec.config.schema import read_limited
from muav_mec.errors import InputError

_MAX_BYTES = 1_000_000


def is_own(algorithm: object) -> bool:
    return isinstance(algorithm, str) and ".py:" in algorithm


def read_algorithm(algorithm: Any, folder: Path) -> tuple[Any, str]:
    """Its name with no folders, and its code, which is not run. A built-in algorithm has no code."""
    if not is_own(algorithm):
        return algorithm, ""
    file, _, name = algorithm.rpartition(":")
    path = folder / file
    content = read_limited(path, _MAX_BYTES)
    try:
        code = decode_source(content)
        tree = ast.parse(code, path.name)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not Python: {error}") from None
    classes = [node.name for node in tree.body if isinstance(node, ast.ClassDef)]
    if name not in classes:
        raise InputError(f"{path}: has no class {name!r}; its classes are: {', '.join(classes) or 'none'}")
    return f"{path.name}:{name}", code


def load_algorithm(algorithm: str, code: str) -> Any:
    """Run the code, and return its class."""
    file, _, name = algorithm.rpartition(":")
    module = sys.modules[file] = ModuleType(file)
    linecache.cache[file] = (len(code), None, code.splitlines(keepends=True), file)  # For tracebacks.
    exec(compile(code, file, "exec"), vars(module))
    return getattr(module, name)
