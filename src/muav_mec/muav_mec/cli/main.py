"""`muav-mec`: picks the command, and turns bad input into one message and status 2."""

import argparse
import atexit
import errno
import gc
import importlib.util
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from muav_mec.cli import (
    check,
    compile,
    evaluate,
    export,
    ground,
    keys,
    operate,
    permissions,
    plot,
    rehearse,
    scenario,
    sim,
    size,
    study,
    testbed,
    train,
    uav,
)
from muav_mec.errors import ExportError, InputError
from muav_mec.serving.extra import MODULES as SERVING_MODULES

# Each imports what is slow only in its `run`, so that --help answers at once.
COMMANDS = {
    "sim": sim,
    "evaluate": evaluate,
    "train": train,
    "export": export,
    "study": study,
    "scenario": scenario,
    "size": size,
    "plot": plot,
    "rehearse": rehearse,
    "check": check,
    "uav": uav,
    "ground": ground,
    "operate": operate,
    "permissions": permissions,
    "testbed": testbed,
    "keys": keys,
    "compile": compile,
}
_TRAINING = ("torch", "onnx", "onnxscript", "tensorboard", "matplotlib")
# The commands that a plain `pip install` is not enough for: the extra in pyproject.toml, and its modules.
_EXTRAS = {
    "train": ("train", _TRAINING),
    "export": ("train", ("torch", "onnx", "onnxscript")),
    "study": ("study", (*_TRAINING, "jinja2", "pebble")),
    "plot": ("plot", ("matplotlib", "jinja2", "xstatic", "manimgx_fonts", "noto_cjk_sans_jp_regular")),
    "check": ("ros", ("pymavlink",)),
    "rehearse": ("ros", ("pymavlink",)),
    "testbed": ("serve", SERVING_MODULES),
    "keys": ("serve", SERVING_MODULES),
}
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_INTERRUPTED = 130  # What a shell reports for Ctrl-C.


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are small: BLAS threads would only spin. This must precede NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(_skip_garbage_collection_at_exit)
    parser = argparse.ArgumentParser(prog="muav-mec", description="Drones as flying edge servers.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in COMMANDS.items():
        module.add_arguments(commands.add_parser(name, help=module.__doc__, description=module.__doc__))
    args = parser.parse_args(argv)
    try:
        _require_extra(args.command)
        status = int(COMMANDS[args.command].run(args))
        sys.stdout.flush()  # It may be a file on a full disk.
        return status
    except (InputError, ExportError) as error:
        print(f"muav-mec {args.command}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except OSError as error:  # From what does not write through `atomic_write`, such as logs.
        if error.errno not in _DISK_FULL:
            raise
        where = error.filename or "the output"
        print(f"muav-mec {args.command}: {where}: cannot be written: {error.strerror}", file=sys.stderr)
        with suppress(OSError):
            sys.stdout.close()  # Or Python would try to flush it again on exit, and report that too.
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED


def _skip_garbage_collection_at_exit() -> None:
    """Numba's objects make it take 0.2 s. Triton, which torch loads, needs it, or else reports leaks."""
    if "triton" not in sys.modules:
        gc.freeze()


def _require_extra(command: str) -> None:
    """Check before the work starts, as some modules are not imported until its results are written."""
    extra, modules = _EXTRAS.get(command, ("", ()))
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise InputError(
            f'needs {", ".join(missing)}; in a clone, use ./run {command} or pip install ".[{extra}]"'
        )


if __name__ == "__main__":
    sys.exit(main())
