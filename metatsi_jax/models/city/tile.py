"""The city model's input.

Axis names in this package: n sensors, d days, p slots a day, t = d * p steps, c channels, e estimators.
"""

from typing import NamedTuple

from jaxtyping import Array, Float, Int

# The `floor` of a sensor that can read below zero, or whose zero is far below its readings.
NO_FLOOR = -12.0

Cells = Float[Array, "n t"]


class Tile(NamedTuple):
    """Some sensors over some whole days, each normalised by its own readings.

    A sensor with no readings is padding, and so is an instant that is not `active`.
    """

    values: Float[Array, "n t"]  # 0 in the gaps
    observed: Float[Array, "n t"]
    active: Float[Array, " t"]
    weekday: Int[Array, " d"]  # Monday is 0; a holiday counts as a Sunday
    floor: Float[Array, " n"]  # where zero lies after normalisation
    resolution: Float[Array, " n"]  # the smallest difference between two readings: one count, for counts

    @property
    def slots(self) -> int:
        return self.active.shape[-1] // self.weekday.shape[-1]

    @property
    def step_hours(self) -> float:
        return 24 / self.slots

    @property
    def present(self) -> Float[Array, " n"]:
        return self.observed.max(1)

    def mask(self, table: Cells) -> Cells:
        """The table with zeros in the padding."""
        return table * self.active * self.present[:, None]

    def centre(self, table: Cells) -> Cells:
        """As `mask`, less each sensor's mean."""
        return self.mask(table - (table * self.active).sum(1, keepdims=True) / self.active.sum())
