"""The libraries that only a fleet which serves real tasks needs."""

import importlib.util

from muav_mec.errors import InputError

MODULES = ("aiohttp", "cryptography", "psutil")


def require_modules() -> None:
    if missing := [module for module in MODULES if importlib.util.find_spec(module) is None]:
        raise InputError(
            f'serving: needs {", ".join(missing)}; in a clone, use ./run or pip install ".[serve]"'
        )
