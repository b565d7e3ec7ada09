"""Each gap cell's own distribution: a function that takes a normal score to a value.

It is linear between the model's quantiles, and continues beyond the last of them.
"""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float
from scipy.special import ndtr

_SPACING = 0.644  # in normal scores: four steps reach the ends of a 99% interval
_ASKED, _TAIL = 4, 2  # knots on each side of the median that the model gives, and that continue them
_SCORES = _SPACING * np.arange(-_ASKED - _TAIL, _ASKED + _TAIL + 1)
_TAIL_GROWTH = (1.0, 1.5)  # the least and most that a step in the tail exceeds the one before by
_MOST_STRETCH = 3.0
_READINGS_FOR_A_BASE, _BASE_QUANTILES = 200, (0.005, 0.04)

Limit = float | Float[np.ndarray, " cells"]

QUANTILES = tuple(ndtr(_SCORES[_TAIL:-_TAIL]).tolist())


def _integrals() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """E[h], E[z h] and E[h hᵀ] for a standard normal z, where h(z) holds the knots' weights."""
    scores = np.linspace(-6, 6, 1201)
    density = np.exp(-(scores**2) / 2) / np.exp(-(scores**2) / 2).sum()
    weights = np.array([np.interp(scores, _SCORES, knot) for knot in np.eye(len(_SCORES))])
    return weights @ density, weights @ (scores * density), (weights * density) @ weights.T


_MEAN, _SLOPE, _SQUARE = _integrals()


class Marginals(NamedTuple):
    mean: Float[np.ndarray, " cells"]
    offsets: Float[np.ndarray, "cells knots"]  # from the mean
    limits: tuple[Limit, float]

    @classmethod
    def of(cls, layers: Float[np.ndarray, "1+quantiles cells"], lowest: Limit, highest: float) -> Self:
        """From the fills and the `QUANTILES`. Each distribution averages to its fill, within the limits."""
        mean, knots = layers[0], list(np.sort(layers[1:], 0) - layers[0])
        for _ in range(_TAIL):
            knots = [_continued(*knots[2::-1]), *knots, _continued(*knots[-3:])]
        return cls._balanced(mean, np.array(knots), lowest, highest)

    def widened(self, factors: Float[np.ndarray, " cells"]) -> Self:
        """So many times as wide, as far as the limits allow."""
        return self._balanced(self.mean, self.offsets.T * factors, *self.limits)

    @classmethod
    def _balanced(
        cls,
        mean: Float[np.ndarray, " cells"],
        offsets: Float[np.ndarray, "knots cells"],
        lowest: Limit,
        highest: float,
    ) -> Self:
        offsets = np.clip(offsets, lowest - mean, highest - mean)
        below, above = np.minimum(offsets, 0), np.maximum(offsets, 0)
        # The upper side gives way first: zeros stay zeros, and a mean says most about the far upper tail.
        deficit, excess = -(_MEAN @ below), _MEAN @ above
        room = _ratio(highest - mean, above[-1])
        stretch = np.minimum(_ratio(deficit, excess), np.minimum(room, _MOST_STRETCH))
        offsets = stretch * above + _ratio(stretch * excess, deficit) * below
        return cls(mean, np.ascontiguousarray(offsets.T, np.float32), (lowest, highest))

    def at(self, scores: Float[np.ndarray, "cells draws"]) -> Float[np.ndarray, "draws cells"]:
        """The values with these normal scores."""
        knots = len(_SCORES)
        place = np.clip(scores / np.float32(_SPACING) + knots // 2, 0, knots - 1.0001)
        knot = place.astype(np.int32)
        place -= knot
        knot += knots * np.arange(len(scores), dtype=np.int32)[:, None]
        offsets = self.offsets.ravel()
        values = self.mean + (offsets.take(knot) + place * np.diff(offsets).take(knot)).T
        return np.clip(values, *self.limits, out=values)

    @property
    def spread(self) -> Float[np.ndarray, " cells"]:
        """The standard deviations."""
        return np.sqrt(np.maximum((self.offsets @ _SQUARE * self.offsets).sum(1), 0))

    @property
    def linearity(self) -> float:
        """The share of the variance that is linear in the score: 1 for normal cells, less for skewed ones."""
        return float(_ratio(((self.offsets @ _SLOPE) ** 2).sum(), (self.spread**2).sum())) or 1.0


def base_load(
    readings: Float[np.ndarray, " k"], medians: Float[np.ndarray, " cells"]
) -> Float[np.ndarray, " cells"]:
    """The least that each cell may be drawn at.

    A model's lower tail runs on below a steady base load, which would spoil every minimum. So the tail ends
    where the sensor's own does, except in a cell that the model expects to be lower still.
    """
    if len(readings) < _READINGS_FOR_A_BASE:
        return np.full(len(medians), -np.inf)
    lowest, low = np.quantile(readings, _BASE_QUANTILES)
    base = lowest - 2 * (low - lowest)
    return np.where(medians >= base, base, -np.inf)


def _continued(inner: np.ndarray, middle: np.ndarray, outer: np.ndarray) -> np.ndarray:
    return outer + (outer - middle) * np.clip(_ratio(outer - middle, middle - inner), *_TAIL_GROWTH)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The quotient, or 0 where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros(np.shape(bottom)), where=bottom != 0)
