"""Works out what a meter used between its readings, through resets, rollovers and misreadings."""

import itertools
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling.kinds.timeline import Timeline
from metatsi_jax.tables.grid import DAY

_PLAUSIBLE_RATES = 20  # use is plausible up to this many times the meter's high rate
_LIKELY_RATES = 3  # a fall is a reset or a rollover only if that makes its use no more than this
_HIGH_QUANTILE = 0.9
_BINARY_MODULI = 2.0 ** np.array([8, 15, 16, 24, 31, 32])
_FEWEST_DAILY_RESETS = 3
_DAILY_SHARE = 0.8


class Use(NamedTuple):
    """A register's k trusted readings, and the k - 1 intervals between them."""

    rows: Int[np.ndarray, " k"]
    values: Float[np.ndarray, " k"]
    used: Float[np.ndarray, " k-1"]  # NaN across a reset or an exchange of the meter
    modulus: Float[np.ndarray, " k-1"]  # where the register rolled over; otherwise infinite
    restarted: Bool[np.ndarray, " k-1"]  # it was reset, and has plausibly counted up from zero since
    daily_reset: float | None  # the time of day, in seconds, by which it is back at zero each day

    @classmethod
    def of(cls, readings: Float[np.ndarray, " rows"], timeline: Timeline) -> "Use":
        rows = np.flatnonzero(~np.isnan(readings))
        rises, seconds = np.diff(readings[rows]), np.diff(timeline.elapsed[rows])
        rates = rises[(rises > 0) & (seconds > 0)] / seconds[(rises > 0) & (seconds > 0)]
        high_rate = np.quantile(rates, _HIGH_QUANTILE) if len(rates) else 0.0
        fastest = _PLAUSIBLE_RATES * high_rate
        rows = rows[~_misread(readings[rows], timeline.elapsed[rows], fastest)]
        values, seconds = readings[rows], np.diff(timeline.elapsed[rows])
        rises, plausible = np.diff(values), fastest * seconds

        # A correction of a few digits counts as negative use, so that totals still add up.
        fell = (rises < 0) & ((-rises > plausible) | (values[1:] < values[:-1] / 2))
        exchanged = (rises > plausible) & (2 * rises > rises[rises > 0].sum()) & (high_rate > 0)
        modulus = _next_modulus(np.where(fell, values[:-1], 1))
        daily_reset = _daily_reset(values, timeline.clock[rows], fell)
        likely = _LIKELY_RATES * high_rate * seconds
        # Over a long gap the use is near its mean. More than that means a reset, not a rollover.
        usual = 2 * np.clip(rises, 0, likely).sum() / max(seconds.sum(), 1e-9) * seconds + likely.min(
            initial=np.inf
        )
        rolled = fell & (modulus + rises <= np.minimum(likely, usual)) & (daily_reset is None)
        used = np.where(rolled, modulus + rises, np.where(fell | exchanged, np.nan, rises))
        restarted = fell & ~rolled & (values[1:] >= 0) & (values[1:] <= likely)
        if daily_reset is not None:
            new_day = np.diff((timeline.clock[rows] - daily_reset) // DAY) > 0
            used[new_day], restarted[new_day] = np.nan, True
        return cls(rows, values, used, np.where(rolled, modulus, np.inf), restarted, daily_reset)

    def estimated(self, timeline: Timeline) -> Float[np.ndarray, " k-1"]:
        """The use in every interval: the new reading after a reset, and the nearby rate at an exchange."""
        used = np.where(self.restarted, self.values[1:], self.used)
        seconds = np.diff(timeline.elapsed[self.rows])
        known = ~np.isnan(used) & (seconds > 0)
        if not known.any():
            return used
        rates = np.interp(np.arange(len(used)), np.flatnonzero(known), used[known] / seconds[known])
        return np.where(np.isnan(used), rates * seconds, used)


def _misread(values: np.ndarray, elapsed: np.ndarray, fastest: float) -> Bool[np.ndarray, " k"]:
    """Readings between a jump away from the register's course and a jump back onto it."""
    rises = np.diff(values)
    too_fast = rises > fastest * np.diff(elapsed)
    jumps, misread = np.flatnonzero((rises < 0) | too_fast), np.zeros(len(values), bool)
    for away, back in itertools.pairwise(jumps) if too_fast.any() else ():
        on_course = 0 <= values[back + 1] - values[away] <= fastest * (elapsed[back + 1] - elapsed[away])
        if on_course and too_fast[away] != too_fast[back] and not misread[away]:
            misread[away + 1 : back + 1] = True
    return misread


def _next_modulus(values: np.ndarray) -> np.ndarray:
    """The next power of ten, or limit of a binary counter, above each value."""
    binary = np.r_[_BINARY_MODULI, np.inf][np.searchsorted(_BINARY_MODULI, values, "right")]
    return np.minimum(10 ** (np.floor(np.log10(np.maximum(values, 1))) + 1), binary)


def _daily_reset(values: np.ndarray, clock: np.ndarray, fell: Bool[np.ndarray, " k-1"]) -> float | None:
    """The time of day that nearly all falls span, if the register falls on most days."""
    seconds = np.diff(clock)
    seen = fell & (seconds < DAY)
    if seen.sum() < max(_FEWEST_DAILY_RESETS, len(np.unique(clock[values > 0] // DAY)) / 4):
        return None
    closest = seen & (seconds <= np.quantile(seconds[seen], 0.25))
    time = float(np.quantile(clock[1:][closest] % DAY, 0.5, method="lower"))
    new_day = np.diff((clock - time) // DAY) > 0
    is_daily = new_day[fell].mean() >= _DAILY_SHARE and fell[new_day & (values[:-1] > 0)].mean() > 0.5
    return time if is_daily else None
