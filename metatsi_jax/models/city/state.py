"""What a step starts from: the observations, which never change, and the state that the last step left."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city import estimators
from metatsi_jax.models.city.channels import noise_scale, soft_clip
from metatsi_jax.models.city.estimators import Nearest
from metatsi_jax.models.city.sensor_features import sensor_facts
from metatsi_jax.models.city.tile import Cells, Tile

# The hidden channels that have a role, in order. Any further ones are only memory.
CONTROLS = ("noise", "weight", "trust")
MESSAGES = (
    *("times_a", "times_b", "nearest_a", "nearest_b", "nearest_c", "days_a", "days_b"),
    *("shape", "wide", "anomaly_a", "anomaly_b"),
)
_LARGEST_RESIDUAL = 4.0
_TRUST_BIAS = 1.5  # an untrained model believes four fifths of a reading

# The fill, then the hidden channels. As one array, XLA updates it in place.
State = Float[Array, "1+c n t"]


class Observations(NamedTuple):
    """A tile's readings, ready to be cut into blocks of sensors."""

    values: Cells
    observed: Cells
    floor: Float[Array, "n 1"]
    resolution: Float[Array, "n 1"]
    facts: Float[Array, "n facts"]
    nearest: Nearest  # its positions count from the start of the sensor's block

    @classmethod
    def of(cls, tile: Tile, block: int | None = None) -> "Observations":
        """A `block` has that many sensors; by default, all."""
        nearest = estimators.nearest_readings(tile.observed)
        cells = (block or len(tile.values)) * len(tile.active)
        start = jnp.arange(0, tile.values.size, len(tile.active))[:, None] // cells * cells
        nearest = nearest._replace(before=nearest.before - start, after=nearest.after - start)
        return cls(
            tile.values,
            tile.observed,
            tile.floor[:, None],
            tile.resolution[:, None],
            sensor_facts(tile),
            nearest,
        )


class StepState(NamedTuple):
    """The current fill, and what the network makes of each reading."""

    fill: Cells
    hidden: Float[Array, "c n t"]
    noise: Cells  # the local scale of a residual
    residual: Cells  # in units of `noise`, softly clipped; 0 in the gaps
    weight: Cells  # the reading's precision; 0 in the gaps
    completed: Cells  # the fill, moved to the readings as far as they are trusted
    messages: dict[str, Cells]  # hidden channels to pass to related cells

    @classmethod
    def of(cls, state: State, observations: Observations) -> "StepState":
        fill, noise, weight, trust, *messages = jnp.unstack(state[: 1 + len(CONTROLS) + len(MESSAGES)])
        noise, miss = noise_scale(noise), observations.observed * (observations.values - fill)
        return cls(
            fill=fill,
            hidden=state[1:],
            noise=noise,
            residual=soft_clip(miss / noise, _LARGEST_RESIDUAL),
            weight=observations.observed * 2 * nn.sigmoid(weight),
            completed=fill + miss * nn.sigmoid(trust + _TRUST_BIAS),
            messages=dict(zip(MESSAGES, messages, strict=False)),
        )

    @property
    def evidence(self) -> Float[Array, "2 n t"]:
        """The weighted residual and its weight: summed over related cells, they give a weighted mean."""
        return jnp.stack([self.weight * self.residual, self.weight])
