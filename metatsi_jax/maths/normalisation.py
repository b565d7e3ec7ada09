"""Masked instance normalisation (Eq. 22-23)."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

EPSILON = 1e-5


class Moments(NamedTuple):
    mean: Float[Array, "..."]
    deviation: Float[Array, "..."]  # the root of the variance plus EPSILON


def masked_moments(values: Float[Array, "t ..."], observed: Float[Array, "t ..."]) -> Moments:
    """Eq. 22's mean and variance, over the readings alone. The gaps may hold anything, NaN included."""
    count = jnp.maximum(observed.sum(0), 1)
    values = jnp.where(observed, values, 0)
    mean = values.sum(0) / count
    return Moments(mean, jnp.sqrt((observed * (values - mean) ** 2).sum(0) / count + EPSILON))


def normalise(values: Float[Array, "t ..."], moments: Moments) -> Float[Array, "t ..."]:
    """Eq. 22."""
    return (values - moments.mean) / moments.deviation


def denormalise(values: Float[Array, "t ..."], moments: Moments) -> Float[Array, "t ..."]:
    """Eq. 23."""
    return values * moments.deviation + moments.mean
