"""A rough first fill, so that the first step can already tell which days and sensors are alike."""

import flax.linen as nn
import jax.numpy as jnp

from metatsi_jax.models.city import likeness
from metatsi_jax.models.city.estimators import sum_nearby_times, sum_other_days
from metatsi_jax.models.city.tile import Cells, Tile


class Opening(nn.Module):
    """The sensor's readings around that time on other days, shrunk to the city's average then."""

    @nn.compact
    def __call__(self, tile: Tile) -> Cells:
        scales = jnp.exp(self.param("scales", nn.initializers.zeros, (6,)))
        hours, steps, own, other_days, city_prior, prior = jnp.array([0.3, 0.5, 1, 0.1, 1, 2]) * scales
        readings = jnp.stack([tile.values, tile.observed])
        around = sum_nearby_times(readings, hours / tile.step_hours + steps) + own * readings
        calendar = likeness.day_weights(
            likeness.calendar_differences(tile.weekday), jnp.array([1.5, 0.3, 0.1])
        )
        usual = sum_other_days(around, calendar)
        total, weight = (around + other_days * usual).sum(1)
        return (usual[0] + prior * total / (weight + city_prior)) / (usual[1] + prior)
