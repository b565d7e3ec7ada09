"""Days on which a sensor's level has moved against its neighbours."""

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from metatsi_jax.tables.neighbours import Neighbours
from metatsi_jax.tables.runs import Runs
from metatsi_jax.tables.screening import Fault

SMALLEST_SHIFT = 0.25  # in the logarithm of the level, or in standard deviations for a signed quantity
_FEWEST_DAYS = 7
_SHIFT_DAYS = 2
_SHIFT_IN_NOISE = 5.0
_SHIFT_IN_WANDER = 4.0
_WANDER_QUANTILE = 0.75  # of how far the sensor's other days have moved
_SEASON_DAYS, _SMALLEST_LASTING_SHIFT = 42, 0.5  # the seasons alone move sensors apart over such a time
_EDGE = 0.4  # a run reaches out to the days that have moved by this share of the threshold
_LEVELS_TRIED = 64


def shifts(
    sensor: int, table: Float[np.ndarray, "n t"], neighbours: Neighbours, types: Int[np.ndarray, " d"]
) -> list[Fault]:
    """Runs of days whose level is far from the sensor's usual one: all at once ("shift") or by degrees."""
    if not len(neighbours.sensors) or len(types) < _FEWEST_DAYS:
        return []
    read = table[sensor].reshape(len(types), -1)
    suggested = neighbours.suggested(table[neighbours.sensors]).reshape(read.shape)
    both = ~np.isnan(read - suggested)
    counts = both.sum(1)
    days = np.flatnonzero(counts > np.quantile(counts, 0.9) / 2)
    if len(days) < _FEWEST_DAYS:
        return []
    means = [np.where(both, each, 0).sum(1)[days] / counts[days] for each in (read, suggested)]
    levels = departure(means[0], means[1], neighbours)
    # A sensor's weekends may differ from its neighbours'. Each day is compared with the week around it.
    off_the_week = pd.Series(levels - _running_median(levels, 7))
    levels = levels - off_the_week.groupby(types[days]).transform("median").to_numpy()
    noise = np.median(np.abs(np.diff(levels)))
    moved = _running_median(levels, 3) - _usual(levels, max(SMALLEST_SHIFT / 3, noise))
    threshold, faults = max(SMALLEST_SHIFT, _SHIFT_IN_NOISE * noise), []
    for sign in (1, -1):
        for first, last in zip(*Runs.of(sign * moved > _EDGE * threshold), strict=True):
            own, others = sign * moved[first : last + 1], np.r_[moved[:first], moved[last + 1 :]]
            wander = np.quantile(np.abs(others), _WANDER_QUANTILE) if len(others) else np.inf
            lasting = _SMALLEST_LASTING_SHIFT * (days[last] - days[first] > _SEASON_DAYS)
            if np.count_nonzero(own > max(threshold, lasting, _SHIFT_IN_WANDER * wander)) < _SHIFT_DAYS:
                continue
            edge = own[:2] if first else own[-2:]
            is_sudden = edge.mean() > 0.6 * np.quantile(own, 0.8)
            if is_sudden:  # days that merely wandered the same way are no part of it
                first, last = first + np.flatnonzero(own > np.median(own) / 2)[[0, -1]]
            steps = days[first] * read.shape[1], (days[last] + 1) * read.shape[1] - 1
            faults.append(Fault(sensor, *steps, "shift" if is_sudden else "drift"))
    return faults


def departure(read: np.ndarray, expected: np.ndarray, usual: Neighbours) -> np.ndarray:
    """How far a level is from what was expected, in the units of `SMALLEST_SHIFT`."""
    if usual.lowest < 0:
        return (read - expected) / (usual.deviation + 1e-300)
    small = 0.1 * usual.mean + 1e-300  # keeps a quiet day from counting for much
    return np.log((np.maximum(read, 0) + small) / (np.maximum(expected, 0) + small))


def _running_median(values: Float[np.ndarray, " d"], days: int) -> Float[np.ndarray, " d"]:
    return np.median(np.lib.stride_tricks.sliding_window_view(np.pad(values, days // 2, "reflect"), days), 1)


def _usual(levels: Float[np.ndarray, " d"], tolerance: float) -> float:
    """The level that most days keep. Early days count for more, since sensors start out right."""
    tried = np.quantile(levels, np.linspace(0, 1, _LEVELS_TRIED))
    near = np.abs(levels - tried[:, None]) < tolerance
    best = (near @ np.linspace(2, 1, len(levels))).argmax()
    return float(np.median(levels[near[best]]))
