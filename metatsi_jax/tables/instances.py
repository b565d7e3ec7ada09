"""Cities as batches of `Readings`, for MetaTSI and the other models of time."""

import dataclasses
import functools
from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import Float

from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.readings import Readings, check_range
from metatsi_jax.tables.tiles import padded, stack


def step_times(city: City, clock_days: int = 0) -> Float[np.ndarray, " t"]:
    """Each step's time in [0, 1].

    Args:
        city: The table.
        clock_days: 0 scales the whole table to [0, 1]. Otherwise time wraps round this many days,
            starting on a Monday.
    """
    steps = city.values.shape[1]
    if not clock_days:
        return np.linspace(0, 1, steps)
    days = city.weekday if clock_days == 7 else city.weekday[0] + np.arange(city.days)
    return (days[:, None] + (np.arange(city.slots) + 0.5) / city.slots).ravel() / clock_days % 1


def step_days(city: City) -> Float[np.ndarray, " t"]:
    """The days from the table's first midnight to the middle of each step."""
    return (np.arange(city.values.shape[1]) + 0.5) / city.slots


def pack(
    times: Float[np.ndarray, " r"],
    values: Float[np.ndarray, "n r"],
    queries: Float[np.ndarray, " q"],
    shape: tuple[int, int, int] | None = None,
    days: tuple[Float[np.ndarray, " r"], Float[np.ndarray, " q"]] | None = None,
) -> Readings:
    """One instance, as MetaTSI and the other models of time take it.

    Args:
        times: When the readings were taken, scaled to [0, 1], in any order and at any spacing.
        values: One row per sensor, with NaN in the gaps.
        queries: The times to answer at, in [0, 1].
        shape: The numbers of sensors, readings and queries to pad to, so that instances can share a batch.
        days: For `times` and `queries` that wrap round a clock, the days since the first midnight.
    """
    check_range(times, "times")
    check_range(queries, "queries")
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
    days = days and (padded(days[0][recorded], (length,), 0), padded(days[1], (answers,), 0))
    return Readings(*jax.tree.map(lambda part: np.asarray(part, np.float32), (*parts, days)))


def episode(
    times: Float[np.ndarray, " t"],
    seen: Float[np.ndarray, "n t"],
    truth: Float[np.ndarray, "n t"],
    shape: tuple[int, int],
    days: Float[np.ndarray, " t"] | None = None,
) -> Episodes:
    """One task, padded to (sensors, steps): adapt to `seen`, and be scored wherever `truth` is not NaN."""
    asked = ~np.isnan(truth).all(0)
    readings = pack(
        times, seen, times[asked], (*shape, shape[1]), None if days is None else (days, days[asked])
    )
    targets = padded(truth.T[asked], shape[::-1])
    weights = ~np.isnan(targets) * readings.observed.max(0)
    return Episodes(readings, np.nan_to_num(targets).astype(np.float32), weights)


def standardised(city: City) -> City:
    """One mean and one deviation for the whole city, as in the paper's metrics.

    Args:
        city: The table, with NaN in the gaps.
    """
    return city.with_values((city.values - np.nanmean(city.values)) / (np.nanstd(city.values) or 1))


@dataclasses.dataclass(frozen=True)
class InstanceEpisodes:
    """Algorithm 1, line 2: a batch of the cities' series or, for a 2D model, of their whole tables.

    Args:
        cities: The tables to draw from.
        clock_days: The model's setting of that name.
        whole_tables: Whether an instance is a table, rather than one series.
        held_out: The share of the readings that only the outer loss sees. At 0 both loops use them all,
            as in the paper.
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
