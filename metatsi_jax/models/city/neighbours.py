"""The part of a step that needs the whole tile: what the other sensors say about each cell."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city import estimators, likeness
from metatsi_jax.models.city.belief import Belief
from metatsi_jax.models.city.dials import Dials
from metatsi_jax.models.city.tile import Cells, Tile

_SHAPES = 9
_LOADINGS = 3


class Kin(NamedTuple):
    """Sums over three kinds of neighbour: most sensors, those of like shape and those of like anomalies."""

    wide: Float[Array, "2 n t"]  # of `Belief.evidence`
    shape: Float[Array, "2 n t"]
    anomaly: Float[Array, "2 n t"]
    fill: Cells
    messages: tuple[Cells, ...]


class Codes(NamedTuple):
    """The sensor's code on the city's components, and the instant's on the sensors' loadings."""

    by_sensor: Cells
    sensor_variance: Cells
    by_instant: Cells  # in units of the noise
    instant_variance: Cells


class Regressions(NamedTuple):
    """Each sensor on all the others: their levels, anomalies, quick changes and slopes."""

    level: Cells
    anomaly: Cells
    quick: Cells
    lagged: Cells  # what the slopes add to `anomaly`


class Neighbours(NamedTuple):
    usual: Cells  # the sensor on like days; its anomalies are departures from this
    smooth: Cells  # the sensor at nearby times; its quick changes are departures from this
    kin: Kin
    codes: Codes
    regressions: Regressions


def ask_neighbours(belief: Belief, tile: Tile, dials: Dials) -> Neighbours:
    usual = estimators.mean_other_days(belief.completed, tile.active, dials.like_day)
    smooth = estimators.mean_nearby_times(belief.completed, tile.active, dials.widths[1])
    views = [tile.centre(belief.completed - base) for base in (0, usual, smooth)]
    alike = jnp.stack([likeness.correlations(view) for view in (tile.centre(belief.fill), *views[1:])])
    return Neighbours(
        usual,
        smooth,
        _kin(belief, tile, jnp.tensordot(dials.affinities, alike, 1)),
        _codes(belief, tile, alike, dials.code_ridges),
        _regressions(belief.completed, tile, views, dials.ridges),
    )


def _kin(belief: Belief, tile: Tile, affinities: Float[Array, "3 n n"]) -> Kin:
    wide, shape, anomaly = (likeness.sensor_weights(affinity, tile.present) for affinity in affinities)

    def mean(channel: Cells, weights: Float[Array, "n n"]) -> Cells:
        return weights / (weights.sum(1, keepdims=True) + 1e-6) @ channel

    return Kin(
        wide=estimators.sum_other_sensors(belief.evidence, wide),
        shape=estimators.sum_other_sensors(belief.evidence, shape),
        anomaly=estimators.sum_other_sensors(belief.evidence, anomaly),
        fill=mean(belief.fill, shape),
        messages=tuple(map(mean, belief.messages[7:], (shape, wide, anomaly, anomaly))),
    )


def _codes(belief: Belief, tile: Tile, alike: Float[Array, "3 n n"], ridges: Float[Array, " 2"]) -> Codes:
    shapes, anomalies = map(likeness.leading_components, alike[:2], (_SHAPES, _LOADINGS))
    directions = shapes * jax.lax.rsqrt(((shapes**2).sum(0) + 0.1) * tile.present.sum())
    basis = jnp.concatenate([directions.T @ tile.mask(belief.fill), 0.5 * tile.active[None]])
    miss, precision = belief.residual * belief.noise, belief.weight / belief.noise**2
    loadings = jnp.concatenate([anomalies.T, 0.5 * tile.present[None]])
    by_instant, variance = estimators.ridge_codes(loadings, belief.residual.T, belief.weight.T, ridges[1])
    return Codes(*estimators.ridge_codes(basis, miss, precision, ridges[0]), by_instant.T, variance.T)


def _regressions(completed: Cells, tile: Tile, views: list[Cells], ridges: Float[Array, " 4"]) -> Regressions:
    level, anomaly, quick = (
        completed - view + estimators.regress_on_others(view, ridge)
        for view, ridge in zip(views, ridges[:3], strict=True)
    )
    slopes = tile.mask(jnp.roll(views[1], -1, 1) - jnp.roll(views[1], 1, 1))
    lagged = estimators.regress_on(slopes, tile.mask(completed - anomaly), ridges[3])
    return Regressions(level, anomaly, quick, lagged)
