"""Asks every estimator what the current residual implies for the cells of some sensors."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from metatsi_jax.models.city.belief import Belief, Sensors
from metatsi_jax.models.city.channels import repeat_channel
from metatsi_jax.models.city.dials import Dials
from metatsi_jax.models.city.estimators import (
    mean_nearby_times,
    mean_other_days,
    straight_line,
    sum_nearby_times,
    sum_other_days,
    take,
)
from metatsi_jax.models.city.neighbours import Neighbours
from metatsi_jax.models.city.tile import Cells

GROUPS = ("times", "nearest", "days", "sensors", "codes", "regressions")

# The answers that a lean model does without: the others make up for them.
SPARE = {
    "times": "width0 width4 width0_evidence width3_evidence message1",
    "nearest": "bend_before bend_after message3_before message3_after message4_before message4_after",
    "days": "like_around any_around_evidence message5",
    "sensors": "wide shape wide_evidence shape_evidence anomaly_around_evidence message7 message9",
    "codes": "instant sensor_variance instant_variance",
    "regressions": "level_with_habit lagged",
}


class Answers(NamedTuple):
    """What one group of estimators says about every cell, by name."""

    fills: dict[str, Cells]
    residuals: dict[str, Cells]  # in units of the noise
    context: dict[str, Cells]  # how much evidence there was, and messages from the cells that gave it


@dataclasses.dataclass(frozen=True)
class Panel:
    """Each group is a method. An answer that nobody reads is never computed, since XLA drops it."""

    block: Sensors
    belief: Belief
    neighbours: Neighbours
    dials: Dials
    active: Float[Array, " t"]

    def ask(self, groups: Iterable[str], lean: bool) -> tuple[Float[Array, "e n t"], list[Cells]]:
        """What each estimator would add to the fill, in units of the noise, and the context."""
        answers = {group: getattr(self, group)() for group in groups}
        fills, residuals, context = (
            [
                answer
                for group, named in zip(answers, kind, strict=True)
                for name, answer in named.items()
                if not (lean and name in SPARE[group].split())
            ]
            for kind in zip(*answers.values(), strict=True)
        )
        moves = jnp.stack(fills) - repeat_channel(self.belief.fill, len(fills))
        moves *= repeat_channel(1 / self.belief.noise, len(fills))
        return jnp.concatenate([moves, *(residual[None] for residual in residuals)]), context

    def times(self) -> Answers:
        """The sensor's residuals at nearby times, and its gain over days."""
        belief, widths = self.belief, self.dials.widths
        nearby = {f"width{k}": sum_nearby_times(belief.evidence, width) for k, width in enumerate(widths)}
        means, evidence = self._means("times", nearby)
        del evidence["width4_evidence"]
        height = jnp.maximum(belief.fill - self.block.floor, 0) / belief.noise
        moments = jnp.stack([belief.weight * height * belief.residual, belief.weight * height**2])
        gain = self._means("gain", {"gain": sum_nearby_times(moments, widths[4])})[0]["gain"]
        heard = {f"message{k}": mean_nearby_times(belief.messages[k], self.active, widths[2]) for k in (0, 1)}
        return Answers({"smooth": self.neighbours.smooth}, means | {"gain": gain * height}, evidence | heard)

    def nearest(self) -> Answers:
        """The readings on either side of the cell."""
        values, nearest, fill = self.block.values, self.block.nearest, self.belief.fill
        sides = {"before": nearest.before, "after": nearest.after}
        changes = {side: take(values - fill, places) for side, places in sides.items()}
        changes |= dict(zip(("bend_before", "bend_after"), self.block.bends, strict=True))
        changes["jump"] = take(values, nearest.after) - take(values, nearest.before)
        heard = {
            f"message{k}_{side}": take(self.belief.messages[k], places)
            for k in (2, 3, 4)
            for side, places in sides.items()
        }
        fills = {name: fill + change for name, change in changes.items()}
        return Answers({"line": straight_line(values, nearest)} | fills, {}, heard)

    def days(self) -> Answers:
        """The same time, and the times around it, on other days."""
        own, dials, usual = self.belief.evidence, self.dials, self.neighbours.usual
        around = sum_nearby_times(own, dials.widths[1])
        sums = {
            "any": sum_other_days(own, dials.any_day),
            "any_around": sum_other_days(around, dials.any_day),
            "like": sum_other_days(own, dials.like_day),
            "like_around": sum_other_days(around, dials.like_day),
        }
        means, evidence = self._means("days", sums)
        context = {name: evidence[name] for name in ("any_around_evidence", "like_evidence")}
        context |= {f"message{k}": self._on_like_days(self.belief.messages[k]) for k in (5, 6)}
        return Answers({"usual": usual, "usual_joined": self._joined(usual)}, means, context)

    def sensors(self) -> Answers:
        """Sensors of like shape or like anomalies: now, at nearby times and on other days."""
        kin, widths = self.neighbours.kin, self.dials.widths
        sums = {
            "wide": kin.wide,
            "shape": kin.shape,
            "anomaly": kin.anomaly,
            "wide_around": sum_nearby_times(kin.wide, widths[1]),
            "shape_around": sum_nearby_times(kin.shape, widths[2]),
            "anomaly_around": sum_nearby_times(kin.anomaly, widths[0]),
            "shape_days": sum_other_days(kin.shape, self.dials.like_day),
        }
        means, evidence = self._means("sensors", sums)
        told = (f"{name}_evidence" for name in ("wide", "shape", "anomaly", "anomaly_around"))
        heard = {f"message{k}": message for k, message in enumerate(kin.messages, 7)}
        return Answers({"fill": kin.fill}, means, {name: evidence[name] for name in told} | heard)

    def codes(self) -> Answers:
        belief, codes = self.belief, self.neighbours.codes
        variances = {"sensor": codes.sensor_variance / belief.noise**2, "instant": codes.instant_variance}
        context = {f"{name}_variance": 0.3 * jnp.log(each + 1e-3) for name, each in variances.items()}
        return Answers({"sensor": belief.fill + codes.by_sensor}, {"instant": codes.by_instant}, context)

    def regressions(self) -> Answers:
        level, anomaly, quick, lagged = self.neighbours.regressions
        fills = {
            "level": level,
            "level_joined": self._joined(level),
            "level_with_habit": level + self._on_like_days(self.belief.completed - level),
            "anomaly": anomaly,
            "anomaly_joined": self._joined(anomaly),
            "quick": quick,
        }
        return Answers(fills, {"lagged": lagged / self.belief.noise}, {})

    def _means(self, kind: str, sums: dict[str, Array]) -> tuple[dict[str, Cells], dict[str, Cells]]:
        """Turns (weighted residual, weight) sums into means shrunk to zero, and their log evidence."""
        means, evidence = {}, {}
        for (name, pair), prior in zip(sums.items(), self.dials.priors[kind], strict=True):
            total, weight = jnp.unstack(pair)
            weight = jnp.maximum(weight, 0) + prior
            means[name], evidence[f"{name}_evidence"] = total / weight, 0.4 * jnp.log(weight)
        return means, evidence

    def _joined(self, proposal: Cells) -> Cells:
        """The proposal, shifted to meet the readings on either side."""
        return proposal + straight_line(self.block.values - proposal, self.block.nearest)

    def _on_like_days(self, series: Cells) -> Cells:
        return mean_other_days(series, self.active, self.dials.like_day)
