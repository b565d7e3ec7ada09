"""How well each estimator predicts each sensor's own readings, so that the gates adapt to a new city."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city.channels import compress, repeat_channel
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
    changes, residual = compress(changes), compress(residual)
    products = (
        observed[None],
        residual[None] ** 2,
        changes * repeat_channel(residual, len(changes)),
        jax.lax.stop_gradient(changes**2 * observed),
        hidden * observed,
    )
    return Tally(*(product.sum(2).T for product in products))


def sensor_record(sums: Tally, tile: Tile) -> Float[Array, "n features"]:
    """The sensor's own record, the whole tile's, and facts about both."""
    count = sums.readings[:, 0]
    facts = jnp.broadcast_arrays(
        0.3 * jnp.log((count + 1) / tile.active.sum()) + 0.5,
        0.3 * jnp.log(tile.quantum + 1e-3) + 1,
        0.5 * jnp.log(0.1 - tile.floor),
        0.4 * jnp.log((count > 0).sum()) - 1,
        0.4 * jnp.log(tile.active.sum() / tile.slots) - 0.8,
        0.5 * jnp.log(tile.step_hours) + 0.3,
    )
    own, pooled = _summary(sums), _summary(Tally(*(each.sum(0, keepdims=True) for each in sums)))
    return jnp.concatenate([own, jnp.broadcast_to(pooled, own.shape), jnp.stack(facts, 1)], 1)


def _summary(sums: Tally) -> Float[Array, "n features"]:
    correlation = sums.agreement * jax.lax.rsqrt(
        (sums.energy + 1e-3 * sums.readings + 0.5) * (sums.power + 2)
    )
    sizes = [0.3 * jnp.log(sums.readings + 1) - 1.5, 0.5 * jnp.log((sums.power + 0.1) / (sums.readings + 1))]
    return jnp.concatenate([3 * correlation, sums.state / (sums.readings + 1), *sizes], 1)
