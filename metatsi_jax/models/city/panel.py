"""Asks every estimator what the current residual implies for every cell."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city import estimators, likeness
from metatsi_jax.models.city.estimators import Nearest, straight_line, sum_nearby_times, take
from metatsi_jax.models.city.tile import Cells, Tile

GROUPS = ("times", "nearest", "days", "sensors", "codes", "regressions")
MESSAGE_CHANNELS = 11
_SHAPES = 9
_LOADINGS = 3


class Surroundings(NamedTuple):
    """What no step changes."""

    tile: Tile
    present: Float[Array, " n"]
    nearest: Nearest
    line: Cells
    bends: tuple[Cells, Cells]
    placing: tuple[Cells, ...]  # features: how far the readings on either side are

    @classmethod
    def of(cls, tile: Tile) -> "Surroundings":
        nearest = estimators.nearest_readings(tile.observed)
        line, bends = straight_line(tile.values, nearest), estimators.edge_bends(tile.values, nearest)
        distances = (
            0.4 * jnp.log(jnp.minimum(steps, 2000)) - 0.5
            for steps in (nearest.steps_before, nearest.steps_after)
        )
        return cls(tile, tile.observed.max(1), nearest, line, bends, (*distances, 2 * nearest.progress - 1))


class Belief(NamedTuple):
    """The current fill, and what the network makes of each reading."""

    fill: Cells
    noise: Cells  # the local scale of a residual
    residual: Cells  # in units of `noise`, softly clipped; 0 in the gaps
    weight: Cells  # the reading's precision; 0 in the gaps
    completed: Cells  # the fill, moved to the readings as far as they are trusted
    messages: tuple[Cells, ...]  # hidden channels to pass to related cells


class Answers(NamedTuple):
    """What one group of estimators says about every cell."""

    residuals: list[Cells]  # in units of the noise
    fills: list[Cells]
    context: list[Cells]  # how much evidence there was, and messages from the cells that gave it


class Panel(nn.Module):
    """Holds the estimators' widths, affinities and ridges."""

    around: Surroundings
    belief: Belief

    @nn.compact
    def __call__(self) -> dict[str, Answers]:
        tile, belief = self.around.tile, self.belief
        hours = self.positive("width_hours", [0.05, 0.3, 1.5, 8.0, 72.0])
        widths = hours / tile.step_hours + self.positive("width_steps", [0.5, 1.0, 2.0, 4.0, 12.0])
        differences = likeness.day_differences(self.mask(belief.fill), tile)
        costs = self.learned("day_costs", [[0.0, 0.0, 0.0, 0.3], [1.0, 2.0, 0.5, 0.1]])
        any_day, like_day = (likeness.day_weights(differences, row) for row in costs)

        own = jnp.stack([belief.weight * belief.residual, belief.weight])
        nearby = [sum_nearby_times(own, width) for width in widths]
        usual = self.day_mean(belief.completed, like_day)
        smooth = self.time_mean(belief.completed, widths[1])
        views = [self.centre(belief.completed - base) for base in (0, usual, smooth)]
        alike = [likeness.correlations(view) for view in (self.centre(belief.fill), *views[1:])]
        return {
            "times": self.times(nearby, smooth, widths),
            "nearest": self.nearest(),
            "days": self.days(own, nearby, usual, any_day, like_day),
            "sensors": self.sensors(own, nearby, alike, like_day),
            "codes": self.codes(alike),
            "regressions": self.regressions(views, like_day),
        }

    def times(self, nearby: list[Array], smooth: Cells, widths: Array) -> Answers:
        """The sensor's residuals at nearby times, and its gain over days."""
        belief = self.belief
        means, evidence = self.weighted_means("times", nearby)
        height = jnp.maximum(belief.fill - self.around.tile.floor[:, None], 0) / belief.noise
        moments = jnp.stack([belief.weight * height * belief.residual, belief.weight * height**2])
        (gain,), _ = self.weighted_means("gain", [sum_nearby_times(moments, widths[4])])
        heard = self.time_mean(jnp.stack(belief.messages[:2]), widths[2])
        return Answers([*means, gain * height], [smooth], [*evidence[:4], *jnp.unstack(heard)])

    def nearest(self) -> Answers:
        """The readings on either side of the cell."""
        around, belief = self.around, self.belief
        sides = around.nearest.before, around.nearest.after
        misses = [take(around.tile.values - belief.fill, side) for side in sides]
        jump = take(around.tile.values, sides[1]) - take(around.tile.values, sides[0])
        fills = [around.line, *(belief.fill + change for change in (*misses, *around.bends, jump))]
        heard = [take(message, side) for message in belief.messages[2:5] for side in sides]
        return Answers([], fills, heard)

    def days(self, own: Array, nearby: list[Array], usual: Cells, any_day: Array, like_day: Array) -> Answers:
        """The same time on other days."""
        pairs = ((own, any_day), (nearby[1], any_day), (own, like_day), (nearby[1], like_day))
        means, evidence = self.weighted_means("days", [estimators.sum_other_days(*pair) for pair in pairs])
        heard = self.day_mean(jnp.stack(self.belief.messages[5:7]), like_day)
        return Answers(means, [usual, self.joined(usual)], [*evidence[1:3], *jnp.unstack(heard)])

    def sensors(self, own: Array, nearby: list[Array], alike: list[Array], like_day: Array) -> Answers:
        """Sensors of like shape or like anomalies: now, nearby and on other days."""
        belief, across = self.belief, estimators.sum_other_sensors
        sharpness = self.positive("sharpness", [1.0, 8.0, 10.0])
        blends = self.learned("blends", [[1.0, 0.5, 0.0], [1.0, 0.1, 0.0], [0.1, 0.7, 0.7]])
        wide, shape, anomaly = (
            likeness.sensor_weights(sharp * jnp.tensordot(blend, jnp.stack(alike), 1), self.around.present)
            for sharp, blend in zip(sharpness, blends, strict=True)
        )
        pairs = ((own, wide), (own, shape), (own, anomaly), (nearby[1], wide), (nearby[2], shape))
        sums = [across(*pair) for pair in (*pairs, (nearby[0], anomaly))]
        means, evidence = self.weighted_means(
            "sensors", [*sums, estimators.sum_other_days(sums[1], like_day)]
        )

        def mean(channels: list[Cells], weights: Array) -> tuple[Cells, ...]:
            return jnp.unstack(across(jnp.stack(channels), weights / (weights.sum(1, keepdims=True) + 1e-6)))

        their_fill, *heard = mean([belief.fill, belief.messages[7]], shape)
        heard += [*mean([belief.messages[8]], wide), *mean(list(belief.messages[9:11]), anomaly)]
        return Answers(means, [their_fill], [*evidence[:3], evidence[5], *heard])

    def codes(self, alike: list[Array]) -> Answers:
        """The sensor's code on the city's components, and the instant's on the sensors' loadings."""
        belief, present = self.belief, self.around.present
        ridges = self.positive("code_ridges", [2.0, 2.0])
        shapes, anomalies = map(likeness.leading_components, alike[:2], (_SHAPES, _LOADINGS))
        directions = shapes * jax.lax.rsqrt(((shapes**2).sum(0) + 0.1) * present.sum())
        basis = jnp.concatenate([directions.T @ self.mask(belief.fill), 0.5 * self.around.tile.active[None]])
        precision = belief.weight / belief.noise**2
        miss = belief.residual * belief.noise
        by_sensor, doubt = estimators.ridge_codes(basis, miss, precision, ridges[0])
        loadings = jnp.concatenate([anomalies.T, 0.5 * present[None]])
        by_instant, spread = estimators.ridge_codes(loadings, belief.residual.T, belief.weight.T, ridges[1])
        context = [0.3 * jnp.log(variance + 1e-3) for variance in (doubt / belief.noise**2, spread.T)]
        return Answers([by_instant.T], [belief.fill + by_sensor], context)

    def regressions(self, views: list[Cells], like_day: Array) -> Answers:
        """Each sensor on all the others: their levels, anomalies, quick changes and slopes."""
        tile, completed = self.around.tile, self.belief.completed
        sensors, steps = self.around.present.sum(), tile.active.sum()
        crowding = jnp.log(jnp.stack([sensors / steps, tile.observed.sum() / (sensors * steps)]) + 1e-4)
        slopes = self.learned("ridge_slopes", [[0.5, -0.3]] * 4)
        ridges = self.positive("ridges", [0.15, 1.0, 1.0, 4.0]) * jnp.exp((slopes * crowding).sum(1))
        level, anomaly, quick = (
            completed - view + estimators.regress_on_others(view, ridge)
            for view, ridge in zip(views, ridges[:3], strict=True)
        )
        trend = self.mask(jnp.roll(views[1], -1, 1) - jnp.roll(views[1], 1, 1))
        lagged = estimators.regress_on(trend, self.mask(completed - anomaly), ridges[3])
        habit = self.day_mean(completed - level, like_day)
        fills = [level, self.joined(level), level + habit, anomaly, self.joined(anomaly), quick]
        return Answers([lagged / self.belief.noise], fills, [])

    def learned(self, name: str, start: list) -> Array:
        return self.param(name, lambda _: jnp.array(start))

    def positive(self, name: str, start: list[float]) -> Array:
        return jnp.array(start) * jnp.exp(self.param(name, nn.initializers.zeros, (len(start),)))

    def weighted_means(self, name: str, sums: list[Array]) -> tuple[list[Cells], list[Cells]]:
        """Turns (weighted residual, weight) sums into means shrunk to zero, and their log evidence."""
        priors = self.positive(f"{name}_priors", [0.4] * len(sums))
        totals, weights = zip(*map(jnp.unstack, sums), strict=True)
        evidence = [jnp.maximum(weight, 0) + prior for weight, prior in zip(weights, priors, strict=True)]
        means = [total / weight for total, weight in zip(totals, evidence, strict=True)]
        return means, [0.4 * jnp.log(weight) for weight in evidence]

    def joined(self, proposal: Cells) -> Cells:
        """The proposal, shifted to meet the readings on either side."""
        return proposal + straight_line(self.around.tile.values - proposal, self.around.nearest)

    def mask(self, table: Cells) -> Cells:
        return table * self.around.tile.active * self.around.present[:, None]

    def centre(self, table: Cells) -> Cells:
        active = self.around.tile.active
        return self.mask(table - (table * active).sum(1, keepdims=True) / active.sum())

    def time_mean(self, series: Float[Array, "... t"], width: Array) -> Float[Array, "... t"]:
        active = self.around.tile.active
        return sum_nearby_times(series * active, width) / (sum_nearby_times(active, width) + 1e-3)

    def day_mean(self, series: Float[Array, "... t"], weights: Array) -> Float[Array, "... t"]:
        active = self.around.tile.active
        total = estimators.sum_other_days(active, weights)
        return estimators.sum_other_days(series * active, weights) / (total + 1e-3)
