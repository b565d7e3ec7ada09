"""Which tiles the city model runs on a table, and which cells each one answers for."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool

from metatsi_jax.models.interface import Task
from metatsi_jax.tables import tiling
from metatsi_jax.tables.tiling import Group, Indices, Window

_WINDOW_DAYS = ((8, 182), (24, 84), (48, 56), (144, 28), (480, 14), (1440, 7))
_BRIDGE_SENSORS = 24
_BRIDGE_TARGETS = 8


class Job(NamedTuple):
    """One tile, which answers for its `targets` on the days of its `window`."""

    sensors: Indices
    days: Indices
    shape: tuple[int, int]  # sensors and days, padded
    targets: Indices  # places in `sensors`
    window: Window


def window_days(slots: int) -> int:
    """The longest window: a season of hours, four weeks of quarter hours, a week of minutes."""
    return next(days for most_slots, days in _WINDOW_DAYS if slots <= most_slots)


def plan(task: Task, group: Group) -> list[Job]:
    """A tile for each window, and bridges for the sensors that have too few readings in it."""
    grid = task.city
    sensors = np.r_[group.members, group.halo]
    longest = window_days(grid.slots)
    windows = tiling.windows(grid.days, grid.slots, longest, longest // 7)
    shape = tiling.padded_size(len(sensors)), tiling.padded_days(len(windows[0].days))
    heard = ~np.isnan(task.city.values[group.members].reshape(len(group.members), grid.days, -1)).all(2)
    jobs = []
    for window in windows:
        inside = heard[:, window.days].sum(1)
        # Too few days to learn the sensor's week from, and far fewer than it has elsewhere.
        starved = (inside < min(longest // 3, 14)) & (2 * inside < heard.mean(1) * len(window.days))
        if not starved.all():
            jobs.append(Job(sensors, window.days, shape, np.flatnonzero(~starved), window))
        jobs += _bridges(task, sensors, heard, np.flatnonzero(starved), window, min(longest // 2, 28))
    return jobs


def _bridges(
    task: Task,
    sensors: Indices,
    heard: Bool[np.ndarray, "k days"],
    starved: Indices,
    window: Window,
    reach: int,
) -> Iterator[Job]:
    """Tiles that splice the window between the nearest days on which these sensors did record."""
    shape = (
        min(_BRIDGE_SENSORS, tiling.padded_size(len(sensors))),
        tiling.padded_days(len(window.days) + 2 * reach),
    )
    for context, alike in _contexts(heard, starved, window.days, reach):
        days = np.union1d(context, window.days)
        known, wanted = (
            task.city.values[np.ix_(sensors, task.city.steps_of(each))] for each in (context, window.days)
        )
        shapes = tiling.standardised_rows(known)
        coverage = (~np.isnan(wanted)).mean(1)
        for targets in np.array_split(alike, -(-len(alike) // _BRIDGE_TARGETS)):
            usefulness = np.abs(shapes @ shapes[targets].T).max(1) * coverage**0.1
            usefulness[targets] = -1
            helpers = np.argsort(-usefulness)[: min(shape[0], len(sensors)) - len(targets)]
            yield Job(sensors[np.r_[targets, helpers]], days, shape, np.arange(len(targets)), window)


def _contexts(
    heard: Bool[np.ndarray, "k days"], starved: Indices, window: Indices, reach: int
) -> Iterator[tuple[Indices, Indices]]:
    """Sets of days outside the window, each with the sensors that it serves nearly as well as their own."""
    nearest = {}
    for sensor in starved:
        days = np.flatnonzero(heard[sensor])
        before, after = days[days < window[0]], days[days > window[-1]]
        earlier = min(len(before), max(reach, 2 * reach - len(after)))
        nearest[sensor] = np.r_[before[len(before) - earlier :], after[: 2 * reach - earlier]]

    def distance(days: Indices) -> float:
        return np.abs(days - window.mean()).mean()

    waiting = sorted(nearest, key=lambda sensor: (-distance(nearest[sensor]), *nearest[sensor]))
    while waiting:
        context = nearest[waiting[0]]
        served = [
            sensor
            for sensor in waiting
            if heard[sensor, context].sum() >= 0.75 * len(nearest[sensor])
            and distance(context) <= 1.5 * distance(nearest[sensor])
        ]
        yield context, np.array(served)
        waiting = [sensor for sensor in waiting if sensor not in served]
