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
        function: Fills `values[sensor, step]`. A parameter named `weekday` gets each day's weekday.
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
        return impute_points(self.name, self.fill, task, request, advance)

    def fill(self, city: City) -> Table:
        function = functools.partial(_called, self.function, city.weekday, **self.settings)
        candidates = [
            dict(zip(self.grid, each, strict=True)) for each in itertools.product(*self.grid.values())
        ]
        setting = best_setting(function, candidates, city.values, np.random.default_rng(0))
        return function(city.values, **setting)


@dataclasses.dataclass(frozen=True)
class UserFunction:
    """A caller's own function. It sees every sensor at once, in the table's order, as it may rely on that."""

    name: ClassVar[str] = "function"

    function: Callable[..., Table]

    def impute(
        self, params: Params | None, task: Task, request: Request, advance: Progress
    ) -> Iterator[GroupResult]:
        empty = np.isnan(task.city.values).all(1)
        whole = dataclasses.replace(task, group=task.group or Group(*map(np.flatnonzero, (~empty, empty))))
        return Fitted("a function", self.function).impute(params, whole, request, advance)


def _called(function: Callable[..., Table], weekday: np.ndarray, values: Table, /, **settings: Any) -> Table:
    calendar = {"weekday": weekday} if "weekday" in inspect.signature(function).parameters else {}
    filled = np.asarray(function(values.copy(), **calendar, **settings), float)
    if filled.shape != values.shape:
        raise ValueError(
            f"the model's function was given values[sensor, step] of shape {values.shape} "
            f"and must return that shape, not {filled.shape}"
        )
    return filled
