"""Local codes, which follow a series' departures from the week that its own code describes.

A track is a row of evenly spaced knots with one number each, interpolated in between. It scales one extra
output of the row network. All the tracks start at zero and take Eq. 27's steps on the readings' residuals.
Axes: r readings, q queries, s tracks.
"""

import math
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from metatsi_jax.maths.inner_loop import inner_loop
from metatsi_jax.models.metatsi.curve import Curve, nan_outside
from metatsi_jax.models.metatsi.settings import Settings
from metatsi_jax.tables.readings import Readings

LONGEST_DAYS = 28

_PRIOR_WIDTH = 32
_START_LOG_AMPLITUDE = -1.0
_LARGEST_LOG_AMPLITUDE = 4.0
_PRIOR_PAIRS = 4.0  # imagined pairs of unrelated readings, which steady a variogram of few real ones
_PRIOR_READINGS = 30.0  # a series with this many readings counts as half known
_SMALLEST_VARIANCE = 1e-4


class Knots(NamedTuple):
    """Where some times fall on each track. All the tracks' knots share one vector."""

    before: Int[Array, "r s"]
    share: Float[Array, "r s"]  # of the way to the next knot
    size: int

    @classmethod
    def at(cls, days: Float[Array, " r"], settings: Settings) -> "Knots":
        """Local tracks run along the window, and profile tracks round the day."""
        spacings = np.array(settings.local_hours + settings.profile_hours) / 24
        daily = np.arange(len(spacings)) >= len(settings.local_hours)
        counts = (np.where(daily, 1, LONGEST_DAYS) / spacings).astype(int) + 2
        places = jnp.where(daily, days[:, None] % 1, days[:, None]) / spacings
        before = jnp.clip(places.astype(int), 0, counts - 2)
        share = places - before + nan_outside(days, LONGEST_DAYS)[:, None]
        return cls(before + np.cumsum(counts) - counts, share, int(counts.sum()))

    def interpolate(self, codes: Float[Array, " knots"]) -> Float[Array, "r s"]:
        # Indexing is most of the cost, so one look-up fetches both neighbours.
        pairs = jnp.stack([codes[:-1], codes[1:]], 1).at[self.before].get(mode="promise_in_bounds")
        return (1 - self.share) * pairs[..., 0] + self.share * pairs[..., 1]

    def collect(self, values: Float[Array, "r s"]) -> Float[Array, " knots"]:
        """The transpose of `interpolate`: each knot's weighted sum of the values beside it."""
        transpose = jax.linear_transpose(self.interpolate, jnp.zeros(self.size))
        return transpose(jnp.broadcast_to(values, self.share.shape))[0]


def variogram(
    knots: Knots, residuals: Float[Array, " r"], observed: Float[Array, " r"]
) -> tuple[Float[Array, " s"], Float[Array, " s"]]:
    """For each track's pairs of readings that share a knot: their half squared differences, and weights."""
    residuals, observed = residuals[:, None], observed[:, None]
    counts, sums = (knots.interpolate(knots.collect(observed * part)) for part in (1, residuals))
    own_weight = knots.share**2 + (1 - knots.share) ** 2
    differences = (observed * residuals * (residuals * counts - sums)).sum(0)
    return jnp.maximum(differences, 0), (observed * (counts - own_weight)).sum(0)


def descend(
    knots: Knots,
    residuals: Float[Array, " r"],
    weights: Float[Array, " r"],
    amplitudes: Float[Array, "r s"],
    rates: Float[Array, " s"],
    steps: int,
) -> Float[Array, " knots"]:
    """Eq. 27 on the weighted squared error, under a standard normal prior on the codes.

    Each knot's rate is divided by its curvature, so any `rates` that sum to less than 2 converge.
    """

    def loss(codes: Array) -> Array:
        misses = (amplitudes * knots.interpolate(codes)).sum(1) - residuals
        return (weights @ misses**2 + codes @ codes) / 2

    curvatures = 1 + knots.collect(weights[:, None] * amplitudes**2 * rates.sum() / rates)
    return inner_loop(loss, jnp.zeros(knots.size), rates.sum() / curvatures, steps)


class LocalCodes(nn.Module):
    """What the local codes add to a curve at the queries."""

    settings: Settings

    @nn.compact
    def __call__(self, curve: Curve, readings: Readings) -> Float[Array, "q 1"]:
        """`readings` are normalised, as the curve is."""
        settings, tracks = self.settings, self.settings.tracks
        days, query_days = readings.days or (
            settings.clock_days * times for times in (readings.times, readings.queries)
        )
        knots, observed = Knots.at(days, settings), readings.observed[:, 0]
        levels = curve.at(readings.times)[:, 0]
        residuals = (readings.values[:, 0] - levels) * observed

        # A noisy counter and a smooth car park need different priors, so a small network sets them.
        summary = _summary(knots, *jax.lax.stop_gradient((residuals, levels)), observed)
        hidden = nn.gelu(nn.Dense(_PRIOR_WIDTH, name="prior_hidden")(summary))
        prior = nn.Dense(3 * (tracks + 1), kernel_init=nn.initializers.zeros, name="prior")(hidden)
        offsets, slopes, shares = prior.reshape(3, tracks + 1)

        # One output for each track's amplitude, and a last one for the readings' weight.
        tap = nn.Dense(tracks + 1, kernel_init=nn.initializers.zeros, name="tap")
        logs = tap(curve.factors) / math.sqrt(settings.rank) + offsets + slopes * jnp.tanh(curve.values / 2)
        outputs = jnp.exp(
            _LARGEST_LOG_AMPLITUDE * jnp.tanh((logs + _START_LOG_AMPLITUDE) / _LARGEST_LOG_AMPLITUDE)
        )
        seen, asked = (curve.interpolate(outputs, times) for times in (readings.times, readings.queries))

        rates = 2 * nn.softmax(shares)[:-1]
        codes = descend(knots, residuals, observed * seen[:, -1], seen[:, :-1], rates, settings.local_steps)
        return (asked[:, :-1] * Knots.at(query_days, settings).interpolate(codes)).sum(1, keepdims=True)


def _summary(
    knots: Knots, residuals: Float[Array, " r"], levels: Float[Array, " r"], observed: Float[Array, " r"]
) -> Float[Array, " 2*s+4"]:
    """How alike nearby residuals are and how surely; their size, number, tails and link to the level."""
    count = jnp.maximum(observed.sum(), 1)
    variance = residuals @ residuals / count + _SMALLEST_VARIANCE
    residuals /= jnp.sqrt(variance)
    differences, pairs = variogram(knots, residuals, observed)
    sizes = jnp.abs(residuals)
    overall = [
        jnp.log10(variance) + 1,
        _PRIOR_READINGS / (count + _PRIOR_READINGS),
        sizes.sum() / count,
        (sizes - sizes.sum() / count) @ (levels * observed) / count,
    ]
    steadied = pairs + _PRIOR_PAIRS
    return jnp.concatenate(
        [jnp.log((differences + _PRIOR_PAIRS) / steadied), _PRIOR_PAIRS / steadied, jnp.stack(overall)]
    )
