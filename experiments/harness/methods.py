"""A method of an experiment: any model, with its weights or with the way to train them."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from experiments.harness.cases import Trial
from experiments.harness.store import Store
from metatsi_jax.filling.weights import resolve
from metatsi_jax.models import registry
from metatsi_jax.models.baselines.episodes import instance_episodes
from metatsi_jax.models.baselines.fitted import as_one_group
from metatsi_jax.models.interface import Request, Task
from metatsi_jax.models.point_fills import Table
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.episodes import Sampler
from metatsi_jax.training import checkpoints
from metatsi_jax.training.outer_step import Schedule
from metatsi_jax.training.trainable import Params
from metatsi_jax.training.trainer import DivergedError, train


@dataclasses.dataclass(frozen=True)
class Method:
    label: str
    model: Any
    params: Params | None = None  # weights that it comes with
    schedule: Schedule | None = None  # how it is trained here, if it is
    instances: Mapping[str, Any] | None = None  # it trains on `instance_episodes` with these settings,
    episodes: Mapping[str, Any] | None = None  # or else on the model's own episodes with these

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "Method":
        """From an entry of `configs.methods`."""
        model, params = (
            resolve(entry["weights"]) if "weights" in entry else (registry.build(entry["model"]), None)
        )
        schedule = Schedule(**entry["schedule"]) if "schedule" in entry else None
        return cls(entry["label"], model, params, schedule, entry.get("instances"), entry.get("episodes"))

    def varied(self, label: str, **settings: Any) -> "Method":
        return dataclasses.replace(self, label=label, model=dataclasses.replace(self.model, **settings))

    def sampler(self, sources: Sequence[City]) -> Sampler:
        if self.instances is None:
            return self.model.episodes(sources, **self.episodes or {})
        return instance_episodes(sources, self.model.clock_days, **self.instances)

    def weights(self, sources: Sequence[City], seed: int, store: Store) -> Params | None:
        """Trains, resumes or loads, as far as the store has got."""
        if self.schedule is None:
            return self.params
        workdir = store.workdir(self.model.name, *self._inputs(sources, seed))
        if workdir and checkpoints.latest_step(workdir) == self.schedule.steps:
            return checkpoints.load(workdir).params
        _make_room_for(repr(self.model))
        schedule = dataclasses.replace(self.schedule, seed=self.schedule.seed + seed)
        return train(self.model, schedule, self.sampler(sources), workdir, params=self.params, progress=False)

    def score(self, trial: Trial, sources: Sequence[City], seed: int, store: Store) -> dict[str, float]:
        """The errors of its fill. They are NaN if training diverges, which is a result of that setting."""

        def compute() -> dict[str, float]:
            try:
                return trial.errors(fill(self.model, self.weights(sources, seed, store), trial.seen))
            except DivergedError:
                return {"mae": np.nan, "mse": np.nan}

        return store.score(compute, trial, *self._inputs(sources, seed))

    def _inputs(self, sources: Sequence[City], seed: int) -> tuple[Any, ...]:
        return dataclasses.replace(self, label=""), (list(sources), seed) if self.schedule else None


def fill(model: Any, params: Params | None, city: City, covariates: np.ndarray | None = None) -> Table:
    """Any model's fill, with the whole city as one group, as in the paper."""
    task = dataclasses.replace(as_one_group(Task.of(city)), covariates=covariates)
    filled = np.full(city.values.shape, np.nan)
    for sensors, layers in model.impute(params, task, Request(), lambda _: None):
        filled[sensors] = layers[0]
    return filled


@functools.lru_cache(1)
def _make_room_for(model: str) -> None:
    """The compiled code of a few dozen models would exhaust Linux's memory maps."""
    jax.clear_caches()
