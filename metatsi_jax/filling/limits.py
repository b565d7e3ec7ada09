"""What a sensor's own readings show that it cannot read: values past a floor or ceiling, or any at night."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.runs import Runs

_FEWEST_AT_A_LIMIT = 5
_SHARE_AT_A_LIMIT = 0.01
_FEWEST_VISITS = 3  # one long stay may be a frozen sensor
_FULL_SCALES = (1, 100)  # these are limits however seldom they are reached
_FEWEST_NIGHTS = 7
_NIGHT_HOURS = 3
_NIGHT_ZEROS = 0.9  # the share of a night hour's readings that are exactly zero
_NIGHT_LEVEL = 1e-3  # a night hour's mean, as a share of the busiest hour's
_DAY_ZEROS = 0.3  # the most that the busiest hour may have
_DAY_LEVEL = 10  # the busiest hour's mean over the resolution; a lower count has empty nights by chance
_TWILIGHT_DAYS = 7  # the length of the night changes little in this time


class OwnLimits(NamedTuple):
    held: Float[np.ndarray, "2 n"]  # the floor and ceiling that each sensor often sits at, or open ends
    never_negative: Bool[np.ndarray, " n"]
    nights: dict[int, Bool[np.ndarray, " t"]]  # by sensor, the steps at which it reads zero

    @classmethod
    def of(cls, city: City, has_calendar: bool) -> "OwnLimits":
        extremes = np.stack([np.fmin.reduce(city.values, 1), np.fmax.reduce(city.values, 1)])
        return cls(_held(city.values, extremes), extremes[0] >= 0, _nights(city) if has_calendar else {})

    def within(self, bounds: Float[np.ndarray, "2 n"]) -> Float[np.ndarray, "2 n"]:
        """Each sensor's lowest and highest fill. A given bound takes the place of a held limit."""
        ends = np.where(np.isfinite(bounds), bounds, self.held)
        ends[0, self.never_negative] = np.maximum(ends[0, self.never_negative], 0)
        return np.clip(ends, *bounds)

    def in_words(self, sensor: int, bounds: Float[np.ndarray, " 2"]) -> str:
        ends = zip(("floor", "ceiling"), self.held[:, sensor], bounds, strict=True)
        words = [f"a {name} of {end:g}" for name, end, given in ends if np.isfinite(end) and np.isinf(given)]
        return " and ".join(words + ["zero at night"] * (sensor in self.nights))


def _held(table: Float[np.ndarray, "n t"], extremes: Float[np.ndarray, "2 n"]) -> Float[np.ndarray, "2 n"]:
    """Each sensor's lowest and highest reading if it often sits there, and otherwise an open end."""
    limits = np.repeat([[-np.inf], [np.inf]], len(table), 1)
    for end, extreme in enumerate(extremes):
        counts = np.count_nonzero(table == extreme[:, None], 1)
        for sensor in np.flatnonzero((counts >= _FEWEST_AT_A_LIMIT) & (extreme != 0 if end == 0 else True)):
            read = table[sensor, ~np.isnan(table[sensor])]
            there = read == extreme[sensor]
            visits = there[0] + np.count_nonzero(there[1:] > there[:-1])
            is_full = end == 1 and extreme[sensor] in _FULL_SCALES
            often = there.mean() >= _SHARE_AT_A_LIMIT and _piles_up(read, there, visits)
            if is_full or (often and visits >= _FEWEST_VISITS):
                limits[end, sensor] = extreme[sensor]
    return limits


def _piles_up(read: Float[np.ndarray, " k"], there: Bool[np.ndarray, " k"], visits: int) -> bool:
    """Readings stay at a limit, or gather there. A low count's highest value does neither."""
    distances = np.abs(read[~there] - read[there][0])
    count, beside = there.sum(), np.count_nonzero(distances == distances.min(initial=np.inf))
    return bool(count >= 2 * visits or count - beside > 2 * np.sqrt(count + beside))


def _nights(city: City) -> dict[int, Bool[np.ndarray, " t"]]:
    """The steps at which a sensor reads zero, for each that does so every night and works every day."""
    by_day = city.values.reshape(city.sensors, city.days, city.slots)
    zeros = np.count_nonzero(by_day == 0, 1)
    always: dict[int, Bool[np.ndarray, " p"]] = {}
    for sensor in np.flatnonzero((zeros >= _FEWEST_NIGHTS).mean(1) * 24 >= _NIGHT_HOURS):
        count = np.maximum((~np.isnan(by_day[sensor])).sum(0), 1)
        share, level = zeros[sensor] / count, np.nansum(np.abs(by_day[sensor]), 0) / count
        night = (
            (zeros[sensor] >= _FEWEST_NIGHTS)
            & (share >= _NIGHT_ZEROS)
            & (level <= _NIGHT_LEVEL * level.max())
        )
        longest = Runs.of(np.tile(night, 2)).lengths.max(initial=0) * 24 / city.slots
        if longest < _NIGHT_HOURS or share[level.argmax()] > _DAY_ZEROS:
            continue
        distinct = np.unique(by_day[sensor][~np.isnan(by_day[sensor])])
        if level.max() >= _DAY_LEVEL * np.diff(distinct).min(initial=np.inf):
            always[int(sensor)] = night
    if not always:
        return {}
    # Where most such sensors are working, it is a season that this one has not seen.
    working = sum(by_day[sensor] > 0 for sensor in always) > sum(by_day[sensor] <= 0 for sensor in always)
    return {
        sensor: ((night & ~working) | _zero_on_nearby_days(by_day[sensor])).ravel()
        for sensor, night in always.items()
    }


def _zero_on_nearby_days(by_day: Float[np.ndarray, "d p"]) -> Bool[np.ndarray, "d p"]:
    """Times of day that read nothing but zero on most days of the week before and of the week after."""
    day = np.arange(len(by_day))
    first, last = np.maximum(day - _TWILIGHT_DAYS, 0), np.minimum(day + _TWILIGHT_DAYS + 1, len(day))
    zeros, others = (
        np.pad(np.cumsum(each, 0), ((1, 0), (0, 0))) for each in (by_day == 0, np.abs(by_day) > 0)
    )
    fewest_zeros = np.minimum(zeros[day] - zeros[first], zeros[last] - zeros[day + 1])
    return (others[last] == others[first]) & (2 * fewest_zeros > _TWILIGHT_DAYS)
