"""A user's algorithm, named as FILE.py:Class. Its code travels with the job, and is never stored."""

import ast
from pathlib import Path
from typing import Any

from muav_mec.errors import InputError
from muav_mec.user_code import read_code, run_code, split_reference


def is_own(algorithm: object) -> bool:
    return isinstance(algorithm, str) and ".py:" in algorithm


def read_algorithm(algorithm: Any, folder: Path) -> tuple[Any, str]:
    """Its name with no folders, and its code, which is not run. A built-in algorithm has no code."""
    if not is_own(algorithm):
        return algorithm, ""
    file, name = split_reference(algorithm)
    path = folder / file
    code = read_code(path)
    try:
        tree = ast.parse(code, path.name)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not Python: {error}") from None
    classes = [node.name for node in tree.body if isinstance(node, ast.ClassDef)]
    if name not in classes:
        raise InputError(f"{path}: has no class {name!r}; its classes are: {', '.join(classes) or 'none'}")
    return f"{path.name}:{name}", code


def load_algorithm(algorithm: str, code: str) -> Any:
    """Run the code, and return its class."""
    file, name = split_reference(algorithm)
    return getattr(run_code(code, file), name)
