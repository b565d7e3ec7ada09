"""A direction in degrees. The model fills its east and north parts, in which 359 lies next to 1."""

import re
from collections.abc import Hashable

import numpy as np
from jaxtyping import Float
from scipy.special import ndtr

from metatsi_jax.filling.kinds.timeline import Timeline
from metatsi_jax.tables.grid import DAY, HOUR

_WIND_DIRECTION = re.compile(r"wind.?(dir|richt|bearing)|(?<![a-z])wdir", re.IGNORECASE)
_CLOSE_SECONDS = 3 * HOUR
_FEWEST_CROSSINGS = 3
_DEVIATIONS = 3  # by which the crossings exceed chance
_NEAR_NORTH = 15
_UNEVEN_SIDES = 4
_CROSSING_IN_STEPS = 5  # a turn through north is at most this many times the size of other turns


def is_evident(name: Hashable, readings: Float[np.ndarray, " rows"], timeline: Timeline) -> bool:
    """The readings lie from 0 to 360, and they pass smoothly through north or the name says what they are."""
    if not (180 < np.fmax.reduce(readings) <= 360 and np.fmin.reduce(readings) >= 0):
        return False
    if _WIND_DIRECTION.search(str(name)):
        return True
    rows = np.flatnonzero(~np.isnan(readings))
    close = np.diff(timeline.elapsed[rows]) <= max(_CLOSE_SECONDS, np.diff(timeline.elapsed).min(initial=DAY))
    before, after = readings[rows[:-1][close]], readings[rows[1:][close]]
    jumps = np.abs(after - before)
    # Among random values, a quarter of the jumps of more than 180 are jumps of more than 270.
    crossings, large = jumps > 270, np.count_nonzero(jumps > 180)
    if crossings.sum() < max(_FEWEST_CROSSINGS, large / 2, large / 4 + _DEVIATIONS * np.sqrt(3 * large / 16)):
        return False
    # North is no edge: readings are about as common on both sides. Counts are rare near their highest.
    sides = (
        np.count_nonzero(readings > 360 - _NEAR_NORTH),
        np.count_nonzero((readings > 0) & (readings < _NEAR_NORTH)),
    )
    if min(sides) < max(sides) / _UNEVEN_SIDES or not min(sides):
        return False
    # A machine that switches between idle and 350 also jumps, but it hardly moves while it is idle.
    east = jumps[(before < 180) & (after < 180)]
    return len(east) > 0 and np.median(360 - jumps[crossings]) < _CROSSING_IN_STEPS * np.median(east)


def channels(readings: Float[np.ndarray, " rows"], timeline: Timeline) -> Float[np.ndarray, "2 rows"]:
    return np.stack([np.sin(np.radians(readings)), np.cos(np.radians(readings))])


def restored(
    filled: Float[np.ndarray, "... 2 rows"], readings: Float[np.ndarray, " rows"], timeline: Timeline
) -> Float[np.ndarray, "... rows"]:
    degrees = np.degrees(np.arctan2(filled[..., 0, :], filled[..., 1, :]))
    return degrees if np.fmin.reduce(readings) < 0 else degrees % 360


def quantiles(
    filled: Float[np.ndarray, "2 rows"],
    deviations: Float[np.ndarray, "2 rows"],
    scores: Float[np.ndarray, " q"],
    readings: Float[np.ndarray, " rows"],
    timeline: Timeline,
) -> Float[np.ndarray, "q rows"]:
    """Angles either side of the fill, from a wrapped normal distribution. They may pass 0 or 360."""
    # Such a distribution of variance v has a mean vector of squared length exp(-v).
    variance = np.log1p((deviations**2).sum(0) / np.maximum((filled**2).sum(0), 1e-12))
    widest = 180 * np.abs(2 * ndtr(scores) - 1)[:, None]  # where every direction is as likely as another
    angles = np.clip(scores[:, None] * np.degrees(np.sqrt(variance)), -widest, widest)
    return restored(filled, readings, timeline) + angles
