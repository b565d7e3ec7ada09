"""Runs the network over a group's overlapping windows of days, and blends their answers."""

import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from typing import NamedTuple, TypeVar

import jax
import numpy as np
from jaxtyping import Bool, Float

from metatsi_jax.models.city import bursts, programs
from metatsi_jax.models.city.inputs import padded_tile
from metatsi_jax.models.city.prediction import LAYERS, Prediction
from metatsi_jax.models.city.settings import CitySettings
from metatsi_jax.models.city.tile import Tile
from metatsi_jax.models.interface import Progress
from metatsi_jax.tables import tiling
from metatsi_jax.tables.corpus import City
from metatsi_jax.tables.scaling import Scaling
from metatsi_jax.training.trainable import Params

# The longest window for each cadence: a season of hours, four weeks of quarter hours, a week of minutes.
_WINDOW_DAYS = {8: 182, 24: 84, 48: 56, 144: 28, 480: 14, 1440: 7}
_LEAST_WIDTH = 0.02  # in deviations; it caps a window's weight in the blend

Result = TypeVar("Result")
_Answer = tuple[Float[np.ndarray, "layers k steps"], Float[np.ndarray, "k steps"]]


class WindowModel(NamedTuple):
    settings: CitySettings
    params: Params

    def predict(
        self,
        city: City,
        active: Bool[np.ndarray, " t"],
        wanted: Bool[np.ndarray, "k t"],
        projection: Float[np.ndarray, "layers LAYERS"],
        pool: Executor,
        advance: Progress = lambda _: None,
    ) -> Float[np.ndarray, "layers k t"]:
        """Sums of the prediction's layers for the city's first k sensors, in its units.

        A window is run only if some sensor has both a reading and a wanted cell in it. Where no window had
        a sensor's reading, all its layers are 0.
        """
        observed = ~np.isnan(city.values[: len(wanted)])
        windows = [
            each
            for each in plan(city)
            if (wanted[:, each.steps].any(1) & observed[:, each.steps].any(1)).any()
        ]
        blend = tiling.Blend(len(projection), *wanted.shape)
        for window, (layers, precision) in self._answers(
            city, active, windows, len(wanted), projection, pool
        ):
            blend.add(slice(None), window, layers, precision)
            advance(len(wanted) / len(windows))
        return np.divide(blend.totals, blend.weights, out=blend.totals, where=blend.weights > 0)

    def _answers(
        self,
        city: City,
        active: Bool[np.ndarray, " t"],
        windows: list[tiling.Window],
        targets: int,
        projection: Float[np.ndarray, "layers LAYERS"],
        pool: Executor,
    ) -> Iterator[tuple[tiling.Window, _Answer]]:
        """Runs the windows in batches, which the devices take in turn."""
        if not windows:
            return
        sensors, days = tiling.padded_size(city.sensors), len(windows[0].days)
        days = tiling.padded_days(days) if days == city.days else days  # only a lone window has an odd length
        size = programs.batch_size(len(windows), sensors * days * city.slots, jax.default_backend())
        program = programs.compiled(self.settings, size, sensors, days, city.slots, jax.default_backend())
        layer = Prediction.unstacked(np.eye(LAYERS))
        sums = np.vstack([projection, layer.mean, layer.width(0.8)], dtype=np.float32)

        def run(batch: list[tiling.Window], params: Params) -> list[_Answer]:
            inputs = [
                padded_tile(
                    city.values[:, each.steps], active[each.steps], city.weekday[each.days], (sensors, days)
                )
                for each in batch
            ]
            cells = slice(targets), slice(len(batch[0].taper))
            outputs = program(params, [tile for tile, _ in inputs], sums)
            return [
                _answer(output, *each, cells, projection)
                for output, each in zip(outputs, inputs, strict=True)
            ]

        copies = itertools.cycle(jax.device_put(self.params, device) for device in jax.local_devices())
        batches = (windows[first : first + size] for first in range(0, len(windows), size))
        answers = in_order(pool, (functools.partial(run, batch, next(copies)) for batch in batches))
        yield from zip(windows, itertools.chain.from_iterable(answers), strict=True)


def _answer(
    output: Float[np.ndarray, "layers+2 n t"],
    tile: Tile,
    scaling: Scaling,
    cells: tuple[slice, slice],
    projection: Float[np.ndarray, "layers LAYERS"],
) -> _Answer:
    """One window's layers and their precision: a window that cannot see past a gap's end counts less."""
    targets, mean, width = cells[0], output[-2], output[-1, *cells]
    projected = output[:-2, *cells] * scaling.scale[targets]
    for row in np.flatnonzero(projection[:, 1]):
        projected[row] += bursts.shortfall(mean, tile)[cells] * scaling.scale[targets]
    projected += projection[:, :2].sum(1)[:, None, None] * scaling.centre[targets]
    return projected, tile.observed[targets].max(1, keepdims=True) / (width + _LEAST_WIDTH) ** 2


def plan(city: City) -> list[tiling.Window]:
    longest = next(days for slots, days in _WINDOW_DAYS.items() if city.slots <= slots)
    return tiling.windows(city.days, city.slots, longest, longest // 7, max(longest // 14, 1))


def in_order(pool: Executor, calls: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Each call's result. Only a few run ahead, so that results cannot pile up."""
    running: collections.deque = collections.deque()
    for call in calls:
        running.append(pool.submit(call))
        if len(running) > 4 * jax.local_device_count():
            yield running.popleft().result()
    yield from (each.result() for each in running)
