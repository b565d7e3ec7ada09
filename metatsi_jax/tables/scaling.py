"""Masked instance normalisation (Eq. 22) of a table, in float64."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

# With this many readings a sensor's scale is its own, whatever the units of the others.
OWN_SCALE_READINGS = 8


class Scaling(NamedTuple):
    centre: Float[np.ndarray, "n 1"]
    scale: Float[np.ndarray, "n 1"]

    @classmethod
    def of(cls, block: Float[np.ndarray, "n t"]) -> "Scaling":
        """Each sensor's mean and deviation. With few readings, its variance is shrunk to the city's."""
        count, centre, variance = masked_moments(block)
        prior = _prior_variance(centre, variance, count, np.fmin.reduce(block, 1) >= 0)
        scale = np.sqrt((np.maximum(count - 1, 0) * variance + 2 * prior) / (np.maximum(count, 1) + 1))
        return cls(centre[:, None], np.maximum(scale, np.maximum(1e-9 * np.abs(centre), 1e-30))[:, None])


def masked_moments(block: Float[np.ndarray, "n t"]) -> tuple[Int[np.ndarray, " n"], np.ndarray, np.ndarray]:
    """Each row's count of readings, and their mean and sample variance. An empty row has zeros."""
    observed = ~np.isnan(block)
    count = observed.sum(1)
    mean = np.where(observed, block, 0).sum(1) / np.maximum(count, 1)
    deviations = np.where(observed, block - mean[:, None], 0)
    return count, mean, np.einsum("nt,nt->n", deviations, deviations) / np.maximum(count - 1, 1)


def _prior_variance(
    centre: Float[np.ndarray, " n"],
    variance: Float[np.ndarray, " n"],
    count: Int[np.ndarray, " n"],
    positive: Bool[np.ndarray, " n"],
) -> Float[np.ndarray, " n"]:
    """What the other sensors suggest. Medians, so that one sensor in another unit changes nothing."""
    level, varying = np.abs(centre), (count > 1) & (variance > 0)
    typical = np.median(level[level > 0]) if level.any() else 0.0
    borrowed = np.where(level > 0, np.minimum(typical, 10 * level), typical)
    level = level + 0.5 * borrowed * np.maximum(1 - count / OWN_SCALE_READINGS, 0) ** 2
    alike = varying & positive
    variation = np.median(variance[alike] / level[alike] ** 2) if alike.any() else 0.1
    pooled = np.median(variance[varying]) if varying.any() else variation * level**2
    prior = np.where(positive, variation * level**2, pooled)
    return np.where(count >= OWN_SCALE_READINGS, np.clip(prior, variance / 25, variance * 25), prior)
