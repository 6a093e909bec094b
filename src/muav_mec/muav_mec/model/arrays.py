"""What the physics needs in order to run unchanged on NumPy and on torch."""

from typing import Any, TypeAlias

import array_api_compat
import numpy as np

Array: TypeAlias = Any  # A NumPy array or a torch tensor.

_NAMESPACES: dict[type, Any] = {}


def namespace(array: Array) -> Any:
    """The array API namespace of `array`. Cached, as the look-up costs more than a small operation."""
    kind = type(array)
    if kind not in _NAMESPACES:
        _NAMESPACES[kind] = array_api_compat.array_namespace(array)
    return _NAMESPACES[kind]


def cast(array: Array, like: Array) -> Array:
    return array.astype(like.dtype, copy=False) if isinstance(array, np.ndarray) else array.to(like.dtype)


def row_sum(array: Array) -> Array:
    """Sum over the last axis. On short rows NumPy's einsum is several times faster than its sum."""
    return np.einsum("...i->...", array) if isinstance(array, np.ndarray) else array.sum(-1)


def membership(association: Array, uavs: int) -> Array:
    """[batch, uav, task] whether each task of a NumPy `association` [batch, task] is on that UAV."""
    return association[:, None] == np.arange(uavs)[:, None]


class ByUav:
    """Moves values between tasks [batch, task] and the UAVs that serve them [batch, uav].

    A task with no UAV (-1) is filed under UAV 0, so what is totalled must be zero for it.
    """

    def __init__(self, association: Array, uavs: int) -> None:
        xp = namespace(association)
        self._shape = (association.shape[0], uavs)
        self._size = association.shape[0] * uavs
        first = xp.arange(0, self._size, uavs, device=array_api_compat.device(association))
        self._index = association.clip(0, uavs) + first[:, None]

    def total(self, per_task: Array) -> Array:
        index, values = self._index.reshape(-1), per_task.reshape(-1)
        if isinstance(values, np.ndarray):  # The array API has no scatter.
            return np.bincount(index, values, self._size).astype(values.dtype).reshape(self._shape)
        return values.new_zeros(self._size).index_add(0, index, values).reshape(self._shape)

    def spread(self, per_uav: Array) -> Array:
        return per_uav.take(self._index)

    def pick(self, per_pair: Array) -> Array:
        """Each task's entry of [batch, uav, task] for its own UAV."""
        tasks, where = per_pair.shape[-1], array_api_compat.device(per_pair)
        return per_pair.take(self._index * tasks + namespace(per_pair).arange(tasks, device=where))
