"""Readings that must not inform a fill, and hours that must not be filled."""

import numpy as np
from jaxtyping import Bool, Float, Int

_WILD_RANGES = 6
_STUCK_HOURS = 72
_STUCK_READINGS = 12
_STUCK_SURPRISE = 20  # in nats
_CLOSED_BY_CHANCE = 1e-5


def wild_readings(table: Float[np.ndarray, "n t"]) -> Bool[np.ndarray, "n t"]:
    """Readings that lie several ranges beyond nearly all of their sensor's others."""
    count = (~np.isnan(table)).sum(1, keepdims=True)
    ordered = np.sort(table, 1)
    trimmed = np.minimum(1 + count // 100, np.maximum(count - 1, 0))
    low, high = (np.take_along_axis(ordered, place, 1) for place in (trimmed, count - 1 - trimmed))
    reach = np.where((count >= 10) & (high > low), _WILD_RANGES * (high - low), np.inf)
    return (table > high + reach) | (table < low - reach)


def stuck_readings(table: Float[np.ndarray, "n t"], step_hours: float) -> Bool[np.ndarray, "n t"]:
    """Runs of one value that last for days, in a sensor that otherwise seldom repeats itself so."""
    stuck = np.zeros(table.shape, bool)
    sensor, step = np.nonzero(~np.isnan(table))
    values = table[sensor, step]
    if not len(values):
        return stuck
    starts = np.flatnonzero(np.r_[True, (values[1:] != values[:-1]) | (sensor[1:] != sensor[:-1])])
    lengths = np.diff(starts, append=len(values))
    hours = (step[starts + lengths - 1] - step[starts] + 1) * step_hours
    long = (lengths >= _STUCK_READINGS) & (hours >= _STUCK_HOURS)
    if long.any():
        owner = sensor[starts]
        others, changes = (np.bincount(owner, each * ~long)[owner] for each in (lengths, 1))
        surprise = -lengths * np.log((others - changes + 1) / (others + 2))
        stuck[sensor, step] = np.repeat(
            long & (others >= _STUCK_READINGS) & (surprise > _STUCK_SURPRISE), lengths
        )
    return stuck


def screen(table: Float[np.ndarray, "n t"], step_hours: float) -> Int[np.ndarray, " n"]:
    """Turns stuck and wild readings into gaps, in place. Returns each sensor's count of stuck ones."""
    stuck = stuck_readings(table, step_hours)
    table[stuck] = np.nan
    table[wild_readings(table)] = np.nan
    return stuck.sum(1)


def closed_steps(recorded: Bool[np.ndarray, " t"], weekday: Int[np.ndarray, " d"]) -> Bool[np.ndarray, " t"]:
    """Hours of the day, or of the week, that no sensor ever records, too regularly for chance.

    `recorded` says whether any sensor has a reading at each step.
    """
    where = np.flatnonzero(recorded)
    step = np.arange(len(recorded)).reshape(len(weekday), -1)
    recorded, inside = recorded.reshape(step.shape), (where[0] <= step) & (step <= where[-1])
    closed = np.tile(_never_recorded(recorded, inside), (len(weekday), 1))
    silent_weekdays = ~np.isin(weekday, weekday[recorded.any(1)])
    for days in (silent_weekdays, weekday < 5, weekday >= 5, *(weekday == day for day in range(7))):
        rest = inside & ~closed
        closed[days] |= _never_recorded(recorded, rest, days)
    return closed.ravel()


def _never_recorded(
    recorded: Bool[np.ndarray, "d p"], inside: Bool[np.ndarray, "d p"], days: np.ndarray | slice = slice(None)
) -> Bool[np.ndarray, " p"]:
    """The stretches of slots that are empty on all these days, if chance cannot explain them."""
    slots = recorded.shape[1]
    empty = recorded[days].sum(0) == 0
    closed = np.zeros(slots, bool)
    if empty.all():
        stretches = [np.arange(slots)]
    else:
        order = np.roll(np.arange(slots), -np.argmin(empty))
        stretches = [
            run for run in np.split(order, np.flatnonzero(np.diff(empty[order])) + 1) if empty[run[0]]
        ]
    if len(stretches) > 4:  # evenly thinned or very sparse readings, not opening hours
        return closed
    candidate = np.zeros_like(inside)
    candidate[days] = empty
    elsewhere = inside & ~candidate
    for run in stretches:
        stretch = run[inside[days][:, run].any(0)]  # hours that are closed every day are no evidence
        repeats = inside[days][:, stretch].any(1).sum()
        if repeats < 3 or len(stretch) < slots / 24:
            continue
        # How often a stretch of this length is empty elsewhere; blackouts and sparse readings both count.
        heard = np.r_[0, np.cumsum(recorded[elsewhere])]
        silent = heard[len(stretch) :] == heard[: -len(stretch)]
        chance = (silent.sum() + len(stretch) / 4) / (len(silent) + len(stretch) / 2)
        closed[stretch] = chance**repeats * 7 * slots / len(stretch) < _CLOSED_BY_CHANCE
    return closed
