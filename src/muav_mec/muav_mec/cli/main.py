"""`muav-mec`: picks the command, and turns bad input into one message and status 2."""

import argparse
import os
import sys
from collections.abc import Sequence

from muav_mec.cli import evaluate, export, sim, train
from muav_mec.errors import ExportError, InputError

_COMMANDS = {"sim": sim, "train": train, "export": export, "evaluate": evaluate}
_INTERRUPTED = 130  # What a shell reports for Ctrl-C.


def main(argv: Sequence[str] | None = None) -> int:
    # Our matrices are small: BLAS threads would only spin. This must precede NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(prog="muav-mec", description="Drones as flying edge servers.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or name).splitlines()[0]
        module.add_arguments(commands.add_parser(name, help=summary, description=summary))
    args = parser.parse_args(argv)
    try:
        return int(_COMMANDS[args.command].run(args))
    except (InputError, ExportError) as error:
        print(f"muav-mec {args.command}: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED


if __name__ == "__main__":
    sys.exit(main())
