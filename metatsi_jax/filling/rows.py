"""From answers on the grid back to the rows that were asked for."""

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from metatsi_jax.filling.gridded import GriddedTable
from metatsi_jax.models.interface import Request

Layers = Float[np.ndarray, "layers k rows"]

_READINGS_FOR_A_RANGE = 20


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


def sample(
    gridded: GriddedTable,
    sensors: Int[np.ndarray, " k"],
    answers: Float[np.ndarray, "layers k t"],
    seconds: np.ndarray,
) -> Layers:
    """The answers at these clock times: a straight line between grid steps, through their readings."""
    readings = gridded.city.values[sensors]
    answers[0][:, ~gridded.recorded] = _within_reach(answers[0][:, ~gridded.recorded], readings)
    np.copyto(answers[0], readings, where=~np.isnan(readings))
    nearest, other, share = _steps_around(gridded, seconds)
    result = answers[..., nearest]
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
    share = np.abs(places - nearest) * gridded.active[other]
    return nearest, np.where(share > 0, other, nearest), share


def _within_reach(
    fills: Float[np.ndarray, "k steps"], readings: Float[np.ndarray, "k t"]
) -> Float[np.ndarray, "k steps"]:
    """While no sensor records, nothing can show that one went far outside its known range."""
    low, high = np.fmin.reduce(readings, 1)[:, None], np.fmax.reduce(readings, 1)[:, None]
    known = (~np.isnan(readings)).sum(1, keepdims=True) >= _READINGS_FOR_A_RANGE
    reach = np.where(known, (high - low) / 2, np.inf)
    return np.clip(fills, low - reach, high + reach)


def bounded(
    layers: Layers, request: Request, readings: Float[np.ndarray, "k t"], limits: Float[np.ndarray, "2 k"]
) -> Layers:
    """Keeps the fill inside its interval, both inside the limits, and counts above zero."""
    if len(layers) > 1:
        # A count's quantiles are whole numbers.
        counts = (np.isnan(readings) | (readings == readings.round())).all(1)
        layers[1:, counts] = layers[1:, counts].round()
    if len(request.quantiles) == 2:
        layers[1], layers[2] = np.minimum(layers[1], layers[0]), np.maximum(layers[2], layers[0])
    floor = np.where(np.fmin.reduce(readings, 1) >= 0, 0, -np.inf)
    return np.clip(layers, np.maximum(limits[0], floor)[:, None], limits[1][:, None], out=layers)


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
