"""Episodes that teach MetaTSI-1D to transfer: a series from any city, scored on hidden readings."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from metatsi_jax.tables import gaps
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, augmentation
from metatsi_jax.tables.instances import episode, step_days, step_times
from metatsi_jax.tables.simulation import log_uniform, simulate_city
from metatsi_jax.tables.tiles import stack

_MOST_READINGS = 640
_KEPT_READINGS = (10, 900)  # the range of an episode's readings, before outages and the limit above
_LARGEST_KEPT_SHARE = 0.9
_FEWEST_READINGS = 6
_DAYS = (1, 3, 7, 7, 7, 14, 21, 28)
_SIMULATED_KINDS = ("counts",) * 5 + ("speeds", "loads", "air")
_OUTAGE_CHANCE = 0.25
_OUTAGE_SHARE = 0.2
_RESHAPING_CHANCE = 0.3
_SIZE_EXPONENT = 0.4  # a city is drawn in proportion to this power of its readings per day
_ATTEMPTS = 200


@dataclasses.dataclass(frozen=True)
class SeriesEpisodes:
    """Up to four weeks of one sensor, with anything from 10 readings to 90% of them kept.

    Args:
        cities: The tables to draw from. With none, every series is simulated.
        clock_days: The model's setting of that name.
        simulated_share: The share of series that are simulated.
    """

    cities: Sequence[City]
    clock_days: int = 7
    simulated_share: float = 0.0

    def __call__(self, rng: np.random.Generator, size: int) -> Episodes:
        return stack([self._episode(rng) for _ in range(size)])

    def _episode(self, rng: np.random.Generator) -> Episodes:
        for _ in range(_ATTEMPTS):
            series = self._series(rng)
            truth = series.values
            kept = min(log_uniform(rng, *_KEPT_READINGS) / truth.size, _LARGEST_KEPT_SHARE)
            hidden = gaps.points(rng, truth.shape, 1 - kept)
            if rng.random() < _OUTAGE_CHANCE:
                hidden |= gaps.outages(rng, truth.shape, _OUTAGE_SHARE, (series.slots / 12, 2 * series.slots))
            seen, unseen = (_thinned(rng, np.where(mask, truth, np.nan)) for mask in (~hidden, hidden))
            readings = min((~np.isnan(part)).sum() for part in (seen, unseen))
            if readings >= _FEWEST_READINGS and np.nanmax(seen) > np.nanmin(seen):
                mean, deviation = np.nanmean(truth), np.nanstd(truth)
                seen, unseen = (seen - mean) / deviation, (unseen - mean) / deviation
                times = step_times(series, self.clock_days)
                task = episode(times, seen, unseen, (1, _MOST_READINGS), step_days(series))
                # The loss is in units of the readings' deviation. Weigh it back to the whole series'.
                return task._replace(weights=task.weights * np.float32(np.nanvar(seen)))
        raise ValueError(
            "the training tables have too few varying readings to hide some and learn from the rest"
        )

    def _series(self, rng: np.random.Generator) -> City:
        days = int(rng.choice(_DAYS))
        if not self.cities or rng.random() < self.simulated_share:
            return simulate_city(rng, 1, days, 96, str(rng.choice(_SIMULATED_KINDS)))
        odds = np.array([(city.sensors * city.slots) ** _SIZE_EXPONENT for city in self.cities])
        city = self.cities[rng.choice(len(odds), p=odds / odds.sum())]
        days = min(days, city.days)
        series = city.crop(rng.integers(city.sensors, size=1), int(rng.integers(city.days - days + 1)), days)
        return augmentation.reshaped(rng, series) if rng.random() < _RESHAPING_CHANCE else series


def _thinned(rng: np.random.Generator, series: np.ndarray) -> np.ndarray:
    series[0, rng.permutation(np.flatnonzero(~np.isnan(series)))[_MOST_READINGS:]] = np.nan
    return series
