"""A predictive distribution for each cell: its median, its mean and a ladder of central intervals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float
from scipy.special import ndtri

# The central intervals that are learned. Other quantiles are interpolated between them.
LEVELS = (0.5, 0.8, 0.9, 0.96, 0.99)
LAYERS = 2 + 2 * len(LEVELS)


class Prediction(NamedTuple):
    median: Float[Array, "..."]
    mean: Float[Array, "..."]
    below: Float[Array, "levels ..."]  # distances from the median to each interval's ends
    above: Float[Array, "levels ..."]
    intermediate: Float[Array, "steps ..."] | None = None  # the fill after each step

    @classmethod
    def unstacked(cls, layers: Any) -> "Prediction":
        """From an array of `LAYERS` rows, in the order of the fields."""
        return cls(layers[0], layers[1], layers[2 : 2 + len(LEVELS)], layers[2 + len(LEVELS) :])

    def width(self, level: float) -> Float[Array, "..."]:
        return self.below[LEVELS.index(level)] + self.above[LEVELS.index(level)]


def layer_weights(
    statistic: str, quantiles: Sequence[float], scale: Sequence[float]
) -> Float[np.ndarray, "k LAYERS"]:
    """The statistic, then each quantile, as a sum of a prediction's layers.

    Quantiles are interpolated by normal score. `scale` calibrates each of the `LEVELS`.
    """
    scores = ndtri((1 + np.array([0, *LEVELS])) / 2)
    weights = np.zeros((1 + len(quantiles), LAYERS))
    weights[0, Prediction._fields.index(statistic)] = weights[1:, 0] = 1
    for row, score in zip(weights[1:], ndtri(quantiles), strict=True):
        shares = [np.interp(abs(score), scores, knot) for knot in np.eye(len(scores))[1:]]
        side = row[2:].reshape(2, -1)[int(score > 0)]
        side[:] = np.sign(score) * max(abs(score) / scores[-1], 1) * np.multiply(shares, scale)
    return weights
