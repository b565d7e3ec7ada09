"""Readings that must not inform fills at other times, and gaps that follow the readings around them.

A reading is believed unless the sensor's own habits and its neighbours both contradict it. Either way, a
gap inside a constant run or an extreme event takes its values from that run or event.
"""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.tables import runs
from metatsi_jax.tables.neighbours import Neighbours
from metatsi_jax.tables.runs import Readings, Runs

_HABITUAL_RUN_HOURS = 24  # the model knows a sensor's shorter habits, such as its nights
_GAP_IN_UNUSUAL_RUN = 2.0  # a gap follows a run if it is at most this many times the run's shorter side
_GAP_IN_HABITUAL_RUN = 0.25
_CONTRADICTION = 0.5  # in the sensor's standard deviations, between a run and what neighbours suggest
_SUPPORT = 0.2  # the share of a wild departure that neighbours must suggest for it to be believed


class Fault(NamedTuple):
    """Readings of one sensor, from the step `first` to `last` inclusive."""

    sensor: int
    first: int
    last: int
    kind: str  # "dead" (a run of zeros), "frozen" (a run of another value) or "spike"

    @property
    def steps(self) -> slice:
        return slice(self.first, self.last + 1)


@dataclasses.dataclass(frozen=True)
class Screening:
    set_aside: list[Fault]
    followed: dict[int, Readings]  # by sensor: steps inside runs and events, and the values that they take

    @classmethod
    def of(
        cls, table: Float[np.ndarray, "n t"], step_hours: float, trusted: Iterable[int] = ()
    ) -> "Screening":
        """Turns the readings that are set aside into gaps, in place. `trusted` sensors are left alone."""
        doubted, followed = [], {}
        for sensor in sorted(set(range(len(table))) - set(trusted)):
            faults, inside = _by_habit(sensor, Readings.of(table[sensor]), step_hours)
            doubted += faults
            if inside is not None:
                followed[sensor] = inside
        set_aside = _contradicted(table, doubted)
        for fault in set_aside:
            table[fault.sensor, fault.steps] = np.nan
        return cls(set_aside, followed)


def screen(table: Float[np.ndarray, "n t"], step_hours: float) -> Int[np.ndarray, " n"]:
    """Makes gaps of the readings that are set aside, in place. Returns each sensor's stuck steps."""
    stuck = np.zeros(len(table), int)
    for fault in Screening.of(table, step_hours).set_aside:
        stuck[fault.sensor] += (fault.kind != "spike") * (fault.last - fault.first + 1)
    return stuck


def stuck_readings(table: Float[np.ndarray, "n t"], step_hours: float) -> Bool[np.ndarray, "n t"]:
    """Runs of one value that last for days, in a sensor that has no such habit. Neighbours have no say."""
    stuck = np.zeros(table.shape, bool)
    for sensor, readings in enumerate(map(Readings.of, table)):
        constant, unusual = runs.constant_runs(readings, step_hours)
        for fault in as_faults(
            sensor, readings, constant.where(runs.is_stuck(constant, unusual, readings, step_hours))
        ):
            stuck[sensor, fault.steps] = ~np.isnan(table[sensor, fault.steps])
    return stuck


def as_faults(sensor: int, readings: Readings, found: Runs, kind: str | None = None) -> list[Fault]:
    """Without a `kind`, the runs are constant ones."""
    steps, values = readings
    return [
        Fault(sensor, int(steps[first]), int(steps[last]), kind or ("frozen" if values[first] else "dead"))
        for first, last in zip(*found, strict=True)
    ]


def _by_habit(sensor: int, readings: Readings, step_hours: float) -> tuple[list[Fault], Readings | None]:
    """The runs that the sensor's habits contradict, and the steps that follow a run or an event."""
    faults, spans = [], []
    constant, unusual = runs.constant_runs(readings, step_hours)
    rest = readings
    if len(unusual):
        stuck = constant.where(runs.is_stuck(constant, unusual, readings, step_hours))
        faults += as_faults(sensor, readings, stuck)
        lasting = constant.where(~unusual & (constant.hours(readings, step_hours) >= _HABITUAL_RUN_HOURS))
        spans += _inside(readings, constant.where(unusual), _GAP_IN_UNUSUAL_RUN)
        spans += _inside(readings, lasting, _GAP_IN_HABITUAL_RUN)
        if faults:
            kept = ~stuck.covers(len(readings.steps))
            rest = Readings(readings.steps[kept], readings.values[kept])
    wild, abrupt = runs.wild_runs(rest.values)
    if len(abrupt):
        faults += as_faults(sensor, rest, wild.where(abrupt), "spike")
        # One wild value that repeats is an error code, not an event.
        varies = np.array(
            [np.ptp(rest.values[first : last + 1]) > 0 for first, last in zip(*wild, strict=True)]
        )
        spans += _inside(rest, wild.where(varies), _GAP_IN_UNUSUAL_RUN)
    if not spans:
        return faults, None
    steps = np.concatenate(spans)
    return faults, Readings(steps, np.interp(steps, *readings))


def _inside(readings: Readings, found: Runs, longest: float) -> list[Int[np.ndarray, " steps"]]:
    """Each run's steps, except gaps that are more than `longest` times the shorter of their two sides."""
    spans = []
    for first, last in zip(*found, strict=True):
        steps = readings.steps[first : last + 1]
        spacings = np.diff(steps)
        shorter_side = np.minimum(steps[:-1] - steps[0], steps[-1] - steps[1:]) + 1
        follows = np.append(np.repeat(spacings - 1 <= longest * shorter_side, spacings), True)
        follows[steps - steps[0]] = True
        spans.append(steps[0] + np.flatnonzero(follows))
    return spans


def _contradicted(table: Float[np.ndarray, "n t"], doubted: list[Fault]) -> list[Fault]:
    """A constant run needs neighbours that speak against it. A spike needs only none that speak for it."""
    if not doubted:
        return []
    sensors = np.unique([fault.sensor for fault in doubted])
    neighbours = Neighbours.of(table, [(fault.sensor, fault.steps) for fault in doubted], sensors)
    verdicts = {fault: is_supported(table, fault, neighbours[fault.sensor]) for fault in doubted}
    return [
        fault
        for fault, verdict in verdicts.items()
        if verdict is False or (verdict is None and fault.kind == "spike")
    ]


def is_supported(table: Float[np.ndarray, "n t"], fault: Fault, neighbours: Neighbours) -> bool | None:
    """Whether the neighbours suggest much the same readings. None if they have nothing to say."""
    read, others = table[fault.sensor, fault.steps], table[neighbours.sensors, fault.steps]
    if fault.kind == "spike":
        others = np.where(others == read, np.nan, others)  # the same wild value is an error code
    suggested = neighbours.suggested(others)
    both = ~np.isnan(suggested - read)
    if not both.any():
        return None
    read, suggested = read[both], suggested[both]
    if fault.kind == "spike":
        departure = read - neighbours.mean
        return bool(((suggested - neighbours.mean) * departure > _SUPPORT * departure**2).any())
    misses = np.clip(suggested, min(neighbours.lowest, read[0]), max(neighbours.highest, read[0])) - read
    return bool(np.sqrt(np.mean(misses**2)) <= _CONTRADICTION * neighbours.deviation)
