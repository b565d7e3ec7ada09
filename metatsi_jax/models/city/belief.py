"""What a step starts from: the readings, which never change, and what the last step made of them."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city import estimators
from metatsi_jax.models.city.channels import noise_scale, soft_clip
from metatsi_jax.models.city.estimators import Nearest
from metatsi_jax.models.city.record import sensor_facts
from metatsi_jax.models.city.tile import Cells, Tile

# The first hidden channels set each cell's noise scale, its reading's weight and the trust in it.
_CONTROLS = 3
_MESSAGES = 11
FEWEST_HIDDEN = _CONTROLS + _MESSAGES - 1  # the last message is optional

# The fill, then the hidden channels. As one array, XLA updates it in place.
State = Float[Array, "1+c n t"]


class Sensors(NamedTuple):
    """A tile's readings, ready to be cut into blocks."""

    values: Cells
    observed: Cells
    floor: Float[Array, "n 1"]
    facts: Float[Array, "n facts"]
    nearest: Nearest  # its positions count from the start of the sensor's block
    bends: tuple[Cells, Cells]

    @classmethod
    def of(cls, tile: Tile, blocks: int) -> "Sensors":
        nearest, cells = estimators.nearest_readings(tile.observed), tile.values.size // blocks
        start = jnp.arange(0, tile.values.size, len(tile.active))[:, None] // cells * cells
        return cls(
            tile.values,
            tile.observed,
            tile.floor[:, None],
            sensor_facts(tile),
            nearest._replace(before=nearest.before - start, after=nearest.after - start),
            estimators.edge_bends(tile.values, nearest),
        )


class Belief(NamedTuple):
    """The current fill, and what the network makes of each reading."""

    fill: Cells
    hidden: Float[Array, "c n t"]
    noise: Cells  # the local scale of a residual
    residual: Cells  # in units of `noise`, softly clipped; 0 in the gaps
    weight: Cells  # the reading's precision; 0 in the gaps
    completed: Cells  # the fill, moved to the readings as far as they are trusted
    messages: tuple[Cells, ...]  # hidden channels to pass to related cells

    @classmethod
    def of(cls, state: State, sensors: Sensors) -> "Belief":
        fill, noise, weight, trust, *messages = jnp.unstack(state[: 1 + _CONTROLS + _MESSAGES])
        noise, miss = noise_scale(noise), sensors.observed * (sensors.values - fill)
        return cls(
            fill=fill,
            hidden=state[1:],
            noise=noise,
            residual=soft_clip(miss / noise, 4.0),
            weight=sensors.observed * 2 * nn.sigmoid(weight),
            completed=fill + miss * nn.sigmoid(trust + 1.5),
            messages=tuple(messages),
        )

    @property
    def evidence(self) -> Float[Array, "2 n t"]:
        """The weighted residual and its weight: summed over related cells, they give a weighted mean."""
        return jnp.stack([self.weight * self.residual, self.weight])
