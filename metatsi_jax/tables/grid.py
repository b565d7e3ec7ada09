"""A table's timestamps as positions on a regular grid of whole local days."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

HOUR = 3600
DAY = 86_400
WEEK = 7 * DAY
SUNDAY = 6
MOST_CELLS = 1_000_000_000
MOST_STEPS = 20_000_000

_MONTH = 2_629_746
_STEPS = np.array(
    [1, 2, 5, 10, 15, 20, 30]
    + [60 * minutes for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
    + [3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24)]
    + [WEEK, _MONTH, 3 * _MONTH, 12 * _MONTH]
)
_FIRST_MONDAY = pd.Timestamp("1970-01-05")


def clock_seconds(times: pd.DatetimeIndex) -> Float[np.ndarray, " rows"]:
    """Seconds on the local clock since a Monday's midnight. Rhythms follow this clock, not UTC."""
    return (
        times.tz_localize(None).to_numpy() - _FIRST_MONDAY.to_datetime64().astype("M8[s]")
    ) / np.timedelta64(1, "s")


@dataclasses.dataclass(frozen=True)
class Grid:
    """`days` times `slots` steps from `origin`, in clock seconds.

    Below one minute and above one day a "day" is only a block of steps, with no weekday.
    """

    origin: float
    step: int
    days: int

    @classmethod
    def covering(
        cls, seconds: Float[np.ndarray, " rows"], step: int, beyond: Sequence[float] | np.ndarray = ()
    ) -> "Grid":
        """The grid that lies on the rows' times, and also reaches the times `beyond`."""
        phase, seconds = _phase(seconds, step), np.r_[seconds, beyond]
        day = _slots(step) * step
        first, last = (np.floor((end - phase + step / 2) / day) for end in (seconds.min(), seconds.max()))
        return cls(first * day + phase, step, int(last - first) + 1)

    @property
    def slots(self) -> int:
        return _slots(self.step)

    @property
    def steps(self) -> int:
        return self.days * self.slots

    @property
    def has_calendar(self) -> bool:
        return self.slots * self.step == DAY

    def positions(self, seconds: Float[np.ndarray, " rows"]) -> Float[np.ndarray, " rows"]:
        return np.clip((seconds - self.origin) / self.step, 0, self.steps - 1)

    def cells(self, seconds: Float[np.ndarray, " rows"]) -> Int[np.ndarray, " rows"]:
        return np.floor(self.positions(seconds) + 0.5).astype(int)

    def weekdays(self, holidays: Iterable[float] = ()) -> Int[np.ndarray, " days"]:
        """Monday is 0. A day that holds one of the `holidays`, in clock seconds, counts as a Sunday."""
        if not self.has_calendar:
            return np.zeros(self.days, int)
        dates = int(np.floor((self.origin + self.step / 2) / DAY)) + np.arange(self.days)
        return np.where(np.isin(dates, np.array(list(holidays)) // DAY), SUNDAY, dates % 7)

    def place(
        self, seconds: Float[np.ndarray, " rows"], values: Float[np.ndarray, "rows n"]
    ) -> Float[np.ndarray, "n t"]:
        """The readings by cell, with NaN in the gaps. Readings that share a cell are averaged."""
        if self.steps > MOST_STEPS or self.steps * values.shape[1] > MOST_CELLS:
            first, last = (
                _FIRST_MONDAY + pd.to_timedelta(int(end), "s") for end in (seconds.min(), seconds.max())
            )
            raise ValueError(
                f"the times run from {first} to {last}, which makes {self.steps:,} steps of {self.step} s "
                f"for {values.shape[1]:,} sensors; the limits are {MOST_STEPS:,} steps and "
                f"{MOST_CELLS:,} cells. Look for a mistyped date, or split the table"
            )
        cells = self.cells(seconds)
        if not pd.Index(cells).is_unique:
            merged = pd.DataFrame(values, copy=False).groupby(cells).mean()
            cells, values = merged.index.to_numpy(), merged.to_numpy()
        table = np.full((values.shape[1], self.steps), np.nan)
        table[:, cells] = values.T
        return table


def cadence(seconds: Float[np.ndarray, " rows"], values: Float[np.ndarray, "rows n"]) -> int:
    """The coarsest usual step that the rows lie on or, if none, the sensors' shorter spacings."""
    order = np.argsort(seconds)
    rows = np.unique(seconds)
    sample = values.T[cadence_sample(values.shape[1])]
    spacings = np.concatenate([np.diff(seconds[order[~np.isnan(column[order])]]) for column in sample])
    spacings = spacings[spacings > 0] if spacings.any() else np.diff(rows)
    if not len(spacings):
        return 3600
    usual = np.quantile(spacings, 0.25)
    closest = min(np.quantile(np.diff(rows), 0.1), usual)
    on_lattice = _coarsest_lattice(rows, max(closest / 4, min(usual / 4, 60)), 1.3 * usual)
    return on_lattice or int(_STEPS[max(np.searchsorted(_STEPS, 1.1 * usual, "right") - 1, 0)])


def cadence_sample(sensors: int) -> slice:
    """The sensors whose spacings `cadence` looks at."""
    return slice(None, None, -(-sensors // 64))


def refined(step: int, seconds: Float[np.ndarray, " rows"]) -> int:
    """A step down to a twelfth of `step` that holds all these times, or else `step` itself."""
    return _coarsest_lattice(seconds, max(step / 12, min(step, 60)), step) or step


def _slots(step: int) -> int:
    return min(max(DAY // step, 1), 1440)


def _phase(seconds: Float[np.ndarray, " rows"], step: int) -> float:
    """The circular mean of the times within a step, in [-step / 2, step / 2)."""
    angle = np.angle(np.exp(2j * np.pi * (seconds % step) / step).mean())
    return (round(angle / (2 * np.pi) * step, 3) + step / 2) % step - step / 2


def _coarsest_lattice(seconds: Float[np.ndarray, " rows"], finest: float, coarsest: float) -> int | None:
    for step in _STEPS[(finest <= _STEPS) & (coarsest >= _STEPS)][::-1]:
        offsets = (seconds - _phase(seconds, step)) / step
        # A lattice of weeks or months must not swallow rows that are a day apart.
        slack = 0.2 if step > WEEK or step <= DAY else 0.05
        if np.mean(np.abs(offsets - offsets.round()) < slack) >= 0.98:
            return int(step)
    return None
