"""Hours and weekdays that are never recorded, and so had nothing to read."""

import numpy as np
from jaxtyping import Bool, Int

from metatsi_jax.tables.grid import Grid

_CLOSED_BY_CHANCE = 1e-5
_MOST_STRETCHES = 4  # a day with more is one of thinned or very sparse readings, not of opening hours
_FEWEST_REPEATS = 3
_DAY_GROUPS = np.array([np.arange(7) < 5, np.arange(7) >= 5, *np.eye(7, dtype=bool)])


def closed_on(grid: Grid, recorded: Bool[np.ndarray, " t"]) -> Bool[np.ndarray, " t"]:
    """The `closed_steps` of a grid. One without a calendar has none."""
    has_closures = grid.has_calendar and recorded.any() and not recorded.all()
    return closed_steps(recorded, grid.weekdays()) if has_closures else np.zeros(grid.steps, bool)


def closed_steps(
    recorded: Bool[np.ndarray, " t"],
    weekday: Int[np.ndarray, " d"],
    known: Bool[np.ndarray, " t"] | None = None,
) -> Bool[np.ndarray, " t"]:
    """Hours of the day, or of the week, that are never recorded, too regularly for chance.

    Steps that are `known` to be closed are no evidence.
    """
    where, shape = np.flatnonzero(recorded), (len(weekday), len(recorded) // len(weekday))
    inside = np.zeros_like(recorded)
    inside[where[0] : where[-1] + 1] = True
    inside = (inside if known is None else inside & ~known).reshape(shape)
    recorded = _held(recorded, shape[1]).reshape(shape)
    closed = np.tile(_never_recorded(recorded, inside, weekday), (len(weekday), 1))
    silent_weekdays = ~np.isin(weekday, weekday[recorded.any(1)])
    for days in (silent_weekdays, *_DAY_GROUPS[:, weekday]):
        closed[days] |= _never_recorded(recorded, inside & ~closed, weekday, days)
    return closed.ravel()


def own_closed_steps(
    recorded: Bool[np.ndarray, "n t"], weekday: Int[np.ndarray, " d"], shared: Bool[np.ndarray, " t"]
) -> dict[int, Bool[np.ndarray, " t"]]:
    """The closed steps, beyond the `shared` ones, of each sensor that has any."""
    is_open = ~shared.reshape(len(weekday), -1)
    by_day = recorded.reshape(len(recorded), *is_open.shape)
    heard = np.stack([by_day[:, weekday == day].any(1) for day in range(7)], 1)
    chances = np.stack([is_open[weekday == day].sum(0) for day in range(7)])
    share = np.count_nonzero(recorded, 1) / np.maximum((heard * chances).sum((1, 2)), 1)
    surprise = -np.log1p(-np.minimum(share, 0.99))
    # A quick look at one typical week rules out nearly every sensor.
    worth_testing = np.zeros(len(recorded), bool)
    for days in (np.ones(7, bool), *_DAY_GROUPS):
        silent, repeats = ~heard[:, days].any(1), chances[days].sum(0)
        stretches = (silent & ~np.roll(silent, 1, 1)).sum(1)
        # Two days in a row hold any stretch that runs over midnight.
        due = np.cumsum(np.tile(repeats * (repeats >= _FEWEST_REPEATS), 2))
        missed = (due - np.maximum.accumulate(due * ~np.tile(silent, 2), 1)).max(1)
        worth_testing |= (stretches <= _MOST_STRETCHES) & (np.exp(-missed * surprise) < _CLOSED_BY_CHANCE)
    found = {
        each: closed_steps(recorded[each], weekday, shared) & ~shared
        for each in np.flatnonzero(worth_testing)
    }
    return {int(sensor): closed for sensor, closed in found.items() if closed.any()}


def _held(recorded: Bool[np.ndarray, " t"], slots: int) -> Bool[np.ndarray, " t"]:
    """Readings that come at a slower pace than the steps stand for the whole time until the next is due."""
    spacings = np.sort(np.diff(np.flatnonzero(recorded)))
    if not len(spacings) or spacings[len(spacings) // 4] == 1:
        return recorded
    short, long = spacings[len(spacings) // 4], spacings[3 * len(spacings) // 4]
    pace = long if short >= slots / 6 else short  # a few readings each day need not be evenly spaced
    steps = np.arange(len(recorded))
    return steps - np.maximum.accumulate(np.where(recorded, steps, -pace)) < pace


def _never_recorded(
    recorded: Bool[np.ndarray, "d p"],
    inside: Bool[np.ndarray, "d p"],
    weekday: Int[np.ndarray, " d"],
    days: np.ndarray | slice = slice(None),
) -> Bool[np.ndarray, " p"]:
    """The stretches of slots that are empty on all these days, if chance cannot explain them."""
    slots = recorded.shape[1]
    empty = recorded[days].sum(0) == 0
    closed = np.zeros(slots, bool)
    if not empty.any() or np.count_nonzero(empty > np.roll(empty, 1)) > _MOST_STRETCHES:
        return closed
    if empty.all():
        stretches = [np.arange(slots)]
    else:
        order = np.roll(np.arange(slots), -np.argmin(empty))
        stretches = [
            run for run in np.split(order, np.flatnonzero(np.diff(empty[order])) + 1) if empty[run[0]]
        ]
    candidate = np.zeros_like(inside)
    candidate[days] = empty
    elsewhere = inside & ~candidate
    for run in stretches:
        stretch = run[inside[days][:, run].any(0)]  # hours that are closed every day are no evidence
        repeats = inside[days][:, stretch].any(1).sum()
        if repeats < _FEWEST_REPEATS or len(stretch) < slots / 24:
            continue
        # How often a stretch of this length is empty elsewhere; blackouts and sparse readings both count.
        heard = np.r_[0, np.cumsum(recorded[elsewhere])]
        silent = heard[len(stretch) :] == heard[: -len(stretch)]
        chance = (silent.sum() + len(stretch) / 4) / (len(silent) + len(stretch) / 2)
        if len(other_days := np.setdiff1d(weekday[recorded[:, stretch].any(1)], weekday[days])):
            # Hours that are seldom recorded on any day are often empty on one weekday too.
            seen = np.isin(weekday, other_days) & inside[:, stretch].all(1)
            chance = max(chance, (~recorded[seen][:, stretch].any(1)).sum() / max(seen.sum(), 1))
        closed[stretch] = chance**repeats * 7 * slots / len(stretch) < _CLOSED_BY_CHANCE
    return closed
