"""A table as the models see it: screened readings on a regular local-time grid."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling import tiling
from metatsi_jax.tables import screening
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.grid import Grid, cadence, clock_seconds, refined

_CELLS_AT_ONCE = 2_000_000


class Request(NamedTuple):
    """What is wanted of each cell: a statistic and, given a level, the ends of an interval."""

    statistic: str = "mean"
    level: float | None = None

    @property
    def layers(self) -> int:
        return 1 if self.level is None else 3

    def check(self) -> None:
        if self.statistic not in ("mean", "median"):
            raise ValueError(f"`statistic` is 'mean' or 'median', not {self.statistic!r}")
        if self.level is not None and not 0.5 <= self.level <= 0.99:
            raise ValueError(f"`level` lies between 0.5 and 0.99, not at {self.level}")


class Part(NamedTuple):
    """Some sensors' answers at every step: the fill, then the interval's lower and upper ends."""

    sensors: Int[np.ndarray, " k"]
    layers: Float[np.ndarray, "layers k t"]


class Survey(NamedTuple):
    """What a whole archive decides for one group of its sensors, which is filled alone."""

    cadence: int
    recorded: Bool[np.ndarray, " t"] | None = None
    group: tiling.Group | None = None


@dataclasses.dataclass(frozen=True)
class Problem:
    cadence: int  # of the readings, in seconds; the grid is finer where `at` asks for that
    grid: Grid
    city: City  # without its stuck and wild readings
    active: Bool[np.ndarray, " t"]  # within the table's span, and not closed
    closed: Bool[np.ndarray, " t"]
    stuck: Int[np.ndarray, " n"]  # the steps that each sensor spent stuck
    recorded: Bool[np.ndarray, " t"]  # whether any sensor has a reading, stuck or not
    survey: Survey | None

    @classmethod
    def of(
        cls,
        times: pd.DatetimeIndex,
        values: Float[np.ndarray, "rows n"],
        at: pd.DatetimeIndex | None = None,
        holidays: Iterable[float] = (),
        survey: Survey | None = None,
    ) -> "Problem":
        """`holidays` are in clock seconds. Times that `at` asks for are never closed."""
        seconds = clock_seconds(times)
        step = survey.cadence if survey else cadence(seconds, values)
        wanted = seconds[:0] if at is None else clock_seconds(at)
        everything = np.r_[seconds, wanted]
        grid = Grid.covering(seconds, step if at is None else refined(step, everything), wanted)
        table = grid.place(seconds, values)

        recorded, stuck = np.zeros(grid.steps, bool), np.zeros(len(table), int)
        stride = max(_CELLS_AT_ONCE // grid.steps, 1)
        for first in range(0, len(table), stride):
            block = table[first : first + stride]
            recorded |= ~np.isnan(block).all(0)
            stuck[first : first + stride] = screening.screen(block, grid.step / 3600)

        recorded = recorded if survey is None or survey.recorded is None else survey.recorded
        closed = np.zeros(grid.steps, bool)
        if grid.has_calendar and recorded.any():
            closed = screening.closed_steps(recorded, grid.weekdays())
            closed[grid.cells(wanted)] = False
        cells, step_numbers = grid.cells(everything), np.arange(grid.steps)
        active = (cells.min() <= step_numbers) & (step_numbers <= cells.max()) & ~closed
        return cls(
            step, grid, City("table", table, grid.weekdays(holidays)), active, closed, stuck, recorded, survey
        )

    @functools.cached_property
    def sensors_with_readings(self) -> Int[np.ndarray, " k"]:
        return np.flatnonzero(~np.isnan(np.fmax.reduce(self.city.values, 1)))

    def groups(self) -> list[tiling.Group]:
        if self.survey and self.survey.group:
            return [self.survey.group]
        if self.city.sensors <= tiling.MOST_SENSORS:  # one group needs no outlines
            return [tiling.Group(self.sensors_with_readings, np.arange(0))]
        return tiling.groups(tiling.outline(self.city.values))

    def steps_of(self, days: Int[np.ndarray, " d"]) -> Int[np.ndarray, " d*p"]:
        return (days[:, None] * self.grid.slots + np.arange(self.grid.slots)).ravel()
