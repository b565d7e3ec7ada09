"""One sensor's statistics by period, from its draws."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.aggregates.gaps import Draw, Gaps
from metatsi_jax.aggregates.periods import Rows, firsts
from metatsi_jax.aggregates.statistics import Statistic
from metatsi_jax.filling import Filling, amounts

_VALUES_AT_ONCE = 2_000_000


def closed_rows(job: Filling, sensor: int) -> Bool[np.ndarray, " rows"]:
    return job.targets.closed | job.targets.own_closed.get(sensor, False)


class Series(NamedTuple):
    """What a statistic needs to know of one sensor."""

    rows: Rows
    kind: str
    counted: Bool[np.ndarray, " rows"]  # all but its closed hours, and a register's row that has no use
    onward: int  # a register's row holds the use up to the row that is so far on

    @classmethod
    def of(cls, job: Filling, sensor: int, rows: Rows) -> Self:
        kind, counted, onward = job.space.kind_of[sensor], ~closed_rows(job, sensor), 0
        if kind == "register":
            onward = -1 if rows.times.is_month_end.all() else 1
            counted[-1 if onward > 0 else 0] = False
        return cls(rows, kind, counted, onward)

    def resting_on(self, where: Bool[np.ndarray, " rows"]) -> Bool[np.ndarray, " rows"]:
        """The rows whose values depend on any of these."""
        return where | np.roll(where, -self.onward)

    def depths(self, gaps: Gaps | None) -> Int[np.ndarray, " periods"]:
        """The class of each period's deepest gap, or -1 if it has none."""
        classes = np.full(len(self.counted), -1)
        if gaps:
            classes[gaps.rows] = gaps.cells.classes
        return np.maximum.reduceat(np.where(self.counted, classes, -1), firsts(self.rows.period))

    def periods(self, where: Bool[np.ndarray, " rows"]) -> Bool[np.ndarray, " periods"]:
        """The periods that hold any of these rows."""
        return np.logical_or.reduceat(where & self.counted, firsts(self.rows.period))

    def measured(
        self,
        statistics: Sequence[Statistic],
        values: Float[np.ndarray, "draws rows"],
        periods: Bool[np.ndarray, " periods"],
    ) -> Float[np.ndarray, "statistics draws k"]:
        """The statistics in k chosen periods. Those of a register are of its use."""
        taken = self.counted & periods[self.rows.period]
        if self.kind == "register":
            values = amounts(self.kind, values, self.rows.times)
        rows, values = self.rows.take(taken), values if taken.all() else values.compress(taken, 1)
        results = np.full((len(statistics), len(values), periods.sum()), np.nan)
        for result, statistic in zip(results, statistics, strict=True):
            if taken.any() and statistic.suits(self.kind):
                result[:] = statistic.of_rows(
                    values * rows.hours if statistic.adds_up and self.kind == "rate" else values, rows
                )
        return results

    def sampled(
        self, statistics: Sequence[Statistic], draw: Draw, count: int, periods: Bool[np.ndarray, " periods"]
    ) -> Float[np.ndarray, "statistics draws k"]:
        """As `measured`, for so many draws. Only a few are held at once."""
        at_once = max(_VALUES_AT_ONCE // len(self.counted), 1)
        counts = np.diff(np.r_[0:count:at_once, count])
        return np.concatenate([self.measured(statistics, draw(each), periods) for each in counts], 1)
