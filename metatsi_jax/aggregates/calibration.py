"""Checks a statistic's interval against the back-test, and corrects its level.

The back-test's hidden readings are drawn like real gaps. If the draws were right, each period's true
statistic would rank anywhere among the drawn ones with equal chance. So the share of draws that an interval
must span is the one that held the wanted share of true statistics.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from metatsi_jax.aggregates.by_period import Series
from metatsi_jax.aggregates.periods import Rows
from metatsi_jax.aggregates.persistence import CLASSES
from metatsi_jax.aggregates.sampler import Sampler
from metatsi_jax.aggregates.statistics import Statistic

_PRIOR_PERIODS = 50  # a back-test of so many periods counts as much as the draws' own word
_DRAWN_VALUES = 30_000_000
_MOST_PERIODS, _MOST_FOR_A_FUNCTION = 3000, 50
_FEWEST_TRIALS = 10  # that those periods come from


def calibrated_levels(
    sampler: Sampler, rows: Rows, statistics: Sequence[Statistic], level: float, count: int
) -> Float[np.ndarray, "statistics classes"]:
    """The share of `count` draws to span, by the class of a period's deepest gap."""
    most = _MOST_PERIODS if all(each.is_named for each in statistics) else _MOST_FOR_A_FUNCTION
    ideal = (np.arange(_PRIOR_PERIODS) + 0.5) / _PRIOR_PERIODS
    ranks, classes = [np.empty((len(statistics), 0))], [np.empty(0, int)]
    for truth, trial in sampler.tested(max(_DRAWN_VALUES // (count * len(rows.times)), 1)):
        series = Series.of(sampler.job, trial.sensor, rows)
        depths = series.depths(trial.gaps)
        periods = depths >= 0
        periods[sampler.rng.permutation(np.flatnonzero(periods))[most // _FEWEST_TRIALS :]] = False
        true, drawn = (
            series.measured(statistics, truth[None], periods),
            series.sampled(statistics, trial.draw, count, periods),
        )
        below, ties = (drawn < true).sum(1), (drawn == true).sum(1)
        ranks.append((below + sampler.rng.random(periods.sum()) * (ties + 1)) / (count + 1))
        ranks[-1][np.isnan(true[:, 0])] = np.nan
        classes.append(depths[periods])
        if sum(map(len, classes)) >= most:
            break
    needed, labels = np.abs(2 * np.concatenate(ranks, 1) - 1), np.concatenate(classes)
    return np.array(
        [
            [
                np.nanquantile(np.r_[ideal, own[labels == label]], level, method="hazen")
                for label in range(CLASSES)
            ]
            for own in needed
        ]
    )
