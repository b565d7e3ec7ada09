"""The city model's training episodes: a random city, cadence, crop, fault and gap pattern."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Bool

from metatsi_jax.models.city.inputs import padded_tile
from metatsi_jax.tables import gaps
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, augmentation
from metatsi_jax.tables.episodes.augmentation import pick
from metatsi_jax.tables.scaling import OWN_SCALE_READINGS
from metatsi_jax.tables.screening import screen
from metatsi_jax.tables.simulation import log_uniform, simulate_city
from metatsi_jax.tables.tiles import padded, stack

Shape = tuple[int, int, int]  # sensors, days, slots

_KIND_SHARES = {"counts": 31, "speeds": 19, "air": 24, "loads": 15, "parking": 6, "machines": 5, "bursts": 25}
_PATTERN_SHARES = {
    "sparse": 33,
    "rare": 9,
    "outage": 21,
    "long": 11,
    "blackout": 17,
    "days": 4,
    "thinned": 5,
    "network": 10,
}
_ATTEMPTS = 200
_FITTED_CELLS = 12_000


@dataclasses.dataclass(frozen=True)
class CityEpisodes:
    """Draws batches of one shape at a time, since each shape is compiled once."""

    cities: Sequence[City]
    shapes: Mapping[Shape, float]  # how often each is drawn
    simulated_share: float = 0.0
    emphasis: Mapping[str, float] = dataclasses.field(default_factory=dict)  # on cities or gap patterns
    augment: bool = True

    def __call__(self, rng: np.random.Generator, size: int) -> Episodes:
        shape = list(self.shapes)[pick(rng, list(self.shapes.values()))]
        return stack([self._episode(rng, shape) for _ in range(size)])

    @functools.cached_property
    def _smooth_cities(self) -> list[int]:
        """The places of those whose steps are mostly small beside their sensor's range, with few zeros."""

        def is_smooth(values: np.ndarray) -> bool:
            small = (
                np.abs(np.diff(values))
                < 0.015 * (np.fmax.reduce(values, 1) - np.fmin.reduce(values, 1))[:, None]
            )
            return small.mean() > 0.5 and (values == 0).mean() < 0.2

        return [place for place, city in enumerate(self.cities) if is_smooth(city.values)]

    def _episode(self, rng: np.random.Generator, shape: Shape) -> Episodes:
        for _ in range(_ATTEMPTS):
            odds = [share * self.emphasis.get(name, 1.0) for name, share in _PATTERN_SHARES.items()]
            pattern = list(_PATTERN_SHARES)[pick(rng, odds)]
            # Rare gaps in smooth data ask for the most precision, so they get more practice.
            city = self._city(rng, shape, smooth=self.augment and pattern == "rare" and rng.random() < 0.6)
            active = augmentation.opening_hours(rng, city) if self.augment else ~np.isnan(city.values).all(0)
            truth = np.where(active, city.values, np.nan)
            readings, hidden = truth, draw_gaps(rng, pattern, truth.shape, city.slots)
            if self.augment:
                recalibrations = 0.6 if pattern == "long" else 0.12
                readings, truth = augmentation.faults(rng, truth, hidden, city.slots, recalibrations)
            seen = np.where(hidden, np.nan, readings)
            screen(seen, 24 / city.slots)
            # Many equal readings give a sensor no scale to be scored in. A few borrow the city's.
            varies = np.fmax.reduce(seen, 1) > np.fmin.reduce(seen, 1)
            scaled = varies | np.isin((~np.isnan(seen)).sum(1), range(3, OWN_SCALE_READINGS)) & varies.any()
            scored = hidden & ~np.isnan(truth) & scaled[:, None]
            if scored.sum() >= 10:
                return _padded_episode(seen, np.where(scored, truth, np.nan), active, city.weekday, shape)
        raise ValueError(
            "the training tables have too few varying readings to hide some and learn from the rest"
        )

    def _city(self, rng: np.random.Generator, shape: Shape, smooth: bool) -> City:
        sensors, days, slots = shape
        if self.augment and rng.random() < (0.6 if sensors <= 4 else 0.15):
            sensors = (
                1 if sensors <= 4 and rng.random() < 0.6 else int(rng.integers(sensors // 2, sensors)) or 1
            )
        if self.augment and rng.random() < 0.1:
            days = int(rng.integers(days // 2, days)) or 1
        if smooth and slots > 288 and self._smooth_cities and rng.random() < 0.5:
            return _relabelled(rng, self.cities[rng.choice(self._smooth_cities)], sensors, days, slots)
        # A city suits a shape that it can fill by half. Larger ones have more to teach.
        odds = [
            (city.slots % slots == 0 and 2 * city.sensors >= sensors and 2 * city.days >= days)
            * self.emphasis.get(city.name, 1.0)
            * city.values.size**0.25
            * (1 if city.slots == slots else 0.4)
            * (not smooth or place in self._smooth_cities)
            for place, city in enumerate(self.cities)
        ]
        if not any(odds) or rng.random() < max(
            self.simulated_share, self.augment * 0.75 ** np.count_nonzero(odds)
        ):
            # Few real sets are lone, short series, and those are the easiest to over-read.
            odd = sensors <= 4 and rng.random() < (0.5 if days <= 2 else 0.1)
            usual = list(_KIND_SHARES)[pick(rng, list(_KIND_SHARES.values()))]
            kind = "parking" if smooth else "machines" if odd else usual
            return simulate_city(rng, sensors, days, slots, kind)
        city = augmentation.crop(rng, self.cities[pick(rng, odds)], sensors, days).coarsened(slots)
        return augmentation.reshaped(rng, city) if self.augment else city


def fitting_shape(city: City) -> Shape:
    """A crop that fits the city, from a few sizes, since each shape is compiled once."""
    sensors = min(2 ** int(np.log2(city.sensors)), 16 if city.slots <= 96 else 8)
    most = np.clip(_FITTED_CELLS // (sensors * city.slots), 1, city.days)
    return sensors, max(days for days in (1, 2, 3, 4, 7, 14, 28, 56) if days <= most), city.slots


def draw_gaps(rng: np.random.Generator, kind: str, shape: tuple[int, int], slots: int) -> gaps.Mask:
    """One of the ways in which cities lose readings."""
    sensors, steps = shape
    hour = max(slots / 24, 0.25)
    if kind == "sparse":
        return gaps.points(rng, shape, 1 - float(log_uniform(rng, 0.01, 0.5)) ** 0.9)
    if kind == "rare":
        return gaps.points(rng, shape, float(log_uniform(rng, 0.02, 0.3)))
    if kind == "thinned":
        stride = rng.choice([2, 3, 4, 6, 12])
        thinned = rng.random((sensors, 1)) < rng.choice([0.3, 0.7, 1, 1])
        return thinned & ((np.arange(steps) + rng.integers(stride)) % stride > 0)

    def outages(rate: float) -> gaps.Mask:
        return gaps.outages(rng, shape, rate, (rng.choice([1, 2 * hour]), min(48 * hour, steps / 4)))

    def blackouts(rate: float) -> gaps.Mask:
        return gaps.blackouts(
            rng, shape, rate, (rng.choice([1, hour, hour]), rng.choice([6, 6, 6, 24]) * hour)
        )

    if kind == "outage":
        hidden = outages(rng.uniform(0.08, 0.3))
        hidden = hidden | blackouts(0.05) & (rng.random((sensors, 1)) < rng.choice([0, 0, 0, 0.5, 0.9, 1]))
    elif kind == "long":
        hidden = gaps.outages(rng, shape, rng.uniform(0.15, 0.6), (steps / 8, steps / 2))
        if rng.random() < 0.25:  # at the table's end
            hidden = np.arange(steps) >= steps * (1 - log_uniform(rng, 0.02, 0.4, (sensors, 1)))
        hidden &= rng.random((sensors, 1)) < rng.uniform(0.2, 0.7) + (sensors == 1)
    elif kind == "network":
        hidden = outages(rng.uniform(0, 0.1))
        for hours in (3, 48):
            hidden |= _network_failures(rng, shape, rng.uniform(0.02, 0.12), min(hours * hour, steps / 8))
    elif kind == "blackout":
        hidden = blackouts(rng.uniform(0.08, 0.22))
    else:
        hidden = np.repeat(gaps.blackouts(rng, (sensors, steps // slots), 0.2, (1, 3)), slots, 1)
    return hidden | gaps.points(rng, shape, rng.choice([0, 0, 0, 0, 0, 0.02, 0.1, 0.6]))


def _network_failures(
    rng: np.random.Generator, shape: tuple[int, int], rate: float, longest: float
) -> gaps.Mask:
    """Stretches that most sensors lose together. Each spares its own few, or none."""
    down = gaps.blackouts(rng, (1, shape[1]), rate, (1, longest))[0]
    failure = np.cumsum(np.diff(down, prepend=False) & down)
    reach = 1 - log_uniform(rng, 0.02, 0.6, (failure[-1] + 1,))
    return down & (rng.random((shape[0], len(reach))) < reach)[:, failure]


def _relabelled(rng: np.random.Generator, city: City, sensors: int, days: int, slots: int) -> City:
    """Real readings as if they had come faster, since few real sets have a fine cadence."""
    crop = augmentation.crop(rng, city, sensors, -(-days * slots // city.slots))
    return City(
        city.name, padded(crop.values[:, : days * slots], (crop.sensors, days * slots)), np.arange(days) % 7
    )


def _padded_episode(
    seen: np.ndarray, truth: np.ndarray, active: Bool[np.ndarray, " t"], weekday: np.ndarray, shape: Shape
) -> Episodes:
    tile, scaling = padded_tile(seen, active, weekday, shape[:2])
    targets = np.clip((padded(truth, tile.values.shape) - scaling.centre) / scaling.scale, -30, 30)
    scored = ~np.isnan(targets)
    # Errors count in the city's units, but every sensor counts for about as much as the others.
    importance = np.clip(scaling.scale / np.median(scaling.scale[scored.any(1)]), 0.3, 3)
    return Episodes(tile, np.nan_to_num(targets).astype(np.float32), (scored * importance).astype(np.float32))
