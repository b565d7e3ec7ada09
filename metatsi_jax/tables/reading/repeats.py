"""Merges rows, within and across files, that give the same sensor and time.

Frames here are indexed by (time, second), where `second` marks the second run of a doubled hour.
"""

import collections
from collections.abc import Callable

import numpy as np
import pandas as pd

from metatsi_jax.tables.reading import limits
from metatsi_jax.tables.reading.clock_changes import with_offsets
from metatsi_jax.tables.reading.hints import Hints
from metatsi_jax.tables.reading.source import Findings


def from_rows(
    times: pd.DatetimeIndex,
    is_second: np.ndarray,
    values: np.ndarray,
    sensors: list[str],
    hints: Hints,
    findings: Findings,
) -> pd.DataFrame:
    """From a matrix with a row for each of `times`."""
    index = pd.MultiIndex.from_arrays([times, is_second])
    return _merged(pd.DataFrame(values, index, sensors, copy=False), hints, findings)


def from_cells(
    times: pd.DatetimeIndex,
    is_second: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    sensors: list[str],
    hints: Hints,
    findings: Findings,
) -> pd.DataFrame:
    """From single readings, each of the sensor `sensors[code]`."""
    instants, distinct = pd.factorize(times)
    rows, keys = pd.factorize(2 * instants + is_second)
    limits.check_cells(len(keys), len(sensors), "Round the times, or keep fewer sensors with only=.")
    index = pd.MultiIndex.from_arrays([distinct[keys // 2], keys % 2 == 1])

    def place(cell: int, _: str) -> tuple[pd.Timestamp, str]:
        return index[cell // len(sensors)][0], sensors[cell % len(sensors)]

    cells = _merged(pd.DataFrame({"value": values}, rows * len(sensors) + codes), hints, findings, place)
    matrix = np.full(len(index) * len(sensors), np.nan)
    matrix[cells.index] = cells["value"]
    return pd.DataFrame(matrix.reshape(len(index), len(sensors)), index, sensors, copy=False)


def combined(frames: list[pd.DataFrame], hints: Hints, findings: Findings) -> pd.DataFrame:
    """One frame from several files, split by period, by sensor or both."""
    if len(frames) == 1:
        return frames[0]
    by_sensors = collections.defaultdict(list)
    for frame in _in_one_zone(frames, findings):
        by_sensors[tuple(frame.columns)].append(frame)
    sensors = {sensor for group in by_sensors for sensor in group}

    def stacked(parts: list[pd.DataFrame]) -> pd.DataFrame:
        limits.check_cells(sum(map(len, parts)), len({sensor for part in parts for sensor in part.columns}))
        return _merged(pd.concat(parts), hints, findings)

    groups = [stacked(parts) for parts in by_sensors.values()]
    if sum(map(len, by_sensors)) > len(sensors):
        return stacked(groups)
    index = groups[0].index.append([group.index for group in groups[1:]]).unique()
    limits.check_cells(len(index), len(sensors))
    return pd.concat([group.reindex(index) for group in groups], axis=1)


def _in_one_zone(frames: list[pd.DataFrame], findings: Findings) -> list[pd.DataFrame]:
    times = [frame.index.get_level_values(0) for frame in frames]
    zones = {index.tz for index in times}
    if len(zones) == 1:
        return frames
    if None in zones:
        raise ValueError("some files give their times a UTC offset and others do not.")
    clock = pd.DatetimeIndex(np.concatenate([index.tz_localize(None) for index in times]))
    utc = pd.DatetimeIndex(np.concatenate([index.tz_convert(None) for index in times]))
    zone = with_offsets(clock, clock - utc, findings).tz
    return [frame.tz_convert(zone, level=0) for frame in frames]


def _merged(
    frame: pd.DataFrame,
    hints: Hints,
    findings: Findings,
    place: Callable[..., tuple[pd.Timestamp, str]] = lambda key, sensor: (key[0], sensor),
) -> pd.DataFrame:
    """One row for each key of the index. `place` gives the time and sensor of a key and column."""
    is_repeated = frame.index.duplicated(keep=False)
    if not is_repeated.any():
        return frame
    groups = frame[is_repeated].groupby(level=list(range(frame.index.nlevels)), sort=False)
    lowest, highest = groups.min(), groups.max()
    conflicts = np.argwhere((lowest < highest).to_numpy())
    if len(conflicts) and hints.duplicates is None:
        row, column = conflicts[0]
        time, sensor = place(lowest.index[row], lowest.columns[column])
        raise ValueError(
            f"sensor {sensor!r} has conflicting readings at the duplicate time {time}: "
            f"{lowest.iat[row, column]:g} and {highest.iat[row, column]:g} (conflicts in all: "
            f"{len(conflicts):,}). If a column tells such rows apart, add it to sensor= or time=; "
            "otherwise pass duplicates='first', 'last', 'mean' or 'sum'."
        )
    if hints.duplicates == "sum":
        kept = groups.sum(min_count=1)
    else:
        kept = lowest.mask(lowest < highest, groups.agg(hints.duplicates or "first"))
    findings.merged_rows += int(is_repeated.sum()) - len(kept)
    return pd.concat([frame[~is_repeated], kept])
