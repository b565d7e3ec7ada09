"""The kinds of method that an experiment compares, behind one interface."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import jax
import joblib
import numpy as np
from jaxtyping import Float

import metatsi_jax
from metatsi_jax.filling.weights import Trained, resolve
from metatsi_jax.models import batches
from metatsi_jax.models.baselines.fitting import best_setting
from metatsi_jax.models.baselines.simple import Table
from metatsi_jax.models.city.episodes import CityEpisodes, Shape
from metatsi_jax.models.interface import Model
from metatsi_jax.models.metatsi.model import MetaTSI2D
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Episodes
from metatsi_jax.tables.instances import InstanceEpisodes, pack, standardised, step_times
from metatsi_jax.tables.readings import Readings
from metatsi_jax.tables.tiles import padded
from metatsi_jax.training import checkpoints
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainable import Params
from metatsi_jax.training.trainer import train

Draw = Callable[[np.random.Generator, int], Episodes]

_BATCH = 8
_HANDFUL = 10
_WILD_DEVIATIONS = 4
_ALONG_TIME = ("times", "values", "observed", "queries")


class Context(NamedTuple):
    """What a method may use besides the table that it fills."""

    sources: Sequence[City]  # to train on
    store: Path  # where trained weights are kept
    seed: int


class Method(Protocol):
    @property
    def label(self) -> str: ...

    def key(self, context: Context) -> str:
        """Changes whenever the method's fills would, short of a change to its code."""

    def fill(self, city: City, context: Context) -> Table: ...


def digest(*parts: Any) -> str:
    """A hash of settings and cities that is the same in every process."""
    return joblib.hash(
        [(part.values, part.weekday) if isinstance(part, City) else repr(part) for part in parts]
    )


@dataclasses.dataclass(frozen=True)
class Fitted:
    """A function of one table, `function(values, **keywords)`, which may ask for `weekday` too.

    Of the `candidates`, the one that does best on held-out readings joins the `settings`.
    """

    label: str
    function: Callable[..., Table]
    candidates: Sequence[Mapping[str, Any]] = ({},)
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def key(self, context: Context) -> str:
        return digest(self.function.__name__, self.candidates, self.settings, context.seed)

    def fill(self, city: City, context: Context) -> Table:
        calendar = (
            {"weekday": city.weekday} if "weekday" in inspect.signature(self.function).parameters else {}
        )
        fill = functools.partial(self.function, **calendar, **self.settings)
        rng = np.random.default_rng(context.seed)
        return fill(city.values, **best_setting(fill, self.candidates, city.values, rng))


@dataclasses.dataclass(frozen=True)
class Bundled:
    """A model as `impute` runs it, by its name or its folder."""

    label: str
    choice: str = "city"

    @property
    def pretrained(self) -> bool:
        return resolve(self.choice).params is not None

    def key(self, context: Context) -> str:
        model, params = resolve(self.choice)
        return digest(model, joblib.hash(jax.tree.leaves(params)))

    def fill(self, city: City, context: Context) -> Table:
        return _through_front_door(resolve(self.choice), city)


