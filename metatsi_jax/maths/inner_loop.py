"""Auto-decoding (Eq. 27)."""

from collections.abc import Callable

import jax
from jaxtyping import Array, Float

Code = Float[Array, " code"]


def inner_loop(
    loss: Callable[[Code], Float[Array, ""]],
    code: Code,
    rate: float | Array,
    steps: int,
    longest_step: float | None = None,
) -> Code:
    """Eq. 27: gradient descent on one instance's code. An outer `jax.grad` through it is second order.

    `longest_step` softly limits each step's length, so that a high rate cannot diverge on an odd series.
    """

    def descend(code: Code, _: None) -> tuple[Code, None]:
        step = rate * jax.grad(loss)(code)
        if longest_step is not None:
            step *= jax.lax.rsqrt(1 + (step**2).sum() / longest_step**2)
        return code - step, None

    return jax.lax.scan(descend, code, length=steps)[0]
