"""Ways to carry evidence from the readings to every cell. Each leaves the cell's own reading out.

The sums take channels, so that one pass carries a weighted residual and its weight.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from metatsi_jax.maths.linalg import exact_matmul, gram, positive_inverse, small_inverses

_BLOCK = 32
_MOST_LEVERAGE = 0.9


def sum_nearby_times(series: Float[Array, "... t"], width: Float[Array, ""]) -> Float[Array, "... t"]:
    """Σ_{j≠i} exp(-(|i - j| - 1) / width) series_j, with the width in steps.

    The kernel factorises, so a block needs only two numbers from each other block.
    """

    def decay(distance: Array) -> Array:
        # The cap keeps denormal numbers, which are slow, out of the products.
        return (distance >= 0) * jnp.exp(-jnp.clip(distance / width, 0, 25))

    steps = series.shape[-1]
    count = -(-steps // _BLOCK)
    blocks = jnp.pad(series.reshape(-1, steps), ((0, 0), (0, count * _BLOCK - steps))).reshape(-1, _BLOCK)
    place, block = jnp.arange(_BLOCK), jnp.arange(count)
    inside = blocks @ decay(jnp.abs(place[:, None] - place) - 1)
    to_edges = decay(jnp.stack([place[::-1], place]))
    forwards = decay((block - block[:, None] - 1) * _BLOCK)
    leaving = (to_edges @ blocks.T).reshape(2, -1, count)
    arriving = (leaving @ jnp.stack([forwards, forwards.T])).reshape(2, -1)
    total = inside + arriving.T @ to_edges[::-1]
    return total.reshape(-1, count * _BLOCK)[:, :steps].reshape(series.shape)


def sum_other_days(series: Float[Array, "... t"], weights: Float[Array, "d d"]) -> Float[Array, "... t"]:
    """The weighted sum of the same slot on other days."""
    folded = series.reshape(-1, len(weights), series.shape[-1] // len(weights))
    return _weigh_rows(weights, folded).reshape(series.shape)


def sum_other_sensors(series: Float[Array, "c n t"], weights: Float[Array, "n n"]) -> Float[Array, "c n t"]:
    """The weighted sum of other sensors at the same instant."""
    return _weigh_rows(weights, series)


def _weigh_rows(weights: Float[Array, "k k"], tables: Float[Array, "c k t"]) -> Float[Array, "c k t"]:
    """As a batched product, which needs no transposes."""
    return jnp.broadcast_to(weights, (len(tables), *weights.shape)) @ tables


def mean_nearby_times(
    series: Float[Array, "n t"], active: Float[Array, " t"], width: Float[Array, ""]
) -> Float[Array, "n t"]:
    return sum_nearby_times(series * active, width) / (sum_nearby_times(active, width) + 1e-3)


def mean_other_days(
    series: Float[Array, "n t"], active: Float[Array, " t"], weights: Float[Array, "d d"]
) -> Float[Array, "n t"]:
    return sum_other_days(series * active, weights) / (sum_other_days(active, weights) + 1e-3)


class Nearest(NamedTuple):
    """Each cell's nearest reading on either side. Where one side has none, the other stands in."""

    before: Int[Array, "n t"]  # positions in the flattened tile
    after: Int[Array, "n t"]
    steps_before: Float[Array, "n t"]
    steps_after: Float[Array, "n t"]

    @property
    def progress(self) -> Float[Array, "n t"]:
        """How far the cell lies from the reading before (0) to the one after (1)."""
        return self.steps_before / (self.steps_before + self.steps_after)


def nearest_readings(observed: Float[Array, "n t"]) -> Nearest:
    sensors, steps = observed.shape
    far = 100 * steps
    place = jnp.arange(steps)
    before = jax.lax.cummax(jnp.where(observed > 0, place, -far), 1)
    after = jax.lax.cummin(jnp.where(observed > 0, place, far), 1, reverse=True)
    before = jnp.pad(before[:, :-1], ((0, 0), (1, 0)), constant_values=-far)
    after = jnp.pad(after[:, 1:], ((0, 0), (0, 1)), constant_values=far)
    row = steps * jnp.arange(sensors)[:, None]
    return Nearest(
        row + jnp.clip(jnp.where(before < 0, after, before), 0, steps - 1),
        row + jnp.clip(jnp.where(after >= steps, before, after), 0, steps - 1),
        (place - before).astype(float),
        (after - place).astype(float),
    )


