"""`evaluate`: hides readings, fills them, and scores the fills beside two simple methods."""

import dataclasses
import functools
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from jaxtyping import Bool

from metatsi_jax.evaluation.mock_gaps import MockGaps
from metatsi_jax.filling import arguments, rows
from metatsi_jax.filling.api import LeftEmptyWarning, estimate
from metatsi_jax.filling.arguments import Bounds, Duration, Holidays
from metatsi_jax.filling.gridded import GriddedTable
from metatsi_jax.filling.preparing import sensor_blocks
from metatsi_jax.filling.weights import ModelChoice, resolve
from metatsi_jax.models.baselines.simple import daily_profile, linear_interpolation
from metatsi_jax.tables.grid import clock_seconds

METHODS = ("model", "linear", "daily_profile")
_PEAK_QUANTILE = 0.95
_MOST_ROUNDS = 5
_CELLS_IN_ALL_ROUNDS = 500_000
_FEWEST_HIDDEN = 10


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """A back-test's result.

    `hidden` has a row for each hidden reading: its `round`, `sensor`, `row`, `time`, the `gap` that it lay
    in, the `reading`, whether that is a `peak` (in its sensor's top 5%), the fill of each of the
    `METHODS`, and the model's `lower` and `upper` ends.
    """

    hidden: pd.DataFrame
    level: float
    own_gaps: bool  # False if the table had no gaps to copy

    @functools.cached_property
    def overall(self) -> pd.DataFrame:
        """The scores of each method. Errors are in the table's units; biases and coverage are shares."""
        return self.scores(np.zeros(len(self.hidden), bool)).droplevel(0)

    @functools.cached_property
    def by_sensor(self) -> pd.DataFrame:
        return self.scores(self.hidden["sensor"])

    def scores(self, groups: pd.Series | np.ndarray) -> pd.DataFrame:
        """The scores by group and method, for any grouping of `hidden`."""
        reading, peak = self.hidden["reading"], self.hidden["peak"]

        def mean(values: pd.Series) -> pd.Series:
            return values.groupby(groups, observed=True).mean()

        size, peak_size = (mean(part.abs()).replace(0, np.nan) for part in (reading, reading * peak))
        scores = {}
        for method in METHODS:
            miss = self.hidden[method] - reading
            scores[method] = pd.DataFrame(
                {
                    "hidden": miss.groupby(groups, observed=True).size(),
                    "mae": mean(miss.abs()),
                    "rmse": np.sqrt(mean(miss**2)),
                    "total_bias": mean(miss) / size,
                    "peak_bias": mean(miss * peak) / peak_size,
                }
            )
        scores["model"]["coverage"] = mean(reading.between(self.hidden["lower"], self.hidden["upper"]))
        table = pd.concat(scores, names=["method"]).swaplevel()
        return table.iloc[np.arange(len(table)).reshape(len(METHODS), -1).T.ravel()]


def evaluate(
    table: pd.DataFrame | pd.Series,
    level: float = 0.9,
    *,
    model: ModelChoice = "city",
    max_gap: Duration = None,
    bounds: Bounds = None,
    holidays: Holidays = None,
    statistic: str = "mean",
    rounds: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Evaluation:
    """Measures `estimate` on this table, by hiding readings in the shape of its own gaps.

    Each of the `rounds` hides about a tenth of the readings. The default is five, or fewer for a large
    table. Stuck and wild readings are not scored. The other keywords are those of `impute`.
    """
    frame, trained = arguments.as_frame(table), resolve(model)
    if rounds is None:
        rounds = int(np.clip(_CELLS_IN_ALL_ROUNDS // max(frame.size, 1), 1, _MOST_ROUNDS))
    if rounds < 1:
        raise ValueError(f"`rounds` is at least 1, not {rounds}")
    trial = _Trial(frame, holidays, max_gap)
    results = []
    for number, hidden in enumerate(trial.masks(np.random.default_rng(seed), rounds)):
        if not hidden.any():
            continue
        masked = frame.mask(hidden)
        with warnings.catch_warnings(action="ignore", category=LeftEmptyWarning):
            answer = estimate(
                masked,
                level,
                model=trained,
                bounds=bounds,
                holidays=holidays,
                statistic=statistic,
                progress=progress,
            )
        sensor, row = np.nonzero(hidden.T)
        layers = {"model": answer.value, "lower": answer.lower, "upper": answer.upper}
        fills = {name: arguments.readings(layer)[row, sensor] for name, layer in layers.items()}
        del answer, layers
        names = pd.Categorical.from_codes(sensor, frame.columns.to_flat_index())
        keys = pd.DataFrame({"round": number, "sensor": names, "row": row, "time": frame.index[row]})
        results.append(keys.join(trial.references(masked, hidden)).assign(**fills).dropna())
    if sum(map(len, results)) < _FEWEST_HIDDEN:
        raise ValueError("the table has too few readings to hide some and score their fills")
    return Evaluation(pd.concat(results, ignore_index=True), level, trial.gaps.is_own)


class _Trial:
    """The table on its grid, where gaps have lengths and the simple methods work."""

    def __init__(self, frame: pd.DataFrame, holidays: Holidays, max_gap: Duration) -> None:
        self.index, self.values = frame.index, arguments.readings(frame)
        if np.isnan(self.values).all():
            raise ValueError("the table has no readings")
        gridded = GriddedTable.of(
            self.index, self.values, None, arguments.holiday_seconds(holidays, self.index)
        )
        self.grid, self.weekday, self.seconds = gridded.grid, gridded.city.weekday, clock_seconds(self.index)
        self.cells, self.usable = self.grid.cells(self.seconds), ~np.isnan(gridded.city.values)
        self.tested = np.ix_(gridded.sensors_with_readings, np.flatnonzero(gridded.active))
        open_steps = int(gridded.active.reshape(self.grid.days, -1).sum(1).max())
        longest = arguments.gap_seconds(max_gap) / self.grid.step
        self.gaps = MockGaps(self.usable[self.tested], open_steps, longest)

    def masks(self, rng: np.random.Generator, rounds: int) -> Iterator[Bool[np.ndarray, "rows n"]]:
        for drawn in self.gaps.draw(rng, rounds):
            hidden = np.zeros_like(self.usable)
            hidden[self.tested] = drawn
            yield hidden[:, self.cells].T & ~np.isnan(self.values)

    def references(self, masked: pd.DataFrame, hidden: Bool[np.ndarray, "rows n"]) -> pd.DataFrame:
        """What each hidden reading's fill is compared with, sensor by sensor."""
        seen, parts = arguments.readings(masked), []
        for block in sensor_blocks(seen.shape[1]):
            sensor, row = np.nonzero(hidden[:, block].T)
            placed = np.where(self.usable[block], self.grid.place(self.seconds, seen[:, block]), np.nan)
            lengths = rows.gap_lengths(self.index, seen[:, block], self.index, self.grid.step)
            truth = self.values[:, block]
            peaks = pd.DataFrame(truth).quantile(_PEAK_QUANTILE).to_numpy()
            columns = {
                "gap": pd.to_timedelta(lengths[sensor, row], "s"),
                "reading": truth[row, sensor],
                "peak": truth[row, sensor] >= peaks[sensor],
                "linear": linear_interpolation(placed)[sensor, self.cells[row]],
                "daily_profile": daily_profile(placed, self.weekday)[sensor, self.cells[row]],
            }
            parts.append(pd.DataFrame(columns))
        return pd.concat(parts, ignore_index=True)
