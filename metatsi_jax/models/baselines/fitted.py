"""Makes a function of one table into a model."""

import dataclasses
import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from metatsi_jax.models.baselines.fitting import best_setting
from metatsi_jax.models.interface import GroupResult, Progress, Request, Task
from metatsi_jax.models.point_fills import Table, impute_points
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.tiling import Group
from metatsi_jax.training.trainable import Params


@dataclasses.dataclass(frozen=True)
class Fitted:
    """A baseline that is fitted to the table that it fills, one group of sensors at a time.

    Args:
        name: What messages call it.
        function: Fills `values[sensor, step]`. It is given each day's `weekday`, the `covariates`
            and the `year` in days too, if it has parameters of those names.
        settings: Keywords for the function.
        grid: Further keywords, each with the values to try. The combination that best restores some
            held-out readings is used.
    """

    name: str
    function: Callable[..., Table]
    settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    grid: Mapping[str, Sequence[Any]] = dataclasses.field(default_factory=dict)

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        return impute_points(self.name, functools.partial(self._fill, task), task, request, advance)

    def _fill(self, task: Task, city: City) -> Table:
        offered = {"weekday": city.weekday, "covariates": task.covariates, "year": task.year}
        asked = {
            name: offered[name] for name in inspect.signature(self.function).parameters if name in offered
        }
        function = functools.partial(_called, self.function, **asked, **self.settings)
        candidates = [
            dict(zip(self.grid, each, strict=True)) for each in itertools.product(*self.grid.values())
        ]
        setting = best_setting(function, candidates, city.values, np.random.default_rng(0))
        return function(city.values, **setting)


@dataclasses.dataclass(frozen=True)
class UserFunction:
    """A caller's own function as a model. It sees every sensor at once, in the table's order.

    Args:
        function: Fills `values[sensor, step]`, which covers whole days and has NaN in its gaps.
    """

    name: ClassVar[str] = "function"

    function: Callable[..., Table]

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        return Fitted("a function", self.function).impute(params, as_one_group(task), request, advance)


def as_one_group(task: Task) -> Task:
    """The task with all its sensors in one group, however many they are."""
    empty = np.isnan(task.city.values).all(1)
    return dataclasses.replace(task, group=task.group or Group(*map(np.flatnonzero, (~empty, empty))))


def _called(function: Callable[..., Table], values: Table, /, **settings: Any) -> Table:
    filled = np.asarray(function(values.copy(), **settings), float)
    if filled.shape != values.shape:
        raise ValueError(
            f"the model's function was given values[sensor, step] of shape {values.shape} "
            f"and must return that shape, not {filled.shape}"
        )
    return filled
