"""A Gaussian process on daily means, for the level that the regressions miss."""

from typing import NamedTuple

import numpy as np
import scipy.linalg
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.city.span.table import edge_distances

_CONTEXT_DAYS = 320  # so that the cost is linear in the span
_YEAR_COST = (
    0.04  # in years: the same date a year away is as telling as one this much nearer in the same year
)
_ITERATIONS = 3
_PRIOR_DAYS = 0.5
_TAIL_FREEDOM = 2.0  # of the Student's t that a day's noise follows
_LARGEST_SURPRISE = 30.0
# Each kernel's share of the variance before any is fitted.
PRIOR = {
    "days": 0.15,
    "weeks": 0.15,
    "years": 0.5,
    "season": 0.1,
    "fortnight of year": 0.02,
    "date": 0.02,
    "weekday": 0.02,
    "neighbours": 0.05,
    "covariates": 0.1,
    "conditions": 0.1,
    "noise": 0.15,
}


class Calendar(NamedTuple):
    """What the kernels know of each day."""

    year: float
    weekday: Int[np.ndarray, " d"]
    neighbours: Float[np.ndarray, "d k"]  # daily anomalies, scaled by their relevance
    covariates: Float[np.ndarray, "d c"]
    conditions: Float[np.ndarray, "d f"]  # days that are alike in these have alike levels


class Levels(NamedTuple):
    mean: Float[np.ndarray, "series d"]  # at a day of the context, without that day's own value
    variance: Float[np.ndarray, " d"]  # as a share of each series' variance
    shares: Float[np.ndarray, " kernels"]
    noise: Float[np.ndarray, " c"]  # each context day's, relative to the usual
    deviations: Float[np.ndarray, " series"]


def context_days(
    recorded: Bool[np.ndarray, " d"], gap_days: Int[np.ndarray, " g"], year: float
) -> Int[np.ndarray, " c"]:
    """The recorded days nearest to the gaps, in this year or at the same season of others."""
    days = np.flatnonzero(recorded)
    if len(days) <= _CONTEXT_DAYS:
        return days
    distance = np.minimum(*edge_distances(np.isin(np.arange(len(recorded)), gap_days)))
    years = np.arange(-int(len(recorded) / year + 0.5), int(len(recorded) / year + 1.5))[:, None]
    moved = days + (years * year).round().astype(int)
    inside = moved.clip(0, len(recorded) - 1)
    cost = (distance[inside] + np.abs(moved - inside) + _YEAR_COST * year * np.abs(years)).min(0)
    return np.sort(days[np.argsort(cost, kind="stable")[:_CONTEXT_DAYS]])


def fit_levels(
    daily: Float[np.ndarray, "series c"],
    coverage: Float[np.ndarray, " c"],
    context: Int[np.ndarray, " c"],
    wanted: Int[np.ndarray, " g"],
    calendar: Calendar,
) -> Levels:
    """Each series' level on the `context` days and then the `wanted` ones. The series share one kernel.

    Each kernel K's share grows with yᵀC⁻¹KC⁻¹y / tr(C⁻¹K), which is 1 where the marginal likelihood peaks,
    and is pulled towards `PRIOR`. A day that the others predict badly is given more noise.
    """
    centre = np.average(daily, 1, coverage)[:, None]
    deviations = np.sqrt(np.average((daily - centre) ** 2, 1, coverage) + 1e-4 + 0.02 / len(context))
    targets = ((daily - centre) / deviations[:, None]).T.astype(np.float32)
    stack = kernels(context, calendar, coverage)
    prior = shares = np.array(list(PRIOR.values()), np.float32)
    for _ in range(_ITERATIONS):
        precision = _inverse(np.tensordot(shares, stack, 1))
        whitened = precision @ targets
        surprise = np.minimum((whitened**2).mean(1) / np.diag(precision), _LARGEST_SURPRISE)
        np.fill_diagonal(stack[-1], (_TAIL_FREEDOM + surprise) / (_TAIL_FREEDOM + 0.5) / coverage)
        moments = np.stack([whitened @ whitened.T / len(daily), precision]).reshape(2, -1)
        explained, expected = (stack.reshape(len(prior), -1) @ moments.T).T.clip(0) * shares
        shares = shares * ((explained + _PRIOR_DAYS * prior / shares) / (expected + _PRIOR_DAYS)) ** 0.8
        shares = np.maximum(shares, 1e-4)
    precision = _inverse(np.tensordot(shares, stack, 1))
    whitened, own = precision @ targets, np.diag(precision)
    cross, alone = _covariance(wanted, context, calendar, shares)
    mean = np.concatenate([targets - whitened / own[:, None], cross @ whitened]).T
    variance = np.r_[1 / own, np.maximum(alone - ((cross @ precision) * cross).sum(1), 0) + shares[-1]]
    return Levels(centre + deviations[:, None] * mean, variance, shares, np.diag(stack[-1]), deviations)


