"""Second opinions on a gap's level, each as the logarithm of a factor on the fitted one.

The Gaussian process takes a few odd days for noise, and the regressions follow a neighbour that has gone
wrong. So the level is also read from the gap's edges alone, and from the neighbours' median.

Heights are above the sensor's zero, in multiples of its mean.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.ndimage import uniform_filter1d

from metatsi_jax.models.city.span.fits import Named, Stretch, log_size

_MEMORIES = {"edge": 1.5, "week": 8.0}  # in recorded days
_NEIGHBOUR_MEMORY, _NOISE_MEMORY = 30.0, 15.0
_VOTE_DAYS = 7
_PRIOR_DAYS = 0.05  # of agreement with the fit, so that a dark or quiet day says little
_LARGEST = 2.0


class DailySums(NamedTuple):
    """A sensor's heights on each of its recorded days, as shares of a whole day at its mean."""

    days: Int[np.ndarray, " c"]
    readings: Float[np.ndarray, " c"]
    fit: Float[np.ndarray, " c"]  # the regression's, at the same cells
    recorded: Float[np.ndarray, " c"]  # those cells' share of the fit's whole day


def opinions(stretch: Stretch) -> tuple[Named, Named]:
    """The gains on the proportional fit, and how large they are beside the sensor's daily noise."""
    target, predictors, seen, days = stretch.target, stretch.predictors, stretch.seen, stretch.gap_days
    scores = (
        target.scores[0, stretch.context],
        target.linear(stretch.plain[1]),
        stretch.values["proportional"],
    )
    readings, plain, fitted = (np.maximum(1 - each / target.zero, 0) for each in scores)
    # A fit on the proportional scale lies below the mean of a bursty sensor.
    bias = (readings[seen].sum() + 1e-3) / (fitted[stretch.known][seen].sum() + 1e-3)
    partial = bias * (plain[stretch.known] * seen).mean(1)
    plain, fitted = bias * plain.mean(1), bias * fitted[stretch.new].mean(1)
    known = DailySums(
        stretch.context, (readings * seen).mean(1), partial, partial / (plain[stretch.known] + 1e-6)
    )
    gains = from_edges(known, days, np.log((fitted + 0.01) / (plain[stretch.new] + 0.01)))

    heights = [each.daily_heights + 0.01 for each in predictors.series[: predictors.neighbours]]
    changes = np.reshape([actual / usual for actual, usual in heights], predictors.votes.shape)
    proposals = target.daily_heights[1] * changes
    gains["neighbours"], dissent = from_neighbours(known, days, fitted, proposals, predictors.votes)

    noise = _noise_around(known, days)
    context = {f"{name}_surprise": np.arcsinh(2 * each / noise) for name, each in gains.items()}
    context |= {"dissent": log_size(dissent / noise + 0.05, 1), "daily_noise": log_size(noise, 0.1)}
    return stretch.by_cell(gains), stretch.by_cell(context)


def from_edges(
    known: DailySums, days: Int[np.ndarray, " g"], applied: Float[np.ndarray, " g"]
) -> dict[str, Float[np.ndarray, " g"]]:
    """The gain on each side of the gap, a straight line between them, and the gain that both show.

    `applied` is the gain that the process has already put on the regression.
    """
    gains, shares = {"unapplied": -applied}, _side_shares(known.days, days)
    for name, memory in _MEMORIES.items():
        readings, fit = _side_sums(np.stack([known.readings, known.fit]), known.days, days, memory)
        before, after = (shares > 0) * (_log_ratio(readings, fit) - applied)
        gains |= {f"{name}_before": before, f"{name}_after": after}
        gains[f"{name}_between"] = shares[0] * before + shares[1] * after
        gains[f"{name}_agreed"] = np.median([before, after, 0 * before], 0)
    return {name: gain.clip(-_LARGEST, _LARGEST) for name, gain in gains.items()}


def from_neighbours(
    known: DailySums,
    days: Int[np.ndarray, " g"],
    fitted: Float[np.ndarray, " g"],
    proposals: Float[np.ndarray, "k d"],
    weights: Float[np.ndarray, "k d"],
) -> tuple[Float[np.ndarray, " g"], Float[np.ndarray, " g"]]:
    """The weighted median of the neighbours' gains, and their mean distance from it.

    A neighbour proposes the sensor's usual day times its own change. It is calibrated beside each gap.
    """
    trusted = weights[:, known.days] / (weights.max(1, keepdims=True) + 1e-9)
    sums = np.stack([known.readings * trusted, known.recorded * proposals[:, known.days] * trusted])
    sides = _side_sums(sums, known.days, days, _NEIGHBOUR_MEMORY)
    calibration = np.exp((_log_ratio(*sides) * _side_shares(known.days, days)).sum(1))
    weights = weights[:, days]
    theirs, own, weights = uniform_filter1d(
        [weights * proposals[:, days] * calibration, weights * fitted, weights], _VOTE_DAYS
    ).clip(0)
    # The fit itself has a small vote, which settles a day without neighbours.
    votes = np.vstack([0 * fitted, _log_ratio(*(each / (weights + 1e-9) for each in (theirs, own)))])
    votes, weights = votes.clip(-_LARGEST, _LARGEST), np.vstack([np.full(len(days), 0.01), weights])
    order = np.argsort(votes, 0)
    below = np.take_along_axis(weights, order, 0).cumsum(0)
    median = np.take_along_axis(votes, order, 0)[(below < below[-1] / 2).sum(0), np.arange(len(days))]
    return median, np.average(np.abs(votes - median), 0, weights)


def _noise_around(known: DailySums, days: Int[np.ndarray, " g"]) -> Float[np.ndarray, " g"]:
    """The usual change of the gain from day to day, beside each gap. Its root keeps a single step small."""
    roots = np.sqrt(np.abs(np.diff(_log_ratio(known.readings, known.fit), prepend=0)))
    total, count = _side_sums(np.stack([roots, 1 + 0 * roots]), known.days, days, _NOISE_MEMORY).sum(1)
    return (total / count) ** 2 + 2e-3


def _log_ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.log((above + _PRIOR_DAYS) / (below + _PRIOR_DAYS))


def _side_sums(
    daily: Float[np.ndarray, "... c"],
    known: Int[np.ndarray, " c"],
    days: Int[np.ndarray, " g"],
    memory: float,
) -> Float[np.ndarray, "... 2 g"]:
    """Over the known days before and after each day, with weights that fade from the nearest."""
    places, gap = np.unique(np.searchsorted(known, days), return_inverse=True)
    ahead = np.arange(len(known))[:, None] - places
    ranks = np.stack([-1 - ahead, ahead])
    weights = (ranks >= 0) * np.exp(-np.minimum(np.abs(ranks) / memory, 30))
    return np.tensordot(daily, weights, (-1, 1))[..., gap]


def _side_shares(known: Int[np.ndarray, " c"], days: Int[np.ndarray, " g"]) -> Float[np.ndarray, "2 g"]:
    """The weights of a straight line between the known days on either side; 0 where there is none."""
    padded, place = np.r_[-np.inf, known, np.inf], np.searchsorted(known, days)
    nearness = 1 / np.stack([days - padded[place], padded[place + 1] - days + 0.5])
    return nearness / nearness.sum(0)
