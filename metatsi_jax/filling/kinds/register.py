"""A meter's running total. The model fills its use per hour, which is scaled to meet the next reading."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling.kinds.register_use import Use
from metatsi_jax.filling.kinds.timeline import Timeline
from metatsi_jax.tables.grid import DAY, HOUR

_FEWEST_RISES = 12
_RISES_PER_RESET = 4
_RISES_PER_CORRECTION = 100
_FEWEST_DAYS = 1.9
_RHYTHM_SHARE = 0.25  # of the use's variance, beyond chance, that the time of day explains
_BURSTY_VARIATION, _BURSTY_CORRELATION = 0.6, 0.9  # as in a household's use
_BURSTY_RISE_DAYS, _LONG_RISE_DAYS = 5, 10  # a river or a tank seldom rises for longer
_SMOOTH_RISE = 0.98  # the use of a smooth rise correlates more than this from one interval to the next
# Changes of use correlate at -2/3 for noise on a steady rise, and at -1/2 or more for real use.
_NOISY_RISE = -0.53
_USUAL_SPACINGS = 1.5  # use over a longer interval says too little about its rows to be shown to the model
_ERROR_CORRELATION = 0.15  # between the errors of the use in any two rows of one gap


def is_evident(name: Hashable, readings: Float[np.ndarray, " rows"], timeline: Timeline) -> bool:
    """It falls only at resets, and rises as use does: by the time of day, or unevenly for many days."""
    changes = np.diff(readings[~np.isnan(readings)])
    rises = np.count_nonzero(changes > 0)
    if rises < _FEWEST_RISES or rises < _RISES_PER_RESET * np.count_nonzero(changes < 0):
        return False
    use = Use.of(readings, timeline)
    days = np.ptp(timeline.clock[use.rows]) / DAY
    exchanges = np.isnan(use.used) & ~use.restarted
    if np.count_nonzero((use.used < 0) | exchanges) > rises / _RISES_PER_CORRECTION + (
        exchanges.any() and days >= _LONG_RISE_DAYS
    ):
        return False
    clock, seconds = timeline.clock[use.rows], np.diff(timeline.elapsed[use.rows])
    known = (use.used >= 0) & (seconds > 0)
    used, seconds = use.used[known], seconds[known]
    if len(used) < _FEWEST_RISES or days < _FEWEST_DAYS:
        return False
    rates = used / seconds
    # Months of equal use differ in their rates, so both must vary.
    if min(rates.std() / (rates.mean() + 1e-300), used.std() / (used.mean() + 1e-300)) < 0.01:
        return False
    if _rhythm(rates, clock[1:][known]) > _RHYTHM_SHARE:
        return True
    is_bursty = rates.std() > _BURSTY_VARIATION * rates.mean() and _correlation(rates) < _BURSTY_CORRELATION
    return days >= (_BURSTY_RISE_DAYS if is_bursty else _LONG_RISE_DAYS) and _is_uneven(used, rates)


def _is_uneven(used: Float[np.ndarray, " k"], rates: Float[np.ndarray, " k"]) -> bool:
    """Whether the use varies by more than a smooth rise would, with noise or rounding on its readings."""
    gaps = np.diff(np.sort(used))
    resolution = gaps[gaps > 1e-6 * used.max()].min(initial=np.inf)
    if np.diff(used).std() <= resolution:
        return False
    return (
        _correlation(rates) < _SMOOTH_RISE
        and _correlation(np.diff(rates)) > _NOISY_RISE - 1 / len(rates) ** 0.5
    )


def _correlation(values: Float[np.ndarray, " k"]) -> float:
    """Between each value and the next."""
    centred = values - values.mean()
    return centred[1:] @ centred[:-1] / (centred @ centred + 1e-300)


def _rhythm(rates: Float[np.ndarray, " k"], clock: Float[np.ndarray, " k"]) -> float:
    """The adjusted share of variance that the time of day explains."""
    part = (clock % DAY // (2 * HOUR)).astype(int)
    counts = np.bincount(part)
    misses = rates - (np.bincount(part, rates) / np.maximum(counts, 1))[part]
    freedom = len(rates) - np.count_nonzero(counts)
    return 1 - misses @ misses / freedom / rates.var(ddof=1) if 2 * freedom > len(rates) else 0.0


def channels(readings: Float[np.ndarray, " rows"], timeline: Timeline) -> Float[np.ndarray, "1 rows"]:
    """The use per hour that led up to each row."""
    use, rates = Use.of(readings, timeline), np.full((1, len(readings)), np.nan)
    if len(use.rows) > 1:
        hours = np.diff(timeline.elapsed[use.rows]) / HOUR
        is_short = (np.diff(use.rows) == 1) | (hours <= _USUAL_SPACINGS * np.median(hours))
        known = is_short & (hours > 0) & (use.used >= 0)
        by_interval = np.divide(use.used, hours, out=np.full(len(hours), np.nan), where=known)
        rates[0, use.rows[0] + 1 : use.rows[-1] + 1] = np.repeat(by_interval, np.diff(use.rows))
    return rates


class _Anchors(NamedTuple):
    """For each row, the known values that its fill starts from and leads to."""

    before: Int[np.ndarray, " rows"]  # the row of the last reading or daily reset
    after: Int[np.ndarray, " rows"]  # the row of the next reading
    start: Float[np.ndarray, " rows"]  # the value at `before`, or NaN
    end: Float[np.ndarray, " rows"]  # the value at `after`, or NaN
    used: Float[np.ndarray, " rows"]  # between the two, or NaN
    modulus: Float[np.ndarray, " rows"]

    @classmethod
    def of(cls, readings: Float[np.ndarray, " rows"], timeline: Timeline) -> "_Anchors":
        use = Use.of(readings, timeline)
        gap = np.searchsorted(use.rows, np.arange(len(readings)), "right")
        rows, values = np.r_[0, use.rows, len(readings) - 1], np.r_[np.nan, use.values, np.nan]
        before, after, start, end = rows[gap], rows[gap + 1], values[gap], values[gap + 1]
        used, modulus = np.r_[np.nan, use.used, np.nan][gap], np.r_[np.inf, use.modulus, np.inf][gap]
        if use.daily_reset is not None:
            day = np.maximum.accumulate((timeline.clock - use.daily_reset) // DAY)
            was_reset = day > day[before]
            before = np.where(was_reset, np.searchsorted(day, day) - 1, before)
            start, end = np.where(was_reset, 0, start), np.where(day == day[after], end, np.nan)
            used = end - start
            used[used < 0] = np.nan
        return cls(before, after, start, end, used, modulus)

    def sums(self, amounts: Float[np.ndarray, "... rows"]) -> tuple[np.ndarray, np.ndarray]:
        """The sums from `before` up to each row, and from there up to `after`."""
        running = np.cumsum(amounts, -1)
        return running - running[..., self.before], running[..., self.after] - running

    @property
    def is_bridged(self) -> Bool[np.ndarray, " rows"]:
        return ~np.isnan(self.used)


def _amounts(rates: Float[np.ndarray, "... 1 rows"], timeline: Timeline) -> Float[np.ndarray, "... rows"]:
    """The use that leads up to each row. A trace everywhere makes a gap without any use a straight line."""
    rates = np.fmax(rates[..., 0, :], 0)
    trace = 1e-6 * rates.mean(-1, keepdims=True) + 1e-30
    return (rates + trace) * np.diff(timeline.elapsed, prepend=timeline.elapsed[0]) / HOUR


def _share(since: np.ndarray, until: np.ndarray) -> np.ndarray:
    return since / np.maximum(since + until, 1e-300)


def restored(
    filled: Float[np.ndarray, "... 1 rows"], readings: Float[np.ndarray, " rows"], timeline: Timeline
) -> Float[np.ndarray, "... rows"]:
    anchors = _Anchors.of(readings, timeline)
    since, until = anchors.sums(_amounts(filled, timeline))
    bridged = anchors.start + anchors.used * _share(since, until)
    bridged -= np.where(bridged >= anchors.modulus, anchors.modulus, 0)
    # A reset came at the time from which the use adds up to the next reading.
    forward, backward = anchors.start + since, anchors.end - until
    earliest = np.maximum(backward, np.minimum(anchors.end, 0))
    unbridged = np.where(np.isnan(forward), earliest, np.where(backward >= 0, backward, forward))
    return np.where(anchors.is_bridged, bridged, unbridged)


def quantiles(
    filled: Float[np.ndarray, "1 rows"],
    deviations: Float[np.ndarray, "1 rows"],
    scores: Float[np.ndarray, " q"],
    readings: Float[np.ndarray, " rows"],
    timeline: Timeline,
) -> Float[np.ndarray, "q rows"]:
    """The errors of the use add up from a reading, and cancel again where the next reading is known."""
    anchors, value = _Anchors.of(readings, timeline), restored(filled, readings, timeline)
    share, errors = _share(*anchors.sums(_amounts(filled, timeline))), _amounts(deviations, timeline)
    since, until = (
        (1 - _ERROR_CORRELATION) * squares + _ERROR_CORRELATION * total**2
        for squares, total in zip(anchors.sums(errors**2), anchors.sums(errors), strict=True)
    )
    is_forward = value >= anchors.start
    variance = np.where(is_forward, since, until)
    variance = np.where(anchors.is_bridged, (1 - share) ** 2 * since + share**2 * until, variance)
    lowest = np.where(is_forward, anchors.start, np.minimum(value, 0))
    highest = np.where(value <= anchors.end, anchors.end, anchors.modulus)
    return np.clip(value + scores[:, None] * np.sqrt(np.maximum(variance, 0)), lowest, highest)
