"""The one loader of a user's policy, algorithm, network, reward or channel, each named as FILE.py:NAME.

Only a name that the user gives may lead here. A stored file or a message must never start code.
"""

import ast
import linecache
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, find_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from muav_mec.config.schema import read_limited
from muav_mec.errors import InputError

_MAX_BYTES = 1_000_000
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class Source(NamedTuple):
    module: str
    path: Path
    content: bytes


@dataclass(frozen=True)
class Code:
    """Code that is read but not yet run. A study names its runs after it, and sends it to other machines."""

    name: str
    sources: tuple[Source, ...]  # The file, then the user's own modules that it imports, directly or not.

    @property
    def reference(self) -> str:
        """With no folders, so that it may be stored."""
        return f"{self.sources[0].path.name}:{self.name}"

    @property
    def content(self) -> bytes:
        return b"\n".join(source.content for source in self.sources)

    def run(self, kind: str) -> Any:
        """Run the file afresh, and return the function or class; `kind` is one of those two words."""
        main, *imported = self.sources
        _IMPORTER.serve(imported)
        if (folder := str(main.path.parent)) not in sys.path:  # For imports by importlib.
            sys.path.append(folder)
        module = sys.modules[main.module] = ModuleType(main.module)
        module.__file__ = str(main.path)
        with reported(main.path.name):
            _execute(main, module)
        if not callable(found := getattr(module, self.name, None)):
            own = [
                key for key, value in vars(module).items() if getattr(value, "__module__", "") == main.module
            ]
            raise InputError(
                f"{main.path.name}: has no {kind} {self.name!r}; "
                f"write {main.path.name}:NAME with {' or '.join(own) or 'one'}"
            )
        return found


run_once = cache(Code.run)


def split_reference(text: str) -> tuple[str, str]:
    """The file and the name of FILE.py:NAME. Any other text comes back whole, with no name."""
    found = re.fullmatch(r"(.*\.py):(\w*)", text)
    return (found[1], found[2]) if found else (text, "")


def is_reference(value: object) -> bool:
    return isinstance(value, str) and bool(split_reference(value)[1])


def read_code(reference: str, folder: Path = Path()) -> Code:
    """Read FILE.py:NAME, which may be relative to `folder`. Nothing is run."""
    file, name = split_reference(reference)
    content, path = read_limited(folder / file, _MAX_BYTES), (folder / file).resolve()
    sources = [Source(str(path), path, content)]
    for source in sources:  # The list grows as imports are found.
        for module in sorted(set(_imports(source)) - {each.module for each in sources}):
            if found := _own_module(module, path.parent):
                sources.append(Source(module, found, read_limited(found, _MAX_BYTES)))
    return Code(name, tuple(sources))


@contextmanager
def reported(reference: str) -> Iterator[None]:
    """Send what a user's code prints to standard error, and report what it raises in one line."""
    try:
        with redirect_stdout(sys.stderr):
            yield
    except (Exception, SystemExit) as error:
        frames, file = traceback.extract_tb(error.__traceback__), split_reference(reference)[0]
        lines = [f"line {frame.lineno}: " for frame in frames if Path(frame.filename).name == file]
        raise InputError(f"{reference}: {''.join(lines[-1:])}{type(error).__name__}: {error}") from error


def _imports(source: Source) -> Iterator[str]:
    """All that its import statements may load: `from a.b import c` gives a, a.b and a.b.c."""
    with reported(source.path.name):
        tree = ast.parse(decode_source(source.content), source.path.name)
    place = source.module.split(".") + ["__init__"] * (source.path.name == "__init__.py")
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            above: list[str] = []
            if isinstance(node, ast.ImportFrom):
                above = [*place[: -node.level], *filter(None, (node.module or "").split("."))]
            for alias in node.names:
                parts = above + alias.name.split(".")
                yield from (".".join(parts[:end]) for end in range(1, len(parts) + 1))


def _own_module(module: str, folder: Path) -> Path | None:
    """Its file, if that is beside the user's file or elsewhere on Python's path, and is no library's."""
    top, *inner = module.split(".")
    if not top.isidentifier() or top in {"muav_mec", "__main__", *sys.stdlib_module_names}:
        return None
    roots = [folder]
    if spec := find_spec(top):
        places = spec.submodule_search_locations or [spec.origin or ""]
        if any(_LIBRARY_FOLDERS & set(Path(place).parts) for place in places):
            return None
        roots += [Path(place).parent for place in places]
    stems = (root.joinpath(top, *inner) for root in roots)
    files = (file for stem in stems for file in (stem / "__init__.py", stem.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


def _execute(source: Source, module: ModuleType) -> None:
    text, file = decode_source(source.content), str(source.path)
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)  # For tracebacks.
    exec(compile(text, file, "exec"), vars(module))


class _Importer(MetaPathFinder, Loader):
    """Imports a user's modules from the content that was read, so it works where the files are absent."""

    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}

    def serve(self, sources: list[Source]) -> None:
        if any(self._sources.get(source.module, source) != source for source in sources):
            for source in sources:  # One has changed, and the others may hold on to it.
                sys.modules.pop(source.module, None)
        self._sources |= {source.module: source for source in sources}
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name in self._sources:
            file = self._sources[name].path
            inside = [str(file.parent)] if file.name == "__init__.py" else None
            return spec_from_file_location(name, file, loader=self, submodule_search_locations=inside)
        for source in self._sources.values():
            if source.module.startswith(f"{name}."):  # A folder with no __init__.py.
                depth = source.module.count(".") - name.count(".") + (source.path.name == "__init__.py")
                spec = ModuleSpec(name, None)
                spec.submodule_search_locations = [str(source.path.parents[depth - 1])]
                return spec
        return None

    def exec_module(self, module: ModuleType) -> None:
        _execute(self._sources[module.__name__], module)


_IMPORTER = _Importer()
