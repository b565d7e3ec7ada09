"""The estimators' learned settings: kernel widths, affinities, priors and ridges."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city import likeness
from metatsi_jax.models.city.tile import Cells, Tile

_MEANS = {"times": 5, "gain": 1, "days": 4, "sensors": 7}


class Dials(NamedTuple):
    """One step's settings, as they apply to one tile."""

    widths: Float[Array, " 5"]  # of the kernels in time, in steps
    any_day: Float[Array, "d d"]
    like_day: Float[Array, "d d"]
    affinities: Float[Array, "3 3"]  # each kind of neighbour's blend of three correlations
    priors: dict[str, Float[Array, " k"]]  # the weight that shrinks each weighted mean to zero
    code_ridges: Float[Array, " 2"]
    ridges: Float[Array, " 4"]


class SetDials(nn.Module):
    """Widths are in hours and ridges follow the tile's shape, so one set of weights serves every table."""

    @nn.compact
    def __call__(self, fill: Cells, tile: Tile) -> Dials:
        hours = self.positive("width_hours", [0.05, 0.3, 1.5, 8.0, 72.0])
        differences = likeness.day_differences(tile.mask(fill), tile)
        any_day, like_day = self.learned("day_costs", [[0.0, 0.0, 0.0, 0.3], [1.0, 2.0, 0.5, 0.1]])
        blends = self.learned("blends", [[1.0, 0.5, 0.0], [1.0, 0.1, 0.0], [0.1, 0.7, 0.7]])
        sensors, steps = tile.present.sum(), tile.active.sum()
        crowding = jnp.log(jnp.stack([sensors / steps, tile.observed.sum() / (sensors * steps)]) + 1e-4)
        slopes = self.learned("ridge_slopes", [[0.5, -0.3]] * 4)
        return Dials(
            widths=hours / tile.step_hours + self.positive("width_steps", [0.5, 1.0, 2.0, 4.0, 12.0]),
            any_day=likeness.day_weights(differences, any_day),
            like_day=likeness.day_weights(differences, like_day),
            affinities=self.positive("sharpness", [1.0, 8.0, 10.0])[:, None] * blends,
            priors={name: self.positive(f"{name}_priors", [0.4] * count) for name, count in _MEANS.items()},
            code_ridges=self.positive("code_ridges", [2.0, 2.0]),
            ridges=self.positive("ridges", [0.15, 1.0, 1.0, 4.0]) * jnp.exp((slopes * crowding).sum(1)),
        )

    def learned(self, name: str, start: list) -> Array:
        return self.param(name, lambda _: jnp.array(start))

    def positive(self, name: str, start: list[float]) -> Array:
        return jnp.array(start) * jnp.exp(self.param(name, nn.initializers.zeros, (len(start),)))
