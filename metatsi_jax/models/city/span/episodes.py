"""The merging network's training episodes: one sensor's cells in gaps of days to years."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor

import jax
import numpy as np
from jaxtyping import Bool, Float
from scipy.ndimage import uniform_filter1d

from metatsi_jax.models.city.episodes import draw_gaps
from metatsi_jax.models.city.inference import window_layers
from metatsi_jax.models.city.span.estimates import estimate
from metatsi_jax.models.city.span.merge import MergeSettings
from metatsi_jax.models.city.span.refine import merge_inputs
from metatsi_jax.models.city.span.table import SpanTable, edge_distances
from metatsi_jax.models.city.windows import WindowModel, plan
from metatsi_jax.tables import gaps
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, augmentation
from metatsi_jax.tables.episodes.augmentation import pick
from metatsi_jax.tables.episodes.weather import Weather, under_weather
from metatsi_jax.tables.screening import screen
from metatsi_jax.tables.simulation import log_uniform, simulate_city
from metatsi_jax.tables.threads import one_blas_thread
from metatsi_jax.tables.tiles import stack

# Sensors, days, steps a day (1/7 is weekly) and the number of such tables.
Shape = tuple[int, int, float, int]

CELLS = 384
_STRIDE = 8  # a batch takes one cell in so many, since more episodes teach more than more cells
_MOST_TARGETS = 6
_PATTERN_SHARES = {"weeks": 24, "months": 18, "season": 14, "count": 18, "end": 14, "short": 22}
_KIND_SHARES = {"counts": 4, "loads": 4, "air": 2, "parking": 0.5, "speeds": 0.5}


@dataclasses.dataclass(frozen=True)
class SpanEpisodes:
    """Draws from a pool that is built once, since an episode costs far more to make than to learn from."""

    settings: MergeSettings
    network: WindowModel
    cities: Sequence[City]
    shapes: Sequence[Shape]
    simulated_share: float = 0.0
    changed_share: float = 0.0  # of the sensors, whose gain changes for good some days from a gap
    emphasis: Mapping[str, float] = dataclasses.field(default_factory=dict)  # on cities
    seed: int = 0

    def __call__(self, rng: np.random.Generator, size: int) -> Episodes:
        chosen = rng.integers(np.shape(self.pool.targets)[0], size=size)
        cells = slice(rng.integers(_STRIDE), None, _STRIDE)
        return jax.tree.map(lambda part: part[chosen, ..., cells], self.pool)

    @functools.cached_property
    def pool(self) -> Episodes:
        tables = [(number, table) for number, shape in enumerate(self.shapes) for table in range(shape[3])]

        def from_table(place: tuple[int, int]) -> list[Episodes]:
            return list(
                self._episodes(np.random.default_rng([self.seed, *place]), self.shapes[place[0]], tiles)
            )

        with ThreadPoolExecutor(2) as threads, ThreadPoolExecutor(2) as tiles, one_blas_thread():
            episodes = [episode for each in threads.map(from_table, tables) for episode in each]
        return stack(episodes)

    def _episodes(self, rng: np.random.Generator, shape: Shape, threads: Executor) -> Iterator[Episodes]:
        city, covariates = self._city(rng, shape)
        year, count = 365.2425 * min(shape[2], 1), min(max(city.sensors // 2, 1), _MOST_TARGETS)
        size = city.sensors, city.days * city.slots
        hidden = np.zeros(size, bool)
        hidden[:count] = [_draw_gap(rng, city, year, covariates is not None) for _ in range(count)]
        if rng.random() < 0.1:  # the whole network is down
            hidden[:] = hidden[0]
        values = city.values.copy()
        for sensor in np.flatnonzero(
            (rng.random(count) < self.changed_share) & hidden[:count].any(1)
        ).tolist():
            values[sensor, _beside_a_gap(rng, hidden[sensor], city.slots) :] *= log_uniform(rng, 0.5, 2)
        readings, truth = augmentation.faults(rng, values, hidden, city.slots, recalibrations=0.04)
        lost = gaps.points(rng, size, rng.uniform(0.1, 0.9)) if rng.random() < 0.06 else False
        seen = np.where(hidden | lost, np.nan, readings)
        screen(seen, 24 / shape[2])
        kept = np.fmax.reduce(seen, 1) > np.fmin.reduce(seen, 1)
        wanted = np.zeros_like(hidden[:count])
        for sensor in np.flatnonzero(kept[:count]).tolist():
            cells = np.flatnonzero(hidden[sensor] & ~np.isnan(truth[sensor]))
            wanted[sensor, rng.permutation(cells)[:CELLS]] = len(cells) >= 2
        if not wanted.any():
            return
        city, truth, wanted = city.with_values(seen[kept]), truth[kept], wanted[kept[:count]]
        window = window_layers(self.network, city, np.ones(size[1], bool), wanted, threads)
        table = SpanTable.of(city.values, covariates, city.weekday, year)
        for sensor in np.flatnonzero(wanted.any(1)).tolist():
            for estimates in estimate(table, sensor, np.flatnonzero(wanted[sensor])):
                inputs = merge_inputs(self.settings, table, sensor, estimates, window[:, sensor])
                targets = table.sensors[sensor].scales[0].score(truth[sensor, estimates.steps]).clip(-60, 60)
                repeated = np.arange(CELLS) * len(targets) // CELLS
                weights = np.full(CELLS, min(len(targets) / 30, 1), np.float32)
                yield Episodes(
                    jax.tree.map(lambda part, at=repeated: part[..., at], inputs), targets[repeated], weights
                )

    def _city(self, rng: np.random.Generator, shape: Shape) -> tuple[City, Float[np.ndarray, "c t"] | None]:
        sensors, days, slots = *shape[:2], max(int(shape[2]), 1)
        odds = [
            (city.slots % slots == 0 and 2 * city.sensors >= sensors and city.days >= days)
            * self.emphasis.get(city.name, 1.0)
            * (city.sensors * city.days) ** 0.25
            for city in self.cities
        ]
        if simulated := not any(odds) or rng.random() < self.simulated_share:
            city = simulate_city(
                rng, sensors, days, slots, list(_KIND_SHARES)[pick(rng, list(_KIND_SHARES.values()))]
            )
        else:
            city = augmentation.crop(rng, self.cities[pick(rng, odds)], sensors, days).coarsened(slots)
            city = augmentation.reshaped(rng, city) if rng.random() < 0.5 else city
        weather, covariates = Weather.simulated(rng, days, slots), None
        if answers := rng.random() < (0.8 if simulated else 0.08):
            city = under_weather(rng, city, weather)
        # A table of one window is refined only where it has covariates.
        if rng.random() < (0.5 if answers else 0.1) or (len(plan(city)) == 1 and shape[2] >= 1):
            covariates = weather.as_published(rng, slots)
            if not answers and city.sensors > 8 and rng.random() < 0.5:  # some sensors serve as covariates
                city, covariates = city.with_values(city.values[:-3]), city.values[-3:]
        if shape[2] < 1:
            period = round(1 / shape[2])
            city = City(city.name, _by_period(city.values, period), np.zeros(days // period, int))
            covariates = None if covariates is None else _by_period(covariates, period)
        return city, None if covariates is None or np.isnan(covariates).all(1).any() else covariates


def _beside_a_gap(rng: np.random.Generator, hidden: Bool[np.ndarray, " t"], slots: int) -> int:
    """A step from a day to two months before a gap, or after it."""
    inside, away = rng.choice(np.flatnonzero(hidden)), int(log_uniform(rng, 1, 60) * slots)
    back, on = (each[inside] for each in edge_distances(~hidden))
    return max(int(rng.choice([inside - back - away, inside + on + away])), 0)


def _by_period(daily: Float[np.ndarray, "n d"], period: int) -> Float[np.ndarray, "n periods"]:
    return daily[:, : daily.shape[1] // period * period].reshape(len(daily), -1, period).mean(2)


def _draw_gap(rng: np.random.Generator, city: City, year: float, covariates: bool) -> Bool[np.ndarray, " t"]:
    """One of the ways in which a sensor loses days to years."""
    steps = city.values.shape[1]
    step, day = np.arange(steps), city.slots * year / 365.2425
    odds = [share * (2 if covariates and name == "short" else 1) for name, share in _PATTERN_SHARES.items()]
    pattern = list(_PATTERN_SHARES)[pick(rng, odds)]

    def length(fewest_days: float, most_days: float, most_share: float = 0.5) -> int:
        return max(int(min(log_uniform(rng, fewest_days, most_days) * day, most_share * steps)), 1)

    if pattern == "short":
        return draw_gaps(
            rng, rng.choice(["outage", "outage", "outage", "rare", "sparse"]), (1, steps), city.slots
        )[0]
    if pattern == "weeks":
        return gaps.outages(rng, (1, steps), rng.uniform(0.08, 0.3), (length(1, 7), length(7, 60, 0.2)))[0]
    if pattern == "end":
        return (step >= steps - length(1, 120))[:: rng.choice([1, 1, 1, -1])]
    size = max(length(5, 60, 0.3), 3) if pattern == "count" else length(30, 210)
    start = rng.integers(steps - size + 1)
    if pattern == "season":
        scores = np.nan_to_num(city.values) / (
            np.abs(np.nan_to_num(city.values)).mean(1, keepdims=True) + 1e-9
        )
        level = uniform_filter1d(scores.sum(0) / ((~np.isnan(city.values)).sum(0) + 0.1), size)
        start = np.argmax(level * rng.choice([-1, 1])) - size // 2
    return ((step >= start) & (step < start + size)) != (pattern == "count")
