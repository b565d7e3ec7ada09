"""One sensor's estimates from the whole span, and the context for weighing them, by name."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.city.span import analogues, process, regression
from metatsi_jax.models.city.span.analogues import Ensemble
from metatsi_jax.models.city.span.predictors import Predictors
from metatsi_jax.models.city.span.table import (
    LOG_OFFSET,
    Days,
    Series,
    SpanTable,
    edge_distances,
    weekly_profile,
)

_STRETCH_DAYS = 750  # gaps within this many days share one fit of the process
_ALIKE_DAYS, _RECENT_DAYS = 32, 12


class Estimates(NamedTuple):
    """For some of a sensor's cells, on its linear scale."""

    steps: Int[np.ndarray, " m"]
    values: dict[str, Float[np.ndarray, " m"]]  # each an estimate of the reading, or of one of its quantiles
    spreads: dict[str, Float[np.ndarray, " m"]]
    context: dict[str, Float[np.ndarray, " m"]]


def estimate(table: SpanTable, sensor: int, steps: Int[np.ndarray, " m"]) -> Iterator[Estimates]:
    """The estimates at these steps, which are in order, a stretch at a time."""
    target = table.sensors[sensor]
    days = steps // target.values.shape[1]
    fits = _Fits(
        target, Predictors.of(table, sensor, np.isin(np.arange(len(target.weekday)), days)), table.year
    )
    for stretch in np.split(steps, np.flatnonzero(np.diff((days - days[0]) // _STRETCH_DAYS)) + 1):
        yield fits.at(stretch)


@dataclasses.dataclass(frozen=True)
class _Fits:
    """The regressions, which see all of a sensor's readings."""

    target: Series
    predictors: Predictors
    year: float

    @cached_property
    def regressions(self) -> Float[np.ndarray, "2 d p"]:
        """On the linear scale and on the proportional one."""
        target, predictors, fits = self.target, self.predictors, []
        for scale in range(2):
            design = predictors.design(scale, target.values.shape[1]).reshape(-1, *target.values.shape)
            prior = np.zeros(len(design))
            prior[: predictors.neighbours] = predictors.shares * (predictors.slopes if scale else 0.7)
            fits.append(
                regression.regress(design, target.scores[scale], target.observed, target.weekday, prior)
            )
        return fits + weekly_profile(target.scores - fits, target.observed, target.weekday)

    @cached_property
    def floor(self) -> float:
        """What proportions are counted from: zero, or well below the readings of a sensor that has a sign."""
        return max(self.target.floor, min(float(self.target.scores[0].min()), 0) - 12)

    @cached_property
    def factored(self) -> Days:
        """Heights above the `floor`, in proportion to the neighbours."""
        target = self.target
        return regression.proportion(
            target.scores[0] - self.floor, self.predictors.reference, target.observed, target.weekday
        )

    @cached_property
    def daily_misses(self) -> Float[np.ndarray, "3 d"]:
        """The regressions' mean residual on each day, and the log ratio of its sum to the factored one."""
        target, offset = self.target, -LOG_OFFSET * self.floor
        sums = ((target.scores - self.regressions) * target.observed).sum(-1)
        own, theirs = (
            ((each + offset) * target.observed).sum(1) + 1e-6
            for each in (target.scores[0] - self.floor, self.factored)
        )
        return np.r_[sums / np.maximum(target.observed.sum(1), 1), np.log(own / theirs)[None]]

    @cached_property
    def calendar(self) -> process.Calendar:
        target, count = self.target, self.predictors.neighbours
        recorded = target.observed.sum(1) > 0
        daily = self.predictors.anomalies[1].reshape(-1, *target.values.shape).mean(-1).T
        weather = self.predictors.anomalies[0, count:].reshape(-1, *target.values.shape).mean(-1).T
        # Buildings and rivers answer to the last few days' weather as well as today's.
        earlier = sum(
            np.roll(daily[:, count:], lag, 0) * share for lag, share in ((1, 0.5), (2, 0.3), (3, 0.2))
        )
        own = (target.anomalies[1].reshape(target.values.shape) * target.observed).sum(1) / np.maximum(
            target.observed.sum(1), 1
        )
        neighbours, covariates = (
            _by_relevance(each, own, recorded) for each in (daily[:, :count], np.c_[weather, earlier])
        )
        level = _by_relevance(
            (self.regressions[1] - target.profiles[1]).mean(1, keepdims=True), own, recorded
        )
        conditions = np.c_[0.5 * level, 0.4 * neighbours, 0.7 * covariates, 0.7 * (target.weekday >= 5)]
        return process.Calendar(
            self.year, target.weekday, neighbours, covariates, conditions.astype(np.float32)
        )

    def at(self, steps: Int[np.ndarray, " m"]) -> Estimates:
        target, observed = self.target, self.target.observed
        slots = observed.shape[1]
        gap_days, row = np.unique(steps // slots, return_inverse=True)
        cells = row, steps % slots
        counts = observed.sum(1)
        context = process.context_days(counts > 0, gap_days, self.year)
        coverage = np.sqrt(counts[context] / counts.max()).astype(np.float32)
        levels = process.fit_levels(self.daily_misses[:, context], coverage, context, gap_days, self.calendar)

        # Rows are the context's days, then those with gaps.
        days, known, new = np.r_[context, gap_days], slice(len(context)), slice(len(context), None)
        shift = levels.mean.astype(np.float32)[..., None]
        linear, log = self.regressions[:, days] + shift[:2]
        offset = -LOG_OFFSET * self.floor
        fits = {
            "linear": np.maximum(linear, target.floor),
            "proportional": target.linear(log),
            "factors": np.maximum((self.factored[days] + offset) * np.exp(shift[2]) - offset, 0) + self.floor,
            "plain_factors": self.factored[days] + self.floor,
            "plain_linear": np.maximum(self.regressions[0, days], target.floor),
            "profile": target.profiles[0, days],
        }
        readings, seen = target.scores[:, context], observed[context]
        errors = {name: np.abs(fit[known] - readings[0])[seen].mean() for name, fit in fits.items()}

        alike, recent, nearness = self.analogue_days(log, days, known, new, coverage)
        own = fits["proportional"][new]
        log_misses, misses = readings[1] - log[known], readings[0] - linear[known]
        ensembles = {
            "alike": analogues.members(readings[0], seen, alike, own),
            "recent": analogues.members(readings[0], seen, recent, own),
            "alike_scaled": target.linear(
                log[new][..., None] + analogues.members(log_misses, seen, alike, 0 * own)
            ),
            "recent_scaled": target.linear(
                log[new][..., None] + analogues.members(log_misses, seen, recent, 0 * own)
            ),
            "alike_shifted": np.maximum(
                linear[new][..., None] + analogues.members(misses, seen, alike, 0 * own), target.floor
            ),
        }
        summaries = {name: Ensemble.of(each[cells]) for name, each in ensembles.items()}

        level_deviation = (np.sqrt(levels.variance[new]) * levels.deviations[:, None])[:, row]
        before, after = (each[steps] for each in edge_distances(observed.ravel()))
        day_hours = 24 * 365.2425 / self.year
        values = {name: fit[new][cells] for name, fit in fits.items()}
        values |= {
            f"{name}_{part}": getattr(each, part)
            for name, each in summaries.items()
            for part in ("mean", "median")
        }
        values |= {
            f"{name}_{part}": getattr(summaries[name], part)
            for name in ("alike", "alike_scaled")
            for part in ("low", "high")
        }
        spreads = {name: each.spread for name, each in summaries.items()}
        spreads |= {
            "level": level_deviation[0],
            "scaled_level": level_deviation[2] * (values["factors"] - self.floor + offset),
        }
        about = {
            "steps_to_edge": _log(np.minimum(before, after), 50),
            "days_to_edge": _log(np.minimum(before, after) / slots, 5),
            "days_to_far_edge": _log(np.minimum(np.maximum(before, after) / slots, 400), 20),
            "recorded_days": _log((counts > 0).sum(), 100),
            "recorded_share": counts[context].mean() / slots,
            "step_hours": _log(min(day_hours / slots, 1000), 1) * 0.7,
            "level_variance": _log(levels.variance[new][row], 0.5) * 2,
            "neighbours": _log(self.predictors.neighbours + 1, 4),
            "neighbour_coverage": self.predictors.coverage[steps],
            "anomaly_correlation": 2 * self.predictors.correlations[0],
            "whole_correlation": 2 * self.predictors.correlations[1],
            "has_covariates": float(self.calendar.covariates.size > 0),
            "mean_above_zero": _log(0.1 - self.floor, 2) * 2,
            "error": _log(errors["linear"] + 1e-3, 0.3) * 2,
            **{
                f"{name}_error": 3 * np.tanh(np.log((error + 1e-3) / (errors["linear"] + 1e-3)))
                for name, error in errors.items()
                if name != "linear"
            },
            **{
                f"{name}_share": _log(share, 0.05)
                for name, share in zip(process.PRIOR, levels.shares, strict=True)
            },
            **{name: each[row] for name, each in nearness.items()},
        }
        return Estimates(steps, values, spreads, about)

    def analogue_days(
        self,
        expected: Days,
        days: Int[np.ndarray, " d"],
        known: slice,
        new: slice,
        coverage: Float[np.ndarray, " c"],
    ) -> tuple[Int[np.ndarray, "g alike"], Int[np.ndarray, "g recent"], dict[str, Float[np.ndarray, " g"]]]:
        """The days that should look most alike, the like days nearest in time, and how near both are."""
        shapes = expected[:, :: max(expected.shape[1] // 24, 1)]
        unlike = analogues.distances(shapes[new], shapes[known])
        unlike /= unlike.mean() + 1e-6
        weekday, apart = self.target.weekday[days], np.abs(days[new, None] - days[known]).astype(np.float32)
        calendar = 0.3 * (weekday[new, None] != weekday[known]) + (
            (weekday[new, None] >= 5) != (weekday[known] >= 5)
        )
        calendar = calendar.astype(np.float32) + 1 - coverage
        off_season = np.abs(np.sin(apart * (np.pi / self.year)))
        alike = analogues.nearest_days(
            2 * unlike + 0.4 * calendar + 0.7 * off_season + 0.15 * np.log1p(apart),
            min(_ALIKE_DAYS, max(len(coverage) // 2, 4)),
        )
        recent = analogues.nearest_days(
            0.5 * unlike + 1.5 * calendar + np.log(apart + 7), min(_RECENT_DAYS, max(len(coverage) // 3, 3))
        )
        nearness = {
            "alike_distance": 2 * np.take_along_axis(unlike, alike, 1).mean(1),
            "alike_off_season": 2 * np.take_along_axis(off_season, alike, 1).mean(1),
            "recent_distance": 2 * np.take_along_axis(unlike, recent, 1).mean(1),
        }
        return alike, recent, nearness


def _by_relevance(
    columns: Float[np.ndarray, "d k"], own: Float[np.ndarray, " d"], recorded: Bool[np.ndarray, " d"]
) -> Float[np.ndarray, "d k"]:
    """Standard scores, weighted by their correlation with the sensor, so that a row's length is about 1."""
    scores = (columns - columns[recorded].mean(0)) / (columns.std(0) + 1e-3)
    centred = own[recorded] - own[recorded].mean()
    correlation = (
        centred
        @ scores[recorded]
        / (np.linalg.norm(centred) * np.linalg.norm(scores[recorded], axis=0) + 1e-6)
    )
    weights = np.abs(correlation) + 0.1
    return (scores.clip(-6, 6) * weights / np.sqrt((weights**2).sum() + 0.05)).astype(np.float32)


def _log(size: np.ndarray | float, usual: float) -> np.ndarray:
    """A size as an input of about unit scale."""
    return 0.5 * np.log(np.divide(size, usual) + 1e-3)
