"""Proposes faults, hides them, and keeps those that the model's fill of them contradicts."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import ndtri
from tqdm.auto import tqdm

from metatsi_jax.faults import candidates, shifts
from metatsi_jax.filling.gridded import GriddedTable
from metatsi_jax.models.interface import Request
from metatsi_jax.tables.grid import HOUR
from metatsi_jax.tables.neighbours import Neighbours
from metatsi_jax.tables.screening import Fault, is_supported

REQUEST = Request("mean", (0.05, 0.95))
# The lowest score of each kind of fault. The launcher `experiments.suspects` measures what they find.
THRESHOLDS = {"spike": 12.0, "dead": 2.0, "frozen": 1.0, "shift": 2.0, "drift": 1.5}

_SMALLEST_DEVIATION = 0.02  # of the model's fill, in the sensor's own standard deviations
_WITNESSES = 2  # other sensors that saw the same, beyond those that chance gives
_WITNESS_SHARE = 0.2  # of a fault's size, that such a sensor must show


class Evidence(NamedTuple):
    """A proposed fault beside the model's fill of it."""

    fault: Fault
    value: float  # the mean reading
    expected: float  # the mean fill
    score: float  # how far the readings are from the fills, in the fills' standard deviations
    size: float  # how far `value` is from `expected`, in the sensor's own standard deviations


def proposed(
    gridded: GriddedTable, levelled: set[int], progress: bool
) -> tuple[list[Fault], dict[int, Neighbours]]:
    """The runs worth testing, and the sensors' neighbours. Only `levelled` sensors can spike or shift.

    Spikes and constant runs become gaps of the gridded table.
    """
    table, types = gridded.city.values, candidates.day_types(gridded.city.weekday)
    sensors, faults = gridded.sensors_with_readings, []
    for sensor in tqdm(sensors, "checking", leave=False, disable=None if progress else True):
        series = table[sensor].copy()
        constant = candidates.constant_runs(
            sensor, series.reshape(len(types), -1), types, gridded.grid.step / HOUR
        )
        for fault in constant:
            series[fault.steps] = np.nan
        faults += constant
        faults += (
            candidates.spikes(sensor, series.reshape(len(types), -1), types) if sensor in levelled else []
        )
    neighbours = Neighbours.of(table, [(fault.sensor, fault.steps) for fault in faults], sensors)
    faults = [fault for fault in faults if not is_supported(table, fault, neighbours[fault.sensor])]
    for fault in faults:
        table[fault.sensor, fault.steps] = np.nan
    for sensor in levelled.intersection(sensors):
        faults += shifts.shifts(sensor, table, neighbours[sensor], types)
    return [*gridded.screening.set_aside, *faults], neighbours


def weighed(
    fault: Fault, read: Float[np.ndarray, " k"], layers: Float[np.ndarray, "3 k"], usual: Neighbours
) -> Evidence:
    """`layers` answer the `REQUEST` for the fault's k readings."""
    fill, lower, upper = layers
    side = np.where(read > fill, upper - fill, fill - lower)
    deviation = np.maximum(
        np.maximum(side, (upper - lower) / 4) / ndtri(0.95), _SMALLEST_DEVIATION * usual.deviation
    )
    misses = (read - fill) / np.maximum(deviation, 1e-12 * np.abs(read) + 1e-300)
    if fault.kind == "spike":
        score = np.abs(misses).max()
    elif fault.kind in ("dead", "frozen"):
        score = np.quantile(np.abs(misses), 0.75)  # a dead counter is right at night
    else:
        is_large = abs(shifts.departure(read.mean(), fill.mean(), usual)) > shifts.SMALLEST_SHIFT / 2
        score = is_large * abs((read - fill).sum()) / deviation.sum()
    return Evidence(
        fault,
        read.mean(),
        fill.mean(),
        float(score),
        abs(read.mean() - fill.mean()) / (usual.deviation + 1e-300),
    )


def confirmed(found: list[Evidence], steps: int) -> Iterator[Evidence]:
    """The faults that score high enough, except for peaks and shifts that several sensors saw at once."""
    sensor, first, last = np.array([each.fault[:3] for each in found]).reshape(-1, 3).T
    value, expected, size = (
        np.array([(each.value, each.expected, each.size) for each in found]).reshape(-1, 3).T
    )
    is_level = np.array([each.fault.kind not in ("dead", "frozen") for each in found], bool)
    length, is_high = last - first + 1, value > expected
    for place, each in enumerate(found):
        if not each.score >= THRESHOLDS[each.fault.kind]:
            continue
        # Equal values are an error code, not an event.
        alike = is_level & (is_high == is_high[place]) & (sensor != sensor[place]) & (value != each.value)
        alike &= size > _WITNESS_SHARE * each.size
        slack = max(length[place] / 4, 2)
        witnesses = alike & (np.abs(first - first[place]) <= slack) & (np.abs(last - last[place]) <= slack)
        by_chance = alike.sum() * (2 * slack + 1) / steps if each.fault.kind == "spike" else 0
        if not is_level[place] or len(set(sensor[witnesses])) < _WITNESSES + int(2 * by_chance):
            yield each
