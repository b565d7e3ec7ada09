"""The input of the models that map a time to a value."""

from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, ArrayLike, Float, Int


class Readings(NamedTuple):
    """One instance: a series (n = 1) or a table. Times lie in [0, 1], in any order and at any spacing.

    Instances of different lengths share a batch by padding with readings that are not `observed`.
    """

    times: Float[Array, " r"]
    values: Float[Array, "r n"]  # 0 in the gaps
    observed: Float[Array, "r n"]
    queries: Float[Array, " q"]  # the times to answer at
    lag: Float[Array, ""]  # the series' usual step
    positions: Float[Array, " n"]  # each sensor's place in the table, in [0, 1]
    # The days from the first midnight to each reading and each query, where `times` wrap round a clock.
    days: tuple[Float[Array, " r"], Float[Array, " q"]] | None = None
    instance: Int[Array, ""] | None = None  # its number, where a fixed set of instances is trained on


def check_range(times: Float[ArrayLike, "..."], name: str, end: float = 1) -> None:
    """Refuses times outside [0, end]. It cannot see those that JAX is tracing."""
    if isinstance(times, jax.core.Tracer):
        return
    times = np.asarray(times)
    if (outside := times[~((times >= 0) & (times <= end))]).size:
        raise ValueError(
            f"`{name}` must lie between 0 and {end}, but one is {outside[0]:g}. "
            "Rescale them, or use `impute`, which takes any timestamps"
        )
