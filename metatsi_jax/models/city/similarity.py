"""How alike a tile's days and sensors look, and the components that its sensors share."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from metatsi_jax.maths.linalg import gram
from metatsi_jax.models.city.tile import Tile


def day_differences(fill: Float[Array, "n t"], tile: Tile) -> Float[Array, "d d 4"]:
    """How two days differ: in the city's values, and then as in `calendar_differences`.

    `fill` must be zero in the padding.
    """
    days = len(tile.weekday)
    folded, active = fill.reshape(-1, days, tile.slots), tile.active.reshape(days, -1)
    energy = (folded**2).sum(0) @ active.T
    overlap = active @ active.T
    distance = (energy + energy.T - 2 * jnp.einsum("ndp,nep->de", folded, folded)) / (overlap + 1e-3)
    shared = overlap > 0
    typical = distance.sum() / (shared.sum() + 1e-3)
    unlike = jnp.where(shared, distance / (typical + 1e-2), 1)
    return jnp.concatenate([unlike[..., None], calendar_differences(tile.weekday)], -1)


def calendar_differences(weekday: Int[Array, " d"]) -> Float[Array, "d d 3"]:
    """How two days differ: in being a day off, in weekday and in date."""
    day, off = jnp.arange(len(weekday)), weekday >= 5
    dates = jnp.log1p(jnp.abs(day[:, None] - day))
    return jnp.stack([off[:, None] != off, weekday[:, None] != weekday, dates], -1)


def day_weights(differences: Float[Array, "d d k"], costs: Float[Array, " k"]) -> Float[Array, "d d"]:
    """The weight that each day gives to each other day."""
    return jnp.exp(jnp.clip(-(differences * costs).sum(-1), -15, 2)) * (1 - jnp.eye(len(differences)))


def correlations(centred: Float[Array, "n t"]) -> Float[Array, "n n"]:
    products = gram(centred)
    inverse_norm = jax.lax.rsqrt(jnp.diag(products) + 1e-2)
    return products * inverse_norm * inverse_norm[:, None]


def sensor_weights(affinity: Float[Array, "n n"], present: Float[Array, " n"]) -> Float[Array, "n n"]:
    """The weight that each sensor gives to each other sensor: 1 for the most alike."""
    allowed = (1 - jnp.eye(len(present))) * present
    affinity = jnp.where(allowed > 0, affinity, -1e4)
    return allowed * jnp.exp(jnp.maximum(affinity - affinity.max(1, keepdims=True), -20))


def leading_components(products: Float[Array, "n n"], rank: int) -> Float[Array, "n k"]:
    """The leading eigenvectors, each scaled by its eigenvalue's root. No gradient passes."""
    strength, directions = jnp.linalg.eigh(jax.lax.stop_gradient(products))
    return directions[:, -rank:] * jnp.sqrt(jnp.maximum(strength[-rank:], 0))
