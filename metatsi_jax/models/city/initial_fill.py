"""A rough first fill, so that the first step can already tell which days and sensors are alike."""

import flax.linen as nn
import jax.numpy as jnp

from metatsi_jax.models.city import similarity
from metatsi_jax.models.city.estimators import sum_nearby_times, sum_other_days
from metatsi_jax.models.city.tile import Cells, Tile

# The starting values of the learned scales.
_SCALES = {"hours": 0.3, "steps": 0.5, "own": 1.0, "other_days": 0.1, "city_prior": 1.0, "prior": 2.0}
_CALENDAR_COSTS = (1.5, 0.3, 0.1)  # of differing in being a day off, in weekday and in date


class InitialFill(nn.Module):
    """The sensor's readings around that time on other days, shrunk to the city's average then."""

    without: tuple[str, ...] = ()

    @nn.compact
    def __call__(self, tile: Tile) -> Cells:
        scales = jnp.exp(self.param("scales", nn.initializers.zeros, (len(_SCALES),)))
        hours, steps, own, other_days, city_prior, prior = jnp.array(list(_SCALES.values())) * scales
        times, days, sensors = (group not in self.without for group in ("times", "days", "sensors"))
        readings = jnp.stack([tile.values, tile.observed])
        around = times * sum_nearby_times(readings, hours / tile.step_hours + steps) + own * readings
        differences = similarity.calendar_differences(tile.weekday)
        usual = days * sum_other_days(around, similarity.day_weights(differences, jnp.array(_CALENDAR_COSTS)))
        total, weight = sensors * (around + other_days * usual).sum(1)
        return (usual[0] + prior * total / (weight + city_prior)) / (usual[1] + prior)
