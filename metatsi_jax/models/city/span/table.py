"""A group of sensors and the covariates over the whole span, as departures from each one's usual week."""

import dataclasses
from functools import cached_property
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.tables.scaling import masked_moments

Days = Float[np.ndarray, "d p"]

LOG_OFFSET = 0.15  # of the mean; it keeps zeros from dominating a logarithm
_PROFILE_PRIOR = 6.0  # in readings
_MEMORY_HOURS = 6.0  # how long an anomaly is trusted beyond its reading
_CORRELATED_STEPS = 6000
_BEYOND_CHANCE = 3.0  # in standard errors


class Scale(NamedTuple):
    """Standard scores of a sensor's values or, given an offset, of log(value + offset)."""

    centre: float
    deviation: float
    offset: float | None = None

    @classmethod
    def of(cls, values: Float[np.ndarray, "..."], proportional: bool) -> "Scale":
        """A sensor that reads below zero has no proportions, and keeps the linear scale."""
        readings = values[~np.isnan(values)]
        offset = (
            LOG_OFFSET * float(readings.mean())
            if proportional and readings.min() >= 0 < readings.max()
            else None
        )
        _, (centre,), (variance,) = masked_moments((np.log(readings + offset) if offset else readings)[None])
        return cls(float(centre), float(np.sqrt(variance)) or 1e-9 * abs(float(centre)) or 1e-30, offset)

    def score(self, values: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        raw = np.log(values + self.offset) if self.offset else values
        return ((raw - self.centre) / self.deviation).astype(np.float32)


@dataclasses.dataclass(frozen=True)
class Series:
    """One sensor or covariate. Each view of it is computed when it is first needed."""

    values: Days
    weekday: Int[np.ndarray, " d"]

    @cached_property
    def observed(self) -> Bool[np.ndarray, "d p"]:
        return ~np.isnan(self.values)

    @cached_property
    def scales(self) -> tuple[Scale, Scale]:
        """The linear scale and the proportional one."""
        return Scale.of(self.values, proportional=False), Scale.of(self.values, proportional=True)

    @cached_property
    def scores(self) -> Float[np.ndarray, "2 d p"]:
        return np.stack([np.where(self.observed, scale.score(self.values), 0) for scale in self.scales])

    @cached_property
    def profiles(self) -> Float[np.ndarray, "2 d p"]:
        return weekly_profile(self.scores, self.observed, self.weekday)

    @cached_property
    def trust(self) -> Float[np.ndarray, " t"]:
        """1 at a reading, fading with the distance from the nearest."""
        memory = max(_MEMORY_HOURS * self.values.shape[1] / 24, 0.5)
        distance = np.minimum(*edge_distances(self.observed.ravel()))
        return np.exp(-np.minimum(distance / memory, 20), dtype=np.float32)

    @cached_property
    def anomalies(self) -> Float[np.ndarray, "2 t"]:
        """Departures from the profile. In a gap they follow a straight line, times the `trust`."""
        observed = self.observed.ravel()
        anomalies, places, gaps = (
            (self.scores - self.profiles).reshape(2, -1),
            *map(np.flatnonzero, (observed, ~observed)),
        )
        for row in anomalies:
            row[gaps] = np.interp(gaps, places, row[places]) * self.trust[gaps]
        return anomalies

    @cached_property
    def changes(self) -> list[Float[np.ndarray, " k"]]:
        """Of the anomalies, from step to step and from day to day, with 0 across gaps.

        Unlike the anomalies themselves they are nearly independent, so chance correlations are small.
        """
        anomalies = np.where(self.observed, self.anomalies[1].reshape(self.values.shape), np.nan)
        with np.errstate(invalid="ignore"):
            daily = np.nansum(anomalies, 1) / self.observed.sum(1)
        return [np.nan_to_num(np.diff(each)) for each in (anomalies.ravel(), daily)]

    def linear(self, proportional: Float[np.ndarray, "..."]) -> Float[np.ndarray, "..."]:
        """Scores on the proportional scale, as scores on the linear one."""
        linear, log = self.scales
        if log.offset is None:
            return proportional
        reach = np.log(linear.centre + log.offset) - log.centre
        growth = np.expm1(np.minimum(proportional * log.deviation - float(reach), 8))
        return np.maximum(growth * ((linear.centre + log.offset) / linear.deviation), self.floor)

    @property
    def floor(self) -> float:
        """Where zero lies on the linear scale, for a sensor that never reads below it."""
        linear, log = self.scales
        return -linear.centre / linear.deviation if log.offset else -np.inf

    @cached_property
    def zero(self) -> float:
        """Where heights start: at the `floor`, or well below the readings of a sensor that has a sign."""
        return max(self.floor, min(float(self.scores[0].min()), 0) - 12)

    @cached_property
    def daily_heights(self) -> Float[np.ndarray, "2 d"]:
        """Each day's mean height and the profile's, in multiples of the mean."""
        usual = self.profiles[0].mean(1)
        heights = np.stack([usual + self.anomalies[0].reshape(self.values.shape).mean(1), usual])
        return np.maximum(1 - heights / self.zero, 0)


@dataclasses.dataclass(frozen=True)
class SpanTable:
    sensors: list[Series]
    covariates: list[Series]
    year: float  # in days
    _relevant: dict[int, list[Series]] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(
        cls,
        values: Float[np.ndarray, "n t"],
        covariates: Float[np.ndarray, "c t"] | None,
        weekday: Int[np.ndarray, " d"],
        year: float,
    ) -> "SpanTable":
        """Every row must have a reading."""
        sensors, weather = (
            [Series(row.reshape(len(weekday), -1), weekday) for row in rows]
            for rows in (values, () if covariates is None else covariates)
        )
        return cls(sensors, weather, year)

    def covariates_of(self, sensor: int) -> list[Series]:
        """Those whose changes go with the sensor's beyond chance, the clearest first."""
        if sensor not in self._relevant:
            scores = np.array([_significance(each, self.sensors[sensor]) for each in self.covariates])
            ranked = np.argsort(-scores)[: (scores > _BEYOND_CHANCE).sum()]
            self._relevant[sensor] = [self.covariates[each] for each in ranked]
        return self._relevant[sensor]

    @cached_property
    def correlations(self) -> Float[np.ndarray, "2 n n"]:
        """Of anomalies and of whole values, where both sensors have readings; shrunk where those are few."""
        steps = self.sensors[0].values.size
        # An odd stride that does not divide the day visits all of its slots.
        stride = next(
            each
            for each in range(steps // _CORRELATED_STEPS + 1, steps + 2)
            if np.gcd(each, self.sensors[0].values.shape[1]) == 1
        )
        observed = np.stack([each.observed.ravel()[::stride] for each in self.sensors]).astype(np.float32)
        views = [
            [each.anomalies[1, ::stride] for each in self.sensors],
            [each.scores[1].ravel()[::stride] for each in self.sensors],
        ]
        return np.stack([_pairwise_correlations(np.stack(view) * observed, observed) for view in views])

    @cached_property
    def recorded_days(self) -> Float[np.ndarray, "n d"]:
        """How much of each day each sensor can speak for."""
        return np.stack([each.trust.reshape(each.values.shape).mean(1) for each in self.sensors])


def weekly_profile(
    values: Float[np.ndarray, "... d p"], observed: Bool[np.ndarray, "d p"], weekday: Int[np.ndarray, " d"]
) -> Float[np.ndarray, "... d p"]:
    """The mean by weekday and slot, shrunk to that of working days or days off, and that to the slot's."""
    by_weekday = (weekday == np.arange(7)[:, None]).astype(np.float32)
    totals, counts = by_weekday @ (values * observed), by_weekday @ observed.astype(np.float32)
    off = np.arange(7) >= 5
    profile = totals.sum((-2, -1), keepdims=True) / max(counts.sum(), 1)
    for pool, prior in ((np.ones((7, 7)), 0.3), (off[:, None] == off, 0.5), (np.eye(7), _PROFILE_PRIOR)):
        pool = pool.astype(np.float32)
        profile = (pool @ totals + prior * profile) / (pool @ counts + prior)
    return profile[..., weekday, :]


def edge_distances(observed: Bool[np.ndarray, " t"]) -> tuple[Int[np.ndarray, " t"], Int[np.ndarray, " t"]]:
    """The steps back to the last True and on to the next; ten spans where there is none."""
    place, far = np.arange(len(observed)), 10 * len(observed)
    before = np.maximum.accumulate(np.where(observed, place, -far))
    after = np.minimum.accumulate(np.where(observed, place, far)[::-1])[::-1]
    return place - before, after - place


def _significance(covariate: Series, sensor: Series) -> float:
    """The largest t statistic of their changes' products, by step or by day, at once or one later."""
    products = [
        np.roll(cause, lag) * effect
        for cause, effect in zip(covariate.changes, sensor.changes, strict=True)
        for lag in (0, 1)
    ]
    return max(float(abs(each.sum()) / (np.linalg.norm(each) + 1e-12)) for each in products)


def _pairwise_correlations(
    values: Float[np.ndarray, "n t"], observed: Float[np.ndarray, "n t"]
) -> Float[np.ndarray, "n n"]:
    count = observed @ observed.T + 1e-6
    mean = values @ observed.T / count
    variance = np.maximum(values**2 @ observed.T / count - mean**2, 0) + 1e-4
    return (values @ values.T / count - mean * mean.T) / np.sqrt(variance * variance.T) * count / (count + 10)