def take(table: Float[Array, "n t"], positions: Int[Array, "n t"]) -> Float[Array, "n t"]:
    # The padding makes XLA build the table first; fused into the gather, that work is not vectorised.
    cells = jnp.pad(table.ravel(), (0, 1))
    return cells.at[positions].get(mode="promise_in_bounds", wrap_negative_indices=False)


def straight_line(readings: Float[Array, "n t"], nearest: Nearest) -> Float[Array, "n t"]:
    """Linear interpolation between the nearest readings."""
    before = take(readings, nearest.before)
    return before + nearest.progress * (take(readings, nearest.after) - before)


def edge_bends(readings: Float[Array, "n t"], nearest: Nearest) -> tuple[Array, Array]:
    """What a cubic adds to the straight line to meet the slope at each edge, damped in long gaps."""
    before, after = take(readings, nearest.before), take(readings, nearest.after)
    secant = (after - before) / (nearest.steps_before + nearest.steps_after)
    entering = take((readings - before) / nearest.steps_before, nearest.before) - secant
    leaving = secant - take((after - readings) / nearest.steps_after, nearest.after)
    return (
        entering * (1 - nearest.progress) ** 2 / (1 / nearest.steps_before + 0.25),
        leaving * nearest.progress**2 / (1 / nearest.steps_after + 0.25),
    )


def ridge_codes(
    basis: Float[Array, "k t"], residual: Float[Array, "n t"], weight: Float[Array, "n t"], ridge: Array
) -> tuple[Float[Array, "n t"], Float[Array, "n t"]]:
    """Fits each row with a code on the basis: the paper's inner loop, solved exactly.

    Returns the leave-one-out fit and its variance. Transposed, it gives each instant a code.
    """
    rank = len(basis)
    products = (basis[:, None] * basis).reshape(rank * rank, -1)
    normal = exact_matmul(products, weight.T).reshape(rank, rank, -1)
    # The relative term bounds the condition number for float32.
    penalty = ridge + 1e-4 * jnp.trace(normal)
    covariance = small_inverses(normal + jnp.eye(rank)[..., None] * penalty)
    codes = jnp.einsum(
        "kln,ln->kn", covariance, exact_matmul(basis, (weight * residual).T), precision="highest"
    )
    variance = jnp.maximum(exact_matmul(covariance.reshape(rank * rank, -1).T, products), 0)
    leverage = jnp.minimum(variance * weight, _MOST_LEVERAGE)
    return (exact_matmul(codes.T, basis) - leverage * residual) / (1 - leverage), variance


def _regularised_inverse(products: Float[Array, "n n"], ridge: Array) -> Float[Array, "n n"]:
    """The ridge is relative to each row's own energy."""
    energy = jnp.diag(products)
    return positive_inverse(products + jnp.diag((ridge + 1e-4) * (energy + 0.01 * energy.mean() + 1e-3)))


def regress_on_others(table: Float[Array, "n t"], ridge: Array) -> Float[Array, "n t"]:
    """Each sensor from all the others, by a ridge regression fitted without that instant."""
    precision = _regularised_inverse(gram(table), ridge)
    whitened = exact_matmul(precision, table)
    innovation = whitened / jnp.diag(precision)[:, None]
    leverage = (table * whitened).sum(0) - whitened * innovation
    return table - innovation / (1 - jnp.clip(leverage, 0, _MOST_LEVERAGE))


def regress_on(
    features: Float[Array, "k t"], table: Float[Array, "n t"], ridge: Array
) -> Float[Array, "n t"]:
    """Each sensor from the same features, by a ridge regression fitted without that instant."""
    whitened = exact_matmul(_regularised_inverse(gram(features), ridge), features)
    leverage = jnp.clip((features * whitened).sum(0), 0, _MOST_LEVERAGE)
    return (exact_matmul(exact_matmul(table, whitened.T), features) - leverage * table) / (1 - leverage)
