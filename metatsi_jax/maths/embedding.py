"""Delay embedding (Eq. 13-17), with m columns at a lag of one step."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


def embed(series: Float[Array, "t ..."], columns: int) -> Float[Array, "t-m+1 m ..."]:
    """Eq. 13-15: the Hankel matrix whose entry (r, c) is series[r + c].

    Args:
        series: Values at regular steps, along the first axis.
        columns: The embedding dimension, m.
    """
    return series[np.arange(len(series) - columns + 1)[:, None] + np.arange(columns)]


def delay_coordinates(
    start: Float[Array, ""] | float, lag: Float[Array, ""] | float, steps: int, columns: int
) -> tuple[Float[Array, " t-m+1"], Float[Array, " m"]]:
    """Eq. 16's two axes: entry (r, c) of the embedded times is rows[r] + columns[c].

    Args:
        start: The time of the series' first step.
        lag: The time between steps, δ.
        steps: The series' length.
        columns: The embedding dimension, m.
    """
    return start + lag * jnp.arange(steps - columns + 1), lag * jnp.arange(columns)


def unembed(matrix: Float[Array, "r m ..."]) -> Float[Array, "r+m-1 ..."]:
    """Eq. 17: the pseudo-inverse of `embed` is the mean of the entries that stand for one time.

    Args:
        matrix: An embedded series. It need not be a Hankel matrix.
    """
    rows, columns, *rest = matrix.shape
    steps = rows + columns - 1
    # Reading the padded columns back at a length of one less shifts column c down by c.
    padded = jnp.pad(jnp.moveaxis(matrix, 1, 0), [(0, 0), (0, columns), *[(0, 0)] * len(rest)])
    aligned = padded.reshape(-1, *rest)[: columns * steps].reshape(columns, steps, *rest)
    entries = np.convolve(np.ones(rows), np.ones(columns)).reshape(steps, *[1] * len(rest))
    return aligned.sum(0) / entries
