"""Cities as batches of `Readings`, for MetaTSI and the other models of time."""

import dataclasses
import functools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.readings import Readings
from metatsi_jax.tables.tiles import padded, stack


def step_times(city: City, clock_days: int = 0) -> Float[np.ndarray, " t"]:
    """Each step's time in [0, 1]: along the table, or round `clock_days` days that start on a Monday."""
    steps = city.values.shape[1]
    if not clock_days:
        return np.linspace(0, 1, steps)
    days = city.weekday if clock_days == 7 else city.weekday[0] + np.arange(city.days)
    return (days[:, None] + (np.arange(city.slots) + 0.5) / city.slots).ravel() / clock_days % 1


def pack(
    times: Float[np.ndarray, " r"],
    values: Float[np.ndarray, "n r"],
    queries: Float[np.ndarray, " q"],
    shape: tuple[int, int, int] | None = None,
) -> Readings:
    """Readings at any times, with NaN in the gaps, padded to (sensors, readings, queries)."""
    lag = np.median(np.abs(np.diff(times))) if len(times) > 1 else 1
    positions = np.linspace(0, 1, len(values))
    recorded = ~np.isnan(values).all(0)
    sensors, length, answers = shape or (len(values), max(recorded.sum(), 1), len(queries))
    table = padded(values.T[recorded], (length, sensors))
    parts = (
        padded(times[recorded], (length,), 0),
        np.nan_to_num(table),
        ~np.isnan(table),
        padded(queries, (answers,), 0),
        lag,
        padded(positions, (sensors,), 0),
    )
    return Readings(*(np.asarray(part, np.float32) for part in parts))  # type: ignore[arg-type]


def episode(
    times: Float[np.ndarray, " t"],
    seen: Float[np.ndarray, "n t"],
    truth: Float[np.ndarray, "n t"],
    shape: tuple[int, int],
) -> Episodes:
    """One task, padded to (sensors, steps): adapt to `seen`, and be scored wherever `truth` is not NaN."""
    asked = ~np.isnan(truth).all(0)
    readings = pack(times, seen, times[asked], (*shape, shape[1]))
    targets = padded(truth.T[asked], shape[::-1])
    weights = ~np.isnan(targets) * readings.observed.max(0)
    return Episodes(readings, np.nan_to_num(targets).astype(np.float32), weights)


def standardised(city: City) -> City:
    """One mean and one deviation for the whole city, as in the paper's metrics."""
    return city.with_values((city.values - np.nanmean(city.values)) / (np.nanstd(city.values) or 1))


@dataclasses.dataclass(frozen=True)
class InstanceEpisodes:
    """Algorithm 1, line 2: a batch of the cities' series or, for a 2D model, of their whole tables.

    With nothing `held_out` the outer loss reuses the inner loop's readings, as in the paper.
    """

    cities: Sequence[City]
    clock_days: int = 0
    whole_tables: bool = False
    held_out: float = 0.0

    def __post_init__(self) -> None:
        if not any((~np.isnan(city.values)).any() for city in self.cities):
            raise ValueError("the training tables have no readings")

    @functools.cached_property
    def _instances(self) -> tuple[list[tuple[np.ndarray, np.ndarray]], tuple[int, int]]:
        instances = []
        for city in self.cities:
            times = step_times(city, self.clock_days)
            blocks = [city.values] if self.whole_tables else city.values[:, None]
            instances += [(times, block) for block in blocks if not np.isnan(block).all()]
        sizes = [(len(block), (~np.isnan(block).all(0)).sum()) for _, block in instances]
        return instances, tuple(np.max(sizes, 0))

    def __call__(self, rng: np.random.Generator, size: int) -> Episodes:
        instances, shape = self._instances
        batch = []
        for chosen in rng.choice(len(instances), size, replace=size > len(instances)):
            times, seen = instances[chosen]
            truth = seen
            if self.held_out:
                hidden = rng.random(seen.shape) < self.held_out
                seen, truth = np.where(hidden, np.nan, seen), np.where(hidden, seen, np.nan)
            task = episode(times, seen, truth, shape)
            batch.append(task._replace(inputs=task.inputs._replace(instance=np.int32(chosen))))
        return stack(batch)
