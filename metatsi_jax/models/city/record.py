"""How well each estimator predicts each sensor's own readings, so that the gates adapt to a new city."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.maths.linalg import exact_matmul
from metatsi_jax.models.city.channels import compress
from metatsi_jax.models.city.tile import Cells, Tile


class Tally(NamedTuple):
    """Sums over each sensor's readings."""

    readings: Float[Array, "n 1"]
    power: Float[Array, "n 1"]  # of the residual
    agreement: Float[Array, "n e"]  # of each estimator's change with the residual
    energy: Float[Array, "n e"]  # of each estimator's change
    state: Float[Array, "n c"]


def tally(
    changes: Float[Array, "e n t"], hidden: Float[Array, "c n t"], residual: Cells, observed: Cells
) -> Tally:
    changes, residual = compress(changes), compress(jax.lax.stop_gradient(residual))

    def total(channels: Float[Array, "c n t"], weight: Cells) -> Float[Array, "n c"]:
        """As a product, which XLA runs faster on a CPU than a fused sum."""
        return exact_matmul(channels * weight, jnp.ones(weight.shape[1])).T

    return Tally(
        readings=observed.sum(1, keepdims=True),
        power=(residual**2).sum(1, keepdims=True),
        agreement=total(changes, residual),
        energy=jax.lax.stop_gradient(total(changes**2, observed)),
        state=total(hidden, observed),
    )


def sensor_facts(tile: Tile) -> Float[Array, "n 6"]:
    """How much each sensor recorded and in what units, and the tile's size and cadence."""
    facts = jnp.broadcast_arrays(
        0.3 * jnp.log((tile.observed.sum(1) + 1) / tile.active.sum()) + 0.5,
        0.3 * jnp.log(tile.quantum + 1e-3) + 1,
        0.5 * jnp.log(0.1 - tile.floor),
        0.4 * jnp.log(tile.present.sum()) - 1,
        0.4 * jnp.log(tile.active.sum() / tile.slots) - 0.8,
        0.5 * jnp.log(tile.step_hours) + 0.3,
    )
    return jnp.stack(facts, 1)


def sensor_record(own: Tally, facts: Float[Array, "n 6"], city: Tally | None) -> Float[Array, "n features"]:
    """The sensor's own record, that of all the `city`'s sensors together, and the facts."""
    records = [_summary(own)]
    if city is not None:
        pooled = _summary(Tally(*(each.sum(0, keepdims=True) for each in city)))
        records.append(jnp.broadcast_to(pooled, records[0].shape))
    return jnp.concatenate([*records, facts], 1)


def _summary(sums: Tally) -> Float[Array, "n features"]:
    correlation = sums.agreement * jax.lax.rsqrt(
        (sums.energy + 1e-3 * sums.readings + 0.5) * (sums.power + 2)
    )
    sizes = [0.3 * jnp.log(sums.readings + 1) - 1.5, 0.5 * jnp.log((sums.power + 0.1) / (sums.readings + 1))]
    return jnp.concatenate([3 * correlation, sums.state / (sums.readings + 1), *sizes], 1)
