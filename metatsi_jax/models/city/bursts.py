"""Keeps the totals of bursty sensors, such as rain gauges and chargers.

The network's mean allows too little for bursts that fall wholly inside a gap. A daily profile plus a
straight line is far less accurate, but over many short gaps it adds up right. So it sets their least total.
"""

import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.models.city.tile import Tile

_RESTING_SHARE = 0.3  # of the readings at its busy times of day, for a sensor to count as bursty
_LONGEST_HOURS, _LONGEST_STEPS = 6, 3  # a gap is short if it is within either
_DEVIATIONS = 2  # a shortfall of fewer may be chance


def shortfall(mean: Float[np.ndarray, "n t"], tile: Tile) -> Float[np.ndarray, "n t"]:
    """What to add to the mean, in the tile's units: a share of the profile in each short gap."""
    values, observed, added = np.asarray(tile.values), np.asarray(tile.observed) > 0, np.zeros_like(mean)
    lowest, steps = values.min(1, keepdims=True), np.arange(values.shape[1])
    resting, longest = observed & (values == lowest), max(_LONGEST_HOURS / tile.step_hours, _LONGEST_STEPS)
    deficits = {}
    for sensor in np.flatnonzero(resting.sum(1) > _RESTING_SHARE * observed.sum(1)):
        heights, seen = values[sensor] - lowest[sensor], observed[sensor]
        profile = _profile(heights, seen, tile.slots)
        if profile[resting[sensor]].sum() > _RESTING_SHARE * profile[seen].sum():
            reference, gap = profile + np.interp(steps, steps[seen], (heights - profile)[seen]), seen.cumsum()
            cells = ~seen & (np.bincount(gap, ~seen)[gap] <= longest) & (np.asarray(tile.active) > 0)
            added[sensor], fills = cells * profile, np.maximum(mean[sensor] - lowest[sensor], 0)
            deficits[sensor] = np.bincount(steps // int(2 * longest), cells * (reference - fills))
    # A bias shows sooner in all sensors together. Each takes as much of it as its own gaps allow.
    shared = _rise(np.sum([*deficits.values()], 0), added.sum() + 1e-9)
    for sensor, own in deficits.items():
        total = added[sensor].sum() + 1e-9
        added[sensor] *= max(min(shared, (own.sum() + np.linalg.norm(own)) / total), _rise(own, total))
    return added


def _profile(
    heights: Float[np.ndarray, " t"], seen: Bool[np.ndarray, " t"], slots: int
) -> Float[np.ndarray, " t"]:
    """The mean reading at each step's time of day."""
    slot = np.arange(len(seen)) % slots
    return (np.bincount(slot, heights * seen) / np.maximum(np.bincount(slot, seen), 1))[slot]


def _rise(deficits: Float[np.ndarray, " stretches"], total: float) -> float:
    """The summed deficit as a share of `total`, shrunk for its noise. It is 0 where chance explains it."""
    deficit, noise = deficits.sum(), np.linalg.norm(deficits)
    return min((deficit - noise**2 / deficit) / total, 1) if deficit > _DEVIATIONS * noise else 0.0
