"""Finds the gaps behind a filled table, as stretches of time.

A filled cell need not lie in a gap. An extra row, or a time on a new grid, may have a reading just beside it.
"""

import functools
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling import Estimate, Findings, arguments


class SensorGaps(NamedTuple):
    """One sensor's gaps, in the order of time."""

    rows: Int[np.ndarray, " cells"]  # the table's rows that lie in a gap
    is_filled: Bool[np.ndarray, " cells"]
    first: Int[np.ndarray, " gaps"]  # each gap's first row
    last: Int[np.ndarray, " gaps"]
    seconds: Float[np.ndarray, " gaps"]  # from the reading before to the one after, less one step
    filled: Bool[np.ndarray, " gaps"]  # False if the gap was left empty


class Gaps:
    """The gaps of each sensor. Closed hours are not gaps."""

    def __init__(
        self,
        value: pd.DataFrame,
        imputed: pd.DataFrame,
        findings: Findings,
        readings: pd.DataFrame | None = None,
    ) -> None:
        """`readings` is the table that was filled, which is needed only if `value` is at other times."""
        self.value, self.findings = value, findings
        self.is_fill, self._values = imputed.to_numpy(bool), arguments.readings(value)
        self._readings = None if readings is None else arguments.readings(readings)
        self.reading_times = value.index if readings is None else readings.index
        self._seconds, self._reading_seconds = (
            (times - value.index[0]).total_seconds().to_numpy() for times in (value.index, self.reading_times)
        )
        self._order = np.argsort(self._seconds, kind="stable")
        self._is_open = ~value.index.isin(findings.closed_times)
        self._step = findings.cadence.total_seconds()
        everything = np.r_[self._seconds, self._reading_seconds]
        self._ends = everything.min() - self._step, everything.max() + self._step

    @classmethod
    def of(cls, filled: Estimate[pd.DataFrame]) -> Self:
        return cls(filled.value, filled.imputed, filled.findings, filled.readings)

    def readings(self, place: int) -> Float[np.ndarray, " reading_times"]:
        """What the sensor in this column read, with NaN at the other times."""
        if self._readings is not None:
            return self._readings[:, place]
        return np.where(self.is_fill[:, place], np.nan, self._values[:, place])

    def __getitem__(self, place: int) -> SensorGaps:
        is_filled, name = self.is_fill[:, place], self.value.columns[place]
        is_empty = np.isnan(self._values[:, place]) & self._is_open
        if name in self.findings.closed:
            is_empty &= ~self.findings.closed[[name]].to_numpy().any(1)
        rows = self._order[(is_filled | is_empty)[self._order]]

        taken = np.sort(self._reading_seconds[~np.isnan(self.readings(place))], kind="stable")
        edges, times = np.r_[self._ends[0], taken, self._ends[1]], self._seconds[rows]
        gap = np.searchsorted(edges, times) - 1
        before, after = times - edges[gap], edges[gap + 1] - times
        seconds = before + after - self._step
        # A gap is at least half a step long, and its cells lie at least half a step from any reading.
        inside = np.minimum(np.minimum(before, after), seconds) >= self._step / 2
        rows, gap, seconds = rows[inside], gap[inside], seconds[inside]

        starts, ends = (np.flatnonzero(np.diff(gap, **{side: -1})) for side in ("prepend", "append"))
        filled = np.logical_or.reduceat(is_filled[rows], starts)
        return SensorGaps(rows, is_filled[rows], rows[starts], rows[ends], seconds[starts], filled)

    @functools.cached_property
    def by_sensor(self) -> pd.DataFrame:
        """The counts of `filled` and `empty` cells in gaps, and the `longest` and `longest_filled` gap."""

        def counts(gaps: SensorGaps) -> dict[str, object]:
            return {
                "filled": gaps.is_filled.sum(),
                "empty": (~gaps.is_filled).sum(),
                "longest": pd.Timedelta(seconds=gaps.seconds.max(initial=0)),
                "longest_filled": pd.Timedelta(seconds=gaps.seconds[gaps.filled].max(initial=0)),
            }

        names = self.value.columns.to_flat_index()
        return pd.DataFrame([counts(self[place]) for place in range(len(names))], names)
