"""A table's timestamps as positions on a regular grid of whole local days."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

HOUR = 3600
DAY = 86_400
WEEK = 7 * DAY
MONTH = 2_629_746  # on average
YEAR = 12 * MONTH
FINEST_STEP = 0.001
SUNDAY = 6
MOST_SLOTS = 1440
MOST_CELLS = 1_000_000_000
MOST_STEPS = 20_000_000

_STEPS = np.array(
    [FINEST_STEP * count for count in (1, 2, 5, 10, 20, 50, 100, 200, 250, 500)]
    + [1, 2, 5, 10, 15, 20, 30]
    + [60 * minutes for minutes in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30)]
    + [HOUR * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24)]
    + [WEEK, MONTH, 3 * MONTH, YEAR]
)
_ON_A_LATTICE = 0.98  # the share of rows that a step must account for
_FIRST_MONDAY = pd.Timestamp("1970-01-05")


def clock_seconds(times: pd.DatetimeIndex) -> Float[np.ndarray, " rows"]:
    """Seconds on the local clock since a Monday's midnight. Rhythms follow this clock, not UTC."""
    clock = (times if times.tz is None else times.tz_localize(None)).to_numpy()
    return (clock - _FIRST_MONDAY.to_datetime64().astype("M8[s]")) / np.timedelta64(1, "s")


def elapsed_seconds(times: pd.DatetimeIndex) -> Float[np.ndarray, " rows"]:
    """Seconds that run straight through clock changes."""
    return clock_seconds(times if times.tz is None else times.tz_convert(None))


@dataclasses.dataclass(frozen=True)
class Grid:
    """`days` times `slots` steps from `origin`, in clock seconds.

    Below one minute and above one day a "day" is only a block of steps, with no weekday.
    """

    origin: float
    step: float
    days: int

    @classmethod
    def covering(
        cls, seconds: Float[np.ndarray, " rows"], step: float, beyond: Sequence[float] | np.ndarray = ()
    ) -> "Grid":
        """The grid that lies on the rows' times, and also reaches the times `beyond`.

        Where `step` neither divides a day nor lasts a week, the grid takes the next shorter usual step.
        """
        if 60 < step < WEEK and DAY % step:
            step = DAY / round(DAY / step) if _divides_day(step) else _usual_step(step)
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
        return self.step >= 60 and _divides_day(self.step)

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

    def recorded(
        self, seconds: Float[np.ndarray, " rows"], values: Float[np.ndarray, "rows n"]
    ) -> Bool[np.ndarray, " t"]:
        """Whether any sensor has a reading at each step."""
        recorded = np.zeros(self.steps, bool)
        recorded[self.cells(seconds[~np.isnan(values).all(1)])] = True
        return recorded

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
        table[:, as_slice(cells)] = values.T
        return table


def as_slice(cells: Int[np.ndarray, " rows"]) -> slice | Int[np.ndarray, " rows"]:
    """Consecutive cells as a slice, which indexes several times as fast."""
    return slice(cells[0], cells[-1] + 1) if (np.diff(cells) == 1).all() else cells


def cadence(seconds: Float[np.ndarray, " rows"], values: Float[np.ndarray, "rows n"]) -> float:
    """The seconds between regular rows. For others, a usual step that fits them or the sensors' spacings."""
    rows = np.unique(seconds)
    if len(rows) < 2:
        return HOUR
    between = np.diff(rows).round(6)
    regular = np.quantile(between, 0.25, method="lower")
    if not (0 < regular <= 4 * WEEK and _lies_on(between / regular, slack=1e-3)):
        regular = 0
    if regular >= 60:
        return _plain(regular)
    order = np.argsort(seconds)
    sample = values.T[cadence_sample(values.shape[1])]
    spacings = np.concatenate([np.diff(seconds[order[~np.isnan(column[order])]]) for column in sample])
    usual = np.quantile(spacings[spacings > 0] if spacings.any() else between, 0.25)
    if 1.1 * usual < FINEST_STEP:
        raise ValueError("the readings are less than a millisecond apart; average them over longer steps")
    finest = max(min(np.quantile(between, 0.1), usual) / 4, min(usual / 4, 60))
    if regular >= finest:
        return _plain(regular)
    return _coarsest_lattice(rows, finest, 1.3 * usual) or _usual_step(1.1 * usual)


def cadence_sample(sensors: int) -> slice:
    """The sensors whose spacings `cadence` looks at."""
    return slice(None, None, -(-sensors // 64))


def refined(step: float, seconds: Float[np.ndarray, " rows"]) -> float:
    """A step down to a twelfth of `step` that holds all these times, or else `step` itself."""
    if _lies_on((seconds - _phase(seconds, step)) / step, slack=0.05):
        return step
    return _coarsest_lattice(seconds, max(step / 12, min(step, 60)), step) or step


def _plain(seconds: float) -> float:
    return int(seconds) if seconds % 1 == 0 else float(seconds)


def _usual_step(longest: float) -> float:
    return _plain(_STEPS[max(int(np.searchsorted(_STEPS, longest, "right")) - 1, 0)])


def _divides_day(step: float) -> bool:
    return abs(round(DAY / step) * step - DAY) < 0.01


def _slots(step: float) -> int:
    return min(max(round(DAY / step), 1), MOST_SLOTS)


def _phase(seconds: Float[np.ndarray, " rows"], step: float) -> float:
    """The circular mean of the times within a step, in [-step / 2, step / 2)."""
    within = seconds % step
    if np.ptp(within):
        angle = np.angle(np.exp(2j * np.pi * within / step).mean())
        within = [round(angle / (2 * np.pi) * step, 3 if step >= 1 else 6)]
    return (within[0] + step / 2) % step - step / 2


def _lies_on(steps: Float[np.ndarray, " rows"], slack: float) -> bool:
    return np.mean(np.abs(steps - steps.round()) < slack) >= _ON_A_LATTICE


def _coarsest_lattice(seconds: Float[np.ndarray, " rows"], finest: float, coarsest: float) -> float | None:
    for step in _STEPS[(finest <= _STEPS) & (coarsest >= _STEPS)][::-1]:
        # A lattice of weeks must not swallow rows that are a day apart.
        if _lies_on((seconds - _phase(seconds, step)) / step, slack=0.05 if step == WEEK else 0.2):
            return _plain(step)
    return None
