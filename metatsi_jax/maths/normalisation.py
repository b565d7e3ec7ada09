"""Masked instance normalisation (Eq. 22-23)."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

EPSILON = 1e-5


class Moments(NamedTuple):
    """The centre and spread of each series."""

    mean: Float[Array, "..."]
    deviation: Float[Array, "..."]  # the root of the variance plus EPSILON


def masked_moments(values: Float[Array, "t ..."], observed: Float[Array, "t ..."]) -> Moments:
    """Eq. 22's mean and variance, over the readings alone.

    Args:
        values: Series along the first axis. The gaps may hold anything, NaN included.
        observed: 1 at the readings and 0 in the gaps.
    """
    count = jnp.maximum(observed.sum(0), 1)
    values = jnp.where(observed, values, 0)
    mean = values.sum(0) / count
    return Moments(mean, jnp.sqrt((observed * (values - mean) ** 2).sum(0) / count + EPSILON))


def normalise(values: Float[Array, "t ..."], moments: Moments) -> Float[Array, "t ..."]:
    """Eq. 22: values in deviations from their mean.

    Args:
        values: Values in the series' own units.
        moments: The series' `masked_moments`.
    """
    return (values - moments.mean) / moments.deviation


def denormalise(values: Float[Array, "t ..."], moments: Moments) -> Float[Array, "t ..."]:
    """Eq. 23: the inverse of `normalise`.

    Args:
        values: Normalised values.
        moments: The series' `masked_moments`.
    """
    return values * moments.deviation + moments.mean
