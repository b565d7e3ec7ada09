"""What a sensor's most similar neighbours suggest that it read, by one straight line from each."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from metatsi_jax.tables.threads import one_blas_thread

_MOST_NEIGHBOURS = 5
_LOWEST_CORRELATION = 0.5
_FEWEST_SHARED_STEPS = 12
_SAMPLED_STEPS = 2048
_SENSORS_AT_ONCE = 256
_GOLDEN = (5**0.5 - 1) / 2  # its multiples fall in step with no daily or weekly rhythm


class Neighbours(NamedTuple):
    """One sensor's usual readings, and its regression on each of k neighbours."""

    mean: float
    deviation: float
    lowest: float
    highest: float
    sensors: Int[np.ndarray, " k"]
    slopes: Float[np.ndarray, "k 1"]
    intercepts: Float[np.ndarray, "k 1"]

    @classmethod
    def of(
        cls, table: Float[np.ndarray, "n t"], doubted: list[tuple[int, slice]], sensors: Int[np.ndarray, " k"]
    ) -> dict[int, "Neighbours"]:
        """The neighbours of each of these sensors. No sensor's `doubted` steps enter a regression."""
        steps = np.arange(table.shape[1])
        if len(steps) > _SAMPLED_STEPS:
            steps = np.unique((steps[:_SAMPLED_STEPS] * _GOLDEN % 1 * len(steps)).astype(int))
        sample = table[:, steps]
        for sensor, span in doubted:
            sample[sensor, slice(*np.searchsorted(steps, [span.start, span.stop]))] = np.nan
        lowest, highest, seen = np.fmin.reduce(sample, 1), np.fmax.reduce(sample, 1), ~np.isnan(sample)
        count = np.maximum(seen.sum(1), 1)
        mean = np.where(seen, sample, 0).sum(1) / count
        centred = np.where(seen, sample - mean[:, None], 0)
        deviation = np.sqrt(np.einsum("nt,nt->n", centred, centred) / count)
        result = {}
        for block in np.split(sensors, range(_SENSORS_AT_ONCE, len(sensors), _SENSORS_AT_ONCE)):
            for sensor, strength, slope, offset in zip(
                block, *_regressions(centred, seen * 1.0, block), strict=True
            ):
                strength[sensor] = 0
                best = np.argsort(-strength)[:_MOST_NEIGHBOURS]
                best = best[strength[best] >= _LOWEST_CORRELATION]
                intercepts = mean[sensor] + offset[best] - slope[best] * mean[best]
                usual = mean[sensor], deviation[sensor], lowest[sensor], highest[sensor]
                result[sensor] = cls(*usual, best, slope[best, None], intercepts[:, None])
        return result

    def suggested(self, readings: Float[np.ndarray, "k steps"]) -> Float[np.ndarray, " steps"]:
        """The median of what these readings of the neighbours suggest, or NaN where there are none."""
        return median_of_readings(self.intercepts + self.slopes * readings)


def median_of_readings(values: Float[np.ndarray, "k t"]) -> Float[np.ndarray, " t"]:
    """As `np.nanmedian(values, 0)`, but several times as fast and silent about empty columns."""
    if not len(values):
        return np.full(values.shape[1], np.nan)
    ordered, count, step = np.sort(values, 0), (~np.isnan(values)).sum(0), np.arange(values.shape[1])
    return (ordered[(count - 1) // 2, step] + ordered[count // 2, step]) / 2


def _regressions(
    values: Float[np.ndarray, "n t"], seen: Float[np.ndarray, "n t"], sensors: Int[np.ndarray, " k"]
) -> tuple[Float[np.ndarray, "k n"], ...]:
    """Each pair's absolute correlation, slope and intercept, over the steps that both read."""
    own, own_seen = values[sensors], seen[sensors]
    with one_blas_thread(), np.errstate(all="ignore"):
        count = own_seen @ seen.T
        own_mean, other_mean = own @ seen.T / count, own_seen @ values.T / count
        covariance = own @ values.T / count - own_mean * other_mean
        own_variance = own**2 @ seen.T / count - own_mean**2
        other_variance = own_seen @ (values**2).T / count - other_mean**2
        slope = covariance / other_variance
        strength = np.abs(covariance) / np.sqrt(own_variance * other_variance)
        usable = (count >= _FEWEST_SHARED_STEPS) & (strength < 1.01)
        return np.where(usable, strength, 0), slope, own_mean - slope * other_mean
