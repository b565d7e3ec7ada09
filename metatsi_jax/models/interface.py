"""The one way to run a model on a table, and what a learned model brings besides."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from jaxtyping import Bool, Float, Int

from metatsi_jax.tables import tiling
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes, Sampler
from metatsi_jax.training.trainable import Params, Trainable


@dataclasses.dataclass(frozen=True)
class Task:
    """A table to fill."""

    city: City
    active: Bool[np.ndarray, " t"]  # within the table's span, and not closed
    wanted: Bool[np.ndarray, "n t"] | None = None  # the cells whose answers will be read; None is every gap
    covariates: Float[np.ndarray, "c t"] | None = None  # weather and the like, with NaN in the gaps
    year: float = 365.2425  # in the city's days, which are single steps in a weekly or monthly table
    group: tiling.Group | None = None  # the only sensors to fill, where an archive has chosen them

    @classmethod
    def of(cls, city: City) -> "Task":
        """Every gap of a city."""
        return cls(city, np.ones(city.values.shape[1], bool))

    @functools.cached_property
    def groups(self) -> list[tiling.Group]:
        """The sensors that have readings, in groups small enough to fill at once."""
        if self.group:
            return [self.group]
        if self.city.sensors > tiling.MOST_SENSORS:
            return tiling.groups(tiling.outline(self.city.values))
        return [tiling.Group(np.flatnonzero(~np.isnan(np.fmax.reduce(self.city.values, 1))), np.arange(0))]


class Request(NamedTuple):
    """What is wanted of each cell: its mean or median, then any quantiles of its distribution."""

    statistic: str = "mean"
    quantiles: tuple[float, ...] = ()

    @classmethod
    def of(cls, statistic: str = "mean", level: float | None = None) -> "Request":
        """The statistic and, given a level, the ends of the central interval."""
        if statistic not in ("mean", "median"):
            raise ValueError(f"`statistic` is 'mean' or 'median', not {statistic!r}")
        if level is not None and not 0.5 <= level <= 0.99:
            raise ValueError(f"`level` lies between 0.5 and 0.99, not at {level}")
        return cls(statistic, () if level is None else ((1 - level) / 2, (1 + level) / 2))

    @property
    def layers(self) -> int:
        return 1 + len(self.quantiles)


class GroupResult(NamedTuple):
    """Some sensors' answers, in the table's units. Cells that were not wanted may hold anything."""

    sensors: Int[np.ndarray, " k"]
    layers: Float[np.ndarray, "layers k t"]


class Progress(Protocol):
    def __call__(self, sensors: float, /) -> object:
        """Hears that this many sensors' worth of work is done."""


class Imputer(Protocol):
    """Any way to fill a table. `params` is None for one that has no weights, or fits its own."""

    name: ClassVar[str]

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        """Answers for every sensor that has readings, a group at a time."""


class Model(Imputer, Trainable, Protocol):
    """An imputer whose weights are trained across cities.

    If its settings or weights change, a class method `migrated(settings, params, version)` returns today's.
    """

    def episodes(self, cities: Sequence[City], **settings: Any) -> Sampler:
        """The tasks that it trains on."""

    def calibrated(self, params: Params, batches: Sequence[Episodes]) -> Self:
        """The model with intervals that hold their level on these batches."""