@dataclasses.dataclass(frozen=True)
class Learned:
    """A `Model` on `Readings`. It is trained on the sources, and then only adapts."""

    label: str
    build: Callable[..., Model]
    settings: Mapping[str, Any]
    schedule: Schedule
    held_out: float = 0.0  # the share of an instance's readings that the outer loss is on; 0 reuses them all
    padding: int = 32  # lengths are rounded up to a multiple of this, so that like tables share a compilation

    @property
    def model(self) -> Any:
        return self.build(**self.settings)

    def varied(self, label: str, **changes: Any) -> "Learned":
        return dataclasses.replace(self, label=label, settings={**self.settings, **changes})

    def rescheduled(self, **changes: Any) -> "Learned":
        return dataclasses.replace(self, schedule=dataclasses.replace(self.schedule, **changes))

    def key(self, context: Context) -> str:
        settings = sorted(self.settings.items())
        return digest(self.model.name, settings, self.schedule, self.held_out, context.seed, *context.sources)

    def weights(self, context: Context) -> Params:
        """Trains, resumes or loads, as far as the store has got."""
        folder = context.store / "models" / f"{self.model.name}-{self.key(context)}"
        if checkpoints.latest_step(folder) == self.schedule.steps:
            return checkpoints.load(folder).params
        jax.clear_caches()  # the compiled code of a few dozen models would exhaust Linux's memory maps
        schedule = dataclasses.replace(self.schedule, seed=self.schedule.seed + context.seed)
        return train(self.model, schedule, self.episodes(context.sources), folder)

    def episodes(self, sources: Sequence[City]) -> Draw:
        cities = [standardised(city) for city in sources]
        draw = InstanceEpisodes(cities, self.model.clock_days, self._whole_tables, self.held_out)

        def lengthened(part: Any) -> np.ndarray:
            return padded(part, (len(part), self._rounded(part.shape[1]), *part.shape[2:]), 0)

        def padded_draw(rng: np.random.Generator, size: int) -> Episodes:
            readings, targets, weights = _without_wild_targets(draw(rng, size))
            along_time = {name: lengthened(getattr(readings, name)) for name in _ALONG_TIME}
            return Episodes(readings._replace(**along_time), lengthened(targets), lengthened(weights))

        return padded_draw

    def instances(self, city: City) -> list[Readings]:
        """The standardised city as the model's inputs, each asking for every step."""
        values, times = standardised(city).values, step_times(city, self.model.clock_days)
        blocks = values[None] if self._whole_tables else values[:, None]
        length = self._rounded((~np.isnan(blocks).all(1)).sum(1).max())
        return [pack(times, block, times, (len(block), length, len(times))) for block in blocks]

    def fill(self, city: City, context: Context) -> Table:
        return self.fill_with(self.weights(context), city)

    def fill_with(self, params: Params, city: City) -> Table:
        return in_units_of(
            city, in_batches(functools.partial(batches.jitted_fill, self.model, params), self.instances(city))
        )

    @property
    def _whole_tables(self) -> bool:
        return isinstance(self.model, MetaTSI2D)

    def _rounded(self, length: int) -> int:
        return -(-length // self.padding) * self.padding


@dataclasses.dataclass(frozen=True)
class LearnedCity(Learned):
    """A city model that is trained here, on episodes of one shape."""

    shape: Shape = (8, 7, 24)

    def key(self, context: Context) -> str:
        return digest(super().key(context), self.shape, self.model)

    def episodes(self, sources: Sequence[City]) -> Draw:
        return CityEpisodes(sources, {self.shape: 1.0}, augment=False)

    def fill_with(self, params: Params, city: City) -> Table:
        return _through_front_door(Trained(self.model, params), city)


def _without_wild_targets(episodes: Episodes) -> Episodes:
    """A handful of readings may hardly deviate, and a target in those units would swamp the loss."""
    values, observed = (np.asarray(part) for part in (episodes.inputs.values, episodes.inputs.observed))
    count = observed.sum(1, keepdims=True)
    mean = values.sum(1, keepdims=True) / np.maximum(count, 1)
    variance = (observed * (values - mean) ** 2).sum(1, keepdims=True) / np.maximum(count, 1)
    tame = (count >= _HANDFUL) | ((episodes.targets - mean) ** 2 < _WILD_DEVIATIONS**2 * variance)
    return episodes._replace(weights=episodes.weights * tame)


def in_batches(function: Callable[[Readings], Any], instances: Sequence[Readings]) -> np.ndarray:
    """The function's answer for each instance, from batches of one size."""
    return batches.in_batches(function, instances, _BATCH if len(instances) > 1 else 1)


def in_units_of(city: City, fills: Float[np.ndarray, "instances t n"]) -> Table:
    """The answers for a city's `instances`, as a table in its own units."""
    return np.concatenate(fills.mT) * (np.nanstd(city.values) or 1) + np.nanmean(city.values)


def _through_front_door(trained: Trained, city: City) -> Table:
    frame = city.to_frame()
    return metatsi_jax.impute(frame, model=trained, at=frame.index).to_numpy().T
