"""Compiles the per-slot logic with Numba.

A `kernel` is written for one episode. It is compiled when its module is imported, for the types of its
annotations, so no slot ever waits for the compiler. The machine code is cached outside the package.
"""

import hashlib
import inspect
import math
import os
import re
import sys
import types
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Concatenate, Self, cast, get_origin

import numba
import numpy as np
from filelock import FileLock
from numba.extending import register_jitable
from platformdirs import user_cache_path

from muav_mec.errors import InputError
from muav_mec.unboxing import Arguments

_CONFIG: Any = numba.config  # Numba fills this module as it starts.
_PACKAGE = Path(__file__).parent
_BLAS = "scipy.linalg.cython_blas"
_LOOP_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "_nrt": False, "no_cfunc_wrapper": True}
_NANOSECONDS_PER_THREAD = 150_000  # Less work than this does not repay waking a thread.


def jit[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """Let kernels call this function. From Python it stays as it is, so a formula also takes tensors."""
    return register_jitable(error_model="numpy")(function)


def borrowing[FunctionT: Callable[..., Any]](function: FunctionT) -> FunctionT:
    """`jit` for a function that neither makes nor returns an array, nor calls one that does.

    It counts no references, which for a record of many arrays takes longer than a small function's own work.
    """
    return register_jitable(error_model="numpy", _nrt=False)(function)


class _Constants(np.void):  # type: ignore[misc]  # NumPy subclasses it so itself, for `np.record`.
    """A record that is only ever read."""

    def __getattr__(self, name: str) -> Any:
        if name in (self.dtype.names or ()):
            return self[name]
        raise AttributeError(name)


class Record:
    """The annotations of a subclass are the fields of a NumPy record, which kernels read as attributes."""

    dtype: np.dtype[Any]

    def __init_subclass__(cls) -> None:
        fields: dict[str, Any] = {}
        for kind in reversed(cls.__mro__[:-2]):
            fields |= inspect.get_annotations(kind)
        layout = [(name, getattr(kind, "__metadata__", [kind])[0]) for name, kind in fields.items()]
        cls.dtype = np.dtype((np.record, layout), align=True)

    @classmethod
    def of(cls, **values: Any) -> Self:
        records = np.array([tuple(values[name] for name in cls.dtype.names or ())], cls.dtype)
        return cast(Self, records.view((_Constants, cls.dtype))[0])


class Kernel[**ArgumentsP]:
    """Runs a function of one episode over a batch, on several threads if the batch is large."""

    def __init__(self, function: Callable[Concatenate[int, ArgumentsP], None], nanoseconds: float) -> None:
        self._kinds = [item.annotation for item in inspect.signature(function).parameters.values()][1:]
        self._threads_per_element = nanoseconds / _NANOSECONDS_PER_THREAD
        body = register_jitable(error_model="numpy", _nrt=True)(function)  # It may make arrays of its own.
        # A copy under the function's name, as Numba names the cache after it.
        loop = types.FunctionType(_loop.__code__, {"__name__": __name__, "body": body})
        loop.__qualname__ = function.__name__
        signature = numba.void(numba.int64, numba.int64, Arguments(list(map(_numba_type, self._kinds))))
        with _cache_folder(function), _without_blas():
            self._code = numba.njit(signature, **_LOOP_OPTIONS)(loop)
        self._run: Callable[..., None] = loop
        if not _CONFIG.DISABLE_JIT:
            compiled: Any = self._code.overloads[signature.args]
            # Numba keeps this for linking into other compiled code, which costs a UAV's node 20 MB.
            self._run, compiled.library._shared_module = compiled.entry_point, None

    def __call__(
        self, shape: tuple[int, ...], /, *arguments: ArgumentsP.args, **_: ArgumentsP.kwargs
    ) -> None:
        """`shape` is that of the work: the episodes, then what each of them holds."""
        try:
            if (threads := math.prod(shape) * self._threads_per_element) < 2:
                self._run(0, shape[0], arguments)
            else:
                on_threads(self._run, shape[0], threads, arguments)
        except TypeError:  # Our own arrays always match, but a user's may have another dtype or strides.
            on_threads(self._run, shape[0], threads, tuple(map(_converted, self._kinds, arguments)))


def on_threads[ResultT](
    run: Callable[..., ResultT], count: int, useful_threads: float, *arguments: Any
) -> list[ResultT]:
    """Divide `range(count)` among the cores, call `run(first, last, *arguments)` on each part, and wait."""
    threads = max(min(int(useful_threads), count, _CONFIG.NUMBA_NUM_THREADS), 1)
    edges = [count * part // threads for part in range(threads + 1)]
    others = [_pool().submit(run, *edges[part : part + 2], *arguments) for part in range(1, threads)]
    return [run(0, edges[1], *arguments), *(other.result() for other in others)]


def kernel[**ArgumentsP](
    nanoseconds: float,
) -> Callable[[Callable[Concatenate[int, ArgumentsP], None]], Kernel[ArgumentsP]]:
    """`nanoseconds` is about the time for each element of the work; with 0 it stays on one thread."""
    return lambda function: Kernel(function, nanoseconds)


def _loop(first: int, last: int, arguments: tuple[Any, ...]) -> None:
    for episode in range(first, last):
        body(episode, *arguments)  # type: ignore[name-defined]  # noqa: F821


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_CONFIG.NUMBA_NUM_THREADS)


os.register_at_fork(after_in_child=_pool.cache_clear)  # Threads do not survive a fork.


def _numba_type(kind: Any) -> Any:
    if get_origin(kind) is Annotated:
        dtype, axes = kind.__metadata__
        return numba.types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C")
    if issubclass(kind, tuple):
        kinds = [_numba_type(member) for member in kind.__annotations__.values()]
        return numba.types.BaseTuple.from_types(kinds, kind)  # type: ignore[no-untyped-call]
    return numba.from_dtype(kind.dtype if issubclass(kind, Record) else np.dtype(kind))


def _converted(kind: Any, value: Any) -> Any:
    if get_origin(kind) is Annotated:
        dtype = kind.__metadata__[0]
        with np.errstate(over="ignore"):  # The view is for `longlong`, which NumPy may take for `int64`.
            return np.require(value, dtype, ["C", "A", "W", "E"]).view(dtype)
    if issubclass(kind, tuple):
        return kind(*map(_converted, kind.__annotations__.values(), value))
    return value if issubclass(kind, Record) else kind(value)


@contextmanager
def _without_blas() -> Iterator[None]:
    """Numba would import SciPy's linear algebra just to see if it is there. No kernel uses it."""
    blocked = sys.modules.setdefault(_BLAS, cast(Any, None)) is None
    try:
        yield
    finally:
        if blocked:
            del sys.modules[_BLAS]


@contextmanager
def _cache_folder(function: Callable[..., Any]) -> Iterator[None]:
    """Numba would miss a change in a file that a kernel calls, so the folder is named after all of them."""
    digest = hashlib.sha256(f"{sys.version} {numba.__version__} {_PACKAGE}".encode())
    for module in sorted(_imported_by(function.__module__)):
        digest.update(_source(module).encode())
    root = Path(os.environ.get("MUAV_MEC_CACHE") or user_cache_path("muav_mec"))
    folder = root / f"{function.__module__}.{function.__name__}-{digest.hexdigest()[:16]}"
    lock, users_own = FileLock(folder / "lock"), _CONFIG.CACHE_DIR
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()  # Processes that start together compile once.
    except OSError as error:
        raise InputError(
            f"{root}: compiled code cannot be kept here ({error.strerror}); name a folder in MUAV_MEC_CACHE"
        ) from None
    if not any(folder.glob("*/*.nbi")):
        _say_compiling(root)
    _CONFIG.CACHE_DIR = str(folder)
    try:
        yield
    finally:
        _CONFIG.CACHE_DIR = users_own
        lock.release()


@cache
def _say_compiling(root: Path) -> None:
    print(f"muav_mec: compiling into {root} (first use only)", file=sys.stderr)


@cache
def _source(module: str) -> str:
    return _PACKAGE.parent.joinpath(*module.split(".")).with_suffix(".py").read_text("utf-8")


@cache
def _imported_by(module: str) -> frozenset[str]:
    """The module itself, and those of ours that it imports, directly or not."""
    found = {module}
    for parent, name in re.findall(r"^from (muav_mec[\w.]*) import (\w*)", _source(module), re.M):
        is_package = _PACKAGE.parent.joinpath(*parent.split(".")).is_dir()
        found |= _imported_by(f"{parent}.{name}" if is_package else parent)
    return frozenset(found)
