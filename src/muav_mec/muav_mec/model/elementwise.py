"""The functions that a formula may use, so that one text serves kernels, NumPy arrays and torch tensors."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from muav_mec.compiled import jit
from muav_mec.model.arrays import Numeric


def _unary(in_kernel: Callable[[float], float]) -> Callable[[Numeric], Numeric]:
    name = in_kernel.__name__

    def function(x: Numeric) -> Numeric:
        return getattr(x, name)() if hasattr(x, "clamp") else getattr(np, name)(x)

    def compiled(x):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return in_kernel(x)

    compiled.__qualname__ = name
    overload(function, strict=False)(lambda x: compiled)
    return function


def _binary(in_kernel: Callable[..., Any], on_arrays: np.ufunc, method: str) -> Callable[..., Numeric]:
    def function(x: Numeric, y: Numeric) -> Numeric:
        return getattr(x, method)(y) if hasattr(x, "clamp") else on_arrays(x, y)

    def compiled(x, y):  # type: ignore[no-untyped-def]
        return in_kernel(x, y)

    compiled.__qualname__ = method
    overload(function, strict=False)(lambda x, y: compiled)
    return function


log, exp, sqrt, cos, sin = map(_unary, (math.log, math.exp, math.sqrt, math.cos, math.sin))
minimum, maximum = _binary(min, np.minimum, "clamp_max"), _binary(max, np.maximum, "clamp_min")
atan2 = _binary(math.atan2, np.arctan2, "atan2")


@jit
def clip(x: Numeric, low: Numeric, high: Numeric) -> Numeric:
    return minimum(maximum(x, low), high)
