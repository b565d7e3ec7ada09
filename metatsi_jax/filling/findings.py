"""What a fill noticed about a table, and the warnings that say what it left empty."""

import dataclasses
import inspect
import warnings
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import pandas as pd

_MOST_NAMES = 5


class LeftEmptyWarning(UserWarning):
    """Some gaps were not filled, because nothing in the table says what they held."""


class Stretch(NamedTuple):
    """`cells` cells of one sensor, from `start` to `end` inclusive, and what is special about them."""

    sensor: Hashable
    start: pd.Timestamp
    end: pd.Timestamp
    reason: str
    cells: int

    @classmethod
    def of(cls, sensor: Hashable, times: pd.DatetimeIndex, reason: str) -> "Stretch":
        return cls(sensor, times.min(), times.max(), reason, len(times))


@dataclasses.dataclass(frozen=True)
class Findings:
    """What the fill noticed about the table.

    Attributes:
        cadence: The usual time between readings.
        empty_sensors: Sensors that have no readings. They stay empty.
        closed_times: Rows in hours that no sensor ever records. They stay empty.
        stuck_sensors: Sensors with a dead or frozen run in `set_aside`.
        kinds: The kind of each sensor that is not "plain", whether it was detected or given.
        detected: What was detected about a sensor, in words, such as "a meter's register".
        set_aside: Readings that come back unchanged but inform no fill at other times. The reason is
            "dead" (a run of zeros), "frozen" (a run of another value) or "spike".
        left_empty: Gaps that single sensors keep. The reason is "before first reading",
            "after last reading", "closed" (hours that the sensor never records) or "max_gap".
        closed: One column for each sensor with closed hours of its own, which is True in those rows.
    """

    cadence: pd.Timedelta
    empty_sensors: list[Hashable]
    closed_times: pd.DatetimeIndex
    stuck_sensors: list[Hashable]
    kinds: dict[Hashable, str] = dataclasses.field(default_factory=dict)
    detected: dict[Hashable, str] = dataclasses.field(default_factory=dict)
    set_aside: list[Stretch] = dataclasses.field(default_factory=list)
    left_empty: list[Stretch] = dataclasses.field(default_factory=list)
    closed: pd.DataFrame = dataclasses.field(default_factory=pd.DataFrame)

    def warn(self) -> None:
        """Warns of everything that stays empty without the caller having asked for that."""
        if self.empty_sensors:
            _warn(f"sensors with no readings stay empty: {_listed(self.empty_sensors)}")
        if count := len(self.closed_times):
            _warn(f"{count} rows in hours that no sensor ever records stay empty; `at=` asks for them")
        if names := self._sensors("closed"):
            _warn(f"hours that a sensor never records stay empty, unless `at=` asks: {_listed(names)}")
        if names := self._sensors("before first reading", "after last reading"):
            _warn(
                "gaps of more than 90 days before a sensor's first reading or after its last stay empty, "
                f"unless `extend=True`: {_listed(names)}"
            )

    def _sensors(self, *reasons: str) -> list[Hashable]:
        return list(dict.fromkeys(each.sensor for each in self.left_empty if each.reason in reasons))


def _listed(names: Sequence[Hashable]) -> str:
    others = len(names) - _MOST_NAMES
    return ", ".join(map(repr, names[:_MOST_NAMES])) + (f" and {others} more" if others > 0 else "")


def _warn(message: str) -> None:
    """Points at the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("metatsi_jax."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, LeftEmptyWarning, stacklevel=level)
