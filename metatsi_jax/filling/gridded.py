"""A table as the models see it: screened readings on a regular local-time grid."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.models.interface import Task
from metatsi_jax.tables import screening, tiling
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.grid import DAY, Grid, cadence, clock_seconds, refined

_CELLS_AT_ONCE = 2_000_000


class ArchiveContext(NamedTuple):
    """What a whole archive decides for one group of its sensors, which is filled alone."""

    cadence: int
    recorded: Bool[np.ndarray, " t"] | None = None
    group: tiling.Group | None = None


@dataclasses.dataclass(frozen=True)
class GriddedTable:
    cadence: int  # of the readings, in seconds; the grid is finer where `at` asks for that
    grid: Grid
    city: City  # without its stuck and wild readings
    active: Bool[np.ndarray, " t"]  # within the table's span, and not closed
    closed: Bool[np.ndarray, " t"]
    stuck: Int[np.ndarray, " n"]  # the steps that each sensor spent stuck
    recorded: Bool[np.ndarray, " t"]  # whether any sensor has a reading, stuck or not
    archive_context: ArchiveContext | None

    @classmethod
    def of(
        cls,
        times: pd.DatetimeIndex,
        values: Float[np.ndarray, "rows n"],
        at: pd.DatetimeIndex | None = None,
        holidays: Iterable[float] = (),
        archive_context: ArchiveContext | None = None,
    ) -> "GriddedTable":
        """`holidays` are in clock seconds. Times that `at` asks for are never closed."""
        seconds = clock_seconds(times)
        step = archive_context.cadence if archive_context else cadence(seconds, values)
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

        recorded = (
            recorded
            if archive_context is None or archive_context.recorded is None
            else archive_context.recorded
        )
        closed = np.zeros(grid.steps, bool)
        if grid.has_calendar and recorded.any():
            closed = screening.closed_steps(recorded, grid.weekdays())
            closed[grid.cells(wanted)] = False
        cells, step_numbers = grid.cells(everything), np.arange(grid.steps)
        active = (cells.min() <= step_numbers) & (step_numbers <= cells.max()) & ~closed
        return cls(
            step,
            grid,
            City("table", table, grid.weekdays(holidays)),
            active,
            closed,
            stuck,
            recorded,
            archive_context,
        )

    @functools.cached_property
    def sensors_with_readings(self) -> Int[np.ndarray, " k"]:
        return np.flatnonzero(~np.isnan(np.fmax.reduce(self.city.values, 1)))

    def task(
        self,
        wanted: Bool[np.ndarray, "n t"] | None = None,
        covariates: Float[np.ndarray, "c t"] | None = None,
    ) -> Task:
        year = 365.2425 * DAY / (self.grid.step * self.grid.slots)
        group = self.archive_context and self.archive_context.group
        return Task(self.city, self.active, wanted, covariates, year, group or None)
