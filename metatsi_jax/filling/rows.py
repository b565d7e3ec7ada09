"""From answers on the grid back to the rows that were asked for."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling.gridded import GriddedTable
from metatsi_jax.tables.grid import as_slice

Layers = Float[np.ndarray, "layers k rows"]

_READINGS_FOR_A_RANGE = 20
_SENSORS_AT_ONCE = 64
_ON_A_STEP = 1e-3  # a time that is nearer to a step than this share of one lies on it


def readings_at(
    index: pd.DatetimeIndex, values: Float[np.ndarray, "rows n"], times: pd.DatetimeIndex
) -> Float[np.ndarray, "times n"]:
    """The readings taken at exactly these times. A repeated time pairs with its repeats in order."""

    def numbered(stamps: pd.DatetimeIndex) -> pd.MultiIndex:
        return pd.MultiIndex.from_arrays([stamps.as_unit("us"), pd.Series(stamps).groupby(stamps).cumcount()])

    table = pd.DataFrame(values, index, copy=False)
    if index.is_unique:
        return table.reindex(times).to_numpy()
    paired = table.set_axis(numbered(index)).reindex(numbered(times)).to_numpy()
    once = ~times.duplicated(keep=False)[:, None] & np.isnan(paired)
    return np.where(once, table.groupby(level=0).first().reindex(times), paired)


def settled(
    gridded: GriddedTable,
    channels: Int[np.ndarray, " k"],
    answers: Float[np.ndarray, "layers k t"],
    wanted: Bool[np.ndarray, "k t"],
    nights: dict[int, Bool[np.ndarray, " t"]],
) -> Float[np.ndarray, "layers k t"]:
    """The model's answers on the grid, overruled in place where the readings themselves settle the matter."""
    blackout = np.flatnonzero(~gridded.recorded & gridded.active)
    for layers, channel, is_wanted in zip(answers.swapaxes(0, 1), channels, wanted, strict=True):
        readings = gridded.city.values[channel]
        if len(blackout):
            layers[0, blackout] = _within_reach(layers[0, blackout], readings)
        if channel in nights:
            layers[:, nights[channel]] = 0
        if followed := gridded.screening.followed.get(channel):
            layers[:, followed.steps] = followed.values
        np.copyto(layers[0], readings, where=~np.isnan(readings))
        np.copyto(layers, readings, where=~is_wanted)
        if gridded.cadence_change and gridded.cadence_change.is_sum[channel]:
            layers *= gridded.cadence_change.lengths
    return answers


def sample(
    gridded: GriddedTable, answers: Float[np.ndarray, "layers k t"], seconds: Float[np.ndarray, " rows"]
) -> Layers:
    """The answers at these clock times, on a straight line between the grid's steps."""
    nearest, other, share = _steps_around(gridded, seconds)
    result = answers[..., as_slice(nearest)]
    return result + share * (answers[..., other] - result) if share.any() else result


def steps_read(
    gridded: GriddedTable, cells: Bool[np.ndarray, "n rows"], seconds: Float[np.ndarray, " rows"]
) -> Bool[np.ndarray, "n t"]:
    """The steps of the grid that `sample` reads in order to answer for these cells."""
    nearest, other, share = _steps_around(gridded, seconds)
    read = np.zeros((len(cells), gridded.grid.steps), bool)
    for sensor in np.flatnonzero(cells.any(1)):
        for steps in (nearest, other) if share.any() else (nearest,):
            read[sensor, steps[cells[sensor]]] = True
    return read


def _steps_around(gridded: GriddedTable, seconds: Float[np.ndarray, " rows"]) -> tuple[np.ndarray, ...]:
    """Each time's nearest step, the step on its other side, and the weight of that other one."""
    places, nearest = gridded.grid.positions(seconds), gridded.grid.cells(seconds)
    other = nearest + np.sign(places - nearest).astype(int)
    share = np.abs(places - nearest)
    share *= gridded.active[other] & (share > _ON_A_STEP)
    return nearest, np.where(share > 0, other, nearest), share


def _within_reach(fills: Float[np.ndarray, " steps"], readings: Float[np.ndarray, " t"]) -> np.ndarray:
    """While no sensor records, nothing can show that one went far outside its known range."""
    if np.count_nonzero(~np.isnan(readings)) < _READINGS_FOR_A_RANGE:
        return fills
    low, high = np.fmin.reduce(readings), np.fmax.reduce(readings)
    return np.clip(fills, low - (high - low) / 2, high + (high - low) / 2)


def as_interval(
    layers: Float[np.ndarray, "3 k rows"],
    readings: Float[np.ndarray, "k t"],
    limits: Float[np.ndarray, "2 k"],
) -> None:
    """Makes two quantiles an interval's ends, in place: around the fill, and whole numbers for counts."""
    for (value, lower, upper), own, (lowest, highest) in zip(
        layers.swapaxes(0, 1), readings, limits.T, strict=True
    ):
        if not (np.abs(own - own.round()) > 0).any():
            lower[:], upper[:] = np.clip([lower.round(), upper.round()], lowest, highest)
        np.minimum(lower, value, out=lower)
        np.maximum(upper, value, out=upper)


def sensor_blocks(sensors: int) -> list[slice]:
    """Slices that keep temporary arrays small."""
    return [slice(first, first + _SENSORS_AT_ONCE) for first in range(0, sensors, _SENSORS_AT_ONCE)]


def gap_lengths(
    index: pd.DatetimeIndex, values: Float[np.ndarray, "rows k"], times: pd.DatetimeIndex, cadence: float
) -> Float[np.ndarray, "k times"]:
    """The seconds missing around each time: from the reading before to the one after, less one step."""
    taken, wanted = ((each - index[0]).total_seconds().to_numpy() for each in (index, times))
    ends = min(taken.min(), wanted.min()) - cadence, max(taken.max(), wanted.max()) + cadence
    lengths = np.empty((values.shape[1], len(times)))
    for sensor, column in enumerate(values.T):
        edges = np.r_[ends[0], np.sort(taken[~np.isnan(column)]), ends[1]]
        lengths[sensor] = np.diff(edges)[np.searchsorted(edges, wanted) - 1] - cadence
    return lengths