def _lag_kernels(days: int, year: float) -> Float[np.ndarray, "6 d"]:
    """The kernels that depend only on the days between two dates."""
    lag = np.arange(days) * (365.2425 / year if year < 400 else 1)
    off_season = np.abs(np.sin(np.pi * np.arange(days) / year)) * 365.2425 / np.pi
    exponents = [
        lag / 2,
        lag / 25,
        lag / 600,
        0.5 * (off_season / 50) ** 2,
        off_season / 14,
        off_season / 1.2,
    ]
    return np.exp(-np.minimum(exponents, 15), dtype=np.float32)


def _feature_kernels(
    rows: Int[np.ndarray, " g"], columns: Int[np.ndarray, " c"], calendar: Calendar
) -> list[np.ndarray]:
    conditions = calendar.conditions
    halves = 0.5 * (conditions**2).sum(1)
    closeness = conditions[rows] @ conditions[columns].T - halves[rows, None] - halves[columns]
    return [
        calendar.weekday[rows, None] == calendar.weekday[columns],
        calendar.neighbours[rows] @ calendar.neighbours[columns].T,
        calendar.covariates[rows] @ calendar.covariates[columns].T,
        np.exp(closeness.clip(-15, 0)),
    ]


def kernels(
    context: Int[np.ndarray, " c"], calendar: Calendar, coverage: Float[np.ndarray, " c"]
) -> Float[np.ndarray, "kernels c c"]:
    by_lag = _lag_kernels(len(calendar.weekday), calendar.year)
    stack = np.empty((len(PRIOR), len(context), len(context)), np.float32)
    np.take(by_lag, np.abs(context[:, None] - context), 1, stack[: len(by_lag)], "clip")
    stack[len(by_lag) :] = [*_feature_kernels(context, context, calendar), np.diag(1 / coverage)]
    return stack


def _covariance(
    wanted: Int[np.ndarray, " g"],
    context: Int[np.ndarray, " c"],
    calendar: Calendar,
    shares: Float[np.ndarray, " kernels"],
) -> tuple[Float[np.ndarray, "g c"], Float[np.ndarray, " g"]]:
    """Between the wanted days and the context, and of each wanted day with itself; both without noise."""
    by_lag = _lag_kernels(len(calendar.weekday), calendar.year)
    timed, (weekday, neighbours, covariates, conditions) = shares[: len(by_lag)], shares[len(by_lag) : -1]
    cross = (timed @ by_lag)[np.abs(wanted[:, None] - context)]
    for share, kernel in zip(
        shares[len(by_lag) : -1], _feature_kernels(wanted, context, calendar), strict=True
    ):
        cross += share * kernel
    linear = neighbours * (calendar.neighbours[wanted] ** 2).sum(1) + covariates * (
        calendar.covariates[wanted] ** 2
    ).sum(1)
    return cross, timed.sum() + weekday + conditions + linear


def _inverse(covariance: Float[np.ndarray, "c c"]) -> Float[np.ndarray, "c c"]:
    """The jitter keeps the condition number within float32's reach."""
    covariance[np.diag_indices(len(covariance))] += 2e-6 * np.trace(covariance)
    return scipy.linalg.inv(covariance, overwrite_a=True, check_finite=False, assume_a="pos")
