"""Auto-decoding (Eq. 27)."""

from collections.abc import Callable

import jax
from jaxtyping import Array, Float

Code = Float[Array, " code"]


def inner_loop(loss: Callable[[Code], Float[Array, ""]], code: Code, rate: float | Array, steps: int) -> Code:
    """Eq. 27: gradient descent on one instance's code. An outer `jax.grad` through it is second order."""
    return jax.lax.scan(lambda code, _: (code - rate * jax.grad(loss)(code), None), code, length=steps)[0]
