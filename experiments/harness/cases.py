"""Which readings of a city are hidden, and the score of a fill."""

import zlib
from typing import NamedTuple

import numpy as np

from metatsi_jax.models.point_fills import Table
from metatsi_jax.tables import gaps
from metatsi_jax.tables.corpus import City


class Trial(NamedTuple):
    """A city with one draw of its gaps."""

    truth: City
    seen: City

    @property
    def scored(self) -> gaps.Mask:
        """The hidden readings of the sensors that kept any."""
        missing = np.isnan(self.seen.values)
        return missing & ~np.isnan(self.truth.values) & ~missing.all(1, keepdims=True)

    def errors(self, fill: Table) -> dict[str, float]:
        """In deviations of the whole city. If no reading is negative, fills are first clipped at zero."""
        fill = np.maximum(fill, 0) if np.nanmin(self.seen.values) >= 0 else fill
        misses = (fill - self.truth.values)[self.scored] / np.nanstd(self.truth.values)
        return {"mae": float(np.abs(misses).mean()), "mse": float((misses**2).mean())}


class Case(NamedTuple):
    """A city and a kind of gap: the share of cells that is kept at random, or a pattern's name."""

    city: City
    kept: float | str

    @property
    def gaps(self) -> str:
        return self.kept if isinstance(self.kept, str) else f"{self.kept:.0%}"

    def trial(self, seed: int) -> Trial:
        rng, values = generator(seed, self.city.name, self.kept), self.city.values
        if isinstance(self.kept, str):
            hidden = gaps.scenario(rng, values.shape, self.kept, self.city.slots)
        else:
            hidden = gaps.points(rng, values.shape, 1 - self.kept)
        return Trial(self.city, self.city.with_values(np.where(hidden, np.nan, values)))


def generator(seed: int, *words: object) -> np.random.Generator:
    """Random numbers that depend on the words, and not on what else an experiment holds."""
    return np.random.default_rng([seed, zlib.crc32(" ".join(map(str, words)).encode())])
