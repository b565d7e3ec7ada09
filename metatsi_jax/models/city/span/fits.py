"""One sensor's regressions over the whole span, and their levels over a stretch of its gaps."""

import dataclasses
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.city.span import process, regression
from metatsi_jax.models.city.span.predictors import Predictors
from metatsi_jax.models.city.span.table import LOG_OFFSET, Days, Series, weekly_profile

Named = dict[str, Any]  # each holds one number for each of m cells, or one for them all


@dataclasses.dataclass(frozen=True)
class Fits:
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

    def joined(self, steps: Int[np.ndarray, " m"]) -> tuple[Named, Float[np.ndarray, " m"]]:
        """Fits that are bent to meet the readings at each gap's edges, and the weight of those readings."""
        target = self.target

        def bent(fit: Days, scale: int) -> tuple[np.ndarray, np.ndarray]:
            miss, weight = regression.carried_in(
                (target.scores[scale] - fit).ravel(), target.observed.ravel(), steps
            )
            return fit.ravel()[steps] + miss, weight

        log, weight = bent(self.regressions[1], 1)
        return {
            "linear_joined": np.maximum(bent(self.regressions[0], 0)[0], target.floor),
            "proportional_joined": target.linear(log),
            "profile_joined": target.linear(bent(target.profiles[1], 1)[0]),
        }, weight

    @cached_property
    def factored(self) -> Days:
        """Heights above the sensor's zero, in proportion to the neighbours."""
        target = self.target
        return regression.proportion(
            target.scores[0] - target.zero, self.predictors.reference, target.observed, target.weekday
        )

    @cached_property
    def daily_misses(self) -> Float[np.ndarray, "3 d"]:
        """The regressions' mean residual on each day, and the log ratio of its sum to the factored one."""
        target, offset = self.target, -LOG_OFFSET * self.target.zero
        sums = ((target.scores - self.regressions) * target.observed).sum(-1)
        own, theirs = (
            ((each + offset) * target.observed).sum(1) + 1e-6
            for each in (target.scores[0] - target.zero, self.factored)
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


class Stretch(NamedTuple):
    """The fits at the process's levels. Their rows are the c days of its context, then the g with gaps."""

    target: Series
    predictors: Predictors
    year: float
    context: Int[np.ndarray, " c"]
    gap_days: Int[np.ndarray, " g"]
    cells: tuple[Int[np.ndarray, " m"], Int[np.ndarray, " m"]]  # each one's place in `gap_days`, and its slot
    coverage: Float[np.ndarray, " c"]
    levels: process.Levels
    plain: Float[np.ndarray, "2 c+g p"]  # the regressions on each scale
    shifted: Float[np.ndarray, "2 c+g p"]  # the same, at the process's levels
    values: dict[str, Float[np.ndarray, "c+g p"]]  # every fit, on the linear scale

    @classmethod
    def of(cls, fits: Fits, steps: Int[np.ndarray, " m"]) -> "Stretch":
        target, counts, slots = fits.target, fits.target.observed.sum(1), fits.target.values.shape[1]
        gap_days, row = np.unique(steps // slots, return_inverse=True)
        context = process.context_days(counts > 0, gap_days, fits.year)
        coverage = np.sqrt(counts[context] / counts.max()).astype(np.float32)
        levels = process.fit_levels(fits.daily_misses[:, context], coverage, context, gap_days, fits.calendar)

        days, shift = np.r_[context, gap_days], levels.mean.astype(np.float32)[..., None]
        plain, factored, offset = fits.regressions[:, days], fits.factored[days], -LOG_OFFSET * target.zero
        shifted = plain + shift[:2]
        values = {
            "linear": np.maximum(shifted[0], target.floor),
            "proportional": target.linear(shifted[1]),
            "factors": np.maximum((factored + offset) * np.exp(shift[2]) - offset, 0) + target.zero,
            "plain_factors": factored + target.zero,
            "plain_linear": np.maximum(plain[0], target.floor),
            "profile": target.profiles[0, days],
        }
        places = context, gap_days, (row, steps % slots)
        return cls(target, fits.predictors, fits.year, *places, coverage, levels, plain, shifted, values)

    @property
    def known(self) -> slice:
        return slice(len(self.context))

    @property
    def new(self) -> slice:
        return slice(len(self.context), None)

    @property
    def seen(self) -> Bool[np.ndarray, "c p"]:
        return self.target.observed[self.context]

    def by_cell(self, daily: Named) -> Named:
        """From one number for each day with gaps."""
        return {name: each[self.cells[0]] for name, each in daily.items()}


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


def log_size(size: np.ndarray | float, usual: float) -> np.ndarray:
    """A size as an input of about unit scale."""
    return 0.5 * np.log(np.divide(size, usual) + 1e-3)
