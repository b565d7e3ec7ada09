"""How well each estimator predicts each sensor's own readings, so that the gates adapt to a new city.

Factors and offsets only bring a feature to about unit size. They are part of the checkpoint format.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city.channels import compress, log_feature
from metatsi_jax.models.city.tile import Cells, Tile


class EstimatorStatistics(NamedTuple):
    """Sums over each sensor's readings."""

    readings: Float[Array, "n 1"]
    power: Float[Array, "n 1"]  # of the residual
    agreement: Float[Array, "n e"]  # of each estimator's change with the residual
    energy: Float[Array, "n e"]  # of each estimator's change
    hidden: Float[Array, "n c"]

    @classmethod
    def of(
        cls, changes: Float[Array, "e n t"], hidden: Float[Array, "c n t"], residual: Cells, observed: Cells
    ) -> "EstimatorStatistics":
        changes, residual = compress(changes), compress(jax.lax.stop_gradient(residual))

        def total(channels: Float[Array, "c n t"], weight: Cells) -> Float[Array, "n c"]:
            return jnp.einsum("cnt,nt->nc", channels, weight, precision="highest")

        return cls(
            readings=observed.sum(1, keepdims=True),
            power=(residual**2).sum(1, keepdims=True),
            agreement=total(changes, residual),
            energy=jax.lax.stop_gradient(total(changes**2, observed)),
            hidden=total(hidden, observed),
        )

    def summary(self) -> Float[Array, "n features"]:
        """Correlations with the residual and mean hidden channels, shrunk to zero where readings are few."""
        correlation = self.agreement * jax.lax.rsqrt(
            (self.energy + 1e-3 * self.readings + 0.5) * (self.power + 2)
        )
        count = 0.3 * jnp.log(self.readings + 1) - 1.5
        residual_size = 0.5 * jnp.log((self.power + 0.1) / (self.readings + 1))
        return jnp.concatenate([3 * correlation, self.hidden / (self.readings + 1), count, residual_size], 1)


def sensor_facts(tile: Tile) -> Float[Array, "n 6"]:
    """How much each sensor recorded and in what units, and the tile's size and cadence."""
    facts = {
        "recorded share": 0.3 * jnp.log((tile.observed.sum(1) + 1) / tile.active.sum()) + 0.5,
        "resolution": log_feature(tile.resolution) + 1,
        "mean above zero": 0.5 * jnp.log(0.1 - tile.floor),
        "sensors": 0.4 * jnp.log(tile.present.sum()) - 1,
        "days": 0.4 * jnp.log(tile.active.sum() / tile.slots) - 0.8,
        "cadence": 0.5 * jnp.log(tile.step_hours) + 0.3,
    }
    return jnp.stack(jnp.broadcast_arrays(*facts.values()), 1)


def sensor_features(
    own: EstimatorStatistics, facts: Float[Array, "n 6"], city: EstimatorStatistics | None
) -> Float[Array, "n features"]:
    """The sensor's own statistics, those of all the `city`'s sensors together, and the facts."""
    summaries = [own.summary()]
    if city is not None:
        pooled = EstimatorStatistics(*(each.sum(0, keepdims=True) for each in city)).summary()
        summaries.append(jnp.broadcast_to(pooled, summaries[0].shape))
    return jnp.concatenate([*summaries, facts], 1)
