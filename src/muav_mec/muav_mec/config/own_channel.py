"""A user's model of path loss, named as FILE.py:NAME, is tabulated as its scenario is loaded.

The scenario then holds only the table, so compiled code and torch can read it, and no stored file runs code.
"""

import inspect
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from muav_mec.config.channel import ALTITUDE_STEP, ALTITUDES, MOST_LOSS_DB, OFFSET_STEP, OFFSETS, PathLoss
from muav_mec.config.schema import peek, put
from muav_mec.errors import InputError
from muav_mec.user_code import is_reference, read_code, reported

_KEY = "radio.path_loss"
MODEL_KEY = f"{_KEY}.model"
_LEAST_TYPICAL_DB = 20.0  # A gain, in decibels or as a ratio, is far below this.
_TOLERANCE_DB, _ROUGH_SHARE = 1.0, 0.05  # A few cells may miss by more, as a model may have steps.


def tabulate_channel(data: Any, source: str) -> None:
    """In plain data that the user gave, replace a model of their own, and its keys, by its table."""
    if is_reference(peek(data, MODEL_KEY)):
        try:
            put(data, _KEY, _tabulated(peek(data, _KEY)), source)
        except InputError as error:
            raise InputError(f"{source}: {_KEY}: {error}") from None


def _tabulated(keys: dict[str, Any]) -> dict[str, Any]:
    code = read_code(keys["model"])
    function, name = code.run("function"), code.reference
    own = list(inspect.signature(function).parameters)[2:]
    if unknown := [key for key in keys if key not in (*own, *PathLoss.model_fields)]:
        raise InputError(f"{unknown[0]}: unknown key; {name} takes {', '.join(own) or 'none'}")
    options = {key: value for key, value in keys.items() if key in own and value is not None}

    # Twice as fine as the table, so that the points in between can check it.
    altitude_m = np.exp(np.arange(2 * ALTITUDES - 1) * ALTITUDE_STEP / 2)[:, None]
    ground_m = altitude_m * np.sinh(np.arange(2 * OFFSETS - 1) * OFFSET_STEP / 2)
    with reported(name), np.errstate(all="ignore"):
        loss_db = np.array(function(ground_m.copy(), altitude_m + 0 * ground_m, **options), float)
    if loss_db.shape != ground_m.shape or np.median(loss_db) < _LEAST_TYPICAL_DB:
        raise InputError(
            f"{name}: must return the loss in decibels, such as 90, for each distance it is given"
        )

    def refuse(wrong: NDArray[np.bool_], problem: str) -> None:
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            place = f"{ground_m[row, column]:.4g} m over the ground from a UAV at {altitude_m[row, 0]:.4g} m"
            raise InputError(f"{name}: {place}, {problem}")

    refuse(np.isnan(loss_db), "the loss is not a number; clip the model's inputs to its range")
    loss_db = loss_db.clip(0, MOST_LOSS_DB)
    refuse(
        loss_db < loss_db[:, :1] - 0.01,
        "the loss is less than straight below it, which the ceiling rules out",
    )
    table = loss_db[::2, ::2]
    between = (table[:-1, :-1] + table[:-1, 1:] + table[1:, :-1] + table[1:, 1:]) / 4
    if np.mean(np.abs(between - loss_db[1::2, 1::2]) > _TOLERANCE_DB) > _ROUGH_SHARE:
        raise InputError(f"{name}: varies too quickly for a table; give the mean loss, with no fading")
    return {
        "model": "table",
        "table_of": re.sub(r"[^\w.:]", "_", name),
        "table_db": table.round(2).ravel().tolist(),
    }
