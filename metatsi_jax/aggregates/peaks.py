"""Keeps a draw's peaks within reach of the sensor's own.

A cell's far upper tail allows for events that most sensors never have. Among thousands of cells some reach
that tail in every draw, which would spoil every maximum. So each draw decides once how far its peaks may go.
"""

from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Float

_FEWEST_READINGS = 200
_BUSY_QUANTILE = 0.9
# A new peak passes the known one by about this share of the way from a busy value to it.
_ROOM, _ROOM_DOUBT = 0.35, 0.8  # the median, and the deviation of its logarithm


class Peaks(NamedTuple):
    """Heights count from `lowest`."""

    lowest: float
    read: float  # the height of the highest reading
    known: float  # of the highest reading or fill
    room: float
    total: float  # of the fills' heights

    @classmethod
    def of(cls, readings: Float[np.ndarray, " k"], fills: Float[np.ndarray, " cells"]) -> Self | None:
        """None if the readings are too few to tell."""
        lowest, busy, highest = np.quantile(np.r_[readings, fills], (0, _BUSY_QUANTILE, 1))
        total = (fills - lowest).sum()
        if len(readings) < _FEWEST_READINGS or busy == highest or not total:
            return None
        return cls(lowest, readings.max() - lowest, highest - lowest, _ROOM * (highest - busy), total)

    def lower(self, values: Float[np.ndarray, "draws cells"], rng: np.random.Generator) -> None:
        """Bends the highest values down, in place. The others rise a little, so no draw's total changes."""
        heights = np.maximum(values - self.lowest, 0)
        totals = heights.sum(1)
        knees = np.maximum(self.known * totals / self.total, self.read)  # a busier draw has higher peaks
        rooms = self.room * np.exp(_ROOM_DOUBT * rng.standard_normal(len(values)))
        draw, cell = np.nonzero(heights > knees[:, None])
        excess = heights[draw, cell] - knees[draw]
        cuts = excess - rooms[draw] * np.tanh(excess / rooms[draw])
        heights[draw, cell] -= cuts
        values[draw, cell] -= cuts
        lost = np.bincount(draw, cuts, len(values))
        values += heights * np.divide(lost, totals - lost, out=np.zeros(len(values)), where=lost > 0)[:, None]
