"""A reconstruction on the embedded lattice, and its losses."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float


class Curve(NamedTuple):
    """A normalised reconstruction on the lattice 0, lag, 2 lag, ..."""

    values: Float[Array, "points n"]
    disagreement: Float[Array, "points n"]  # the variance of the entries that stand for one time
    lag: Float[Array, ""]
    factors: Float[Array, "points rank"] | None = None  # the row network's outputs

    def at(self, times: Float[Array, " q"]) -> Float[Array, "q n"]:
        return self.interpolate(self.values, times)

    def squared_errors(self, times: Float[Array, " q"], targets: Float[Array, "q n"]) -> Float[Array, "q n"]:
        """The mean squared error of a time's entries is that of their mean, plus their variance."""
        return (self.at(times) - targets) ** 2 + self.interpolate(self.disagreement, times)

    def interpolate(
        self, lattice: Float[Array, "points k"], times: Float[Array, " q"]
    ) -> Float[Array, "q k"]:
        """Anything that is given at the lattice's points, between them."""
        places = times / self.lag
        below = jnp.clip(places.astype(int), 0, len(lattice) - 2)
        share = (jnp.clip(places - below, 0, 1) + nan_outside(times, 1))[:, None]
        return (1 - share) * lattice[below] + share * lattice[below + 1]


def nan_outside(times: Float[Array, " q"], end: float) -> Float[Array, " q"]:
    """0 for times in [0, end] and NaN for others, since code under `jax.jit` cannot raise an error."""
    return jnp.where((times >= 0) & (times <= end), 0, jnp.nan)


def variation_loss(curve: Curve, present: Float[Array, " n"]) -> Float[Array, ""]:
    """The mean absolute first difference of the reconstruction on [0, 1], gaps included."""
    counted = (jnp.arange(0.5, len(curve.values) - 1) * curve.lag < 1)[:, None] * present
    return (jnp.abs(jnp.diff(curve.values, axis=0)) * counted).sum() / jnp.maximum(counted.sum(), 1)
