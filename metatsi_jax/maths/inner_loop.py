"""Auto-decoding (Eq. 27)."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

Code = Float[Array, " code"]
Latent = TypeVar("Latent")


def inner_loop(
    loss: Callable[[Latent], Float[Array, ""]],
    code: Latent,
    rate: Any,
    steps: int,
    longest_step: float | None = None,
) -> Latent:
    """Eq. 27: gradient descent on one instance's code. An outer `jax.grad` through it is second order.

    Args:
        loss: The instance's error, as a function of its code.
        code: Where the descent starts: an array, or any pytree of arrays.
        rate: The learning rate: one for the whole code, or a pytree with one per part of it.
            An array gives each element its own rate.
        steps: The number of steps.
        longest_step: A soft limit on each step's length, so that a high rate cannot diverge on an odd series.

    Returns:
        The adapted code, in the structure of `code`.
    """
    rates = jax.tree.broadcast(rate, code)

    def descend(code: Latent, _: None) -> tuple[Latent, None]:
        step, shrinkage = jax.tree.map(jnp.multiply, rates, jax.grad(loss)(code)), jnp.asarray(1.0)
        if longest_step is not None:
            squared_length = sum((part**2).sum() for part in jax.tree.leaves(step))
            shrinkage = jax.lax.rsqrt(1 + squared_length / longest_step**2)
        return jax.tree.map(lambda part, change: part - shrinkage * change, code, step), None

    return jax.lax.scan(descend, code, length=steps)[0]
