"""Runs per-sensor work on a few sensors at a time, so that its activations stay in the CPU's cache."""

from collections.abc import Callable
from typing import Any, TypeVar

import flax.linen as nn
import jax
import jax.numpy as jnp

_BLOCK_CELLS = 12_288  # the per-cell network's activations for this many stay in a CPU's cache

Module = TypeVar("Module", bound=nn.Module)
Tree = TypeVar("Tree")


def block_count(sensors: int, steps: int, platform: str) -> int:
    """The fewest equal blocks that each fit the cache. An accelerator takes the tile whole."""
    most = max(_BLOCK_CELLS // steps, 1) if platform == "cpu" else sensors
    return sensors // max(size for size in range(1, most + 1) if sensors % size == 0)


def update_in_blocks(
    module: Module, update: Callable[[Module, Tree, Any], Tree], state: Tree, inputs: Any, blocks: int
) -> Tree:
    """`update(module, state, inputs)`, for work that treats each sensor alone.

    Sensors are axis -2 of every array. The module's weights must exist unless `blocks` is 1.
    """
    if blocks == 1:
        return update(module, state, inputs)
    size = jax.tree.leaves(state)[0].shape[-2] // blocks

    def update_one(module: Module, whole: Tree, first: jax.Array) -> tuple[Tree, None]:
        def cut(array: jax.Array) -> jax.Array:
            return jax.lax.dynamic_slice_in_dim(array, first, size, -2, allow_negative_indices=False)

        def paste(array: jax.Array, part: jax.Array) -> jax.Array:
            return jax.lax.dynamic_update_slice_in_dim(array, part, first, -2, allow_negative_indices=False)

        return jax.tree.map(paste, whole, update(module, *jax.tree.map(cut, (whole, inputs)))), None

    loop = nn.scan(
        update_one,
        variable_broadcast="params",
        split_rngs={"params": False},
        check_constancy_invariants=False,
    )
    return loop(module, state, size * jnp.arange(blocks))[0]
