"""Compiles the environments' step with JAX. A slot's time otherwise goes on a thousand calls of NumPy."""

import os
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer

from muav_mec.envs.transition import Rules, Step
from muav_mec.model import arrays
from muav_mec.model.arrays import Array
from muav_mec.model.luck import Sample
from muav_mec.model.records import State

_SHORT_ROW = 64  # Up to this length, comparing all pairs is quicker than XLA's sort.
_PROCESS = os.getpid()
_barrier: Callable[[Array], Array] = jax.lax.optimization_barrier  # XLA fuses nothing across it.
# Together these save a quarter of a large batch's time. The first pass would drop the barriers below before
# fusing, and the second hands short rows to a library that is made for long ones.
_XLA_OPTIONS = {
    "xla_disable_hlo_passes": "cse_barrier_expander,dot-library-rewriter",
    "xla_cpu_enable_fast_min_max": True,
}


@lru_cache(maxsize=16)
def compiled_step(rules: Rules) -> Callable[..., Step]:
    """`rules.step`, giving JAX arrays. It is compiled on its first call with each size of batch."""
    return partial(_step, rules, jax.jit(rules.step, compiler_options=_XLA_OPTIONS))


def _step(rules: Rules, jitted: Callable[..., Step], state: State, actions: Array, draw: Sample) -> Step:
    if os.getpid() != _PROCESS:  # JAX's threads do not survive a fork, and it would wait for them.
        return rules.step(State._make(map(np.asarray, state)), actions, draw)
    with jax.enable_x64(), jax.default_device("cpu"):
        return jitted(state, actions, draw)


@arrays.find_namespace.register(Tracer)
def _find_namespace(array: Array) -> SimpleNamespace:
    costly = {name: partial(_in_one_row, getattr(jnp, name)) for name in ("exp", "log", "sqrt")}
    return SimpleNamespace(**vars(jnp) | costly)


def _in_one_row(function: Callable[[Array], Array], array: Array) -> Array:
    """Fused with its neighbours, it would loop over rows that are too short for vector instructions."""
    return _barrier(function(_barrier(array.reshape(-1)))).reshape(array.shape)


@arrays.may_hold.register(Tracer)
def _may_hold(condition: Array) -> bool:
    return True


@arrays.largest.register(Tracer)
def _largest(counts: Array, bound: int) -> int:
    return bound


@arrays.repeat_while.register(Tracer)
def _repeat_while(going: Array, step: Callable[..., Array], *values: Array) -> Sequence[Array]:
    return jax.lax.while_loop(lambda last: last[0].any(), lambda last: step(*last[1:]), (going, *values))[1:]


@arrays.smallest_first.register(Tracer)
def _smallest_first(keys: Array, count: int) -> Array:
    *rows, size = keys.shape
    if size > _SHORT_ROW:
        return jax.lax.top_k(-keys, min(count, size))[1].astype(int)
    keys, index = _barrier(keys.reshape(-1, size).T), jnp.arange(size, dtype=jnp.int32)[:, None]
    ahead = (jnp.where(at < index, keys[at] <= keys, keys[at] < keys) for at in range(size))
    rank = _barrier(sum(each.astype(jnp.int32) for each in ahead))
    order: Array = sum((rank[at] == index[:count]) * jnp.int32(at) for at in range(size))
    return _barrier(order).T.reshape(*rows, -1).astype(int)


@arrays.sum_into.register(Tracer)
def _sum_into(values: Array, index: Array, size: int) -> Array:
    return jax.ops.segment_sum(values, index, size)


@arrays.side_by_side.register(Tracer)
def _side_by_side(like: Array, columns: Sequence[Array]) -> Array:
    return jnp.stack([jnp.full(like.shape, column, like.dtype) for column in columns], axis=-1)
